"""A causal Qwen3 transformer, and its key-value cache."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor, nn

from .attention import attend_past
from .blocks import Block, BlockConfig, Rotation, rotation_for
from .layers import RMSNorm


@dataclass(frozen=True)
class LMConfig:
    block: BlockConfig
    n_layers: int
    vocab_size: int
    sliding_window: int | None = None  # how many positions a token sees, itself included


@dataclass
class KVCache:
    """Keys and values, each [layers, batch, kv_heads, capacity, head_dim], of which `length` positions are filled."""

    keys: Tensor
    values: Tensor
    rotation: Rotation
    length: int = 0

    @property
    def capacity(self) -> int:
        return self.keys.shape[3]

    def rewind(self, length: int) -> None:
        """Forget every position from `length` on."""
        if not 0 <= length <= self.length:
            raise ValueError(f"Cannot rewind a cache of {self.length} positions to {length}.")
        self.length = length

    def rows(self, start: int, stop: int) -> "KVCache":
        """Part of the batch. It shares this cache's memory and counts its own length."""
        return replace(self, keys=self.keys[:, start:stop], values=self.values[:, start:stop])

    def share_first_row(self, start: int, stop: int) -> None:
        """Copy these positions from the first row to all others, so that a common prefix is computed once."""
        for stored in (self.keys, self.values):
            for layer in stored:  # a layer at a time keeps the copy's scratch memory small
                layer[1:, :, start:stop] = layer[:1, :, start:stop]
        self.length = stop

    def attend(self, layer: int, window: int | None, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Store new keys and values after `length`, and attend to them and their past."""
        stop = self.length + keys.shape[2]
        all_keys, all_values = self.keys[layer, :, :, :stop], self.values[layer, :, :, :stop]
        all_keys[:, :, self.length :] = keys
        all_values[:, :, self.length :] = values
        return attend_past(queries, all_keys.to(queries.dtype), all_values.to(queries.dtype), window)

    def store(self, layer: int, rows: Tensor, positions: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Put one key and value for each row at its own position, and return all of the layer's."""
        # Not scatter_, which on a CPU copies the whole of a bf16 cache.
        self.keys[layer, rows, :, positions], self.values[layer, rows, :, positions] = keys[:, :, 0], values[:, :, 0]
        return self.keys[layer], self.values[layer]


class LanguageModel(nn.Module):
    """It has no head: logits are products with rows of `embed_tokens`, or come from a head of the caller's."""

    def __init__(self, config: LMConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = nn.Embedding(config.vocab_size, config.block.hidden_size)
        self.layers = nn.ModuleList(Block(config.block) for _ in range(config.n_layers))
        self.norm = RMSNorm(config.block.hidden_size)
        nn.init.normal_(self.embed_tokens.weight, std=0.02)

    def new_cache(
        self, batch: int, capacity: int, device: torch.device | None = None, dtype: torch.dtype | None = None
    ) -> KVCache:
        """On the weights' device and in their dtype, unless the activations are elsewhere."""
        block = self.config.block
        device, dtype = device or self.norm.weight.device, dtype or self.norm.weight.dtype
        keys = torch.zeros(
            len(self.layers), batch, block.n_kv_heads, capacity, block.head_dim, device=device, dtype=dtype
        )
        return KVCache(keys, torch.zeros_like(keys), rotation_for(block, capacity, device, torch.float32))

    def forward(self, embeddings: Tensor, cache: KVCache | None = None) -> Tensor:
        """[batch, time, hidden] to the same after the final norm. With a cache, the input continues what it holds."""
        x, length, window = embeddings, embeddings.shape[1], self.config.sliding_window
        if cache is None:
            rotation = rotation_for(self.config.block, length, x.device, x.dtype)
            for layer in self.layers:
                x = layer(x, rotation, partial(attend_past, window=window))
            return self.norm(x)

        stop = cache.length + length
        if stop > cache.capacity:
            raise ValueError(f"A cache of {cache.capacity} positions cannot hold {stop}.")
        cos, sin = (table[cache.length : stop].to(x.dtype) for table in cache.rotation)
        for index, layer in enumerate(self.layers):
            x = layer(x, (cos, sin), partial(cache.attend, index, window))
        cache.length = stop
        return self.norm(x)
