"""What a user asked for outright. A Request that exists has no plain contradiction in it."""

from dataclasses import dataclass

from ..errors import MusicLayoutError
from ..layout import INSTRUMENTS

MIN_GENERATION_S = 1
MAX_GENERATION_S = 600
MAX_ROLES = 8
MAX_EVENTS = 32
MAX_PARTS = 8

Choice = tuple[str, ...]
"""Instrument categories of which any one will do, as for "guitar"."""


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
class Request:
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
    resting: frozenset[tuple[str, str]] = frozenset()  # (label, instrument), for "no drums in the intro"
    sections: tuple[Part, ...] = ()
    banned_labels: frozenset[str] = frozenset()
    events: tuple[Event, ...] = ()  # in time order

    def __post_init__(self) -> None:
        if self.duration_s is not None and not MIN_GENERATION_S <= self.duration_s <= MAX_GENERATION_S:
            raise MusicLayoutError(
                f"The length asked for is {self.duration_s:g} s. Accepted: {MIN_GENERATION_S} to {MAX_GENERATION_S} s."
            )
        for what, n_asked, limit in (
            ("events", len(self.events), MAX_EVENTS),
            ("named sections", len(self.sections), MAX_PARTS),
            ("instruments", len(self.all_choices), MAX_ROLES),
        ):
            if n_asked > limit:
                raise MusicLayoutError(f"The request has {n_asked} {what}. A plan takes at most {limit}.")
        self._check_bans()
        self._check_events()

    @property
    def all_parts(self) -> list[Part]:
        return [*self.sections, *(event.part for event in self.events if event.part)]

    @property
    def all_choices(self) -> list[Choice]:
        """Every instrument that has to play somewhere."""
        featured = [*(part.instrument for part in self.all_parts), *(event.instrument for event in self.events)]
        return [choice for choice in dict.fromkeys([*self.instruments, *featured]) if choice]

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
