"""A request, once it has been read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from ..layout import Marker, Timebase
from .constraints import Cue, Hits, NoSection, Part, Setting, Sting, Wish
from .picture.footage import Footage

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Scene:
    """The picture that the music is for."""

    timebase: Timebase | None = None
    footage: Footage | None = None
    markers: tuple[Marker, ...] = ()


@dataclass(frozen=True)
class Request:
    prompt: str = ""  # as typed
    lyrics: str = ""  # as typed
    caption: str = ""
    """The prompt without what is banned, for models that would read "no drums" as "drums"."""
    blocks: tuple[Part, ...] = ()  # the sections of the lyrics
    wishes: tuple[Wish, ...] = ()  # in the order that they were made. No two of them plainly conflict
    unread: tuple[str, ...] = ()
    """The prompt's clauses that look like requests and fix nothing."""
    notes: tuple[str, ...] = ()
    """What was set aside, and why."""
    scene: Scene = field(default_factory=Scene)
    inputs: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # those of `read_request`
    bad_times: tuple[str, ...] = ()
    """What is wrong with the prompt's frames and timecodes. Nothing can be planned until they are mended."""

    def asks(self, kind: type[Kind]) -> list[Kind]:
        return [wish.constraint for wish in self.wishes if isinstance(wish.constraint, kind)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {setting.name: setting.value for setting in self.asks(Setting)}

    @property
    def duration_s(self) -> float | None:
        return self.settings.get("duration_s")

    @property
    def bpm(self) -> float | None:
        return self.settings.get("bpm")

    @property
    def key(self) -> str | None:
        return self.settings.get("key")

    @property
    def time_signature(self) -> str | None:
        return self.settings.get("time_signature")

    @cached_property
    def hits(self) -> list[Marker]:
        return sorted({hit.time_s: hit for each in self.asks(Hits) for hit in each.markers}.values())

    @property
    def sting_s(self) -> float | None:
        return next((sting.time_s for sting in self.asks(Sting) if sting.time_s is not None), None)

    @cached_property
    def banned_instruments(self) -> frozenset[str]:
        return frozenset().union(*(cue.silenced for cue in self.asks(Cue) if not cue.places))

    @cached_property
    def banned_labels(self) -> frozenset[str]:
        return frozenset(ban.label for ban in self.asks(NoSection))
