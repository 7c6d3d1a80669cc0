"""The processes that share a job: this one alone, or those that `accelerate launch` started.

Accelerate is imported only in the second case.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import timedelta
from typing import Any, TypeVar

import torch

from ..errors import MusicLayoutError
from ..models.placement import Placement

Item = TypeVar("Item")
_LONGEST_WAIT = timedelta(hours=12)  # one process's part of a large dataset can take much longer than another's


class Processes:
    """`device` is the user's choice. Under the launcher it can only be the kind: each process has its own card."""

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.accelerator: Any = _accelerator(device) if int(os.environ.get("WORLD_SIZE", "1")) > 1 else None
        self.index: int = self.accelerator.process_index if self.accelerator else 0
        self.count: int = self.accelerator.num_processes if self.accelerator else 1
        self.is_main = self.index == 0

    def placement(self, trains: bool = False) -> Placement:
        """A CPU trains in fp32 even if it has bf16, so that a run resumes alike on any other."""
        placement = Placement(self.accelerator.device if self.accelerator else self.device)
        return Placement("cpu", torch.float32) if trains and placement.device.type == "cpu" else placement

    def alone(self, device: str | None) -> "Processes":
        """This process by itself, for work that it does not share. Under the launcher it keeps its own card."""
        alone = copy(self)
        alone.device = str(self.accelerator.device) if self.accelerator else device
        alone.accelerator, alone.index, alone.count, alone.is_main = None, 0, 1, True
        return alone

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """This process's part of what all of them have."""
        return items[self.index :: self.count]

    def gather(self, items: Sequence[Item]) -> list[Item]:
        """Every process's items, the main one's first. It waits for all of them."""
        if not self.accelerator:
            return list(items)
        from accelerate.utils import gather_object

        return gather_object(list(items))

    def agree(self, value: Item) -> Item:
        """The main process's value."""
        return self.gather([value] if self.is_main else [])[0]

    @contextmanager
    def writing(self) -> Iterator[bool]:
        """Yields whether this is the process that writes. None is still reading before, and all can read afterwards."""
        self.gather([])
        yield self.is_main
        self.gather([])


@contextmanager
def joined(device: str | None) -> Iterator[Processes]:
    """For the length of a command. If one process fails, the launcher ends the others."""
    processes = Processes(device)
    yield processes
    if processes.accelerator:
        processes.gather([])  # a process that left early could abort the others' last exchange
        processes.accelerator.state.destroy_process_group()


def _accelerator(device: str | None) -> Any:
    try:
        from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
    except ImportError as error:
        raise MusicLayoutError('Running in several processes needs `pip install ".[train]"`.') from error

    if device and ":" in device:
        raise MusicLayoutError(f"--device {device} would be every process's. Give the launcher --gpu_ids instead.")
    if (precision := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) not in ("no", "bf16"):
        raise MusicLayoutError(f"The launcher's mixed precision is {precision}, which overflows. Accepted: no, bf16.")
    accelerator = Accelerator(
        cpu=device == "cpu" or not torch.cuda.is_available(),
        kwargs_handlers=[
            # A step's tasks use different parts of a network.
            DistributedDataParallelKwargs(find_unused_parameters=True),
            InitProcessGroupKwargs(backend=None, timeout=_LONGEST_WAIT),
        ],
    )
    kind = accelerator.distributed_type.value
    if not (kind.startswith("MULTI_") or accelerator.is_fsdp2):
        raise MusicLayoutError(f"The launcher is set to {kind}. Accepted: DDP, or FSDP with fsdp_version 2.")
    if accelerator.is_fsdp2 and torch.__version__ < "2.8":  # older ones cannot mix frozen bf16 with trained fp32
        raise MusicLayoutError(f"FSDP needs torch 2.8 or later, and this is {torch.__version__}. DDP works with it.")
    return accelerator
