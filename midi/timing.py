"""A MIDI file's tempo map and bars. A beat is a quarter note."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import MusicLayoutError
from .events import TEMPO, TIME_SIGNATURE, Events

MAX_BARS = 100_000
_DEFAULT_BEAT_S = 0.5


@dataclass(frozen=True, eq=False)
class TempoMap:
    """Stretches of steady tempo. The first starts at 0, and the first and last go on for ever."""

    starts_beat: np.ndarray
    starts_s: np.ndarray
    beat_s: np.ndarray

    def seconds(self, beats: ArrayLike) -> np.ndarray:
        index = np.searchsorted(self.starts_beat[1:], beats, side="right")
        return self.starts_s[index] + (beats - self.starts_beat[index]) * self.beat_s[index]

    def beats(self, seconds: ArrayLike) -> np.ndarray:
        index = np.searchsorted(self.starts_s[1:], seconds, side="right")
        return self.starts_beat[index] + (seconds - self.starts_s[index]) / self.beat_s[index]


@dataclass(frozen=True, slots=True)
class Metre:
    start_beat: float
    count: int
    unit: int

    @property
    def bar_beats(self) -> float:
        return 4 * self.count / self.unit


def read_tempo_map(events: Events) -> TempoMap:
    """Tempo events count in whichever track they stand, and the last on a tick wins."""
    changes: Mapping[int, float] = {0: _DEFAULT_BEAT_S} | {
        tick: int.from_bytes(data[:3], "big") / 1e6
        for tick, kind, data in events.metas
        if kind == TEMPO and len(data) >= 3 and any(data[:3])
    }
    ticks, beat_s = np.array(list(changes)), np.array(list(changes.values()))
    if events.ticks_per_second:
        starts_s = ticks / events.ticks_per_second
        return TempoMap(np.append(0, np.cumsum(np.diff(starts_s) / beat_s[:-1])), starts_s, beat_s)
    starts_beat = ticks / events.ticks_per_beat
    return TempoMap(starts_beat, np.append(0, np.cumsum(np.diff(starts_beat) * beat_s[:-1])), beat_s)


def ticks_to_beats(ticks: ArrayLike, events: Events, tempo_map: TempoMap) -> np.ndarray:
    if events.ticks_per_second:
        return tempo_map.beats(np.asarray(ticks) / events.ticks_per_second)
    return np.asarray(ticks) / events.ticks_per_beat


def read_metres(events: Events, tempo_map: TempoMap) -> tuple[Metre, ...]:
    changes = {0: (4, 4)} | {
        tick: (data[0], 2 ** data[1])
        for tick, kind, data in events.metas
        if kind == TIME_SIGNATURE and len(data) >= 2 and data[0] and data[1] <= 6
    }
    beats = ticks_to_beats(list(changes), events, tempo_map).tolist()
    return tuple(Metre(beat, *signature) for beat, signature in zip(beats, changes.values(), strict=True))


def bar_starts(metres: tuple[Metre, ...], end_beat: float) -> np.ndarray:
    """In beats, up to `end_beat`. A time signature starts a new bar."""
    starts, lengths = np.array([(metre.start_beat, metre.bar_beats) for metre in metres]).T
    ends = np.minimum(np.append(starts[1:], end_beat), end_beat)
    counts = np.ceil((ends - starts) / lengths - 1e-3).clip(0)
    if counts.sum() > MAX_BARS:
        raise MusicLayoutError(f"it has {counts.sum():.0f} bars, over the limit of {MAX_BARS}")
    owners = np.repeat(np.arange(len(metres)), counts.astype(int))
    return starts[owners] + (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) * lengths[owners]
