"""What only some models can do. Ask with `isinstance`, or with `issubclass` before a model is loaded."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from ..layout import SettledLayout
from .interface import Model


@runtime_checkable
class GivesMidi(Protocol):
    def midi(self, latents: Tensor, layout: SettledLayout, loop: bool) -> bytes:
        """A standard MIDI file of the take, from a model whose latent is a score."""


@runtime_checkable
class TakesTimbre(Protocol):
    def encode_timbre(self, waveform: Tensor, sample_rate: int) -> Tensor:
        """Turn reference audio [channels, samples] into the denoiser's `timbre`."""


@runtime_checkable
class FollowsGuide(Protocol):
    """It can render another model's audio as a cover."""

    def guide_model(self) -> Model:
        """The one that plays the guide. Every call gives the same."""

    def tokenize(self, waveform: Tensor, sample_rate: int, layout: SettledLayout) -> Tensor:
        """The codes [frames, codebooks] of audio as long as `layout`."""
