"""Layouts put into the everyday words that captions and section tags use."""

from ..layout import Role, Section

INSTRUMENT_NAMES = {
    "acoustic_piano": "piano",
    "electric_piano": "electric piano",
    "plucked_keyboard": "harpsichord",
    "mallet_bell": "bells",
    "organ": "organ",
    "accordion_harmonica": "accordion",
    "acoustic_guitar": "acoustic guitar",
    "electric_guitar": "electric guitar",
    "bass": "bass",
    "strings": "strings",
    "orchestral": "harp",
    "synth_strings": "synth strings",
    "choir_voice": "choir",
    "brass": "brass",
    "sax": "saxophone",
    "woodwind": "woodwinds",
    "synth_lead": "synth lead",
    "synth_pad": "synth pad",
    "synth_fx": "synth textures",
    "world_plucked": "koto",
    "percussion": "percussion",
    "reverse_cymbal": "risers",
    "sound_fx": "sound effects",
    "drums": "drums",
    "other": "accompaniment",
}
_TAG_NAMES = {"prechorus": "Pre-Chorus", "build": "Build-Up", "transition": "Interlude"}
_ENERGY_WORDS = {"low": "soft", "high": "powerful"}
DENSITY_WORDS = {"sparse": "sparse", "dense": "busy"}


def label_name(label: str) -> str:
    return _TAG_NAMES.get(label, label.title())


def describe_role(role: Role) -> str:
    """ "soft sparse piano". The middle of each scale goes without saying."""
    words = (_ENERGY_WORDS.get(role.energy), DENSITY_WORDS.get(role.density), INSTRUMENT_NAMES[role.instrument])
    return " ".join(filter(None, words))


def describe_roles(section: Section) -> str:
    return ", ".join(dict.fromkeys(map(describe_role, section.roles)))


def section_tag(section: Section) -> str:
    """ "[Verse - piano, bass]", the form of ACE-Step's example songs. Longer tags are said to confuse it."""
    instruments = dict.fromkeys(INSTRUMENT_NAMES[role.instrument] for role in section.roles)
    return f"[{label_name(section.label)} - {', '.join(instruments)}]"
