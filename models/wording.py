"""Layouts put into the everyday words that captions and section tags use."""

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Wording:
    """How a layout is said in the kind of text that a model was trained on."""

    tag: Callable[[Section], str]
    section_caption: Callable[[str, Section], str]  # from the song's caption
    instrumental_caption: Callable[[str], str]
    keeps_typed_tags: bool


def label_name(label: str) -> str:
    return _TAG_NAMES.get(label, label.title())


def manner_of(role: Role) -> str:
    """ "soft sparse". The middle of each scale goes without saying."""
    return " ".join(filter(None, (_ENERGY_WORDS.get(role.energy), DENSITY_WORDS.get(role.density))))


def describe_role(role: Role) -> str:
    return f"{manner_of(role)} {INSTRUMENT_NAMES[role.instrument]}".strip()


def describe_roles(section: Section) -> str:
    return ", ".join(dict.fromkeys(map(describe_role, section.roles)))


def section_tag(section: Section) -> str:
    """ "[Verse - piano, bass]"."""
    instruments = dict.fromkeys(INSTRUMENT_NAMES[role.instrument] for role in section.roles)
    return f"[{label_name(section.label)} - {', '.join(instruments)}]"


def _listed(caption: str, section: Section) -> str:
    phrases = caption, section.prompt, describe_roles(section)
    return ", ".join(filter(None, (phrase.strip(" ,.\n") for phrase in phrases)))


KEYWORDS = Wording(section_tag, _listed, lambda caption: caption, keeps_typed_tags=False)
"""Lists of every instrument, for a model that reads words one by one."""
