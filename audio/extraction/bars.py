"""A recording bar by bar, in the terms by which sections get their families and labels."""

from itertools import pairwise

import numpy as np

from ...midi.extraction.bars import bar_similarity, matches_of, without_short_bars
from ...midi.extraction.labels import BarTraits
from ..analysis.families import FAMILIES
from ..analysis.hearing import Hearing

_SLICES = 8
_SHARED_PART = 0.5  # of the song's mean chroma, which says little about any one bar
_LOUDNESS_EXPONENT = 0.3  # Stevens's law, for power


def bar_edges(hearing: Hearing) -> np.ndarray:
    return np.append(without_short_bars(np.array([bar.start_s for bar in hearing.bars])), hearing.duration_s)


def bar_matches(hearing: Hearing, edges_s: np.ndarray) -> np.ndarray:
    steps = hearing.steps
    chroma = steps.chroma - steps.chroma.mean(1, keepdims=True)
    chroma -= _SHARED_PART * chroma.mean(0)
    times_s = edges_s[:-1, None] + np.diff(edges_s)[:, None] * (np.arange(_SLICES) + 0.5) / _SLICES
    return matches_of(bar_similarity([chroma[np.searchsorted(steps.edges_s[1:-1], times_s)]], [1]))


def bar_traits(hearing: Hearing, edges_s: np.ndarray) -> BarTraits:
    """No melody is heard apart from the rest, so labels follow from loudness, fullness and repetition."""
    steps = hearing.steps
    spans = [steps.between(*span) for span in pairwise(edges_s)]
    loudness = np.array([(10 ** (_LOUDNESS_EXPONENT * steps.mels_db[span] / 10)).mean() for span in spans])
    chances = np.array([steps.family_chances[span].mean(0) for span in spans])
    unknown = np.zeros(len(spans))
    return BarTraits(
        np.diff(edges_s),
        np.log(loudness + 0.05 * loudness.max()) + 0.5 * np.log(chances.sum(1) + 0.5),
        has_drums=chances[:, list(FAMILIES).index("drums")] > 0.5,
        has_melody=unknown,
        melody_pitch=unknown,
        n_melody_attacks=unknown,
        has_one_singer=False,
    )
