"""FullDiT's EMDC: in training, the renderer's codes are spoilt as often, and as mildly, as the LM gets them wrong."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# The paper's 30k, 40k and 5k of 150k steps.
CLEAN_SHARE, FULL_SHARE, FROZEN_EMBEDDINGS_SHARE = 30 / 150, 40 / 150, 5 / 150
TEMPERATURE = 1.0


@dataclass(frozen=True)
class ErrorProfile:
    """A frozen LM's teacher-forced top-1 error and loss (in nats), for each codebook."""

    error_rates: list[float]
    losses: list[float]


def measure_errors(predictions: Iterable[tuple[Sequence[Tensor], Tensor]]) -> ErrorProfile:
    """From pairs of logits (a [frames, codes] for each codebook) and the true codes [frames, codebooks]."""
    errors, losses = [], []
    for logits, codes in predictions:
        pairs = list(zip(logits, codes.T, strict=True))
        errors.append(torch.stack([each.argmax(-1) != true for each, true in pairs], 1).float())
        losses.append(torch.stack([functional.cross_entropy(each, true, reduction="none") for each, true in pairs], 1))
    return ErrorProfile(torch.cat(errors).mean(0).tolist(), torch.cat(losses).mean(0).tolist())


def corruption_strength(progress: float) -> float:
    """The share of the LM's error rates that is applied, at `progress` from 0 to 1 through training."""
    return min(1.0, max(0.0, (progress - CLEAN_SHARE) / (FULL_SHARE - CLEAN_SHARE)))


class Corruption:
    def __init__(self, code_vectors: Sequence[Tensor], profile: ErrorProfile) -> None:
        self.error_rates = profile.error_rates
        self.neighbours = [
            _nearest_others(vectors, min(len(vectors) - 1, round(2 * math.exp(loss))))
            for vectors, loss in zip(code_vectors, profile.losses, strict=True)
        ]

    def __call__(self, codes: Tensor, strength: float, generator: torch.Generator) -> Tensor:
        """A copy of `codes` [frames, codebooks] with each one, independently, replaced by a neighbour or kept."""
        columns = []
        for column, rate, (cosines, others) in zip(codes.T, self.error_rates, self.neighbours, strict=True):
            # The softmax is our reading: the published excerpt has lost this equation.
            choice = torch.multinomial((cosines[column] / TEMPERATURE).softmax(-1), 1, generator=generator)
            replaced = torch.rand(len(column), generator=generator) < strength * rate
            columns.append(torch.where(replaced, others[column].gather(1, choice)[:, 0], column))
        return torch.stack(columns, 1)


def _nearest_others(vectors: Tensor, count: int) -> tuple[Tensor, Tensor]:
    unit = functional.normalize(vectors, dim=1)
    nearest = (unit @ unit.T).fill_diagonal_(-torch.inf).topk(count)
    return nearest.values, nearest.indices
