"""Frozen weight matrices, packed or quantised for the small batches of decoding."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import like, linear

FEW_ROWS = 4
"""Up to this many, the compiler's own sum of products stands in for a library's matrix kernel."""
_MOST_INT8_KERNEL_ROWS = 16  # past this, widening the weight costs less than that kernel loses
_INT8_KERNEL_COLUMNS = 32  # it reads whole vectors, and does not check that a row holds a whole number of them
_ROUNDED_ROWS = 1024
_FEWEST_FAST_ROWS = 4  # oneDNN's kernels for fewer rows read a weight a third more slowly


def multiplies_bf16_on_cpu() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def frozen(weight: Tensor) -> nn.Parameter:
    return nn.Parameter(weight, requires_grad=False)


def product(x: Tensor, weight: Tensor) -> Tensor:
    if torch.compiler.is_compiling() and weight.dtype != x.dtype and math.prod(x.shape[:-1]) <= FEW_ROWS:
        # This becomes one kernel, which widens each value as it reads it.
        return (x[..., None, :].float() * weight.float()).sum(-1).to(x.dtype)
    return linear(x, weight)


class Matrix(nn.Module):
    """The weight as it is stored."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = frozen(weight)

    def forward(self, x: Tensor) -> Tensor:
        return product(x, self.weight)


class Int8Matrix(Matrix):
    """Each row rounded to 255 even levels, the outermost of which is its largest value."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__(torch.empty(weight.shape, dtype=torch.int8))
        # bf16 is what the CPU's kernel takes. The levels are those of the rounded scale, so it adds no error.
        self.scales = frozen((weight.abs().amax(1).float() / 127).clamp(min=1e-30).bfloat16())
        for rounded, rows, scales in zip(
            *(x.split(_ROUNDED_ROWS) for x in (self.weight, weight, self.scales)), strict=True
        ):
            rounded.copy_((rows / scales[:, None].float()).round_().clamp_(-127, 127))

    def forward(self, x: Tensor) -> Tensor:
        has_kernel = x.is_cpu and x.shape[-1] % _INT8_KERNEL_COLUMNS == 0
        if has_kernel and math.prod(x.shape[:-1]) <= _MOST_INT8_KERNEL_ROWS:
            rows = x.flatten(0, -2).bfloat16().contiguous()  # in fp32 the kernel is not vectorised
            return torch._weight_int8pack_mm(rows, self.weight, self.scales).to(x.dtype).unflatten(0, x.shape[:-1])
        return super().forward(x).mul_(like(self.scales, x))


class PackedFp16Matrix(nn.Module):
    """For fp32 arithmetic on an x86 CPU: FBGEMM keeps the weight in fp16 and widens it in registers.

    fp16 holds every bf16 value from 2**-17 to 65504 exactly, and smaller ones to within 2**-25.
    """

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), None)

    @staticmethod
    def is_available() -> bool:
        return (
            torch.backends.quantized.engine in ("x86", "fbgemm")
            and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
            and hasattr(torch.ops.quantized, "linear_prepack_fp16")
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self._packed)


class PackedBf16Matrix(nn.Module):
    """For bf16 arithmetic on an x86 CPU: oneDNN keeps the weight in the order in which its kernel reads it."""

    is_available = staticmethod(multiplies_bf16_on_cpu)

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16())

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        padded = (
            functional.pad(rows, (0, 0, 0, _FEWEST_FAST_ROWS - len(rows))) if len(rows) < _FEWEST_FAST_ROWS else rows
        )
        products = torch.ops.mkldnn._linear_pointwise(padded, self._packed, None, "none", [], "")
        return products[: len(rows)].unflatten(0, x.shape[:-1])
