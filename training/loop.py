"""The training loop that every stage shares: schedule, progress, checkpoints and resuming."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from ..errors import MusicLayoutError
from ..files import atomic_write
from .muon import Muon

StepLosses = Callable[[int], Iterable[tuple[str, Tensor]]]
"""The named losses of a step, whose gradients are added up. Its data must depend on the step's number alone."""

CHECKPOINT_EVERY_S = 60
_WARMUP_SHARE, _DECAY_SHARE = 0.05, 0.6


def muon_and_adamw(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    """Muon for the hidden matrices, AdamW for tables, gains and biases."""
    matrices = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    return [
        Muon(matrices, learning_rate, weight_decay=0.05),
        AdamW(others, 1.5 * learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def fit(network: nn.Module, optimizers: list[Optimizer], losses: StepLosses, n_steps: int, checkpoint: Path) -> None:
    """Train for `n_steps`, going on from `checkpoint` if it exists. The result is that of an unbroken run."""
    peak_rates = [group["lr"] for group in _groups(optimizers)]
    first_step = _resume(network, optimizers, n_steps, checkpoint) if checkpoint.exists() else 0
    smoothed: dict[str, float] = {}
    saved_at = time.monotonic()
    bar = tqdm(range(first_step, n_steps), checkpoint.stem, total=n_steps, initial=first_step, mininterval=2)
    for step in bar:
        for group, peak in zip(_groups(optimizers), peak_rates, strict=True):
            group["lr"] = peak * _schedule(step, n_steps)
        network.zero_grad()
        for name, loss in losses(step):
            loss.backward()
            smoothed[name] = 0.98 * smoothed.get(name, loss.item()) + 0.02 * loss.item()
        nn.utils.clip_grad_norm_(network.parameters(), 4.0, error_if_nonfinite=True)
        for optimizer in optimizers:
            optimizer.step()
        bar.set_postfix(smoothed, refresh=False)
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            states = [optimizer.state_dict() for optimizer in optimizers]
            with atomic_write(checkpoint) as temporary, temporary.open("wb") as file:
                torch.save((step + 1, n_steps, network.state_dict(), states), file)
            saved_at = time.monotonic()


def _groups(optimizers: list[Optimizer]) -> list[dict]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _resume(network: nn.Module, optimizers: list[Optimizer], n_steps: int, checkpoint: Path) -> int:
    step, planned_steps, weights, states = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if planned_steps != n_steps:
        raise MusicLayoutError(
            f"{checkpoint} is from a run of {planned_steps} steps, not {n_steps}. "
            "Resume with the same settings, or train into another folder."
        )
    network.load_state_dict(weights)
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
    return step


def _schedule(step: int, n_steps: int) -> float:
    """Warm up, hold, then fall in a straight line to zero."""
    return min((step + 1) / (_WARMUP_SHARE * n_steps), 1.0, (n_steps - step) / (_DECAY_SHARE * n_steps))
