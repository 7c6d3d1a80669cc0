"""The spectrogram that the networks hear. Frame i is centred on i * FRAME_S."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from ..files import open_audio
from ..resampling import resample_blocks
from .spectra import centred, mel_filters, power_spectra

RATE, HOP = 16_000, 320
FRAME_S = HOP / RATE
N_MELS, N_PITCHES, LOWEST_PITCH = 48, 72, 28  # E1 to D#7
N_BANDS = N_MELS + N_PITCHES
MEL_RANGE_HZ = (0, RATE / 2)
_SHORT, _LONG = 512, 2048  # 32 ms places an attack, and 128 ms tells neighbouring notes apart
_BLOCK_SAMPLES, _MARGIN_FRAMES = 2**18, 4  # the margin is more than half of the long window


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """All that the ears keep of a recording: 1.4 MB a minute. Its sound passes through a block at a time."""

    bands: Tensor  # `band_powers`
    duration_s: float

    @classmethod
    def of(cls, waveform: Tensor, sample_rate: int) -> "Spectrogram":
        return cls._of_blocks(waveform.split(_BLOCK_SAMPLES, 1), sample_rate)

    @classmethod
    def read(cls, path: str | Path) -> "Spectrogram":
        with open_audio(Path(path)) as sound:
            return cls._of_blocks(map(torch.from_numpy, sound.blocks), sound.sample_rate)

    @classmethod
    def _of_blocks(cls, blocks: Iterable[Tensor], sample_rate: int) -> "Spectrogram":
        lengths = []

        def mono(block: Tensor) -> Tensor:
            lengths.append(block.shape[1])
            return block.detach().cpu().float().mean(0, keepdim=True)

        held, powers = torch.zeros(_MARGIN_FRAMES * HOP), []
        for block in resample_blocks(map(mono, blocks), sample_rate, RATE):
            if (n_ready := len(held) // HOP - 2 * _MARGIN_FRAMES) > 0:
                powers.append(band_powers(held)[_MARGIN_FRAMES:][:n_ready])
                held = held[n_ready * HOP :]
            held = torch.cat([held, block[0]])
        return cls(torch.cat([*powers, band_powers(held)[_MARGIN_FRAMES:]]), sum(lengths) / sample_rate)


def read_bands(waveform: Tensor, sample_rate: int) -> Tensor:
    """`band_powers` of [channels, samples] at any rate."""
    return Spectrogram.of(waveform, sample_rate).bands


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
