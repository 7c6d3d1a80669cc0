"""The tracks that the base checkpoints were trained to extract from a mix."""

from ...layout import Layout

VOCALS = "vocals"
_INSTRUMENTS = {
    "backing_vocals": ("choir_voice",),
    "drums": ("drums",),
    "percussion": ("percussion", "mallet_bell"),
    "bass": ("bass",),
    "guitar": ("acoustic_guitar", "electric_guitar", "world_plucked"),
    "keyboard": ("acoustic_piano", "electric_piano", "plucked_keyboard", "organ", "accordion_harmonica"),
    "strings": ("strings", "orchestral"),
    "brass": ("brass",),
    "woodwinds": ("woodwind", "sax"),
    "synth": ("synth_lead", "synth_pad", "synth_strings"),
    "fx": ("synth_fx", "reverse_cymbal", "sound_fx"),
}


def tracks_of(layout: Layout, may_be_sung: bool) -> list[str]:
    """Each costs a whole render, so only those that the layout has are looked for."""
    playing = {role.instrument for section in layout.sections for role in section.roles}
    played = [track for track, instruments in _INSTRUMENTS.items() if playing.intersection(instruments)]
    return [VOCALS, *played] if may_be_sung else played
