"""Device placement: the device, the precision, and offloading of the weights that do not fit.

Layers fetch a weight that is not on their input's device as they need it (layers.py). So a result never depends on
what is resident: placement only decides how fast it comes.
"""

from weakref import WeakKeyDictionary, ref

import torch
from torch import nn

from ..errors import MusicLayoutError
from .nn.matrices import multiplies_bf16_on_cpu

GIB = 2**30
CPU_WORKING_BYTES = 4 * GIB
SPARE_BYTES = GIB // 2  # for the allocator's fragments and the libraries' workspaces


def weight_bytes(network: nn.Module) -> int:
    return sum(weight.nbytes for weight in network.parameters())


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def best_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies in it: NVIDIA cards from Ampere on, and CPUs with AVX512-BF16."""
    if device.type == "cpu" and multiplies_bf16_on_cpu():
        return torch.bfloat16
    if device.type != "cuda":
        return torch.float32
    with torch.cuda.device(device):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32


class Placement:
    """Keeps networks on the device while they fit, and drops the least recently used when they do not.

    `memory_bytes` caps weights and activations together. To leave that to a host's own memory manager, override
    `load`, `capacity_bytes` and `release`. `cuda_graphs` and `compile_kernels` are for the LM's step on CUDA; the
    second needs the first, and triton.
    """

    def __init__(
        self,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        memory_bytes: int | None = None,
        *,
        cuda_graphs: bool = True,
        compile_kernels: bool = True,
    ) -> None:
        self.device = best_device() if device is None else _usable_device(device)
        self.dtype = dtype or best_dtype(self.device)
        if self.dtype not in (torch.bfloat16, torch.float32):
            raise MusicLayoutError(
                f"Cannot compute in {self.dtype}. Accepted: bfloat16, float32. In float16 these networks overflow."
            )
        self.memory_bytes, self.cuda_graphs, self.compile_kernels = memory_bytes, cuda_graphs, compile_kernels
        self.n_moves = 0  # of weights, to the device or off it
        # The main-memory originals of the weights now on the device, so that unloading copies nothing back.
        self._originals: WeakKeyDictionary[nn.Module, dict[str, nn.Parameter]] = WeakKeyDictionary()
        self._use_order: list[ref[nn.Module]] = []

    def storage_dtype(self, stored: torch.dtype) -> torch.dtype:
        """For a weight that a file has in `stored`. The CPU uses the file's own pages, so it converts nothing."""
        return torch.bfloat16 if stored == torch.float32 and self.device.type != "cpu" else stored

    def room_bytes(self, network_bytes: int) -> int:
        """What is left for activations beside a network of this size. One too large to fit gives up a quarter."""
        if self.is_unmanaged:
            return CPU_WORKING_BYTES
        capacity = self.capacity_bytes()
        return max(capacity - network_bytes, capacity // 4)

    def capacity_bytes(self) -> int:
        """What one network and its activations could use if every other were unloaded."""
        if self.device.type == "cpu":
            return CPU_WORKING_BYTES if self.memory_bytes is None else self.memory_bytes
        resident = sum(map(self.resident_bytes, self._originals))
        available = max(self._free_bytes() + resident - SPARE_BYTES, 0)
        return available if self.memory_bytes is None else min(available, self.memory_bytes)

    def load(self, network: nn.Module, working_bytes: int) -> None:
        """Get `network` ready to run with this much memory for activations. What does not fit will stream."""
        if self.is_unmanaged:
            return
        allowed = self.capacity_bytes() - working_bytes
        others = [other for reference in self._use_order if (other := reference()) is not None and other is not network]
        while others and weight_bytes(network) + sum(map(self.resident_bytes, others)) > allowed:
            self.keep_resident(others.pop(0), 0)
        self._use_order = [ref(used) for used in (*others, network)]
        self.keep_resident(network, allowed)

    def release(self) -> None:
        """Take every network off the device."""
        for network in list(self._originals):
            self.keep_resident(network, 0)
        if self.device.type == "cuda":
            torch.cuda.empty_cache()

    def resident_bytes(self, network: nn.Module) -> int:
        return sum(weight.nbytes for weight in self._originals.get(network, {}).values())

    def streams(self, network: nn.Module) -> bool:
        """Whether any of its weights have to be fetched each time they are used."""
        return not self.is_unmanaged and self.resident_bytes(network) < weight_bytes(network)

    @property
    def is_unmanaged(self) -> bool:
        """Whether the weights simply stay where they were read."""
        return self.device.type == "cpu" and self.memory_bytes is None

    def _free_bytes(self) -> int:
        if self.device.type == "mps":
            return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        backend = torch.get_device_module(self.device)
        cached = backend.memory_reserved(self.device) - backend.memory_allocated(self.device)
        return backend.mem_get_info(self.device)[0] + cached

    def keep_resident(self, network: nn.Module, allowed_bytes: int) -> None:
        # Embedding tables come last: a lookup reads a few rows, and does so as well from main memory.
        weights = sorted(network.named_parameters(), key=lambda item: item[0] == "embed_tokens.weight")
        wanted = {}
        for name, weight in weights:
            if weight.nbytes <= allowed_bytes:
                allowed_bytes -= weight.nbytes
                wanted[name] = weight
        originals = self._originals.setdefault(network, {})
        for name in originals.keys() - wanted.keys():
            self._replace(network, name, originals.pop(name))
        del weights  # it holds the copies just dropped
        for name, weight in wanted.items():
            if name not in originals:
                self._replace(network, name, nn.Parameter(weight.to(self.device), requires_grad=False))
                originals[name] = weight

    def _replace(self, network: nn.Module, name: str, weight: nn.Parameter) -> None:
        owner, _, attribute = name.rpartition(".")
        setattr(network.get_submodule(owner), attribute, weight)
        self.n_moves += 1


def _usable_device(name: torch.device | str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each, by backend
        raise MusicLayoutError(
            f"The device {str(name)!r} cannot be used here. Name one such as cpu, cuda, cuda:1 or mps."
        ) from error
