"""Spotting: the tempo that puts the most cuts and hits on beats, and which of them start sections or carry accents."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ...layout import Marker, Section, beats_per_bar
from ..constraints import SAME_TIME_S
from ..request import Request
from .liveliness import Liveliness

_SLOW_CUTTING_S, _FEW_CUTS = 6, 4  # with no more than one cut in this time, or this many in all, each is marked
_ON_THE_BEAT_S = 0.05
_WANTED_SHARE = 0.7  # of fast cuts, on a beat or a half-beat
_TEMPI, _FASTEST = (60, 180), 200
_BPM_BAND = 5
_MOST_BEND = 0.015  # of the tempo, for a section to start on a cut
_SHORTEST_SECTION_S, _USUAL_SECTION_S, _LONG_SECTION_S = 3.0, 9.0, 30.0
_MOST_CANDIDATES, _REACH = 150, 30
_STYLE_WEIGHT = 0.4  # the share of a perfect fit that is worth doubling or halving the style's tempo for
_SHORTEST_RING_S, _RING_OUT_S = 1.5, 4.0


class Fit(NamedTuple):
    bpm: float
    starts_s: tuple[float, ...]  # the points on which sections start
    score: float
    share: float  # of the points on a beat or a half-beat


class Spotting:
    """`fixed_s` are the times at which the request itself starts sections, from 0."""

    def __init__(self, request: Request, fixed_s: Sequence[float], time_signature: str) -> None:
        self._request, self._fixed_s, self._bar_beats = request, list(fixed_s), beats_per_bar(time_signature)
        footage = request.scene.footage
        self.liveliness = Liveliness(footage) if footage else None
        accents_s = [*(hit.time_s for hit in request.hits), *filter(None, [request.sting_s])]
        self._end_s: float = request.duration_s or max([*fixed_s, *accents_s]) + 2 * _RING_OUT_S
        self._cuts = [cut for cut in (footage.cuts if footage else ()) if cut.time_s < (request.sting_s or self._end_s)]
        self._is_fast = len(self._cuts) > max(2, self._end_s / _SLOW_CUTTING_S)
        self._marks_all = not self._is_fast or len(self._cuts) <= _FEW_CUTS
        # An ordinary cut weighs 1.
        usual = float(np.median([cut.strength for cut in self._cuts])) if self._cuts else 1
        weights = {cut.time_s: min(cut.strength / usual, 2.5) + 2 * self._turn_at(cut.time_s) for cut in self._cuts}
        weights |= {time_s: weights.get(time_s, 0) + 2 for time_s in accents_s}
        self._weights = {time_s: weights[time_s] for time_s in sorted(weights) if 0 < time_s < self._end_s}
        self._times_s = np.array(list(self._weights))
        self._importance = np.array(list(self._weights.values())) ** (0.3 if self._is_fast else 1)

    def __bool__(self) -> bool:
        return bool(self._weights)

    def fits(self, liked_bpm: float) -> list[Fit]:
        """The best first. Where several are nearly as good, that is the one near the tempo that the style likes."""
        limits = self._request.settings.get("tempi")
        fits = [self.fit(bpm) for bpm in self._tempi(*(limits or _TEMPI))]
        if self._is_fast and not limits and max(fit.share for fit in fits) < _WANTED_SHARE:
            faster = map(self.fit, self._tempi(_TEMPI[1], _FASTEST))
            fits += [fit for fit in faster if fit.share >= _WANTED_SHARE]
        worth = _STYLE_WEIGHT * (self._importance.sum() + 2 * min(len(self._times_s), self._end_s / _USUAL_SECTION_S))

        def rank(fit: Fit) -> tuple[float, float]:
            share = min(fit.share, _WANTED_SHARE) if self._is_fast else 0
            return share, fit.score - worth * abs(math.log2(fit.bpm / liked_bpm))

        return sorted(fits, key=rank, reverse=True)

    def fit(self, bpm: float) -> Fit:
        """The best way through the candidates from the start to the end. Each step is a whole number of beats."""
        beat_s, nodes_s = 60 / bpm, self._nodes_s
        is_fixed = np.isin(nodes_s, [*self._fixed_s, self._end_s])
        rewards = np.array([self._reward(time_s) for time_s in nodes_s])
        best, came_from = np.full(len(nodes_s), -np.inf), np.zeros(len(nodes_s), int)
        best[0] = 0
        for index, start_s in enumerate(nodes_s[:-1]):
            if best[index] > -np.inf:
                fixed = index + 1 + int(is_fixed[index + 1 :].argmax())
                targets = np.array([*range(index + 1, min(index + _REACH, fixed)), fixed])
                gains = self._gains(start_s, nodes_s[targets], is_fixed[targets] & is_fixed[index], beat_s)
                scores = best[index] + gains + rewards[targets]
                better = targets[scores > best[targets]]
                came_from[better], best[targets] = index, np.maximum(best[targets], scores)
        path = [len(nodes_s) - 1]
        while path[-1]:
            path.append(came_from[path[-1]])
        edges_s = nodes_s[path[::-1]].tolist()
        as_played_s = np.concatenate([self._misses_s(a, np.array([b]), beat_s)[0][0] for a, b in pairwise(edges_s)])
        # Some models keep to the layout's tempo from the first beat on, whatever the sections do.
        shares = [float(_is_on(misses_s).mean()) for misses_s in (as_played_s, _off_grid(self._times_s, beat_s)[0])]
        return Fit(bpm, tuple(time_s for time_s in edges_s[1:-1] if time_s not in self._fixed_s), best[-1], min(shares))

    def hits_on_cuts(self, starts_s: Sequence[float]) -> list[Marker]:
        """Of the cuts that start no section: all of them or, in fast cutting, those that stand out or stand alone."""
        taken_s = [*starts_s, *(hit.time_s for hit in self._request.hits)]
        edges_s = [0, *(cut.time_s for cut in self._cuts), self._end_s]
        hits = []
        for before_s, time_s, after_s in zip(edges_s, edges_s[1:], edges_s[2:], strict=False):
            stands_out = self._weights[time_s] > 1.8 or min(time_s - before_s, after_s - time_s) > _SLOW_CUTTING_S / 2
            gap_s = min(abs(time_s - each) for each in taken_s)
            if gap_s > 2 * SAME_TIME_S if self._marks_all else (stands_out and gap_s > _SHORTEST_SECTION_S):
                hits.append(Marker(time_s))
                taken_s.append(time_s)
        return hits

    def energy(self, start_s: float, end_s: float) -> str | None:
        """What the picture suggests for a section."""
        return self.liveliness.energy(start_s, end_s) if self.liveliness else None

    def sting_s(self, last: Section, bar_s: float) -> float:
        """As asked, or else on a cut or a downbeat that leaves it time to ring."""
        latest_s = max(last.start_s, last.end_s - min(_SHORTEST_RING_S, last.end_s / 3))
        hits_s = [hit.time_s for hit in self._request.hits]
        marked_s = [s for s in self._weights if max(last.start_s, last.end_s - _RING_OUT_S) <= s <= latest_s]
        step_s = bar_s if last.duration_s > 2 * bar_s else bar_s / self._bar_beats
        on_the_bar_s = round(latest_s - (latest_s - last.start_s) % step_s, 3)
        chosen_s = max((*marked_s[-1:], *hits_s)) if marked_s else max((on_the_bar_s, *hits_s))
        return chosen_s if self._request.sting_s is None else self._request.sting_s

    def _turn_at(self, time_s: float) -> float:
        return self.liveliness.change_at(time_s) if self.liveliness else 0

    @cached_property
    def _nodes_s(self) -> np.ndarray:
        """The times at which a section can start, and the end."""
        last_s = self._request.sting_s or self._end_s
        heaviest = sorted((each for each in self._weights if each <= last_s), key=self._weights.__getitem__)
        fixed_s = [time_s for time_s in self._fixed_s if time_s < self._end_s]
        return np.array(sorted({*fixed_s, *heaviest[-_MOST_CANDIDATES:], self._end_s}))

    def _reward(self, time_s: float) -> float:
        """For starting a section there. The strongest cuts gain most by it."""
        return 1.5 * self._weights.get(time_s, 0) ** 2 - 0.5

    def _gains(self, start_s: float, ends_s: np.ndarray, is_forced: np.ndarray, beat_s: float) -> np.ndarray:
        """What a section from `start_s` to each of `ends_s` is worth."""
        lengths_s, is_last = ends_s - start_s, ends_s == self._end_s
        n_beats = np.maximum(1, np.round(lengths_s / beat_s))
        usual_s = min(_USUAL_SECTION_S, self._end_s / 3)
        is_ring_out = is_last & (
            start_s == self._request.sting_s or not (self._request.duration_s or self._request.sting_s)
        )
        bends = np.abs(lengths_s / (n_beats * beat_s) - 1) * ~is_ring_out
        shape = (n_beats % self._bar_beats == 0) * np.where(is_last, 0.3, 1.0) - 60 * bends
        shape -= (3 * (usual_s / lengths_s - 1).clip(0) + (lengths_s / _LONG_SECTION_S - 1).clip(0)) * ~is_ring_out
        misses_s, is_beat = self._misses_s(start_s, ends_s, beat_s)
        importance = self._importance[self._times_s >= start_s][: misses_s.shape[1]]
        is_short = (lengths_s < max(_SHORTEST_SECTION_S, 1.5 * self._bar_beats * beat_s)) & ~is_ring_out
        gains = shape + (_worth(misses_s, is_beat) * importance).sum(1)
        return np.where(((bends > _MOST_BEND * (1 + is_last)) | is_short) & ~is_forced, -np.inf, gains)

    def _misses_s(self, start_s: float, ends_s: np.ndarray, beat_s: float) -> tuple[np.ndarray, np.ndarray]:
        """`_off_grid` for a section to each of the ends, and each point from `start_s` on. Those past an end miss."""
        times_s = self._times_s[(self._times_s >= start_s) & (self._times_s < ends_s[-1])]
        lengths_s = ends_s[:, None] - start_s
        misses_s, is_beat = _off_grid(times_s - start_s, lengths_s / np.maximum(1, np.round(lengths_s / beat_s)))
        return np.where(times_s < ends_s[:, None], misses_s, 1), is_beat

    def _tempi(self, slowest: float, fastest: float) -> list[float]:
        """In each band of tempi, the one whose beats meet the most points. The request's own times count most."""
        step = max(0.01, min(0.1, round(0.6 / self._end_s, 2)))
        tempi = np.arange(slowest, fastest + step / 2, step).round(2)
        # A length that is still open will be whole bars, and what follows a sting only rings.
        ends_s = [self._end_s] if self._request.duration_s and not self._request.sting_s else []
        edges_s, scores = sorted({*self._fixed_s, *ends_s}), []
        for bpm in np.array_split(tempi[:, None], len(tempi) // 500 + 1):
            misses_s, is_beat = _off_grid(self._times_s, 60 / bpm)
            worth = _worth(misses_s, is_beat)
            worth = 0.2 * worth + _is_on(misses_s) if self._is_fast else worth
            beats = np.diff(edges_s) * bpm / 60
            bends = np.abs(beats / np.maximum(1, beats.round()) - 1).sum(1)
            scores += ((worth * self._importance).sum(1) - 100 * bends + 0.02 * (bpm[:, 0] % 1 == 0)).tolist()
        bands = groupby(zip(scores, tempi.tolist(), strict=True), lambda pair: pair[1] // _BPM_BAND)
        return [max(band)[1] for _, band in bands]


def _is_on(misses_s: np.ndarray) -> np.ndarray:
    return misses_s < _ON_THE_BEAT_S - SAME_TIME_S


def _off_grid(times_s: np.ndarray, beat_s: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each time is from the nearest beat or half-beat, and whether that is a beat."""
    half_beats = 2 * times_s / beat_s
    return np.abs(half_beats - half_beats.round()) * beat_s / 2, half_beats.round() % 2 == 0


def _worth(misses_s: np.ndarray, is_beat: np.ndarray) -> np.ndarray:
    """1 on a beat and less on a half-beat. It falls to nothing just past what is still heard as on one."""
    closeness = (1 - (misses_s / (1.1 * _ON_THE_BEAT_S)) ** 4).clip(0) * (1 - misses_s / (4 * _ON_THE_BEAT_S)).clip(0)
    return closeness * np.where(is_beat, 1, 0.7)
