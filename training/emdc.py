"""FullDiT's EMDC: in training, the renderer's codes are corrupted at the LM's error rate, to near neighbours."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# The paper's 30k, 40k and 5k of 150k steps.
CLEAN_SHARE, FULL_SHARE, FROZEN_EMBEDDINGS_SHARE = 30 / 150, 40 / 150, 5 / 150
TEMPERATURE = 1.0
_COSINES_AT_ONCE = 2**25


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
            Neighbours(vectors, min(len(vectors) - 1, round(2 * math.exp(loss))))
            for vectors, loss in zip(code_vectors, profile.losses, strict=True)
        ]

    def __call__(self, codes: Tensor, strength: float, generator: torch.Generator) -> Tensor:
        """A copy of `codes` [frames, codebooks] with each one, independently, replaced by a neighbour or kept."""
        columns = []
        for column, rate, neighbours in zip(codes.T, self.error_rates, self.neighbours, strict=True):
            drawn = neighbours.draw(column, generator)
            replaced = torch.rand(len(column), generator=generator) < strength * rate
            columns.append(torch.where(replaced, drawn, column))
        return torch.stack(columns, 1)


class Neighbours:
    """Each code's `count` nearest others by cosine. A codebook too large for a table is searched when asked."""

    def __init__(self, vectors: Tensor, count: int) -> None:
        self.count, self._unit = count, functional.normalize(vectors, dim=1)
        self._codes_at_once = max(1, _COSINES_AT_ONCE // len(vectors))
        self._table = self._search(torch.arange(len(vectors))) if len(vectors) <= self._codes_at_once else None

    def draw(self, codes: Tensor, generator: torch.Generator) -> Tensor:
        drawn = []
        for part in codes.split(self._codes_at_once):
            cosines, others = (each[part] for each in self._table) if self._table else self._search(part)
            # The softmax is our reading: the published excerpt has lost this equation.
            choice = torch.multinomial((cosines / TEMPERATURE).softmax(-1), 1, generator=generator)
            drawn.append(others.gather(1, choice)[:, 0])
        return torch.cat(drawn)

    def _search(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        codes = codes.to(self._unit.device)
        nearest = (self._unit[codes] @ self._unit.T).scatter_(1, codes[:, None], -torch.inf).topk(self.count)
        return nearest.values.cpu(), nearest.indices.cpu()
