"""What only some models can do. Ask with `isinstance`, or with `issubclass` before a model is loaded."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from torch import Tensor

from ..layout import Layout, Section, SettledLayout
from ..layout.arrangement import Arrangement, Part
from .interface import Branch, Denoiser, Model, Text
from .progress import Progress


@runtime_checkable
class GivesMidi(Protocol):
    def midi(self, latents: Tensor, layout: SettledLayout, loop: bool) -> bytes:
        """A standard MIDI file of the take, from a model whose latent is a score."""


@runtime_checkable
class NamesLanguage(Protocol):
    def language_of(self, text: Text, layout: Layout) -> str:
        """The language of `text` if it gives one or nothing is sung, and else the likeliest."""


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


@runtime_checkable
class HasParts(Protocol):
    """Its codes and latents hold each part apart, one frame a beat, so that it can change one and keep the others."""

    def arrangement_of(self, section: Section) -> Arrangement: ...

    def timbres(self, latents: Tensor, layout: SettledLayout) -> list[int]:
        """The one that each section is played with."""

    def rearrange(
        self, before: Arrangement, section: Section, renewed: Collection[str]
    ) -> tuple[Arrangement, list[int]]:
        """For the section's roles, with the codebooks to write again. `renewed` has instruments or parts."""

    def channels_of(self, codebooks: Tensor) -> Tensor:
        """From bool [frames, codebooks] to bool [frames, channels]: the latents that are made from those codes."""

    def downbeats_s(self, layout: SettledLayout) -> list[float]: ...

    def bars_played(self, latents: Tensor, layout: SettledLayout) -> list[dict[Part, float]]:
        """For each section, the share of its bars in which each part that has players has any note."""


@runtime_checkable
class PlaysStems(Protocol):
    """It can play each instrument of a take alone."""

    def play_stems(self, latents: Tensor, layout: SettledLayout, progress: Progress) -> Iterator[dict[str, Tensor]]:
        """What `decode` gives, by instrument, and then what it gave in earlier releases, whose samples takes hold."""


@runtime_checkable
class EditsAudio(Protocol):
    """It can take any recording for its own, repaint part of it, and cover it loosely."""

    def latents_of(self, waveform: Tensor, sample_rate: int, layout: Layout, progress: Progress) -> Tensor:
        """The latents [frames, channels] of audio as long as `layout`."""

    def codes_of(self, latents: Tensor) -> Tensor: ...

    def latent_frames(self, layout: Layout, start_s: float, end_s: float) -> range:
        """Those that hold any of this time. The song's end takes the padding after it too."""

    def repaint_denoiser(
        self,
        text: Text,
        layout: SettledLayout,
        latents: Tensor,
        is_new: Tensor,
        branches: Sequence[Branch],
        timbre: Tensor | None,
    ) -> AbstractContextManager[Denoiser]:
        """It has no codes, and sees `latents` clean but for the one run of frames where `is_new` [frames, 1]."""

    def denoiser_without_codes(
        self, text: Text, layout: SettledLayout, n_frames: int, branches: Sequence[Branch], timbre: Tensor | None
    ) -> AbstractContextManager[Denoiser]:
        """It has only the words, for latents of `n_frames`."""


@runtime_checkable
class ExtractsStems(EditsAudio, Protocol):
    """Its DiT can draw one stem out of a mix. What no stem takes is the remainder."""

    def stem_names(self, layout: SettledLayout, may_be_sung: bool) -> list[str]:
        """The stems to look for. It raises if this checkpoint cannot extract any."""

    def stem_denoiser(
        self, name: str, layout: SettledLayout, mix: Tensor, branches: Sequence[Branch]
    ) -> AbstractContextManager[Denoiser]:
        """For the latents of one stem, given those of the `mix`."""
