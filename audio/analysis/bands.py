"""The spectrogram that the networks hear. Frame i is centred on i * FRAME_S."""

from functools import cache

import torch
from torch import Tensor

from ..resampling import resample
from .spectra import centred, mel_filters, power_spectra

RATE, HOP = 16_000, 320
FRAME_S = HOP / RATE
N_MELS, N_PITCHES, LOWEST_PITCH = 48, 72, 28  # E1 to D#7
N_BANDS = N_MELS + N_PITCHES
MEL_RANGE_HZ = (0, RATE / 2)
_SHORT, _LONG = 512, 2048  # 32 ms places an attack, and 128 ms tells neighbouring notes apart
_BLOCK_S, _MARGIN_S = 30, 1  # whole seconds start on a sample at any rate


def read_bands(waveform: Tensor, sample_rate: int) -> Tensor:
    """`band_powers` of [channels, samples] at any rate, a block at a time so that the recording is never copied."""
    blocks = []
    for start_s in range(0, max(1, -(-waveform.shape[1] // sample_rate)), _BLOCK_S):
        before_s = min(start_s, _MARGIN_S)
        block = waveform[:, (start_s - before_s) * sample_rate : (start_s + _BLOCK_S + _MARGIN_S) * sample_rate]
        powers = band_powers(resample(block.detach().cpu().float().mean(0), sample_rate, RATE))
        blocks.append(powers[round(before_s / FRAME_S) :][: round(_BLOCK_S / FRAME_S)])
    return torch.cat(blocks)


def band_powers(samples: Tensor) -> Tensor:
    """[frames, N_BANDS] of a mono signal at RATE: mel bands, which add up to its mean square, and then semitones."""
    parts = []
    for n_window, filters in _filters().items():
        spectra = power_spectra(centred(samples, n_window), torch.hann_window(n_window), HOP)
        parts.append(torch.cat([power[:, : len(filters)] @ filters for power in spectra]))
    return torch.cat(parts, 1)


def total_power(bands: Tensor) -> Tensor:
    return bands[..., :N_MELS].sum(-1)


def pitch_hertz(pitch: Tensor) -> Tensor:
    return 440 * 2 ** ((pitch - 69) / 12)


@cache
def _filters() -> dict[int, Tensor]:
    """[bins, bands] for each length of window."""
    centres, bin_hz = pitch_hertz(LOWEST_PITCH + torch.arange(N_PITCHES)), RATE / _LONG
    widths = (centres * (2 ** (1 / 12) - 1)).clamp(min=bin_hz)
    hertz = torch.arange(0, float(centres[-1] + widths[-1]), bin_hz)
    semitones = (1 - (hertz[:, None] - centres).abs() / widths).clamp(min=0)
    filters = {_SHORT: mel_filters(_SHORT, RATE, N_MELS, *MEL_RANGE_HZ), _LONG: semitones}
    return {n_window: each * 16 / 3 / n_window**2 for n_window, each in filters.items()}  # a Hann window passes 3/8
