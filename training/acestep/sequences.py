"""The LM's training sequences (C.1). Their prompts come from the functions that generation calls."""

from dataclasses import dataclass, replace

from torch import Tensor

from ...errors import MusicLayoutError
from ...generation import Conditions, Steering
from ...generation.steering import song_text
from ...layout import Layout
from ...models.acestep.layout_writer import MAX_LISTED_SECTIONS
from ...models.acestep.model import AceStepModel
from ...models.acestep.prompts import NEGATIVE_PROMPT
from ...models.acestep.vocabulary import FIRST_CODE_ID, LAYOUT_TAGS
from ...models.interface import Text

MAX_TOKENS = 4096


@dataclass(frozen=True)
class Example:
    """The loss is computed on `targets` alone."""

    task: str  # "plan" or "codes"
    prefix: list[int]
    targets: list[int]


class Sequences:
    """For `model`'s LM as it is. Without `tags`, the lyrics stream says nothing of the layout's sections."""

    def __init__(self, model: AceStepModel, tags: bool = True) -> None:
        self.model = model
        self._steering = Steering(tags=tags)

    @classmethod
    def with_layouts(cls, model: AceStepModel) -> "Sequences":
        """For `model`'s LM once it has a token for each of the layout's tags."""
        n_tokens = model.stages.architecture.lm.vocab_size
        tokens = model.vocabulary.layout_tokens or {tag: n_tokens + index for index, tag in enumerate(LAYOUT_TAGS)}
        return cls(model.with_layout_tokens(tokens))

    def plan(self, prompt: str, layout: Layout) -> Example:
        """The planner is given the lyrics without the layout's tags, and starts each section where the last ended."""
        starts_s = [0.0, *(section.end_s for section in layout.sections)]
        joined = (
            replace(section, start_s=start_s) for section, start_s in zip(layout.sections, starts_s, strict=False)
        )
        conditions = Conditions.of(prompt)
        text = Text(conditions.caption, song_text(conditions, layout, Steering(tags=False), self.model.wording).lyrics)
        ids = self.model.lm_prompt(text, replace(layout, sections=tuple(joined)))
        first = ids.index(self.model.vocabulary.layout_tokens["<layout>"])
        return Example("plan", ids[:first], ids[first:])

    def codes(self, prompt: str, layout: Layout, codes: Tensor, dropped: bool = False) -> Example:
        """`codes` [frames, 1] are cut where the context ends. A dropped condition is guidance's negative prompt."""
        prefix = self.model.vocabulary.encode(NEGATIVE_PROMPT) if dropped else self._before_codes(prompt, layout)
        return Example("codes", prefix, (codes[: max(MAX_TOKENS - len(prefix), 1), 0] + FIRST_CODE_ID).tolist())

    def require_room(self, prompt: str, layout: Layout) -> None:
        """B.1's filters: the whole plan and at least one code fit the context."""
        if len(layout.sections) > MAX_LISTED_SECTIONS:
            raise MusicLayoutError(f"it has {len(layout.sections)} sections. Accepted: up to {MAX_LISTED_SECTIONS}")
        plan = self.plan(prompt, layout)
        n_tokens = max(len(plan.prefix) + len(plan.targets), len(self._before_codes(prompt, layout)) + 1)
        if n_tokens > MAX_TOKENS:
            raise MusicLayoutError(f"its prompt and layout take {n_tokens} tokens. Accepted: up to {MAX_TOKENS}")

    def _before_codes(self, prompt: str, layout: Layout) -> list[int]:
        return self.model.lm_prompt(
            song_text(Conditions.of(prompt), layout, self._steering, self.model.wording), layout
        )
