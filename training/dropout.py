"""Condition dropout for the renderer, which trains the four branches of 4-way guidance."""

import torch
from torch import Tensor

_DROPOUT, _BRANCH_SHARE = 0.05, 0.25


def draw_kept_conditions(generator: torch.Generator) -> Tensor:
    """Whether to keep the codes, the lyrics and the caption.

    Each is dropped on its own. That alone would hardly ever give guidance its emptier branches, so they are also drawn.
    """
    uniform = torch.rand(4, generator=generator)
    if uniform[3] < _BRANCH_SHARE:
        return torch.arange(3) < int(3 * uniform[0])
    return uniform[:3] >= _DROPOUT
