"""What is played in each bar (Algorithm 1, lines 5 to 7), and how alike any two bars are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...layout import INSTRUMENTS
from ..instruments import instrument_indices, is_pitched
from ..reading import Song
from .roles import note_levels, sounding_ends_s

_MOST_BARS = 1200  # every bar is compared with every other, so in a longer song several count as one
_SHORTEST_BAR_S = 1.1
_STEPS = 16
_MAX_PARTS = 24
_KEY_CHANGES = (1, 2, 3, -1, -2, -3)
_KEY_CHANGE_COST = 0.2
_PHRASE_BARS = 4
_UNRELATED, _REPEATED = 0.35, 0.75
_VIEW_WEIGHTS = (0.3, 0.5, 0.2)  # harmony, melody, attacks


def bar_edges(bar_starts_s: np.ndarray, song: Song) -> np.ndarray:
    """The bars in which something starts, and those between, with the song's end. Very short ones are joined."""
    first, last = np.searchsorted(bar_starts_s, song.notes["start_s"][[0, -1]] + 0.05, side="right")
    starts = bar_starts_s[max(first - 1, 0) : last]
    starts = without_short_bars(starts[starts < song.duration_s - 0.01])
    return np.append(starts if len(starts) else 0, song.duration_s)


def without_short_bars(starts_s: np.ndarray) -> np.ndarray:
    while len(starts_s) > _MOST_BARS or (len(starts_s) > 2 and np.median(np.diff(starts_s)) < _SHORTEST_BAR_S):
        starts_s = starts_s[::2]
    return starts_s


@dataclass(frozen=True, eq=False)
class Bars:
    """Each property has a row for each bar."""

    notes: np.ndarray
    edges_s: np.ndarray

    def __len__(self) -> int:
        return len(self.edges_s) - 1

    def total(self, weights: np.ndarray | float, columns: np.ndarray | int = 0, width: int = 1) -> np.ndarray:
        """[bars, width]: the sum of the notes' weights, each in its column of the bar in which it starts."""
        weights = np.broadcast_to(weights, len(self.notes))
        return np.bincount(self._steps // _STEPS * width + columns, weights, len(self) * width).reshape(-1, width)

    def mean(self, values: np.ndarray, chosen: np.ndarray | float = 1.0) -> np.ndarray:
        return (self.total(values * chosen) / self.total(chosen).clip(1))[:, 0]

    @cached_property
    def part_activity(self) -> np.ndarray:
        """[bars, parts]: 0 for a part that rests, and towards 1 the more it plays."""
        parts, n_parts = self._parts, self._parts.max() + 1
        held = np.zeros((len(self), n_parts))
        for part in range(n_parts):
            held[:, part] = self._roll(parts == part).any(1).reshape(-1, _STEPS).mean(1)
        return 0.5 * np.tanh(self.total(1, parts, n_parts) / 4) + 0.5 * np.tanh(3 * held)

    @cached_property
    def texture(self) -> np.ndarray:
        """[bars, features]: how each part plays, apart from which notes: its amount, level, height and rhythm."""
        parts, n_parts = self._parts, self._parts.max() + 1
        counts = self.total(1, parts, n_parts)
        features = [0.5 * np.log1p(counts)]
        for values, unit in ((note_levels(self.notes), 0.15), (self.notes["pitch"], 12)):
            usual = np.bincount(parts, values, n_parts) / counts.sum(0).clip(1)
            features.append(self.total(values - usual[parts], parts, n_parts) / (counts + 1) / unit)
        return np.hstack(features)

    def rows(self, start_s: float, end_s: float) -> slice:
        return rows_between(self.edges_s, start_s, end_s)

    def attacks(self, chosen: np.ndarray) -> np.ndarray:
        """[bars, 16]: where in the bar one of the chosen notes starts."""
        return self.total(chosen, self._steps % _STEPS, _STEPS) > 0

    @cached_property
    def melody_attacks(self) -> np.ndarray:
        return self.attacks(self._is_melody)

    @cached_property
    def melody_pitch(self) -> np.ndarray:
        """0 in a bar without any."""
        return self.mean(self.notes["pitch"], self._is_melody)

    @cached_property
    def has_melody(self) -> np.ndarray:
        """A pickup alone does not count, and a rest of one bar does."""
        plays = self.melody_attacks[:, : _STEPS // 2].any(1) | (self.melody_attacks.sum(1) > 4)
        return plays | (np.append(False, plays[:-1]) & np.append(plays[1:], False))

    @property
    def opens_with_pickup(self) -> bool:
        return bool(self.edges_s[1] - self.notes["start_s"][0] < 0.6 * np.median(np.diff(self.edges_s[:9])))

    @cached_property
    def matches(self) -> np.ndarray:
        return matches_of(self.similarity)

    @cached_property
    def similarity(self) -> np.ndarray:
        """[bars, bars], up to 1: the same melody, harmony and attacks, also after a change of key."""
        notes, pitched = self.notes, is_pitched(self.notes)
        harmony = np.sqrt(self._roll(pitched).reshape(len(self), 2, -1, 12).sum(2))
        melody = np.minimum(self._roll(self._is_melody), 1).reshape(len(self), 8, -1, 12).sum(2)
        places = self._steps % _STEPS * 12 + notes["pitch"] % 12
        is_heard = pitched | ~self.total(pitched)[self._steps // _STEPS, 0].astype(bool)  # drums count when alone
        attacks = np.sqrt(self.total(is_heard, places, _STEPS * 12)).reshape(len(self), -1, 12)
        harmony = harmony - 0.8 * harmony.mean(2, keepdims=True)
        return bar_similarity((harmony, melody, attacks), _VIEW_WEIGHTS)

    @cached_property
    def _steps(self) -> np.ndarray:
        return self._step_at(self.notes["start_s"]).clip(max=len(self) * _STEPS - 1)

    def _step_at(self, seconds: np.ndarray) -> np.ndarray:
        return np.rint(np.interp(seconds, self.edges_s, np.arange(len(self) + 1) * _STEPS)).astype(int)

    @cached_property
    def _parts(self) -> np.ndarray:
        """Each note's part, numbered from the busiest. The rarest share the last number."""
        order = np.argsort(-np.bincount(self.notes["part"]), kind="stable")
        return np.argsort(order)[self.notes["part"]].clip(max=_MAX_PARTS - 1)

    def _roll(self, chosen: np.ndarray) -> np.ndarray:
        """[bars * steps, 12]: how many of the chosen notes sound in each pitch class."""
        notes, starts, size = self.notes[chosen], self._steps[chosen], (len(self) * _STEPS + 1) * 12
        ends = np.maximum(self._step_at(sounding_ends_s(notes)), starts + 1)
        begun, ended = (np.bincount(steps * 12 + notes["pitch"] % 12, minlength=size) for steps in (starts, ends))
        return (begun - ended).reshape(-1, 12).cumsum(0)[:-1]

    @cached_property
    def _is_melody(self) -> np.ndarray:
        """The top notes of the part most like a melody: single notes in small steps, loud, high and often heard."""
        notes, scores = self.notes, []
        eligible = is_pitched(notes) & (instrument_indices(notes) != INSTRUMENTS.index("bass"))
        for part in range(self._parts.max() + 1):
            chosen = eligible & (self._parts == part)
            if not chosen.any():
                scores.append(0)
                continue
            own, steps = notes[chosen], self._steps[chosen]
            sounding = self._roll(chosen).sum(1)
            alone = np.mean(sounding[sounding > 0] == 1) * len(np.unique(steps)) / len(steps)
            height = np.interp(own["pitch"].mean(), (48, 62, 80, 96), (0.1, 1, 1, 0.5))
            variety = min(len(np.unique(own["pitch"])) / 8, 1)
            heard = len(np.unique(steps // _STEPS)) / len(self)
            stepwise = 0.1 + np.mean(abs(np.diff(own["pitch"], prepend=0)) <= 4)
            scores.append((0.1 + alone) * stepwise * height * variety * heard**0.7 * note_levels(own).mean())
        chosen = eligible & (self._parts == np.argmax(scores))
        highest = np.zeros(len(self) * _STEPS, notes["pitch"].dtype)
        np.maximum.at(highest, self._steps[chosen], notes["pitch"][chosen])
        return chosen & (notes["pitch"] == highest[self._steps])


def rows_between(edges_s: np.ndarray, start_s: float, end_s: float) -> slice:
    """The bars nearest to a span, at least one."""
    first, last = (int(abs(edges_s - time_s).argmin()) for time_s in (start_s, end_s))
    first = min(first, len(edges_s) - 2)
    return slice(first, max(last, first + 1))


def bar_similarity(views: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """[bars, bars]: the cosines of views [bars, steps, 12], a few semitones apart where a phrase returns so."""
    weighted = np.concatenate([_unit(view) * weight**0.5 for view, weight in zip(views, weights, strict=True)], 1)
    vectors, n_bars = _unit(weighted).astype(np.float32), len(weighted)

    def compared(shift: int) -> np.ndarray:
        return vectors.reshape(n_bars, -1) @ np.roll(vectors, shift, 2).reshape(n_bars, -1).T

    similarity = compared(0)
    best = _phrase_means(similarity) + _KEY_CHANGE_COST
    for shift in _KEY_CHANGES:
        shifted = compared(shift)
        means = _phrase_means(shifted)
        similarity = np.where(means > np.maximum(best, 0.6), shifted, similarity)
        best = np.maximum(best, means)
    return similarity


def matches_of(similarity: np.ndarray) -> np.ndarray:
    """From 0 for bars that are no more alike than any two in one key, to 1 for a repeat."""
    return ((similarity - _UNRELATED) / (_REPEATED - _UNRELATED)).clip(0, 1)


def diagonal_sums(matrix: np.ndarray) -> np.ndarray:
    """sums[i + n, j + n] - sums[i, j] is the total of the n entries down the diagonal from [i, j]."""
    sums = np.zeros((len(matrix) + 1, len(matrix) + 1), matrix.dtype)
    for row, values in enumerate(matrix):
        sums[row + 1, 1:] = sums[row, :-1] + values
    return sums


def rises(values: np.ndarray, n_bars: int) -> np.ndarray:
    """For each bar line, the mean of the `n_bars` rows after it less that of the rows before."""
    totals, lines = np.pad(values.cumsum(0), ((1, 0), (0, 0))), np.arange(len(values) + 1)
    first, last = (lines - n_bars).clip(0), (lines + n_bars).clip(max=len(values))
    after = (totals[last] - totals) / (last - lines).clip(1)[:, None]
    before = (totals - totals[first]) / (lines - first).clip(1)[:, None]
    return (after - before) * ((lines > 0) & (lines < len(values)))[:, None]


def _phrase_means(similarity: np.ndarray) -> np.ndarray:
    size, padded = len(similarity), np.pad(similarity, _PHRASE_BARS)
    shifts = range(2 * _PHRASE_BARS + 1)
    return np.sum([padded[shift : shift + size, shift : shift + size] for shift in shifts], 0) / len(shifts)


def _unit(rolls: np.ndarray) -> np.ndarray:
    return rolls / (np.linalg.norm(rolls, axis=(1, 2), keepdims=True) + 1e-9)
