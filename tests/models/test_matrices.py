import pytest
import torch

from musiclayout.models.nn.matrices import Int8Matrix, PackedBf16Matrix, PackedFp16Matrix


def error(ours, exact):
    return float((ours - exact).norm() / exact.norm())


@pytest.mark.skipif(not PackedFp16Matrix.is_available(), reason="needs an x86 CPU")
@pytest.mark.parametrize("shape", [(1, 96), (2, 1, 96), (3, 50, 96)])
def test_packing_loses_nothing_of_a_bf16_weight(shape):
    weight, x = (0.02 * torch.randn(75, 96)).bfloat16(), torch.randn(shape)
    assert error(PackedFp16Matrix(weight)(x), x.double() @ weight.double().T) < 1e-6


@pytest.mark.skipif(not PackedBf16Matrix.is_available(), reason="needs a CPU with AVX512-BF16")
@pytest.mark.parametrize("shape", [(1, 96), (2, 1, 96), (3, 50, 96)])
def test_a_packed_bf16_product_is_rounded_only_once(shape):
    weight, x = (0.02 * torch.randn(75, 96)).bfloat16(), torch.randn(shape).bfloat16()
    product = PackedBf16Matrix(weight)(x)
    assert product.shape == (*shape[:-1], 75) and error(product, x.double() @ weight.double().T) < 2**-8


@pytest.mark.parametrize("n_columns", [64, 72])
@pytest.mark.parametrize("n_rows", [1, 3, 40])
def test_8_bits_cost_under_a_hundredth_however_the_rows_differ_in_size(n_rows, n_columns):
    sizes = torch.logspace(-4, 1, 1030)
    weight, x = (sizes[:, None] * torch.randn(1030, n_columns)).bfloat16(), torch.randn(n_rows, 1, n_columns)
    weight[7] = 0
    matrix = Int8Matrix(weight)
    assert matrix.weight.dtype == torch.int8
    assert error(matrix(x) / sizes, x @ weight.float().T / sizes) < 0.01
