"""Changing a waveform's sample rate."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

_ZERO_CROSSINGS, _KAISER_BETA = 32, 10  # scipy's own filter is shorter, and leaves aliases only about 55 dB down
_BLOCK_S = 20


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


def resample_looped(waveform: Tensor, sample_rate: int, new_rate: int, loop: range | None) -> Tensor:
    """`resample` to the nearest length. The samples of `loop` are one period of an endless sound, and stay so.

    At the new rate that period is seldom a whole number of samples, so its spectrum is cut or padded to one that is.
    """
    if sample_rate == new_rate:
        return waveform
    result = resample(waveform, sample_rate, new_rate)[:, : round(waveform.shape[1] * new_rate / sample_rate)]
    if loop:
        start, stop = (round(sample * new_rate / sample_rate) for sample in (loop.start, loop.stop))
        for channel, resampled in zip(waveform, result, strict=True):
            spectrum = torch.fft.rfft(channel[loop.start : loop.stop], norm="forward")
            resampled[start:stop] = torch.fft.irfft(spectrum, stop - start, norm="forward")
    return result


def resample_blocks(blocks: Iterable[Tensor], sample_rate: int, new_rate: int) -> Iterator[Tensor]:
    """`resample` for a mono signal that comes in pieces [1, samples]. Whole seconds start on a sample at any rate."""
    held, context_s = torch.zeros(1, 0), 0
    for block in blocks:
        held = torch.cat([held, block], 1)
        if (ready_s := held.shape[1] // sample_rate - 1) >= _BLOCK_S:
            yield resample(held, sample_rate, new_rate)[:, context_s * new_rate : ready_s * new_rate]
            held, context_s = held[:, (ready_s - 1) * sample_rate :], 1
    yield resample(held, sample_rate, new_rate)[:, context_s * new_rate :]
