"""A layout in ACE-Step's own manner: captions are prose, and a tag has one short descriptor or none.

Its tutorial warns that a longer tag may be sung, and its example songs have hardly a wordless [Verse] or [Chorus].
"""

import re

from ...layout import DENSITIES, ENERGIES, REGISTERS, Role, Section
from ...layout.vocabulary import PERCUSSIVE
from ..wording import INSTRUMENT_NAMES, Wording, label_name, manner_of

_WORDLESS_LABELS = {
    "verse": "Instrumental",
    "prechorus": "Build-Up",
    "chorus": "Main Theme",
    "hook": "Main Theme",
    "bridge": "Instrumental Break",
}
_SOLOISTS = ("synth_lead", "sax", "woodwind", "brass")
_SHORT_PHRASE = re.compile(r"[\w'&-]+(?: [\w'&-]+){0,2}")


def tag(section: Section) -> str:
    """ "[Verse]", "[Chorus - anthemic]", "[Main Theme - piano]" or "[Saxophone Solo]"."""
    phrase = re.split(r"[,;.\n]| - ", section.prompt)[0].strip()
    descriptor = phrase if _SHORT_PHRASE.fullmatch(phrase) else ""
    if not section.lyrics and (lead := _lead(section)):
        if section.label == "solo":
            return f"[{lead.title()} Solo]"
        descriptor = descriptor or lead
    return f"[{_name(section)} - {descriptor}]" if descriptor else f"[{_name(section)}]"


def section_caption(caption: str, section: Section) -> str:
    """ "... This chorus features powerful drums and bass, with soft strings; half-time feel." """
    by_manner: dict[str, list[str]] = {}
    for role in _one_for_each_instrument(section):
        by_manner.setdefault(manner_of(role), []).append(INSTRUMENT_NAMES[role.instrument])
    first, *others = (f"{manner} {_listed(names)}".strip() for manner, names in by_manner.items())
    players = f"{first}, with {_listed(others)}" if others else first
    name = _name(section).lower()
    subject = f"{name} passage" if name == "instrumental" else name
    sentence = "; ".join(filter(None, [f"This {subject} features {players}", " ".join(section.prompt.split())]))
    return _followed_by(caption, _ended(sentence))


def instrumental_caption(caption: str) -> str:
    """Tags alone do not tell a singing model to keep quiet."""
    return caption if "instrumental" in caption.casefold() else _followed_by(caption, "The piece is instrumental.")


PROSE = Wording(tag, section_caption, instrumental_caption, keeps_typed_tags=True)


def _name(section: Section) -> str:
    name = label_name(section.label)
    return name if section.lyrics else _WORDLESS_LABELS.get(section.label, name)


def _one_for_each_instrument(section: Section) -> list[Role]:
    """The most prominent first."""
    ranked = sorted(section.roles, key=lambda role: (-ENERGIES.index(role.energy), -DENSITIES.index(role.density)))
    first: dict[str, Role] = {}
    for role in ranked:
        first.setdefault(role.instrument, role)
    return list(first.values())


def _lead(section: Section) -> str:
    """The instrument likeliest to have the tune. Empty if it has no name."""

    def prominence(role: Role) -> tuple[bool, int, int]:
        return role.instrument in _SOLOISTS, ENERGIES.index(role.energy), REGISTERS.index(role.register)

    named = [role for role in section.roles if role.instrument != "other"]
    above_the_bass = [role for role in named if role.instrument not in {"bass", *PERCUSSIVE}]
    return INSTRUMENT_NAMES[max(above_the_bass or named, key=prominence).instrument] if named else ""


def _listed(phrases: list[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def _ended(text: str) -> str:
    return text if re.search(r"[.!?,;\u3002\uff01\uff1f]$", text) else f"{text}."


def _followed_by(caption: str, sentence: str) -> str:
    return f"{_ended(caption.strip())} {sentence}" if caption.strip() else sentence
