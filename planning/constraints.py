"""What a request can ask of a plan. Each constraint prints as a user would say it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from ..layout import INSTRUMENTS, Marker
from ..layout.instrument_names import everyday_name
from ..layout.time import clock

START, END = "start", "end"
SAME_TIME_S = 2e-3
# The fastest plausible delivery, about six syllables a second. Bytes stand in for syllables in every script.
_BYTES_PER_SECOND = 24
_MOST_LISTED = 8

Choice = tuple[str, ...]
"""Instrument categories of which any one will do, as for "guitar"."""


class Firmness(IntEnum):
    """Where two wishes conflict, the firmer one stays."""

    INPUT = 0  # an explicit input: if it cannot be met, the request is refused
    REQUEST = 1  # plainly asked for, in prose or in a tag
    MENTION = 2  # only described


@dataclass(frozen=True)
class Setting:
    name: Literal["duration_s", "n_bars", "bpm", "tempi", "key", "minor", "time_signature"]
    value: Any  # tempi are (slowest, fastest)

    def __str__(self) -> str:
        match self.name:
            case "tempi":
                return "{:g} to {:g} bpm".format(*self.value)
            case "minor":
                return "a minor key" if self.value else "a major key"
            case "key" | "time_signature":
                return self.value
            case "n_bars":
                return _bars(self.value)
        return f"{self.value:g} {'bpm' if self.name == 'bpm' else 's'}"


class Slot(NamedTuple):
    """A section of a plan, as places see it."""

    names: frozenset[str]  # its label, and any of "drop", START and END
    start_s: float


@dataclass(frozen=True)
class Place:
    """The sections that have a name, or else those that start at a time or in a span of time."""

    name: str = ""
    number: int | None = None  # only the first, the second..., or with -1 the last
    shift: int = 0  # 1 for the section after each of them, -1 for the one before
    start_s: float = 0
    end_s: float | None = None

    def is_each_of(self, slots: Sequence[Slot]) -> list[bool]:
        if not self.name:
            end_s = self.end_s or self.start_s + 2 * SAME_TIME_S
            return [self.start_s <= slot.start_s + SAME_TIME_S < end_s for slot in slots]
        named = [self.name in slot.names for slot in slots]
        number = sum(named) if self.number == -1 else self.number
        found = [
            False,
            *(is_named and number in (None, n) for is_named, n in zip(named, accumulate(named), strict=True)),
        ]
        return [*found, False][1 - self.shift :][: len(slots)]

    def __str__(self) -> str:
        if not self.name:
            return clock(self.start_s) + (f" to {clock(self.end_s)}" if self.end_s else "")
        name = f"the last {self.name}" if self.number == -1 else f"the {self.name}"
        name = f"{self.name} {self.number}" if self.number and self.number > 0 else name
        return {0: "", 1: "the section after ", -1: "the section before "}[self.shift] + name


Action = Literal["plays", "plays alone", "rests", "enters", "leaves", "quiet", "loud"]
Extent = Literal["in", "outside", "before", "from"]


@dataclass(frozen=True)
class Cue:
    """What some players, or for quiet and loud all of them, do at some places. With none, in the whole song."""

    action: Action
    players: tuple[Choice, ...] = ()
    places: tuple[Place, ...] = ()
    extent: Extent = "in"

    @property
    def named(self) -> set[str]:
        return {instrument for choice in self.players for instrument in choice}

    @property
    def silenced(self) -> set[str]:
        return {"rests": self.named, "plays alone": set(INSTRUMENTS) - self.named}.get(self.action, set())

    @property
    def needs(self) -> tuple[Choice, ...]:
        """Who has to be heard somewhere."""
        return () if self.action == "rests" or (self.action == "plays alone" and not self.places) else self.players

    @property
    def looks_ahead(self) -> bool:
        """Whether it takes later sections to know where it holds."""
        return any(-1 in (each.number, each.shift) or (each.name and self.action == "leaves") for each in self.places)

    def covers(self, slots: Sequence[Slot]) -> list[bool]:
        if not self.places:
            return [True] * len(slots)
        here = [any(each) for each in zip(*(place.is_each_of(slots) for place in self.places), strict=True)]
        holds = here if self.extent in ("in", "outside") else list(accumulate(here, max))
        return holds if self.extent in ("in", "from") else [not each for each in holds]

    def __str__(self) -> str:
        who = " and ".join(map(everyday_name, self.players))
        what = {"plays": who, "plays alone": f"only {who}", "rests": f"no {who}", "enters": f"{who} in"}
        said = (what | {"leaves": f"{who} out"}).get(self.action, self.action)
        if not self.places:
            return said
        first = self.places[0]
        is_point = self.action in ("enters", "leaves") or first.name in ("", START, END)
        within = "from" if first.end_s else "at" if is_point else "in"
        when = {"in": within, "outside": "except " + within, "before": "until", "from": "from"}[self.extent]
        return f"{said} {when} {' and '.join(map(str, self.places))}"


@dataclass(frozen=True)
class Part:
    """A section that is asked for, such as "an 8-bar guitar solo", or a block of the lyrics."""

    label: str
    instrument: Choice = ()
    is_drop: bool = False  # a chorus of high energy, which a build leads to
    is_loop: bool = False  # the part of a game's cue that goes round
    length_s: float | None = None
    n_bars: int | None = None
    start_s: float | None = None
    window: tuple[float, float] | None = None  # the shares of the song between which it starts
    number: int | None = None  # it is the first, the second... of its label
    follows: bool = False  # nothing comes between it and the part before
    lines: tuple[str, ...] = ()
    is_tagged: bool = True  # or else its label is a guess
    prompt: str = ""
    cues: tuple[Cue, ...] = ()  # for this section alone

    @property
    def name(self) -> str:
        return "drop" if self.is_drop else self.label

    @cached_property
    def words(self) -> str:
        """Equal for lyrics that differ only in letter case, punctuation and line breaks."""
        return re.sub(r"\W+", "", "".join(self.lines).casefold())

    @cached_property
    def min_duration_s(self) -> float:
        return sum(max(1.0, len(line.encode(errors="replace")) / _BYTES_PER_SECOND) for line in self.lines)

    @property
    def untimed(self) -> "Part":
        return replace(self, start_s=None, length_s=None, n_bars=None)

    def told(self, other: "Part") -> "Part":
        """With all that another mention of the same section says."""
        unsaid = Part(self.label)
        said = {each.name: getattr(other, each.name) for each in fields(self)}
        return replace(self, **{name: value for name, value in said.items() if value != getattr(unsaid, name)})

    def __str__(self) -> str:
        size = _bars(self.n_bars) if self.n_bars else f"{self.length_s:g} s" if self.length_s else ""
        when = self.window and ("near the end" if self.window[1] == 1 else "in the middle")
        when = when if self.start_s is None else f"at {clock(self.start_s)}"
        name = "loop" if self.is_loop else self.name
        words = (self.instrument and everyday_name(self.instrument), name, size and f"of {size}", when)
        return " ".join(str(word) for word in words if word)


@dataclass(frozen=True)
class Sections:
    """The song has these, in this order."""

    parts: tuple[Part, ...]
    is_form: bool = False  # and no others, if these can fill it
    is_count: bool = False  # and no others of their label

    def __str__(self) -> str:
        if self.is_count:
            return f"{len(self.parts)} \N{MULTIPLICATION SIGN} {self.parts[0]}"
        return " > ".join(map(str, self.parts))


@dataclass(frozen=True)
class NoSection:
    name: str  # a label, or "drop"

    @property
    def label(self) -> str:
        return "build" if self.name == "drop" else self.name

    def __str__(self) -> str:
        return f"no {self.name}"


@dataclass(frozen=True)
class LyricTimes:
    """The times and lengths that the lyrics give their sections are kept."""

    def __str__(self) -> str:
        return "the times in the lyrics"


@dataclass(frozen=True)
class Hits:
    """Accents. A section starts on one only where that keeps the tempo steady."""

    markers: tuple[Marker, ...]

    def __str__(self) -> str:
        *first, last = (clock(marker.time_s) for marker in self.markers)
        if len(first) >= _MOST_LISTED:
            return f"{len(self.markers)} hits from {first[0]} to {last}"
        return f"hits at {', '.join(first)} and {last}" if first else f"hit at {last}"


@dataclass(frozen=True)
class Sting:
    time_s: float | None = None  # or else the planner chooses

    def __str__(self) -> str:
        return "a sting at the end" if self.time_s is None else f"sting at {clock(self.time_s)}"


Constraint = Setting | Cue | Sections | NoSection | LyricTimes | Hits | Sting


class Wish(NamedTuple):
    constraint: Constraint
    firmness: Firmness = Firmness.REQUEST


def _bars(n_bars: int) -> str:
    return "1 bar" if n_bars == 1 else f"{n_bars} bars"
