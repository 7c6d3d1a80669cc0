"""Every call into ComfyUI's internals: progress, cancelling, notices and memory."""

import weakref
from pathlib import Path
from typing import Any

import comfy.model_management as memory
import torch
from comfy.cli_args import args
from comfy.model_patcher import ModelPatcher
from comfy.utils import ProgressBar
from torch import nn

from ..generation.notices import notices as notices
from ..models.placement import GIB, Placement, best_dtype, weight_bytes
from ..models.whisper import Whisper


class NodeProgress:
    """Shows each stage on the running node's bar, and stops at the next step when the user cancels."""

    def __init__(self) -> None:
        self._bar = ProgressBar(1)

    def __call__(self, stage: str, done: int, total: int) -> None:
        memory.throw_exception_if_processing_interrupted()
        if total:
            self._bar.update_absolute(done, total)


class ComfyPlacement(Placement):
    """ComfyUI decides how much of each network is on the device, and can evict it for any other model."""

    def __init__(self) -> None:
        device = memory.get_torch_device()
        dtype = torch.bfloat16 if memory.should_use_bf16(device) else torch.float32
        if device.type == "cpu" and not args.force_fp32:  # ComfyUI does not ask what a CPU can do
            dtype = best_dtype(device)
        super().__init__(device, dtype, cuda_graphs=not getattr(args, "disable_cuda_graphs", False))  # 0.30 lacks it
        self._patchers: dict[nn.Module, _Stage] = {}

    def capacity_bytes(self) -> int:
        loaded = filter(None, memory.loaded_models())  # None stands for a model whose owner has let go of it
        evictable = sum(model.loaded_size() for model in loaded if model.load_device == self.device)
        return int(memory.get_free_memory(self.device) + evictable - memory.extra_reserved_memory())

    def load(self, network: nn.Module, working_bytes: int) -> None:
        if network not in self._patchers:
            self._patchers[network] = _Stage(self, network)
        memory.load_models_gpu([self._patchers[network]], memory_required=working_bytes)


class ComfyWhisper(Whisper):
    """It is on the device only while it listens, and ComfyUI first evicts whatever is in its way."""

    def __init__(self, name: str | Path, language: str) -> None:
        super().__init__(name, language, memory.get_torch_device())

    def move_to_device(self) -> None:
        if self.device.type != "cpu":
            memory.free_memory(weight_bytes(self.network) + GIB, self.device)
        super().move_to_device()


class _Stage(ModelPatcher):
    """The stock patcher streams only ComfyUI's own layers. Ours stream themselves, so this one just sets the share."""

    def __init__(self, placement: Placement, network: nn.Module) -> None:
        handle = type(f"MusicLayout{type(network).__name__}", (nn.Module,), {})()  # its name appears in the log
        super().__init__(handle, placement.device, torch.device("cpu"), size=weight_bytes(network))
        self._placement, self._network = weakref.proxy(placement), network

    def loaded_size(self) -> int:
        return self._placement.resident_bytes(self._network)

    def current_loaded_device(self) -> torch.device:
        return self.load_device if self.loaded_size() else self.offload_device

    def partially_load(self, device_to: torch.device, extra_memory: float = 0, **options: Any) -> int:
        return self._resize(extra_memory)

    def partially_unload(self, device_to: torch.device, memory_to_free: float = 0, **options: Any) -> int:
        return -self._resize(-memory_to_free)

    def unpatch_model(self, device_to: torch.device | None = None, unpatch_weights: bool = True) -> None:
        if unpatch_weights:
            self._resize(-self.loaded_size())

    def _resize(self, by_bytes: float) -> int:
        before = self.loaded_size()
        self._placement.keep_resident(self._network, int(min(before + by_bytes, self.size)))
        return self.loaded_size() - before
