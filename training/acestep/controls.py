"""The shuffled layouts of MusicLayout's matched-data controls (C.2)."""

import random
from collections.abc import Sequence
from dataclasses import replace

from ...errors import MusicLayoutError
from ...layout import Layout
from ..dataset.sources import as_planned

SHUFFLE_SEED = 20260711


def derangement(count: int) -> list[int]:
    """A permutation that leaves nothing in its place."""
    if count < 2:
        raise MusicLayoutError(f"Shuffling layouts needs at least 2 pieces in the split, and it has {count}.")
    rng, order = random.Random(SHUFFLE_SEED), list(range(count))
    while any(index == donor for index, donor in enumerate(order)):
        rng.shuffle(order)
    return order


def shuffled(layouts: Sequence[Layout]) -> list[Layout]:
    """Each piece gets another's sections. It keeps its own length, tempo, key, metre and words."""
    return [_donated(layouts[donor], own) for own, donor in zip(layouts, derangement(len(layouts)), strict=True)]


def _donated(donor: Layout, own: Layout) -> Layout:
    """The sections that start in time, with the last one cut or extended to end with the piece."""
    kept = [replace(each, lyrics="") for each in donor.sections if each.start_s <= own.duration_s - 1]
    kept = kept or [replace(donor.sections[0], start_s=0)]
    kept[-1] = replace(kept[-1], end_s=own.duration_s)
    kept[0] = replace(kept[0], lyrics="\n".join(each.lyrics for each in own.sections if each.lyrics))
    return as_planned(replace(own, sections=tuple(kept)))
