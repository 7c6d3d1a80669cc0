"""One process's copy of a network in training, or under FSDP its shard. Sums over losses span all processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..generation.processes import Processes
from ..models.nn.blocks import Block
from ..models.nn.dit import DiTBlock


class Loss(NamedTuple):
    """One example's loss, yet to be computed. Every process lists it, and one computes it."""

    name: str
    compute: Callable[[], Tensor]
    weight: float = 1.0


def blocks_of(network: nn.Module) -> list[nn.Module]:
    return [module for module in network.modules() if isinstance(module, Block | DiTBlock)]


class _Computation(nn.Module):
    """DDP and FSDP act on a module's `forward`, so each loss is computed inside one."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        # Accelerate reads from this which modules FSDP should gather one at a time.
        self._no_split_modules = sorted({type(block).__name__ for block in blocks_of(network)})

    def forward(self, compute: Callable[[], Tensor]) -> Tensor:
        return compute()


class Replica:
    def __init__(self, network: nn.Module, optimizers: list[Optimizer], processes: Processes) -> None:
        self.optimizers, self._processes = optimizers, processes
        self._computation: Any = _Computation(network)
        if processes.accelerator:
            self._computation, *_ = processes.accelerator.prepare(self._computation, *optimizers)
        # FSDP's activation checkpointing adds a level to the names.
        self.trained = {
            name.replace("._checkpoint_wrapped_module", ""): weight
            for name, weight in network.named_parameters()
            if weight.requires_grad
        }

    def backward(self, losses: Iterable[Loss]) -> Iterator[tuple[str, float]]:
        """Set the gradients to those of the weighted sum. Yields the losses that this process computed."""
        accelerator, own = self._processes.accelerator, self._own(losses)
        for weight in self.trained.values():
            weight.grad = None
        for index, loss in enumerate(own, 1):
            # FSDP would hold whole gradients while it waited.
            waits = accelerator and not accelerator.is_fsdp2 and index < len(own)
            with accelerator.no_sync(self._computation) if waits else nullcontext():
                value = self._computation(loss.compute)
                (value * (loss.weight * self._processes.count)).backward()  # the processes' gradients are averaged
            yield loss.name, value.item()

    def clip_gradients(self, max_norm: float) -> bool:
        """Returns whether they were finite."""
        return bool(_whole(nn.utils.clip_grad_norm_(self.trained.values(), max_norm)).isfinite())

    @torch.no_grad()
    def total(self, losses: Iterable[Loss]) -> float:
        return sum(
            self._processes.gather([each.weight * self._computation(each.compute).item() for each in self._own(losses)])
        )

    def weights(self) -> dict[str, Tensor]:
        """A copy of the trained weights in main memory. All processes must ask; only the main one's is filled."""
        return self._collected(self.trained)

    def optimizer_states(self) -> list[dict[str, Any]]:
        states = [optimizer.state_dict() for optimizer in self.optimizers]
        return [{**each, "state": {key: self._collected(own) for key, own in each["state"].items()}} for each in states]

    @torch.no_grad()
    def restore(self, weights: dict[str, Tensor], optimizer_states: list[dict[str, Any]]) -> None:
        for name, weight in self.trained.items():
            weight.copy_(_laid_out_as(weight, weights[name]))
        for optimizer, state in zip(self.optimizers, optimizer_states, strict=True):
            optimizer.load_state_dict(state)
            for owner, own in optimizer.state.items():
                own.update({key: _laid_out_as(owner, each) for key, each in own.items() if each.ndim})

    def close(self) -> None:
        if self._processes.accelerator:
            self._processes.accelerator.free_memory()

    def _own(self, losses: Iterable[Loss]) -> list[Loss]:
        """Processes must make equally many passes, so the last round is filled with ones that count for nothing."""
        listed = list(losses)
        listed += [listed[0]._replace(weight=0.0)] * (-len(listed) % self._processes.count)
        return list(self._processes.share(listed))

    def _collected(self, tensors: dict[str, Any]) -> dict[str, Tensor]:
        whole = ((name, _whole(each.detach())) for name, each in tensors.items())
        return {name: each.to("cpu", copy=True) for name, each in whole if self._processes.is_main}


def _whole(tensor: Any) -> Tensor:
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def _laid_out_as(weight: Any, whole: Tensor) -> Tensor:
    if not hasattr(weight, "device_mesh"):
        return whole
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(whole, weight.device_mesh, weight.placements)
