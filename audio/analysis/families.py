"""The broad families of instruments that can be told apart in a mix."""

FAMILIES = {
    "drums": ("drums", "percussion"),
    "bass": ("bass",),
    "voice": ("choir_voice",),
    "keys": ("acoustic_piano", "electric_piano", "plucked_keyboard", "mallet_bell", "organ"),
    "guitar": ("acoustic_guitar", "electric_guitar", "world_plucked"),
    "strings": ("strings", "orchestral", "synth_strings"),
    "winds": ("brass", "sax", "woodwind", "accordion_harmonica"),
    "synth": ("synth_lead", "synth_pad", "synth_fx"),
}
"""The layout's instruments in each. Sound effects, the reverse cymbal and "other" belong to none."""


def family_of(instrument: str) -> str | None:
    return next((family for family, instruments in FAMILIES.items() if instrument in instruments), None)
