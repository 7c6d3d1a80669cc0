"""Audio from anywhere, checked before it is measured or drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from .files import open_audio
from .resampling import resample_blocks

MIN_RECORDING_S, MAX_RECORDING_S = 1, 1200  # recurrence needs memory by the square of the length
MIN_SAMPLE_RATE = 8000
LISTENING_RATE = 16_000  # all that the ears and Whisper hear


@dataclass(frozen=True, eq=False)
class Recording:
    title: str
    waveform: Tensor  # [channels, samples]
    sample_rate: int
    marks_s: Sequence[float] = ()  # times to mark in a picture, such as a layout's boundaries

    def __post_init__(self) -> None:
        if self.waveform.ndim != 2 or not len(self.waveform):
            raise MusicLayoutError(
                f"{self.title} has shape {list(self.waveform.shape)}. Accepted: [channels, samples]."
            )
        check_extent(self.title, self.waveform.shape[1], self.sample_rate)
        if not all(extreme.isfinite() for extreme in self.waveform.aminmax()):
            raise MusicLayoutError(f"{self.title} has samples that are not finite numbers.")

    @property
    def duration_s(self) -> float:
        return self.waveform.shape[1] / self.sample_rate

    def mono(self, start_s: float = 0, end_s: float = MAX_RECORDING_S) -> Tensor:
        span = slice(round(start_s * self.sample_rate), round(end_s * self.sample_rate))
        return self.waveform[:, span].detach().cpu().float().mean(0)


def check_extent(title: str, n_samples: int, sample_rate: int, longest_s: int = MAX_RECORDING_S) -> None:
    if sample_rate < MIN_SAMPLE_RATE:
        raise MusicLayoutError(f"{title} has a sample rate of {sample_rate} Hz. Accepted: {MIN_SAMPLE_RATE} or more.")
    if not MIN_RECORDING_S <= n_samples / sample_rate <= longest_s:
        raise MusicLayoutError(
            f"{title} lasts {n_samples / sample_rate:g} s. Accepted: {MIN_RECORDING_S} to {longest_s} seconds."
        )


def read_for_listening(path: str | Path) -> Tensor:
    """Any recording as [1, samples] at LISTENING_RATE, which takes 4 MB a minute whatever the file holds."""
    with open_audio(Path(path)) as sound:
        mono = (torch.from_numpy(block).mean(0, keepdim=True) for block in sound.blocks)
        return torch.cat(list(resample_blocks(mono, sound.sample_rate, LISTENING_RATE)), 1)
