"""Making a network trainable: in full or through a LoRA, with or without gradient checkpointing.

Trained weights are fp32. Layers compute in their input's precision, so bf16 activations give mixed precision.
"""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ...models.nn.layers import Linear, linear
from ..replica import blocks_of
from .settings import Settings

LORA_FACTORS = (".lora_A.weight", ".lora_B.weight")


class LoraLinear(nn.Module):
    """Under PEFT's names, with alpha equal to the rank. That scale of 1 is what a file without a config is given."""

    def __init__(self, layer: Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.lora_A = Linear(layer.in_features, rank, bias=False)
        self.lora_B = Linear(rank, layer.out_features, bias=False)
        nn.init.zeros_(self.lora_B.weight)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias) + self.lora_B(self.lora_A(x))


def make_trainable(network: nn.Module, settings: Settings) -> None:
    if not settings.lora_rank:
        weights = {name: weight.to(torch.float32, copy=True) for name, weight in network.state_dict().items()}
        network.load_state_dict(weights, assign=True)
        network.requires_grad_(True)
        return
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        for block in blocks_of(network):
            for name, layer in list(block.named_modules()):
                if isinstance(layer, Linear):
                    block.set_submodule(name, LoraLinear(layer, settings.lora_rank))


def checkpoint_blocks(network: nn.Module) -> None:
    """Keep only each block's input, and compute the rest again for the gradient."""
    for block in blocks_of(network):
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)


def merged(stored: Mapping[str, Tensor], trained: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`stored` with what was trained in it, as bf16. The other tensors are left exactly as they are."""
    weights = dict(stored)
    for name in stored:
        down, up = (trained.get(name.removesuffix(".weight") + factor) for factor in LORA_FACTORS)
        if down is not None and up is not None:
            weights[name] = stored[name].float().addmm(up, down).bfloat16()
        elif name in trained:
            weights[name] = trained[name].bfloat16()
    return weights
