"""The training loop that every stage of both models shares: schedule, progress, early stopping and resuming."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from ..errors import MusicLayoutError
from ..files import atomic_write
from ..generation.processes import Processes
from .muon import Muon
from .replica import Loss, Replica

StepLosses = Callable[[int], Iterable[Loss]]
"""The losses of a step, whose gradients are added up. Its data must depend on the step's number alone."""

CHECKPOINT_EVERY_S = 60
CHECKPOINT_TIME_SHARE = 0.05  # a large network is saved less often, so that saving takes no more of the time than this
_WARMUP_SHARE, _DECAY_SHARE = 0.05, 0.6


@dataclass
class EarlyStopping:
    """Measures `development` after each epoch, and keeps the weights that did best."""

    development: Sequence[Loss]
    epoch_steps: int
    patience: int  # epochs without a new best
    history: list[float] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)  # in the main process

    @property
    def epochs_since_best(self) -> int:
        return len(self.history) - 1 - self.history.index(min(self.history)) if self.history else 0

    def measure(self, replica: Replica) -> None:
        self.history.append(replica.total(self.development))
        if not self.epochs_since_best:
            self.best_weights = replica.weights()


def muon_and_adamw(network: nn.Module, learning_rate: float) -> list[Optimizer]:
    """Muon for the hidden matrices, AdamW for tables, gains and biases."""
    matrices = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    return [
        Muon(matrices, learning_rate, weight_decay=0.05),
        AdamW(others, 1.5 * learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def fit(
    network: nn.Module,
    optimizers: list[Optimizer],
    losses: StepLosses,
    n_steps: int,
    checkpoint: Path,
    *,
    stopping: EarlyStopping | None = None,
    max_gradient_norm: float = 4.0,
    processes: Processes | None = None,
) -> None:
    """Train for up to `n_steps`, going on from `checkpoint` if it exists.

    The result is that of an unbroken run. Up to rounding, it does not depend on the number of processes.
    """
    processes = processes or Processes("cpu")
    peak_rates = [group["lr"] for group in _groups(optimizers)]
    with closing(Replica(network, optimizers, processes)) as replica:
        first_step = _resume(replica, stopping, n_steps, checkpoint) if checkpoint.exists() else 0
        smoothed: dict[str, float] = {}
        save_at = time.monotonic() + CHECKPOINT_EVERY_S
        steps = range(first_step, n_steps)
        bar = tqdm(steps, checkpoint.stem, n_steps, initial=first_step, mininterval=2, disable=not processes.is_main)
        for step in bar:
            for group, peak in zip(_groups(optimizers), peak_rates, strict=True):
                group["lr"] = peak * _schedule(step, n_steps)
            for name, loss in replica.backward(losses(step)):
                smoothed[name] = 0.98 * smoothed.get(name, loss) + 0.02 * loss
            if not replica.clip_gradients(max_gradient_norm):
                raise MusicLayoutError(
                    f"The gradients of {checkpoint.stem} are not finite at step {step + 1}. Lower the learning rate."
                )
            for optimizer in optimizers:
                optimizer.step()
            if stopping and (step + 1) % stopping.epoch_steps == 0:
                stopping.measure(replica)
                smoothed["development"] = stopping.history[-1]
                if stopping.epochs_since_best >= stopping.patience:
                    break
            bar.set_postfix(smoothed, refresh=False)
            if processes.agree((started := time.monotonic()) >= save_at):
                _save(replica, stopping, step + 1, n_steps, checkpoint, processes.is_main)
                ended = time.monotonic()
                save_at = ended + max(CHECKPOINT_EVERY_S, (ended - started) / CHECKPOINT_TIME_SHARE)
        bar.close()


def _groups(optimizers: list[Optimizer]) -> list[dict]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _save(
    replica: Replica, stopping: EarlyStopping | None, step: int, n_steps: int, checkpoint: Path, writes: bool
) -> None:
    watched = (stopping.history, stopping.best_weights) if stopping else ()
    state = (step, n_steps, replica.weights(), replica.optimizer_states(), *watched)
    if writes:
        with atomic_write(checkpoint) as temporary, temporary.open("wb") as file:
            torch.save(state, file)


def _resume(replica: Replica, stopping: EarlyStopping | None, n_steps: int, checkpoint: Path) -> int:
    step, planned_steps, weights, states, *watched = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if planned_steps != n_steps:
        raise MusicLayoutError(
            f"{checkpoint} is from a run of {planned_steps} steps, not {n_steps}. "
            "Resume with the same settings, or train into another folder."
        )
    replica.restore(weights, states)
    if stopping:
        stopping.history, stopping.best_weights = watched
    return step


def _schedule(step: int, n_steps: int) -> float:
    """Warm up, hold, then fall in a straight line to zero."""
    return min((step + 1) / (_WARMUP_SHARE * n_steps), 1.0, (n_steps - step) / (_DECAY_SHARE * n_steps))
