"""Attention and its masks: full, causal and sliding-window.

Queries are [batch, heads, time, head_dim]; keys and values may have fewer heads.
"""

from collections.abc import Callable

import torch
from einops import rearrange
from torch import Tensor
from torch.nn import functional

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Maps queries, keys and values to the attended values."""


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None, causal: bool = False) -> Tensor:
    """Grouped-query attention. Either `causal`, or with a `mask`, true where allowed, that all heads share.

    torch's own `enable_gqa` is avoided: on CUDA, with a mask or without flash attention, it builds every score.
    """
    batch, n_heads, length, head_dim = queries.shape
    group = n_heads // keys.shape[1]
    if causal:
        keys, values = keys.repeat_interleave(group, 1), values.repeat_interleave(group, 1)
        return functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
    # The heads of a group become further queries, so that the keys are read once and never copied.
    folded = queries.reshape(batch, -1, group * length, head_dim)
    if mask is not None and mask.shape[-2] > 1:
        mask = mask.tile(group, 1)
    return functional.scaled_dot_product_attention(folded, keys, values, mask).reshape(queries.shape)


def attend_band(queries: Tensor, keys: Tensor, values: Tensor, before: int, after: int) -> Tensor:
    """Position i sees positions i - before to i + after. The cost of a long sequence is linear in its length."""
    batch, _, length, _ = queries.shape
    if min(before, after) >= length - 1:
        return attend(queries, keys, values)
    block = max((before + after) // 2, 16)
    reach = before + block + after
    if length <= 2 * reach:
        return attend(queries, keys, values, band_mask(length, length, 0, before, after, queries.device))

    spare = -length % block

    def blocks(x: Tensor, left: int, right: int) -> Tensor:
        windows = functional.pad(x, (0, 0, left, right + spare)).unfold(2, left + block + right, block)
        return rearrange(windows, "batch head block dim time -> (batch block) head time dim").contiguous()

    is_real = blocks(queries.new_ones(1, 1, length, 1), before, after).transpose(2, 3) > 0
    # A padding query keeps its own position: a row with nothing to see would give NaN on some kernels.
    itself = band_mask(block, reach, before, 0, 0, queries.device)
    mask = band_mask(block, reach, before, before, after, queries.device) & is_real | itself
    attended = attend(
        blocks(queries, 0, 0), blocks(keys, before, after), blocks(values, before, after), mask.repeat(batch, 1, 1, 1)
    )
    return rearrange(attended, "(batch block) head time dim -> batch head (block time) dim", batch=batch)[:, :, :length]


def attend_past(queries: Tensor, keys: Tensor, values: Tensor, window: int | None = None) -> Tensor:
    """Causal attention for queries that stand at the last positions of `keys`. `window` counts the query itself."""
    n_queries = queries.shape[2]
    if window is not None:
        keys, values = keys[:, :, -(n_queries + window - 1) :], values[:, :, -(n_queries + window - 1) :]
    n_keys = keys.shape[2]
    before = n_keys if window is None else window - 1
    if n_queries == 1:
        return attend(queries, keys, values)
    if n_queries < n_keys:
        mask = band_mask(n_queries, n_keys, n_keys - n_queries, before, 0, queries.device)
        return attend(queries, keys, values, mask)
    if before >= n_keys - 1:
        return attend(queries, keys, values, causal=True)
    return attend_band(queries, keys, values, before, 0)


def band_mask(n_queries: int, n_keys: int, offset: int, before: int, after: int, device: torch.device) -> Tensor:
    """[queries, keys], where query i stands at key i + offset."""
    return torch.ones(n_queries, n_keys, dtype=torch.bool, device=device).tril(offset + after).triu(offset - before)
