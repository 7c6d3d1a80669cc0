"""What a studio, a room and a codec do to a mix, imitated on its band powers [frames, bands]."""

import math

import numpy as np
import torch
from scipy import signal
from torch import Tensor

from ...audio.analysis.bands import FRAME_S, LOWEST_PITCH, MEL_RANGE_HZ, N_MELS, N_PITCHES, pitch_hertz, total_power
from ...audio.analysis.spectra import mel_of

_MEL_HZ = 700 * torch.linspace(mel_of(MEL_RANGE_HZ[0]), mel_of(MEL_RANGE_HZ[1]), N_MELS + 2)[1:-1].div(1127).expm1()
_OCTAVES = torch.cat([_MEL_HZ, pitch_hertz(LOWEST_PITCH + torch.arange(N_PITCHES))]).div(1000).log2()  # from 1 kHz


def equaliser(rng: np.random.Generator, n_curves: int, depth_db: float) -> Tensor:
    """[n_curves, bands]: smooth random gains of power."""
    shapes = torch.cos(torch.arange(5)[:, None] * math.pi * (_OCTAVES + 5) / 8)
    weights = rng.normal(0, depth_db, (n_curves, 5)) * [1, 1, 0.7, 0.5, 0.4]
    return 10 ** (torch.from_numpy(weights).float() @ shapes / 10)


def read_at(values: Tensor, places: Tensor) -> Tensor:
    """Rows at fractional places."""
    below = places.long().clamp(0, len(values) - 1)
    above = (below + 1).clamp(max=len(values) - 1)
    return values.index_select(0, below).lerp(values.index_select(0, above), places.frac().float()[:, None])


def detuned(bands: Tensor, semitones: float) -> Tensor:
    matrices = []
    for octaves in _OCTAVES.split([N_MELS, N_PITCHES]):
        places = np.interp(octaves.numpy() - semitones / 12, octaves.numpy(), np.arange(len(octaves)))
        matrices.append(read_at(torch.eye(len(octaves)), torch.from_numpy(places)).T)
    return bands @ torch.block_diag(*matrices)


def with_transitions(bands: Tensor, beats: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> Tensor:
    """Noise that rises to some starts or crashes on them, and a beat or two of hush before others."""
    frames, mean, bands = torch.arange(len(bands))[:, None], total_power(bands).mean(), bands.clone()
    for beat in np.nonzero(starts > rng.random(len(starts)))[0].tolist():
        line = int(beats[beat]) - 1
        if rng.random() < 0.25:
            hush = slice(int(beats[max(0, beat - rng.choice([1, 2, 4]))]), max(line, 0))
            bands[hush] *= 0.02 + torch.sigmoid(3 * rng.choice([-1, 1]) * (_OCTAVES - rng.uniform(-3, 2)))
        for side in (-1, 1):
            if rng.random() < 0.4:
                away_s = side * (frames - line + 0.5) * FRAME_S
                noise = equaliser(rng, 1, 6) * torch.sigmoid(2 * (rng.uniform(1, 4) - away_s - _OCTAVES))
                envelope = (away_s > 0) * (-away_s.abs() / rng.uniform(0.2, 1.5)).exp()
                bands += mean * 10 ** rng.uniform(-1.5, 0) * envelope * noise / total_power(noise).max()
    return bands


def produced(bands: Tensor, rng: np.random.Generator) -> Tensor:
    """Echo, reverberation, a filter sweep, compression, a noise floor and lossy coding, each by chance."""
    generator = torch.Generator().manual_seed(int(rng.integers(2**31)))
    flutter = torch.rand(bands.shape, generator=generator)
    if rng.random() < 0.15:
        bands = bands + rng.uniform(0.02, 0.2) * bands.roll(int(rng.integers(5, 25)), 0)
    if rng.random() < 0.7:
        tail = _decaying(bands, rng.uniform(0.3, 3) / 13.8) * (0.3 + 1.4 * flutter)
        bands = bands + 10 ** rng.uniform(-1.6, 0) * tail * equaliser(rng, 1, 2) / (1 + 2 ** (_OCTAVES - 2))
    if rng.random() < 0.08:
        sweep = torch.sin(torch.arange(len(bands)) * FRAME_S / rng.uniform(1, 8) + rng.uniform(0, 7))
        bands = bands * torch.sigmoid(2.8 * (2 + 2.5 * sweep[:, None] - _OCTAVES))
    mean = total_power(bands).mean() + 1e-20
    if rng.random() < 0.5:
        level = _decaying(total_power(bands) / mean, rng.uniform(0.02, 0.3))
        bands = bands * (level[:, None] + rng.uniform(0.05, 1)) ** -rng.uniform(0.2, 0.8)
    if rng.random() < 0.3:
        bands = bands + mean * 10 ** rng.uniform(-7, -4) * equaliser(rng, 1, 3) * (0.3 + 1.4 * flutter)
    if rng.random() < 0.15:  # a low sample rate or bit rate
        bands = bands * torch.sigmoid(60 * (rng.uniform(1.8, 3) - _OCTAVES))
    # Waves in one band add up to more or less than their powers do, and a codec rounds them.
    return bands * equaliser(rng, 1, 2) * (1 + rng.uniform(0, 0.9) * (flutter.flip(0) - 0.5))


def _decaying(values: Tensor, time_constant_s: float) -> Tensor:
    kept = math.exp(-FRAME_S / time_constant_s)
    smoothed = signal.lfilter(*np.array([[1 - kept, 0], [1, -kept]], np.float32), values.numpy() + 1e-20, axis=0)
    return torch.from_numpy(smoothed)
