"""How lively a picture is from second to second, by its motion and by the pace of its cutting."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from ...layout import ENERGIES
from .footage import Footage

_LEAST_RANGE = 1.0  # a picture that varies less than by a factor of two leaves the energy to the prompt
_SMOOTHING_S = 3


class Liveliness:
    def __init__(self, footage: Footage) -> None:
        n_seconds = max(1, int(footage.duration_s))
        edges_s = np.array([0, *(cut.time_s for cut in footage.cuts), footage.duration_s])
        shots_s = np.diff(edges_s)[np.searchsorted(edges_s, np.arange(n_seconds) + 0.5) - 1]
        motion = np.pad(np.array(footage.motion or [0.0])[:n_seconds], (0, n_seconds), "edge")[:n_seconds]
        # In doublings. Shots of over six seconds are all slow.
        levels = 0.6 * np.log2(motion + 0.5) - 0.6 * np.log2(shots_s.clip(0.3, 6))
        padded = np.pad(levels, _SMOOTHING_S // 2, "edge")
        levels = np.median(np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING_S), 1)
        calmest, liveliest = np.percentile(levels, (10, 90))
        self._levels = ((levels - calmest) / max(liveliest - calmest, _LEAST_RANGE)).clip(0, 1)
        self.varies = bool(liveliest - calmest >= _LEAST_RANGE)

    def between(self, start_s: float, end_s: float) -> float:
        """From 0 for the calmest of the picture to 1 for the liveliest."""
        first = min(max(0, round(start_s)), len(self._levels) - 1)
        return float(self._levels[first : max(first + 1, round(end_s))].mean())

    def energy(self, start_s: float, end_s: float) -> str | None:
        return ENERGIES[min(2, int(3 * self.between(start_s, end_s)))] if self.varies else None

    def change_at(self, time_s: float) -> float:
        """From 0 to 1: how much the four seconds after it differ from those before."""
        return abs(self.between(time_s, time_s + 4) - self.between(time_s - 4, time_s)) * self.varies

    @cached_property
    def turns_s(self) -> list[int]:
        """Where it changes most, if that is by half of its range."""
        changes = [self.change_at(second) for second in range(len(self._levels))]
        peaks = (n for n, (a, b) in enumerate(pairwise(changes), 1) if a < b == max(changes[max(0, n - 3) : n + 4]))
        return [second for second in peaks if changes[second] >= 0.5]
