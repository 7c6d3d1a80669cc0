"""Gain that changes with time. A curve is an array of decibels, with a value for each block of samples."""

import numpy as np
import torch
from torch import Tensor

BLOCK = 32
_BLOCKS_AT_ONCE = 2**14


def n_blocks_in(duration_s: float, sample_rate: int) -> int:
    return max(1, round(duration_s * sample_rate / BLOCK))


def ramped(curve_db: np.ndarray, sample_rate: int, fall_db_per_s: float, rise_db_per_s: float) -> np.ndarray:
    """The highest curve under this one that falls and rises no faster. So it falls before it has to."""
    times_s = np.arange(len(curve_db)) * BLOCK / sample_rate
    falls, rises = fall_db_per_s * times_s, rise_db_per_s * times_s
    curve_db = np.minimum.accumulate(curve_db - rises) + rises
    return np.minimum.accumulate((curve_db + falls)[::-1])[::-1] - falls


def smoothed(values: np.ndarray, n_blocks: int) -> np.ndarray:
    """A triangular mean that reaches twice `n_blocks` each way."""
    from scipy.ndimage import uniform_filter1d  # slow to import

    return uniform_filter1d(uniform_filter1d(values, 2 * n_blocks + 1), 2 * n_blocks + 1)


def level_at_seam(curve_db: np.ndarray, loop: range | None, sample_rate: int, db_per_s: float) -> np.ndarray:
    """Lowered at one end of the loop, so that it has the same gain at both."""
    if not loop:
        return curve_db
    ends = (np.array([[loop.start // BLOCK], [loop.stop // BLOCK]]) + np.arange(-2, 3)).clip(0, len(curve_db) - 1)
    dips = np.full(len(curve_db), curve_db.max())
    dips[ends] = curve_db[ends].min()
    return np.minimum(curve_db, ramped(dips, sample_rate, db_per_s, db_per_s))


def with_gain(waveform: Tensor, curve_db: np.ndarray) -> Tensor:
    """A copy of [channels, samples]. The gain runs straight from the start of each block to the next."""
    gains = torch.from_numpy(10 ** (np.append(curve_db, curve_db[-1]) / 20)).float()[:, None]
    result, steps = waveform.clone(), torch.arange(BLOCK) / BLOCK
    for first in range(0, len(curve_db), _BLOCKS_AT_ONCE):
        own, part = gains[first : first + _BLOCKS_AT_ONCE + 1], result[:, first * BLOCK :][:, : _BLOCKS_AT_ONCE * BLOCK]
        part *= own[:-1].lerp(own[1:], steps).flatten()[: part.shape[1]]
    return result
