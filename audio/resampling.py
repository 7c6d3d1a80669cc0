"""Changing a waveform's sample rate."""

import math

import numpy as np
import torch
from torch import Tensor

_ZERO_CROSSINGS, _KAISER_BETA = 32, 10  # scipy's own filter is shorter, and leaves aliases only about 55 dB down


def resample(waveform: Tensor, sample_rate: int, new_rate: int) -> Tensor:
    """Float32 on the CPU, [..., samples] in and out. The first sample keeps its time."""
    waveform = waveform.detach().cpu().float()
    if sample_rate == new_rate:
        return waveform
    from scipy import signal  # slow to import, and most runs never need it

    factor = max(sample_rate, new_rate) // math.gcd(sample_rate, new_rate)
    taps = signal.firwin(2 * _ZERO_CROSSINGS * factor + 1, 1 / factor, window=("kaiser", _KAISER_BETA))
    resampled = signal.resample_poly(waveform.numpy(), new_rate, sample_rate, -1, taps.astype(np.float32))
    return torch.from_numpy(resampled)
