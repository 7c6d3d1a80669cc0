"""The diffusion transformer: ACE-Step 1.5's `decoder`, at any size."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from .attention import Attend, attend
from .blocks import MLP, Attention, BlockConfig, Rotation, alternating_attention, rotation_for
from .layers import Linear, RMSNorm, like

N_TIME_FEATURES = 256
_REUSED_BYTES = 30 * 2**20  # malloc takes anything over 32 MiB fresh from the system, at a fault for every page


@dataclass(frozen=True)
class DiTConfig:
    block: BlockConfig
    n_layers: int
    in_channels: int
    out_channels: int
    condition_size: int
    patch_size: int
    sliding_window: int | None  # patches seen each way by the even layers


@dataclass(frozen=True)
class Conditioning:
    """Each layer's cross-attention keys and values. They do not depend on t, so one set serves every step."""

    keys_values: list[tuple[Tensor, Tensor]]
    mask: Tensor | None  # [batch, 1, 1, tokens]


class TimeEmbedding(nn.Module):
    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.linear_1 = Linear(N_TIME_FEATURES, hidden_size)
        self.linear_2 = Linear(hidden_size, hidden_size)
        self.time_proj = Linear(hidden_size, 6 * hidden_size)

    def forward(self, t: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The embedding [batch, 1, hidden] and the layers' six modulation vectors [batch, 6, hidden]."""
        half = N_TIME_FEATURES // 2
        frequencies = torch.exp(-math.log(10000) * torch.arange(half, device=t.device, dtype=torch.float32) / half)
        angles = 1000 * t.float()[:, None] * frequencies
        features = torch.cat([angles.cos(), angles.sin()], -1).to(dtype)
        embedding = self.linear_2(functional.silu(self.linear_1(features)))
        return embedding[:, None], self.time_proj(functional.silu(embedding)).unflatten(1, (6, -1))


class Patchify(nn.Conv1d):
    """A convolution whose stride is its kernel, done as the matrix product that it is."""

    def forward(self, x: Tensor) -> Tensor:
        assert self.bias is not None
        patch_size = self.kernel_size[0]
        patches = functional.pad(x, (0, 0, 0, -x.shape[1] % patch_size)).unfold(1, patch_size, patch_size)
        return functional.linear(patches.flatten(2), like(self.weight, x).flatten(1), like(self.bias, x))


class Unpatchify(nn.ConvTranspose1d):
    def reset_parameters(self) -> None:
        assert self.bias is not None
        nn.init.normal_(self.weight, std=0.02)  # torch's default takes the output width for the fan-in
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        patches = x @ like(self.weight, x).flatten(1)
        frames = rearrange(patches, "batch patch (dim frame) -> batch (patch frame) dim", dim=self.out_channels)
        return frames + like(self.bias, x)


def _modulate(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, x, 1 + scale)


def _modulation_table(n_vectors: int, hidden_size: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(1, n_vectors, hidden_size).normal_(std=hidden_size**-0.5))


class DiTBlock(nn.Module):
    def __init__(self, config: BlockConfig, attend_self: Attend) -> None:
        super().__init__()
        self.attend_self, self.mlp_width = attend_self, config.intermediate_size
        self.self_attn_norm = RMSNorm(config.hidden_size)
        self.self_attn = Attention(config)
        self.cross_attn_norm = RMSNorm(config.hidden_size)
        self.cross_attn = Attention(config)
        self.mlp_norm = RMSNorm(config.hidden_size)
        self.mlp = MLP(config)
        self.scale_shift_table = _modulation_table(6, config.hidden_size)

    def forward(
        self, x: Tensor, time: Tensor, rotation: Rotation, keys_values: tuple[Tensor, Tensor], mask: Tensor | None
    ) -> Tensor:
        shift, scale, gate, mlp_shift, mlp_scale, mlp_gate = (like(self.scale_shift_table, x) + time).chunk(6, 1)
        attended = self.self_attn(_modulate(self.self_attn_norm(x), shift, scale), rotation, self.attend_self)
        x = torch.addcmul(x, attended, gate)

        def each_position(x: Tensor) -> Tensor:
            x = x + self.cross_attn(self.cross_attn_norm(x), None, partial(attend, mask=mask), keys_values)
            return torch.addcmul(x, self.mlp(_modulate(self.mlp_norm(x), mlp_shift, mlp_scale)), mlp_gate)

        n_pieces = math.ceil(x.shape[:2].numel() * self.mlp_width * x.itemsize / _REUSED_BYTES) if x.is_cpu else 1
        return each_position(x) if n_pieces == 1 else torch.cat([*map(each_position, x.chunk(n_pieces, 1))], 1)


class DiT(nn.Module):
    def __init__(self, config: DiTConfig) -> None:
        super().__init__()
        self.config = config
        hidden_size, patch_size = config.block.hidden_size, config.patch_size
        # The checkpoints keep each of these two convolutions at index 1 of a sequence.
        self.proj_in = nn.ModuleDict({"1": Patchify(config.in_channels, hidden_size, patch_size, patch_size)})
        self.proj_out = nn.ModuleDict({"1": Unpatchify(hidden_size, config.out_channels, patch_size, patch_size)})
        self.time_embed = TimeEmbedding(hidden_size)
        self.time_embed_r = TimeEmbedding(hidden_size)
        self.condition_embedder = Linear(config.condition_size, hidden_size)
        self.layers = nn.ModuleList(
            DiTBlock(config.block, alternating_attention(index, config.sliding_window))
            for index in range(config.n_layers)
        )
        self.norm_out = RMSNorm(hidden_size)
        self.scale_shift_table = _modulation_table(2, hidden_size)

    def condition(self, states: Tensor, mask: Tensor | None = None) -> Conditioning:
        """From `states` [batch, tokens, condition_size]. `mask` is false on padding; each row needs a real token."""
        embedded = self.condition_embedder(states)
        keys_values = [layer.get_submodule("cross_attn").keys_values(embedded) for layer in self.layers]  # type: ignore[operator]
        return Conditioning(keys_values, None if mask is None else mask[:, None, None])

    def forward(self, x: Tensor, t: Tensor, conditioning: Conditioning) -> Tensor:
        """[batch, frames, in_channels] at times t [batch] to [batch, frames, out_channels]."""
        n_frames = x.shape[1]
        embedding, time = self.time_embed(t, x.dtype)
        # The second embedding is of t - r, the span of a mean-flow step. It is zero here, and still counts.
        span_embedding, span_time = self.time_embed_r(t.new_zeros(1), x.dtype)
        embedding, time = embedding + span_embedding, time + span_time
        x = self.proj_in["1"](x)
        rotation = rotation_for(self.config.block, x.shape[1], x.device, x.dtype)
        for layer, keys_values in zip(self.layers, conditioning.keys_values, strict=True):
            x = layer(x, time, rotation, keys_values, conditioning.mask)
        shift, scale = (like(self.scale_shift_table, x) + embedding).chunk(2, 1)
        return self.proj_out["1"](_modulate(self.norm_out(x), shift, scale))[:, :n_frames]
