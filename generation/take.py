"""What generation hands on from stage to stage. All of it is immutable: ComfyUI shares it between nodes."""

from dataclasses import dataclass

from torch import Tensor

from ..layout import Layout
from .conditions import Conditions
from .looping import with_overhang
from .settings import ComposeSettings, RenderSettings


@dataclass(frozen=True, eq=False)
class Codes:
    """One take as the LM wrote it."""

    conditions: Conditions
    layout: Layout
    indices: Tensor  # int64 [frames, codebooks]
    seed: int  # composing one take with this seed writes these codes again
    settings: ComposeSettings
    model_name: str
    fingerprint: str
    code_space: str
    redo_seeds: tuple[int, ...] = ()  # one for each time that part of it was made again

    @property
    def prompt(self) -> str:
        return self.conditions.prompt

    @property
    def played_layout(self) -> Layout:
        """What the networks see: a loop is played a little way into its second time round."""
        return with_overhang(self.layout) if self.settings.loop else self.layout


@dataclass(frozen=True, eq=False)
class Take:
    """One take as audio, with all that is needed to make part of it again."""

    codes: Codes
    settings: RenderSettings
    latents: Tensor  # [frames, channels]
    waveform: Tensor  # float32 [2, samples], peaking at or under -1 dBFS
    sample_rate: int
    gain: float  # already applied to the waveform
    fingerprint: str  # of the weights that rendered it
    model_name: str

    @property
    def layout(self) -> Layout:
        return self.codes.layout

    @property
    def timbre(self) -> Tensor | None:
        return self.codes.conditions.timbre

    @property
    def title(self) -> str:
        """What tells it from the other takes of a batch or a sweep."""
        seeds = " then ".join(map(str, (self.codes.seed, *self.codes.redo_seeds)))
        return f"seed {seeds}, guidance {','.join(f'{scale:g}' for scale in self.settings.guidance or ())}"
