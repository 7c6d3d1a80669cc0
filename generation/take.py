"""Codes and takes. They are immutable, because ComfyUI shares them between nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torch import Tensor

from ..layout import SettledLayout
from ..layout.arrangement import Arrangement, arranged
from .conditions import Conditions
from .looping import played_layout
from .settings import ComposeSettings, SettledRenderSettings


@dataclass(frozen=True, eq=False)
class Guide:
    """The codes of the model that played a take's guide, so that a redo can carry on from them."""

    indices: Tensor
    code_space: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Codes:
    """One take as the LM wrote it."""

    conditions: Conditions
    layout: SettledLayout
    indices: Tensor  # int64 [frames, codebooks]
    seed: int  # with it alone, planning and composing give this layout and these codes again
    settings: ComposeSettings
    model_name: str
    fingerprint: str
    code_space: str
    redo_seeds: tuple[int, ...] = ()  # one for each time that part of it was made again
    guide: Guide | None = None
    arrangements: Mapping[str, Arrangement] = field(default_factory=dict)  # by section id, once a redo has fixed them

    @property
    def prompt(self) -> str:
        return self.conditions.prompt

    @property
    def arranged_layout(self) -> SettledLayout:
        return arranged(self.layout, self.arrangements)

    @property
    def played_layout(self) -> SettledLayout:
        return played_layout(self.arranged_layout, self.settings.loop)


@dataclass(frozen=True, eq=False)
class Take:
    """One take as audio, with all that is needed to make part of it again."""

    codes: Codes
    settings: SettledRenderSettings
    latents: Tensor  # [frames, channels]
    waveform: Tensor  # float32 [2, samples], peaking at or under -1 dBFS
    sample_rate: int
    gain: float  # already applied to the waveform
    fingerprint: str  # of the weights that rendered it
    model_name: str
    loop_sections: tuple[str, str] | None = None  # the ids of the first and last of a loop region
    conformed_to: SettledLayout | None = None  # set while the codes and latents are those from before conforming
    insisted: int = 0  # the number of rounds that it took to make it

    @property
    def layout(self) -> SettledLayout:
        return self.conformed_to or self.codes.layout

    @property
    def loop_s(self) -> tuple[float, float] | None:
        """Where a game jumps back to, and from: the whole of a loop, or the sections between an intro and an outro."""
        if self.codes.settings.loop:
            return 0, self.layout.duration_s
        by_id = {section.id: section for section in self.layout.sections}
        first, last = (by_id.get(name) for name in self.loop_sections or ("", ""))
        return (first.start_s, last.end_s) if first and last and first.start_s < last.end_s else None

    @property
    def timbre(self) -> Tensor | None:
        return self.codes.conditions.timbre

    @property
    def title(self) -> str:
        """What tells it from the other takes of a batch or a sweep, and makes it again."""
        facts = [f"seed {self.codes.seed}"]
        if self.settings.seed:
            facts.append(f"render seed {self.settings.seed}")
        if self.settings.strength < 1:
            facts.append(f"strength {self.settings.strength:g}")
        if not self.settings.conform:
            facts.append("no conform")
        if self.insisted:
            facts.append(f"insist {self.insisted}")
        facts += [f"redo seed {seed}" for seed in self.codes.redo_seeds]
        return ", ".join([*facts, f"guidance {','.join(f'{scale:g}' for scale in self.settings.guidance)}"])
