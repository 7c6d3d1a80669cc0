"""Layers that compute on their input's device and in its precision, wherever and however their weights are stored.

This one rule gives both bf16 storage with fp32 arithmetic, and streaming from main memory to a card that is too small.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-6
_WIDENED_ELEMENTS = 2**20  # 4 MiB of fp32, which stays in a CPU's cache
_MOST_WIDENED_ROWS = 2048


def like(weight: Tensor, x: Tensor) -> Tensor:
    """`weight` on the device of `x` and in its dtype. It crosses the bus before it is widened."""
    if weight.device != x.device:
        weight = weight.to(x.device, non_blocking=x.is_cuda)
    return weight if weight.dtype == x.dtype else weight.to(x.dtype)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if weight.dtype == x.dtype or not x.is_cpu or x.requires_grad or weight.requires_grad:
        return functional.linear(x, like(weight, x), None if bias is None else like(bias, x))

    # Widening a large weight whole costs several times its product with a few rows, mostly in page faults.
    rows = x.reshape(-1, x.shape[-1])
    step = max(_WIDENED_ELEMENTS // weight.shape[1], min(len(rows), _MOST_WIDENED_ROWS), 1)
    widened = x.new_empty(min(step, len(weight)), weight.shape[1])
    product = x.new_empty(len(rows), len(weight))
    for piece, columns in zip(weight.split(step), product.split(step, 1), strict=True):
        torch.mm(rows, widened[: len(piece)].copy_(piece).T, out=columns)
    if bias is not None:
        product += like(bias, x)
    return product.view(*x.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class RMSNorm(nn.RMSNorm):
    def __init__(self, size: int) -> None:
        super().__init__(size, eps=NORM_EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        weight = like(self.weight, x)
        if x.is_cpu and x.dtype == torch.float32 and x.numel() > _WIDENED_ELEMENTS and not torch.is_grad_enabled():
            # torch's own makes three tensors of this size on a CPU, where one will do.
            mean_square = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_().div_(x.shape[-1])
            return (x * mean_square.add_(NORM_EPSILON).rsqrt_()).mul_(weight)
        return functional.rms_norm(x, self.normalized_shape, weight, self.eps)
