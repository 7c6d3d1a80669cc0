"""Which sections share their material. This takes the place of Algorithm 1's lines 22 to 33."""

from collections.abc import Sequence

import numpy as np

from .bars import diagonal_sums

SAME_FAMILY = 0.65
SAME_NOTES = 0.8


def likeness(matches: np.ndarray, spans: Sequence[slice]) -> np.ndarray:
    """[sections, sections], from 0 to 1: how much of the shorter one is found, in order, in the longer."""
    sums = diagonal_sums(matches)
    result = np.eye(len(spans))
    for later, span in enumerate(spans):
        for earlier, other in enumerate(spans[:later]):
            short, long = sorted((span, other), key=lambda rows: rows.stop - rows.start)
            n_short, n_long = short.stop - short.start, long.stop - long.start
            offsets = np.arange(-(n_short // 4), n_long - n_short + n_short // 4 + 1)
            first, last = (-offsets).clip(0), (n_long - offsets).clip(max=n_short)
            rows, columns = short.start, long.start + offsets
            found = (sums[rows + last, columns + last] - sums[rows + first, columns + first]).max() / n_short
            # A few bars that quote a section, as an intro or a tag does, are not that section.
            result[later, earlier] = result[earlier, later] = found * min(1, 3 * n_short / n_long)
    return result


def group_by_likeness(alike: np.ndarray) -> list[int]:
    """Each section joins, in time order, the family whose members it is most like, or starts one."""
    families: list[int] = []
    for index, row in enumerate(alike):
        fits = np.bincount(families, row[:index]) / np.bincount(families) if index else np.zeros(0)
        families.append(int(fits.argmax()) if fits.max(initial=0) >= SAME_FAMILY else len(fits))
    return families
