"""Trains the DiT by flow matching, with condition dropout and EMDC."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from ...models.mini.codec import Codec
from ...models.mini.lexicon import Lexicon
from ...models.mini.renderer import Renderer
from ..emdc import FROZEN_EMBEDDINGS_SHARE, Corruption, ErrorProfile, corruption_strength
from ..loop import fit, muon_and_adamw
from .corpus import pieces

PIECES = 5  # a step
_DROPOUT, _BRANCH_SHARE = 0.05, 0.25
_TYPICAL_BEATS = 200


def train_renderer(lexicon: Lexicon, codec: Codec, errors: ErrorProfile, n_steps: int, checkpoint: Path) -> Renderer:
    vectors = codec.vectors()
    renderer = Renderer(lexicon, vectors)
    corrupt = Corruption(vectors, errors)

    def losses(step: int) -> Iterator[tuple[str, Tensor]]:
        generator = torch.Generator().manual_seed(step)
        renderer.codes.requires_grad_(step >= FROZEN_EMBEDDINGS_SHARE * n_steps)
        for piece in pieces("renderer", step, PIECES):
            codes = corrupt(codec.tokenize(piece.sketch, vectors), corruption_strength(step / n_steps), generator)
            kept = draw_kept_conditions(generator)
            clean = codec.encode(piece.score)[None]
            t = torch.rand(1, generator=generator).sqrt()  # most of what there is to learn is at high noise
            noisy = clean.lerp(torch.randn(clean.shape, generator=generator), t)
            predicted = renderer(noisy, t, renderer.conditions(codes, piece.grid, piece.caption, kept[None]))
            loss = functional.mse_loss(predicted, clean) * piece.grid.n_beats / _TYPICAL_BEATS
            # Without codes the error is many times larger, and would drown the rest.
            yield ("with codes", 10 * loss) if kept[0] else ("without", 2 * loss)

    fit(renderer, muon_and_adamw(renderer, 3e-3), losses, n_steps, checkpoint)
    return renderer


def draw_kept_conditions(generator: torch.Generator) -> Tensor:
    """Whether to keep the codes, the lyrics and the caption.

    Each is dropped on its own. That alone would hardly ever give guidance its emptier branches, so they are also drawn.
    """
    uniform = torch.rand(4, generator=generator)
    if uniform[3] < _BRANCH_SHARE:
        return torch.arange(3) < int(3 * uniform[0])
    return uniform[:3] >= _DROPOUT
