"""The features and embeddings of one recording, from which the paper's metrics are computed without its audio."""

from dataclasses import dataclass, field
from functools import cache

import librosa
import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from ..audio.analysis.recurrence import HOP_S, pitch_class_profiles, recurrence
from ..audio.analysis.spectra import centred, power_spectra
from ..audio.recording import Recording
from .complexity import complexity
from .distances import MEL_RANGE_DB
from .loudness import SAMPLE_RATE, standardise
from .networks import NO_NETWORKS, Networks
from .segmentation import cluster_boundaries
from .statistics import NotRun

_N_FFT, _HOP, _N_BANDS, _N_MFCC = 2048, 1024, 128, 20
_MEL_FRAMES_PER_CLUSTERED = 10  # 232 ms
_RECURRENCE_FRAMES_PER_NODE = 4  # 557 ms


@dataclass(frozen=True, eq=False)
class Clip:
    """About 1 MB for 90 seconds. The output of a network that is missing is a NotRun, with the reason."""

    duration_s: float
    mel_db: np.ndarray  # float16 [frames, bands]
    complexity: np.ndarray  # [26]
    embeddings: np.ndarray | NotRun  # VGGish's, [seconds, 128]
    logits: np.ndarray | NotRun  # PaSST's, [whole windows, 527]
    clap_score: float | NotRun
    _boundaries_s: dict[int, list[float]] = field(default_factory=dict, repr=False)

    def boundaries_s(self, n_frames: int) -> list[float]:
        """Cluster boundaries of the first frames. Clusters depend on their input, so a pair is cropped first."""
        if n_frames not in self._boundaries_s:
            features = _mfcc(self.mel_db[:n_frames], _MEL_FRAMES_PER_CLUSTERED)
            self._boundaries_s[n_frames] = cluster_boundaries(features, _MEL_FRAMES_PER_CLUSTERED * _HOP / SAMPLE_RATE)
        return self._boundaries_s[n_frames]


def describe(waveform: Tensor, sample_rate: int, prompt: str = "", networks: Networks = NO_NETWORKS) -> Clip:
    """`waveform` is [channels, samples]. `prompt` is for CLAPScore."""
    samples = standardise(Recording("The audio", waveform, sample_rate))
    mel_db = mel_levels(torch.from_numpy(samples))
    return Clip(
        len(samples) / SAMPLE_RATE,
        mel_db.astype(np.float16),
        _complexity(torch.from_numpy(samples), mel_db),
        networks.embeddings(samples),
        networks.logits(samples),
        networks.clap_score(samples, prompt),
    )


def mel_levels(samples: Tensor) -> np.ndarray:
    """librosa's mel spectrogram in decibels, [frames, bands]. Its transform is torch's, which is faster."""
    spectra = power_spectra(centred(samples, _N_FFT), torch.hann_window(_N_FFT), _HOP)
    return (10 * torch.cat([power @ _mel_filters() for power in spectra]).clamp(min=1e-10).log10()).numpy()


@cache
def _mel_filters() -> Tensor:
    return torch.from_numpy(librosa.filters.mel(sr=SAMPLE_RATE, n_fft=_N_FFT, n_mels=_N_BANDS).T.copy())


def _mfcc(mel_db: np.ndarray, n_pooled: int) -> np.ndarray:
    levels = torch.from_numpy(mel_db).float()
    pooled = functional.avg_pool1d(levels.clamp(min=float(levels.max()) - MEL_RANGE_DB).T, n_pooled, ceil_mode=True).T
    return dct(pooled.numpy(), norm="ortho")[:, :_N_MFCC]


def _complexity(samples: Tensor, mel_db: np.ndarray) -> np.ndarray:
    matrix = recurrence(pitch_class_profiles(samples, SAMPLE_RATE))
    densities = functional.avg_pool2d(matrix[None].float(), _RECURRENCE_FRAMES_PER_NODE, ceil_mode=True)[0]
    timbre = _mfcc(mel_db, round(_RECURRENCE_FRAMES_PER_NODE * HOP_S * SAMPLE_RATE / _HOP))
    return complexity(densities.numpy(), timbre)
