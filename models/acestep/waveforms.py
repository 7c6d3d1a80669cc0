"""Preparing a user's audio [channels, samples] for the VAE."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ...audio.resampling import resample
from ...errors import MusicLayoutError
from .memory import TIMBRE_FRAMES
from .vae import SAMPLE_RATE, SAMPLES_PER_FRAME

_SILENT_PEAK = 1e-6


def require_audio(waveform: Tensor, what: str) -> None:
    if waveform.ndim != 2 or len(waveform) not in (1, 2) or not waveform.shape[1]:
        raise MusicLayoutError(
            f"The {what} has shape {list(waveform.shape)}. Accepted: [channels, samples], mono or stereo, not empty."
        )
    if not waveform.isfinite().all():
        raise MusicLayoutError(f"The {what} has samples that are not finite numbers.")


def timbre_excerpt(waveform: Tensor, sample_rate: int) -> Tensor:
    """30 s, as upstream takes: ten each from the start, the middle and the end. A shorter clip is looped."""
    require_audio(waveform, "reference audio")
    n_piece = 10 * sample_rate
    looped = waveform.repeat(1, math.ceil(3 * n_piece / waveform.shape[1]))
    n_spare = looped.shape[1] - n_piece
    excerpt = torch.cat([looped[:, start : start + n_piece] for start in (0, n_spare // 2, n_spare)], 1)
    if excerpt.abs().max() < _SILENT_PEAK:
        raise MusicLayoutError("The reference audio is silent at its start, middle and end, so it has no timbre.")
    return as_vae_input(excerpt, sample_rate, TIMBRE_FRAMES)


def as_vae_input(waveform: Tensor, sample_rate: int, n_frames: int) -> Tensor:
    """48 kHz stereo of exactly this many frames. What is missing at the end is silent audio."""
    waveform = resample(waveform, sample_rate, SAMPLE_RATE)
    return functional.pad(waveform.expand(2, -1), (0, n_frames * SAMPLES_PER_FRAME - waveform.shape[1]))
