"""The model's networks. All are checked at once, and each is read when it is first used."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from ..placement import Placement
from .architecture import STAGES, architecture_of, is_weight_normed, stored_name, stored_shapes
from .catalog import Kind, Lora
from .checkpoint import Part, TensorFiles
from .code_lm import CodeLM, best_form
from .lora import Adapter
from .memory import bf16_bytes, int8_saving_bytes
from .sources import Sources

log = logging.getLogger(__name__)
_SMALLER = {
    "lm": ("LM", "The smaller LMs are ace-step-1.5-lm-1.7b and ace-step-1.5-lm-0.6b, and any can have 8-bit weights."),
    "dit": ("DiT", "The models without xl in their name, such as ace-step-1.5-turbo, are smaller."),
}


class Stages:
    def __init__(self, sources: Sources, loras: Sequence[Lora], placement: Placement, lm_int8: bool = False) -> None:
        paths: dict[Kind, Any] = {
            "DiT": sources.dit,
            "LM": sources.lm,
            "text encoder": sources.text_encoder,
            "VAE": sources.vae,
        }
        files = {path: TensorFiles(path) for path in dict.fromkeys(paths.values())}
        self.placement, self.lm_int8 = placement, lm_int8
        self.parts = {kind: Part(files[path], kind) for kind, path in paths.items()}
        self.architecture = architecture_of(self.parts)
        self._networks = self.architecture.empty_networks()
        for kind, part in self.parts.items():
            part.require(stored_shapes(self._networks, kind))
        self._adapters = [Adapter(lora, self._networks) for lora in loras]
        for adapter in self._adapters:
            adapter.check_sizes(self._networks)
        self.loaded: set[str] = set()

    @cached_property
    def fingerprint(self) -> str:
        digests = [item.digest() for item in self.parts.values()] + sorted(item.digest() for item in self._adapters)
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16]

    @property
    def activations(self) -> Tensor:
        """An empty tensor on the device and in the dtype of the arithmetic."""
        return torch.empty(0, device=self.placement.device, dtype=self.placement.dtype)

    def room_bytes(self, stage: str) -> int:
        """The memory left for this stage's activations."""
        saved = int8_saving_bytes(self.architecture) if stage == "lm" and self.lm_int8 else 0
        return self.placement.room_bytes(bf16_bytes(self.architecture)[stage] - saved)

    def network(self, stage: str) -> Any:
        """With its weights, wherever they are now."""
        if stage not in self.loaded:
            with torch.inference_mode(False):  # a model first used inside ComfyUI's inference mode may outlive it
                network: Any = self._fill(stage, self._networks[stage])
                if stage == "lm":
                    network = CodeLM(network, best_form(self.placement, network.head_weight.dtype, self.lm_int8))
            self._networks[stage] = network
            self.loaded.add(stage)
        return self._networks[stage]

    def separate_network(self, stage: str) -> Any:
        """One that generation does not use, to train. Its weights may be the file's own pages: replace, never write."""
        return self._fill(stage, self.architecture.empty_networks()[stage])

    def ready(self, stage: str, working_bytes: int) -> Any:
        """The network, as far on the device as leaves `working_bytes` free."""
        network = self.network(stage)
        self.placement.load(network, working_bytes)
        if stage in _SMALLER and self.placement.streams(network):
            log.warning(
                "Part of the %s does not fit on the device and is streamed, which is slow. %s", *_SMALLER[stage]
            )
        return network

    def _fill(self, stage: str, network: nn.Module) -> nn.Module:
        weights = {name: self._read(stage, name) for name, _ in network.named_parameters()}
        network.requires_grad_(False).load_state_dict(weights, assign=True)
        return network

    def _read(self, stage: str, name: str) -> Tensor:
        part, stored = self.parts[STAGES[stage][0]], stored_name(stage, name)
        if is_weight_normed(stage, name):
            direction = part.read(f"{stored}_v").float()
            weight = direction * (part.read(f"{stored}_g").float() / direction.norm(dim=(1, 2), keepdim=True))
            return weight.to(self.placement.storage_dtype(torch.float32))
        weight = part.read(stored)
        dtype = self.placement.storage_dtype(weight.dtype)
        for adapter in self._adapters:
            weight = adapter.apply(stage, name, weight)
        return weight.to(dtype)
