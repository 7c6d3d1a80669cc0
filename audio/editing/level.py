"""Gain and fades, on float waveforms [channels, samples]."""

import torch
from torch import Tensor

CEILING = 10 ** (-1 / 20) - 2**-14
"""-1 dBFS, less enough that rounding to 16 bits cannot cross it."""


def gain_under_ceiling(waveform: Tensor) -> float:
    """One gain for a whole take, so that its dynamics survive. A quiet take is left as quiet as it was planned."""
    lowest, highest = waveform.aminmax()
    return CEILING / max(CEILING, -float(lowest), float(highest))


def fade_out(waveform: Tensor, n_samples: int) -> Tensor:
    """In place, down to zero at the last sample."""
    waveform[:, waveform.shape[1] - n_samples :] *= torch.linspace(1, 0, n_samples).square()
    return waveform
