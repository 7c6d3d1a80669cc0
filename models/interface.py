"""What generation needs from a model. Nothing outside `models/` asks which model it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, Protocol, TypeVar

from torch import Tensor

from ..layout import Layout, Section, SettledLayout
from .progress import Progress
from .wording import KEYWORDS, Wording

Option = TypeVar("Option")
Pick = Callable[[Tensor], int]
"""Samples one index from a vector of logits."""


@dataclass(frozen=True)
class Defaults:
    """The settings that suit one checkpoint."""

    guidance: tuple[float, float, float]  # codes, lyrics, caption
    steps: int
    shift: float
    projected_guidance: bool  # APG
    lm_guidance: float
    guidance_is_distilled: bool = False
    temperature: float = 0.9  # this and top_p are the paper's
    top_p: float = 0.95


@dataclass(frozen=True)
class Text:
    """The words that condition a network. For an instrumental, `lyrics` holds only section tags, or nothing."""

    caption: str
    lyrics: str = ""
    language: str = "unknown"


@dataclass(frozen=True)
class Excerpt:
    """Part of a song that can be denoised as if it were a song."""

    frames: range  # of the whole song's codes
    layout: SettledLayout  # what is played in them, timed from the first


class Branch(Enum):
    """The four predictions of FullDiT's guidance. Each has one more condition than the last."""

    UNCONDITIONAL = 0
    CODES = 1
    CODES_LYRICS = 2
    CODES_LYRICS_CAPTION = 3


PlanField = Literal["bpm", "duration", "key", "time_signature", "end", "label", "family", "variation", "role"]


class PlanWriter(Protocol):
    """An LM writing one plan. The planner says what may come next; the writer spells it in the LM's tokens.

    Fields come in this order, with options of these types:

        bpm (float), duration (seconds, float), key ("A minor"), time_signature ("4/4")
        then for each section:
            end (seconds, float; a section starts where the last one ended, the first at 0)
            label (str)
            family (int, numbered from 0 in order of first use)
            variation (str; asked only when the family has been used before)
            role (Role), again and again until the choice is None

    A caller that needs only the metadata stops after it.
    """

    def choose(self, field: PlanField, options: Sequence[Option]) -> Option:
        """Return one of `options`. A single option is forced: it is prefilled and nothing is sampled."""


class CodeDecoder(Protocol):
    """An LM writing the codes of one layout for a batch of takes. Codes are int64 [takes, frames, codebooks]."""

    device: Any

    def prompt(self, text: Text) -> None:
        """Condition all further codes on `text`. The next `advance` reads every code so far again."""

    def advance(self, codes: Tensor) -> None:
        """Get ready to predict the frame after `codes`, prefilling whichever of them have not been read yet."""

    def logits(self, earlier_codebooks: Tensor) -> Tensor:
        """Float32 [branches, takes, codes] for the frame's next codebook, given its [takes, k] earlier ones.

        Branch 0 is conditional. A guided decoder adds the negative prompt's as branch 1.
        """


class Denoiser(Protocol):
    """A DiT holding the conditions of one take."""

    device: Any
    latent_shape: tuple[int, int]  # frames, channels

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        """Float32 velocities (noise - data) [branches, frames, channels] at `noisy` [frames, channels]."""


class Model(ABC):
    """What every model can do; `capabilities` has the rest. Tensors come and go on the CPU.

    The context managers hold a network on its device for as long as they are open.
    """

    name: str
    sample_rate: int
    n_codebooks: int
    defaults: Defaults
    sings: bool
    reads_layouts: bool
    """Whether the LM was trained on layouts. One that was not has to be steered."""
    wording: Wording = KEYWORDS
    keeps_time: bool = False
    """Whether sections start on their planned times by construction. Other models' takes are conformed."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash that identifies the weights."""

    def has_fingerprint(self, fingerprint: str) -> bool:
        """Whether a take's fingerprint is this model's, in any form that takes were saved with."""
        return fingerprint == self.fingerprint

    @property
    @abstractmethod
    def code_space(self) -> str:
        """Models with equal values can render each other's codes."""

    @abstractmethod
    def plan_writer(self, text: Text, pick: Pick) -> AbstractContextManager[PlanWriter]: ...

    @abstractmethod
    def code_spans(self, layout: Layout) -> list[range]:
        """The code frames of each section. Frames between two spans are a rest; the last span ends the song."""

    @abstractmethod
    def reuse_keys(self, section: Section) -> tuple[Hashable, ...]:
        """A value for each codebook: two sections can share a codebook's codes only if theirs are equal."""

    @abstractmethod
    def rest_codes(self) -> Tensor:
        """The [codebooks] codes of silence."""

    @abstractmethod
    def takes_per_batch(self, layout: SettledLayout, guided: bool) -> int:
        """How many takes one `code_decoder` has memory for."""

    @abstractmethod
    def code_decoder(
        self, layout: SettledLayout, n_takes: int, guided: bool
    ) -> AbstractContextManager[CodeDecoder]: ...

    @abstractmethod
    def denoiser(
        self, text: Text, layout: SettledLayout, codes: Tensor, branches: Sequence[Branch], timbre: Tensor | None
    ) -> AbstractContextManager[Denoiser]:
        """For one take's `codes` [frames, codebooks]. `timbre` is None unless the model is a TakesTimbre."""

    @abstractmethod
    def decode(self, latents: Tensor, layout: SettledLayout, progress: Progress) -> Tensor:
        """Float32 stereo [2, samples], at least as long as the layout. Its level is not limited."""

    def excerpts(self, layout: SettledLayout, changed: Sequence[range]) -> list[Excerpt]:
        """What to denoise so that the `changed` code frames fit their surroundings. By default, the whole song.

        Both lists are in order, without overlaps, and not empty.
        """
        return [Excerpt(range(self.code_spans(layout)[-1].stop), layout)]

    def decode_spans(
        self, latents: Tensor, layout: SettledLayout, spans: Sequence[range], progress: Progress
    ) -> Tensor:
        """As `decode`, and as long, but only the samples in `spans` will be used: the others may be left at zero."""
        return self.decode(latents, layout, progress)
