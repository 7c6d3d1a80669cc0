"""What a user asked for outright. A Request that exists has no plain contradiction in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from ..errors import MusicLayoutError
from ..layout import INSTRUMENTS
from ..layout.time import MAX_GENERATION_S, MIN_GENERATION_S

MAX_ROLES = 8
MAX_EVENTS = 32
MAX_PARTS = 8
MAX_FORM_PARTS = 32
START, END = "start", "end"

Choice = tuple[str, ...]
"""Instrument categories of which any one will do, as for "guitar"."""

Action = Literal["plays", "plays alone", "rests"]
Extent = Literal["in", "outside", "before", "through", "from", "after", "next"]


@dataclass(frozen=True)
class Part:
    """A named section, such as "an 8-bar guitar solo". A drop is a high-energy chorus after a build."""

    label: str
    instrument: Choice = ()
    is_drop: bool = False
    length_s: float | None = None
    n_bars: int | None = None

    @property
    def labels(self) -> set[str]:
        return {self.label, "build"} if self.is_drop else {self.label}

    @property
    def bare(self) -> "Part":
        return Part(self.label, is_drop=self.is_drop)

    def __str__(self) -> str:
        return "drop" if self.is_drop else self.label


@dataclass(frozen=True)
class Event:
    """At `time_s` either `part` starts, or `instrument` enters or leaves."""

    time_s: float
    part: Part | None = None
    instrument: Choice = ()
    enters: bool = True

    def __str__(self) -> str:
        what = self.part or f"{'entry' if self.enters else 'exit'} of {describe(self.instrument)}"
        return f"the {what} at {self.time_s:g} s"


@dataclass(frozen=True)
class Place:
    """Every section of a name, or only the one with this number. A name is a label, "drop", START or END."""

    name: str
    number: int | None = None

    def is_each_of(self, sections: Sequence[Collection[str]]) -> list[bool]:
        is_named = [self.name in names for names in sections]
        return [named and self.number in (None, n) for named, n in zip(is_named, accumulate(is_named), strict=True)]


@dataclass(frozen=True)
class Cue:
    """What some players do in the sections that lie a certain way to some places: the drums rest before the chorus."""

    players: tuple[Choice, ...]
    action: Action
    extent: Extent
    places: tuple[Place, ...]

    def covers(self, sections: Sequence[Collection[str]]) -> bool:
        """Whether it holds in the last of the sections so far, each given by its names."""
        *earlier, is_here = map(any, zip(*(place.is_each_of(sections) for place in self.places), strict=True))
        is_past = any(earlier)
        return {
            "in": is_here,
            "outside": not is_here,
            "before": not (is_here or is_past),
            "through": not is_past,
            "from": is_here or is_past,
            "after": is_past,
            "next": is_past and not any(earlier[:-1]),
        }[self.extent]


@dataclass(frozen=True)
class Request:
    prompt: str = ""  # as typed
    lyrics: str = ""  # as typed
    caption: str = ""
    """The prompt without its bans, for models that would read "no drums" as "drums"."""
    duration_s: float | None = None
    n_bars: int | None = None
    bpm: float | None = None
    key: str | None = None
    minor: bool | None = None  # for "in a minor key"
    time_signature: str | None = None
    instruments: tuple[Choice, ...] = ()
    banned_instruments: frozenset[str] = frozenset()
    sections: tuple[Part, ...] = ()  # in any order, among others
    counted_labels: frozenset[str] = frozenset()  # for "two verses": the song has no more than it is asked for
    form: tuple[Part, ...] = ()  # all sections, in order
    energies: tuple[tuple[str, str], ...] = ()  # (a Place's name, energy), for "quiet verses"
    banned_labels: frozenset[str] = frozenset()
    events: tuple[Event, ...] = ()  # in time order
    cues: tuple[Cue, ...] = ()
    unread: tuple[str, ...] = ()
    """The prompt's clauses that look like requests and are none of the above."""

    def __post_init__(self) -> None:
        if self.duration_s is not None and not MIN_GENERATION_S <= self.duration_s <= MAX_GENERATION_S:
            raise MusicLayoutError(
                f"The length asked for is {self.duration_s:g} s. Accepted: {MIN_GENERATION_S} to {MAX_GENERATION_S} s."
            )
        for what, n_asked, limit in (
            ("events", len(self.events) + len({(cue.players, cue.places) for cue in self.cues}), MAX_EVENTS),
            ("sections in its form", len(self.form), MAX_FORM_PARTS),
            ("named sections", len(self.sections), MAX_PARTS),
            ("instruments", len(self.all_choices), MAX_ROLES),
        ):
            if n_asked > limit:
                raise MusicLayoutError(f"The request has {n_asked} {what}. A plan takes at most {limit}.")
        self._check_bans()
        self._check_events()

    @property
    def all_parts(self) -> list[Part]:
        return [*self.sections, *self.form, *(event.part for event in self.events if event.part)]

    @property
    def all_choices(self) -> list[Choice]:
        """Every instrument that has to play somewhere."""
        featured = [*(part.instrument for part in self.all_parts), *(event.instrument for event in self.events)]
        featured += [choice for cue in self.cues if cue.action != "rests" for choice in cue.players]
        return [choice for choice in dict.fromkeys([*self.instruments, *featured]) if choice]

    def names_with(self, *extents: Extent) -> set[str]:
        """The names of the places that a cue of these extents refers to."""
        return {place.name for cue in self.cues if cue.extent in extents for place in cue.places}

    def silent_at(self, time_s: float) -> frozenset[str]:
        """The instruments that are banned, have not come in yet or have dropped out."""
        playing: dict[str, bool] = {}
        for event in self.events:
            for instrument in event.instrument:
                if event.time_s <= time_s:
                    playing[instrument] = event.enters
                playing.setdefault(instrument, not event.enters)
        return self.banned_instruments | {instrument for instrument, plays in playing.items() if not plays}

    def _check_bans(self) -> None:
        for choice in self.all_choices:
            if self.banned_instruments.issuperset(choice):
                raise MusicLayoutError(f"The request both asks for and bans {describe(choice)}.")
        for part in self.all_parts:
            if clash := self.banned_labels & part.labels:
                raise MusicLayoutError(f"The request asks for the {part} but bans the {min(clash)}.")
        for time_s in (0, *(event.time_s for event in self.events)):
            if self.silent_at(time_s).issuperset(INSTRUMENTS):
                raise MusicLayoutError(f"The request leaves no instrument to play at {time_s:g} s.")

    def _check_events(self) -> None:
        end_s = self.duration_s or MAX_GENERATION_S
        for index, event in enumerate(self.events):
            if not 0 <= event.time_s < end_s:
                raise MusicLayoutError(f"The request puts {event}, but the song ends at {end_s:g} s.")
            if event.part and event.part.label == "intro" and event.time_s:
                raise MusicLayoutError(f"The request puts {event}, but an intro starts the song.")
            for other in self.events[:index]:
                opposed = event.enters != other.enters and set(event.instrument) & set(other.instrument)
                if other.time_s == event.time_s and (opposed or (event.part and other.part)):
                    raise MusicLayoutError(f"The request has both {other} and {event}.")


def describe(choice: Choice) -> str:
    return " or ".join(choice)
