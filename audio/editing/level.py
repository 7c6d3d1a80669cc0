"""Gain and fades, on float waveforms [channels, samples]."""

import math

import torch
from torch import Tensor

CEILING = 10 ** (-1 / 20) - 2**-14
"""-1 dBFS, less enough that rounding to 16 bits cannot cross it."""
_FADE_WINDOW_S = 0.5


def peak(waveform: Tensor) -> float:
    lowest, highest = waveform.aminmax()
    return max(-float(lowest), float(highest))


def rms(waveform: Tensor) -> float:
    return float(waveform.square().mean().sqrt())


def decibels(amplitude: float) -> float:
    return 20 * math.log10(max(amplitude, 1e-7))


def gain_under_ceiling(waveform: Tensor, ceiling: float = CEILING) -> float:
    """One gain for all of it, so that its dynamics survive. What is quiet is left as quiet as it was planned."""
    return ceiling / max(ceiling, peak(waveform))


def fade_start_s(waveform: Tensor, sample_rate: int) -> float:
    """When it falls for good to 6 dB under its usual level."""
    levels = torch.tensor(
        [rms(window) for window in waveform.split(round(_FADE_WINDOW_S * sample_rate), 1)]
    ).nan_to_num()
    return (int((levels >= levels.quantile(0.75) / 2).nonzero()[-1]) + 1) * _FADE_WINDOW_S


def fade_out(waveform: Tensor, n_samples: int) -> Tensor:
    """In place, down to zero at the last sample."""
    waveform[:, waveform.shape[1] - n_samples :] *= torch.linspace(1, 0, n_samples).square()
    return waveform
