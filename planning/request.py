"""A request, once it has been read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from .constraints import Cue, NoSection, Part, Setting, Wish

Kind = TypeVar("Kind")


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
    def banned_instruments(self) -> frozenset[str]:
        return frozenset().union(*(cue.silenced for cue in self.asks(Cue) if not cue.places))

    @cached_property
    def banned_labels(self) -> frozenset[str]:
        return frozenset(ban.label for ban in self.asks(NoSection))
