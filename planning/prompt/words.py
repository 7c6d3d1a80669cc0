"""The English names of instruments and sections, as patterns for lower-case `scannable` text."""

import re
from collections.abc import Collection
from dataclasses import replace

from ...layout import LABELS
from ...layout.instrument_names import CATEGORIES_BY_NAME
from ..constraints import Choice, Part
from .numbers import NUMBER, TIME, number_in, seconds_in

_PART_NAMES = {label: Part(label) for label in LABELS} | {
    "introduction": Part("intro"),
    "pre chorus": Part("prechorus"),
    "refrain": Part("chorus"),
    "build up": Part("build"),
    "buildup": Part("build"),
    "interlude": Part("transition"),
    **dict.fromkeys(("drop", "bass drop", "beat drop", "climax"), Part("chorus", is_drop=True)),
}
# "Orchestral" in a prompt is a genre. Voices can be banned, but asking for them does not ask for a choir.
_INSTRUMENTS = {name: choice for name, choice in CATEGORIES_BY_NAME.items() if name not in ("other", "orchestral")}
_VOICES = ("vocal", "voice", "singing", "singer", "lyric")
BANNABLE_NAMES = _INSTRUMENTS | dict.fromkeys(_VOICES, ("choir_voice",)) | dict.fromkeys(("beat", "kick"), ("drums",))


def _any_of(names: Collection[str]) -> str:
    # A plural that could match in two ways would double the backtracking with each entry of a list.
    singulars = [name for name in names if not (name.endswith("s") and name[:-1] in names)]
    return rf"(?:{'|'.join(sorted(singulars, key=len, reverse=True))})(?:e?s)?"


def list_of(item: str) -> str:
    return rf"{item}(?:(?:,? (?:and|or|nor|&|plus) |, ?| ?[/+] ?)(?:an? |the |any )?{item}){{0,12}}"


INSTRUMENT = rf"{_any_of(_INSTRUMENTS)}\b"
BANNABLE = _any_of(BANNABLE_NAMES)
"""It may run on into a longer word, as in "drumless"."""
VOICE = rf"{_any_of(_VOICES)}\b"
PLAYERS = list_of(rf"{INSTRUMENT}(?! solo)")
PART_NAME = rf"{_any_of(_PART_NAMES)}\b"
ANY_PART = rf"(?:{INSTRUMENT} (?=solo))?{PART_NAME}"
PART = rf"(?:(?P<player>{INSTRUMENT}) (?=solo))?(?P<part>{PART_NAME})"
BARS = rf"{NUMBER} ?(?:bars?|measures?)\b"
LENGTH = rf"(?:{BARS}|{TIME})"
NO = (
    r"(?:with )?(?:no|without|w/o|sans|minus|avoid(?:ing)?|exclud(?:e|ing)|skip(?:ping)?|leave out|remove|neither|zero"
    r"|never|instead of|rather than|(?:everything|anything|(?:all|any) instruments?) (?:but|except(?: for)?)"
    r"|(?:do not|don'?t|not|never) (?:use|want|include|add|have)|not)(?: (?:any|an?|the|using|more))?"
)
ONLY = r"(?:(?<!not )only|just|unaccompanied|(?:nothing|no (?:other )?instruments?) (?:but|except(?: for)?|other than))"
QUIET = r"(?:quiet|soft|calm|gentle|mellow|low energy)(?:e?r)?\b"
LOUD = r"(?:loud|big|bigg|huge|massive|powerful|explosive|energetic|intense|high energy)(?:e?r)?\b"
NOT_A_LENGTH = r"(?:[5-9]0|00|[0-9]{4}|[3-9]0[3-9])s"  # decades and drum machines


def instrument_named(name: str) -> Choice | None:
    return _look_up(name, CATEGORIES_BY_NAME)


def part_named(name: str) -> Part | None:
    match = re.fullmatch(rf"(?:an? |the )?(?:(?P<length>{LENGTH}) )?{PART}", name)
    return match and part_in(match)


def choices_in(text: str, names: dict[str, Choice] = _INSTRUMENTS) -> list[Choice]:
    return [choice for name in re.findall(rf"\b{_any_of(names)}\b", text) if (choice := _look_up(name, names))]


def part_in(match: re.Match[str]) -> Part:
    """From a match of PART, sized by the group `length` if the pattern has one."""
    part = next(_PART_NAMES[name] for name in _singulars(match["part"]) if name in _PART_NAMES)
    part = replace(part, instrument=instrument_named(match["player"] or "") or ())
    return sized(part, match.groupdict().get("length"))


def sized(part: Part, length: str | None) -> Part:
    if length is None or re.fullmatch(NOT_A_LENGTH, length):
        return part
    n_bars = bars_in(length)
    return replace(part, length_s=seconds_in(length)) if n_bars is None else replace(part, n_bars=n_bars)


def bars_in(length: str) -> int | None:
    """The bars of a match of LENGTH, or None if it is a time."""
    return round(number_in(re.sub(r" ?(?:bars?|measures?)$", "", length))) if re.fullmatch(BARS, length) else None


def _singulars(name: str) -> tuple[str, ...]:
    return name, name.removesuffix("s"), name.removesuffix("es")


def _look_up(name: str, names: dict[str, Choice]) -> Choice | None:
    return next((names[singular] for singular in _singulars(name) if singular in names), None)
