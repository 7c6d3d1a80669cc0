"""Qwen3's transformer block, which every network here is made of. Attribute names are the checkpoints' own."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import Attend, attend, attend_band
from .layers import Linear, RMSNorm

Rotation = tuple[Tensor, Tensor]
"""RoPE's cosines and signed sines, each [..., time, head_dim]."""


@dataclass(frozen=True)
class BlockConfig:
    hidden_size: int
    intermediate_size: int
    n_heads: int
    n_kv_heads: int
    head_dim: int
    rope_theta: float = 1e6


def rotation_for(config: BlockConfig, length: int, device: torch.device, dtype: torch.dtype) -> Rotation:
    """For positions 0 to length - 1. The angles are always worked out in fp32."""
    exponents = torch.arange(0, config.head_dim, 2, device=device, dtype=torch.float32) / config.head_dim
    angles = torch.arange(length, device=device, dtype=torch.float32)[:, None] * (1.0 / config.rope_theta**exponents)
    cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
    return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


def rotate(x: Tensor, rotation: Rotation | None) -> Tensor:
    """RoPE in the half-split layout: channel i turns with channel i + head_dim / 2."""
    if rotation is None:
        return x
    cos, sin = rotation
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin)


def alternating_attention(layer_index: int, sliding_window: int | None) -> Attend:
    """ACE-Step's bidirectional pattern: even layers see `sliding_window` positions each way, odd layers see all."""
    if sliding_window is None or layer_index % 2:
        return attend
    return partial(attend_band, before=sliding_window, after=sliding_window)


class Attention(nn.Module):
    def __init__(self, config: BlockConfig) -> None:
        super().__init__()
        self.head_dim = config.head_dim
        self.q_proj = Linear(config.hidden_size, config.n_heads * config.head_dim, bias=False)
        self.k_proj = Linear(config.hidden_size, config.n_kv_heads * config.head_dim, bias=False)
        self.v_proj = Linear(config.hidden_size, config.n_kv_heads * config.head_dim, bias=False)
        self.o_proj = Linear(config.n_heads * config.head_dim, config.hidden_size, bias=False)
        self.q_norm = RMSNorm(config.head_dim)
        self.k_norm = RMSNorm(config.head_dim)

    def keys_values(self, x: Tensor, rotation: Rotation | None = None) -> tuple[Tensor, Tensor]:
        keys = self.k_norm(self._heads(self.k_proj(x))).transpose(1, 2)
        return rotate(keys, rotation), self._heads(self.v_proj(x)).transpose(1, 2)

    def forward(
        self, x: Tensor, rotation: Rotation | None, attend: Attend, keys_values: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """Self attention, or cross attention when given another sequence's `keys_values`."""
        queries = rotate(self.q_norm(self._heads(self.q_proj(x))).transpose(1, 2), rotation)
        attended = attend(queries, *(keys_values or self.keys_values(x, rotation)))
        return self.o_proj(attended.transpose(1, 2).flatten(2))

    def _heads(self, x: Tensor) -> Tensor:
        return x.view(x.shape[0], x.shape[1], -1, self.head_dim)


class MLP(nn.Module):
    def __init__(self, config: BlockConfig) -> None:
        super().__init__()
        self.gate_proj = Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.up_proj = Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.down_proj = Linear(config.intermediate_size, config.hidden_size, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = self.gate_proj(x), self.up_proj(x)
        if torch.is_grad_enabled():
            return self.down_proj(functional.silu(gate) * up)
        return self.down_proj(functional.silu(gate, inplace=True).mul_(up))


class Block(nn.Module):
    """One pre-norm layer. `attend` decides whether it is causal, banded or cached."""

    def __init__(self, config: BlockConfig) -> None:
        super().__init__()
        self.input_layernorm = RMSNorm(config.hidden_size)
        self.self_attn = Attention(config)
        self.post_attention_layernorm = RMSNorm(config.hidden_size)
        self.mlp = MLP(config)

    def forward(self, x: Tensor, rotation: Rotation, attend: Attend) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), rotation, attend)
        return x + self.mlp(self.post_attention_layernorm(x))
