"""Which moments of a recording are pinned to which times of its layout, within a limit on stretching."""

import bisect
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....layout import Layout

_REST_GIVES = 0.3  # of its length, since no music is stretched there


class Pin(NamedTuple):
    source_s: float
    target_s: float

    @property
    def late_s(self) -> float:
        return self.source_s - self.target_s


class TimeMap:
    """Time runs evenly between pins, but that rests give way first. After the last pin nothing is stretched.

    The first pin is at 0:00 of the result. It slides between `opening_s`, two times of the recording, to spare the
    music before the second pin: silence can be cut from the start, or added to an opening rest.
    """

    def __init__(self, layout: Layout, most_stretch: float, opening_s: tuple[float, float]) -> None:
        self._rests_s = [(a.end_s, b.start_s) for a, b in pairwise(layout.sections) if b.start_s - a.end_s > 0.01]
        self._most_stretch, self._opening_s = most_stretch, opening_s
        self._pins: list[Pin] = []  # all but the first

    def pin(self, source_s: float, target_s: float) -> float | None:
        """Returns None once it is pinned, or else the stretch that this would need, which is over the limit."""
        pins, opening_s = self._pins.copy(), self._opening_s
        if target_s:
            bisect.insort(pins, Pin(source_s, target_s), key=lambda each: each.target_s)
        else:
            opening_s = (source_s, source_s)
        needed = max((abs(self._stretch(*pair)) for pair in pairwise(_opened(pins, opening_s))), default=0)
        if needed > self._most_stretch + 1e-9:
            return needed
        self._pins, self._opening_s = pins, opening_s
        return None

    @property
    def pins(self) -> list[Pin]:
        return _opened(self._pins, self._opening_s)

    def stretch_before(self, target_s: float) -> float:
        """By what share the music just before that time is made longer."""
        return next((self._stretch(a, b) for a, b in pairwise(self.pins) if a.target_s < target_s <= b.target_s), 0)

    def points(self, end_s: float) -> list[Pin]:
        """The corners of the map, up to `end_s` of the result."""
        points = self.pins[:1]
        for first, last in pairwise(self.pins):
            rests_s = self._rests_between(first, last)
            times_s = np.array([first.target_s, *np.ravel(rests_s), last.target_s], float)
            lengths_s = np.diff(times_s)
            lengths_s[::2] /= 1 + self._stretch(first, last)
            lengths_s[1::2] *= (last.source_s - first.source_s - lengths_s[::2].sum()) / (lengths_s[1::2].sum() or 1)
            inner = map(Pin, (first.source_s + lengths_s.cumsum())[:-1].tolist(), times_s[1:-1].tolist())
            points += [*(each for each in inner if each.target_s < last.target_s), last]
        if end_s > points[-1].target_s:
            points.append(Pin(end_s + points[-1].late_s, end_s))
        return points

    def _rests_between(self, first: Pin, last: Pin) -> list[tuple[float, float]]:
        return [rest_s for rest_s in self._rests_s if first.target_s < rest_s[1] <= last.target_s]

    def _stretch(self, first: Pin, last: Pin) -> float:
        rests_s = sum(end_s - start_s for start_s, end_s in self._rests_between(first, last))
        gained_s = first.late_s - last.late_s
        gained_s = math.copysign(max(0, abs(gained_s) - _REST_GIVES * rests_s), gained_s)
        played_s = last.target_s - first.target_s - rests_s - gained_s
        return gained_s / played_s if played_s > 0 else math.inf


def _opened(pins: list[Pin], opening_s: tuple[float, float]) -> list[Pin]:
    return [Pin(min(max(pins[0].late_s if pins else 0, opening_s[0]), opening_s[1]), 0), *pins]
