"""Measurements of a recording. Nothing here sees a layout."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from .hearing import Hearing, hear
from .spectra import centred, power_spectra

FRAME_S = 0.02
_N_FFT, _N_BANDS = 2048, 28
_DRUM_BAND_HZ, _PITCH_BAND_HZ = (3000, 10_000), (130, 2100)
_TEMPO_RANGE = (50, 200)


@dataclass(frozen=True)
class Analysis:
    """Frame i is centred on i * FRAME_S."""

    power: Tensor  # [frames], mean square
    bands: Tensor  # [frames, bands], magnitudes on a logarithmic frequency scale
    chroma: Tensor  # [frames, 12]
    noisiness: Tensor  # [frames]: the median magnitude from 3 to 10 kHz, which partials leave alone and drums lift
    hearing: Hearing

    def frames(self, start_s: float, end_s: float) -> slice:
        start = min(round(start_s / FRAME_S), len(self.power) - 1)
        return slice(start, max(round(end_s / FRAME_S), start + 1))

    def level_db(self, frames: slice = slice(None)) -> float:
        return _decibels(self.power[frames].mean())

    def percussive_db(self, frames: slice) -> float:
        """How much the noise floor of the top of the spectrum jumps."""
        return _decibels(rises(self.noisiness)[frames].square().mean())

    def onsets(self) -> Tensor:
        return rises(self.bands.sqrt()).sum(1)


def analyse(waveform: Tensor, sample_rate: int) -> Analysis:
    hop = round(FRAME_S * sample_rate)
    taper, hertz = torch.hann_window(_N_FFT), torch.fft.rfftfreq(_N_FFT, 1 / sample_rate)
    hertz = hertz[hertz < 14_000]
    band = ((hertz.clamp(min=1) / 45).log2() / 8.3 * _N_BANDS).long().clamp(0, _N_BANDS - 1)
    pitch_class = (12 * (hertz.clamp(min=1) / 440).log2() + 9).round().long() % 12
    to_bands = functional.one_hot(band, _N_BANDS).float()
    to_chroma = functional.one_hot(pitch_class, 12).float() * _within(hertz, _PITCH_BAND_HZ)[:, None]
    drum_bins = _within(hertz, _DRUM_BAND_HZ).nonzero()[::4, 0]
    parts = []
    for power in power_spectra(centred(waveform.mean(0), _N_FFT), taper, hop):
        energy = power[:, : len(hertz)] / (_N_FFT * taper.square().sum() / 2)
        noisiness = energy[:, drum_bins].median(1).values.sqrt()
        parts.append((energy.sum(1), (energy @ to_bands).sqrt(), (energy @ to_chroma).sqrt(), noisiness))
    power, bands, chroma, noisiness = (torch.cat(columns) for columns in zip(*parts, strict=True))
    return Analysis(power, bands, chroma, noisiness, hear(waveform, sample_rate))


def find_tempo(analysis: Analysis) -> float | None:
    """The beats a minute whose first multiples the attacks repeat at best. It may be half or twice the felt tempo."""
    onsets = analysis.onsets()
    onsets = onsets - onsets.mean()
    if len(onsets) * FRAME_S < 4 or not onsets.any():
        return None
    echoes = torch.fft.irfft(torch.fft.rfft(onsets, 2 * len(onsets)).abs().square())[: len(onsets)]
    tempi = torch.arange(*_TEMPO_RANGE, 0.25)
    lags = (60 / tempi[:, None] / FRAME_S * torch.tensor([0.5, 1, 2, 4, 8, 12])).clamp(max=len(onsets) - 2)
    strength = echoes[lags.long()].lerp(echoes[lags.long() + 1], lags.frac()).sum(1)
    return float(tempi[strength.argmax()])


def similarity(analysis: Analysis, first: slice, second: slice) -> float:
    """How alike two passages' notes are, moment by moment from their starts: a correlation, from -1 to 1."""
    n_frames = min(len(analysis.chroma[first]), len(analysis.chroma[second]))
    a, b = (functional.normalize(analysis.chroma[frames][:n_frames], dim=1) for frames in (first, second))
    centre = functional.normalize(analysis.chroma, dim=1).mean(0)  # what the whole song shares says nothing
    return float(functional.cosine_similarity((a - centre).flatten(), (b - centre).flatten(), dim=0))


def rises(values: Tensor, dim: int = 0) -> Tensor:
    return values.diff(dim=dim, prepend=values.narrow(dim, 0, 1)).clamp(min=0)


def _within(hertz: Tensor, band: tuple[int, int]) -> Tensor:
    return (hertz >= band[0]) & (hertz <= band[1])


def _decibels(power: Tensor) -> float:
    return float(10 * (power + 1e-14).log10())
