"""The LM as generation runs it: frozen, with fused projections and a head over the codes alone.

It is made from the stock network once LoRAs are merged, so files, LoRAs and training know only the stock names.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..nn.attention import Attend, attend
from ..nn.blocks import Block, BlockConfig, Rotation, rotate
from ..nn.layers import NORM_EPSILON, like
from ..nn.lm import KVCache
from ..nn.matrices import FEW_ROWS, Int8Matrix, Matrix, PackedBf16Matrix, PackedFp16Matrix, frozen, product
from ..placement import Placement
from .architecture import Qwen
from .vocabulary import FIRST_CODE_ID, LAST_CODE_ID

Form = Callable[[Tensor], nn.Module]
"""Makes the layer that multiplies by a weight."""
_MOST_THREADS = 8  # each holds a layer's largest weight in fp32


class FusedBlock(nn.Module):
    """A `Block` in four products instead of seven, which also norms and turns its queries and keys together."""

    def __init__(self, block: Block, config: BlockConfig, form: Form) -> None:
        super().__init__()
        attention, mlp = block.self_attn, block.mlp
        self.n_heads, self.n_kv_heads, self.head_dim = config.n_heads, config.n_kv_heads, config.head_dim
        self.input_layernorm, self.post_attention_layernorm = block.input_layernorm, block.post_attention_layernorm
        self.qkv_proj = form(torch.cat([attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight]))
        q_gains, k_gains = attention.q_norm.weight, attention.k_norm.weight
        self.qk_gains = frozen(torch.cat([q_gains.expand(self.n_heads, -1), k_gains.expand(self.n_kv_heads, -1)]))
        self.o_proj = form(attention.o_proj.weight)
        self.gate_up_proj = form(torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight]))
        self.down_proj = form(mlp.down_proj.weight)

    def forward(self, x: Tensor, rotation: Rotation, attend: Attend) -> Tensor:
        return self.finish(x, attend(*self.project(x, rotation)))

    def project(self, x: Tensor, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        heads = self.qkv_proj(self.input_layernorm(x)).unflatten(2, (-1, self.head_dim))
        normed = functional.rms_norm(heads[:, :, : -self.n_kv_heads], (self.head_dim,), eps=NORM_EPSILON)
        turned = rotate((normed * like(self.qk_gains, x)).transpose(1, 2), rotation)
        return turned[:, : self.n_heads], turned[:, self.n_heads :], heads[:, :, -self.n_kv_heads :].transpose(1, 2)

    def finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.o_proj(attended.transpose(1, 2).flatten(2))
        gate, up = self.gate_up_proj(self.post_attention_layernorm(x)).chunk(2, -1)
        return x + self.down_proj(functional.silu(gate).mul_(up))


def _attend_once(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """For one query a head. `bias` [rows, 1, 1, keys] is added to the scores."""
    if not torch.compiler.is_compiling() or len(queries) > FEW_ROWS:
        return attend(queries, keys, values, bias)
    # torch's kernels divide their work by row and head, which are few here. Plain sums are divided by key as well.
    grouped = queries.float().unflatten(1, (keys.shape[1], -1)) * queries.shape[-1] ** -0.5
    weights = ((grouped * keys[:, :, None]).sum(-1) + bias).softmax(-1)
    return (weights[..., None] * values[:, :, None]).sum(-2).flatten(1, 2)[:, :, None].to(queries.dtype)


def _head(lm: "CodeLM", x: Tensor) -> Tensor:
    return lm.code_logits(lm.norm(x)[:, 0])


class Kernels(NamedTuple):
    """The parts of a step that write to none of their inputs. Each can be compiled, once for all layers."""

    project: Callable[..., tuple[Tensor, Tensor, Tensor]] = FusedBlock.project
    attend: Callable[..., Tensor] = _attend_once
    finish: Callable[..., Tensor] = FusedBlock.finish
    head: Callable[..., Tensor] = _head


EAGER = Kernels()


class CodeLM(Qwen):
    def __init__(self, stock: Qwen, form: Form) -> None:
        nn.Module.__init__(self)  # every weight is the stock network's, or is made from it
        self.config, self.norm = stock.config, stock.norm
        self.embed_tokens, self.lm_head = stock.embed_tokens, stock.lm_head
        with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:  # packing uses one core a call
            head = None if form is Matrix else pool.submit(form, self._code_rows)
            self.layers = nn.ModuleList(
                pool.map(lambda block: FusedBlock(block, self.config.block, form), stock.layers)
            )
            self.code_head = head and head.result()

    @property
    def _code_rows(self) -> Tensor:
        return self.head_weight[FIRST_CODE_ID : LAST_CODE_ID + 1]

    def code_logits(self, hidden: Tensor) -> Tensor:
        """Float32 [rows, codes]."""
        return (self.code_head(hidden) if self.code_head else product(hidden, self._code_rows)).float()

    def step(self, ids: Tensor, positions: Tensor, cache: KVCache, n_keys: int, kernels: Kernels = EAGER) -> Tensor:
        """The logits after one more token for each row, stored at that row's own position, which is below `n_keys`.

        The caller counts the lengths. No shape depends on a position and nothing waits for the device.
        """
        x = self.embed(ids[:, None], cache.keys)
        is_future = torch.arange(n_keys, device=x.device) > positions[:, None, None, None]
        bias = x.new_zeros(is_future.shape).masked_fill_(is_future, -torch.inf)
        cos, sin = (table[positions, None, None].to(x.dtype) for table in cache.rotation)
        rows = torch.arange(len(ids), device=x.device)
        for index, layer in enumerate(self.layers):
            queries, *new = kernels.project(layer, x, (cos, sin))
            keys, values = cache.store(index, rows, positions, *new)
            x = kernels.finish(layer, x, kernels.attend(queries, keys[:, :, :n_keys], values[:, :, :n_keys], bias))
        return kernels.head(self, x)


def best_form(placement: Placement, stored: torch.dtype, int8: bool) -> Form:
    if int8:
        return Int8Matrix
    # A packed weight cannot be streamed, and would round one that is stored in fp32.
    packed = PackedBf16Matrix if placement.dtype == torch.bfloat16 else PackedFp16Matrix
    return packed if placement.is_unmanaged and stored != torch.float32 and packed.is_available() else Matrix
