"""Per-beat conditioning for the networks. A model this small would hardly learn to count seconds in a prefix."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...layout import LABELS, VARIATIONS, parse_key
from .grid import MAX_BAR_BEATS, BeatGrid, Span
from .lanes import lane_levels
from .score import LANES

CODEBOOKS = ("chord", *LANES)
LAGS_IN_BARS = (1, 2, 4)
N_REFERENCES = 1 + len(LAGS_IN_BARS) + 1
"""The frames that the LM may copy from: the last beat, the same beat some bars ago, and the family's prototype."""

_N_TEMPO_CLASSES = 7
_PULSE_SIZES = ((MAX_BAR_BEATS + 1) * MAX_BAR_BEATS, 2, 2, _N_TEMPO_CLASSES)
_TAG_SIZES = (len(LABELS) + 1, 16, 17, 9, 5, 4, len(VARIATIONS), *[4] * (2 * len(LANES)))
_FAMILY_SIZES = (3,) * len(CODEBOOKS)
N_PULSE_CUES, N_TAG_CUES, N_FAMILY_CUES = sum(_PULSE_SIZES), sum(_TAG_SIZES), sum(_FAMILY_SIZES)


def pulse_cues(grid: BeatGrid) -> Tensor:
    """[beats, cues] of rows in one table: the beat in the bar, the metre's feel, the mode and the tempo."""
    in_bar = np.concatenate([np.arange(span.n_beats) % grid.bar_beats for span in grid.spans])
    tempo_class = int(np.clip((60 / grid.beat_s - 55) // 16, 0, _N_TEMPO_CLASSES - 1))
    columns: list[ArrayLike] = [
        grid.bar_beats * MAX_BAR_BEATS + in_bar,
        int(grid.compound),
        int(parse_key(grid.layout.key).minor),
        tempo_class,
    ]
    return _table_rows(np.stack(np.broadcast_arrays(*columns), 1), _PULSE_SIZES)


def tag_cues(grid: BeatGrid) -> Tensor:
    """[beats, cues]: the section's label and lanes, the place in it, and what follows it."""
    following = [*grid.spans[1:], None]
    rows = [_span_tags(grid, span, after) for span, after in zip(grid.spans, following, strict=True)]
    return _table_rows(np.concatenate(rows), _TAG_SIZES)


def _span_tags(grid: BeatGrid, span: Span, after: Span | None) -> np.ndarray:
    beat = np.arange(span.n_beats)
    bar, beats_left = beat // grid.bar_beats, span.n_beats - 1 - beat
    to_final_chord = span.first_beat + beat - grid.final_chord_beat
    section = span.section
    columns: list[ArrayLike] = [
        LABELS.index(section.label) if section else len(LABELS),
        np.where(bar < 8, bar, 8 + bar % 8),
        np.minimum(beats_left, 16),
        np.minimum(bar[-1] - bar, 8),
        4 if after is None else 3 if after.section is None else 1 + energy_step(span, after),
        np.digitize(to_final_chord, (-grid.bar_beats, 0, 1)) * (after is None),
        VARIATIONS.index(grid.layout.variation_of(section)) if section else 0,
        *(level for levels in lane_levels(section) for level in levels),
    ]
    return np.stack(np.broadcast_arrays(*columns), 1)


def energy_step(span: Span, after: Span) -> int:
    """-1, 0 or 1 as the music gets quieter, stays level or gets louder."""
    before, later = (sum(energy for _, energy in lane_levels(each.section)) for each in (span, after))
    return int(np.sign(later - before))


def references(grid: BeatGrid, with_families: bool) -> tuple[Tensor, Tensor]:
    """The frames to copy from, [beats, codebooks, references] with -1 for none, and [beats, codebooks] family cues.

    A family cue says whether the family reference is absent, has this lane's density, or has another.
    """
    lags = np.array([1, *(bars * grid.bar_beats for bars in LAGS_IN_BARS)])
    frames = np.full((grid.n_beats, len(CODEBOOKS), N_REFERENCES), -1)
    frames[:, :, :-1] = np.maximum(np.arange(grid.n_beats)[:, None, None] - lags, -1)
    cues = np.zeros((grid.n_beats, len(CODEBOOKS)), dtype=np.int64)
    members: dict[str, list[Span]] = {}
    for span in grid.spans:
        if not (with_families and span.section and span.section.family):
            continue
        earlier = members.setdefault(span.section.family, [])
        for codebook, density in enumerate(_densities(span)):
            sounding = [member for member in earlier if density and _densities(member)[codebook]]
            if sounding:
                source = next((member for member in sounding if _densities(member)[codebook] == density), sounding[0])
                aligned = _aligned_beats(span, source, grid.bar_beats)
                frames[span.beats, codebook, -1] = aligned
                cues[span.beats, codebook] = (aligned >= 0) * (1 + (_densities(source)[codebook] != density))
        earlier.append(span)
    return torch.from_numpy(frames), _table_rows(cues, _FAMILY_SIZES)


def _densities(span: Span) -> list[int]:
    return [1, *(density for density, _ in lane_levels(span.section))]


def _aligned_beats(span: Span, source: Span, bar_beats: int) -> np.ndarray:
    """Past the end of its source, a section goes round the eight-bar phrase again."""
    beat = np.arange(span.n_beats)
    beat = np.where(beat < source.n_beats, beat, beat % (8 * bar_beats))
    return np.where(beat < source.n_beats, source.first_beat + beat, -1)


def _table_rows(values: np.ndarray, sizes: tuple[int, ...]) -> Tensor:
    return torch.from_numpy(values + np.cumsum((0, *sizes[:-1]))).long()
