"""Layers that compute on their input's device and in its precision, wherever and however their weights are stored.

This one rule gives both bf16 storage with fp32 arithmetic, and streaming from main memory to a card that is too small.
"""

from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-6


def like(weight: Tensor, x: Tensor) -> Tensor:
    """`weight` on the device of `x` and in its dtype. It crosses the bus before it is widened."""
    if weight.device != x.device:
        weight = weight.to(x.device, non_blocking=x.is_cuda)
    return weight if weight.dtype == x.dtype else weight.to(x.dtype)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, like(self.weight, x), None if self.bias is None else like(self.bias, x))


class RMSNorm(nn.RMSNorm):
    def __init__(self, size: int) -> None:
        super().__init__(size, eps=NORM_EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, self.normalized_shape, like(self.weight, x), self.eps)
