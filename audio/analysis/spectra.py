"""The short-time Fourier transform of a mono signal as power spectra, and mel filters for them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

_SAMPLES_AT_ONCE = 2**19


def power_spectra(samples: Tensor, taper: Tensor, hop: int, n_fft: int | None = None) -> Iterator[Tensor]:
    """Blocks [frames, bins], so that the whole spectrogram is never held. Frame i starts at sample i * hop."""
    for frames in samples.unfold(0, len(taper), hop).split(max(1, _SAMPLES_AT_ONCE // len(taper))):
        spectrum = torch.fft.rfft(frames * taper, n_fft)
        yield spectrum.real.square() + spectrum.imag.square()


def centred(samples: Tensor, n_window: int) -> Tensor:
    """Padded with silence, so that frame i is centred on sample i * hop."""
    return functional.pad(samples, (n_window // 2, n_window - n_window // 2))


def mel_of(hertz: float) -> float:
    return 1127 * math.log1p(hertz / 700)


def mel_filters(n_fft: int, sample_rate: int, n_bands: int, low_hz: float, high_hz: float) -> Tensor:
    """[bins, bands]: triangles of height 1 that are straight on the mel scale, as in HTK and Kaldi."""
    mels = torch.tensor([mel_of(index * sample_rate / n_fft) for index in range(n_fft // 2 + 1)], dtype=torch.float64)
    edges = torch.linspace(mel_of(low_hz), mel_of(high_hz), n_bands + 2, dtype=torch.float64)
    return (1 - (mels[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp(min=0).float()
