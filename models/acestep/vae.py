"""The Oobleck VAE between 48 kHz stereo and 64 channels at 25 Hz, with its weight norm already folded in."""

import math
from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..nn.layers import like, linear
from .discovery import VAE_STRIDES
from .encoders import LATENT_CHANNELS

SAMPLE_RATE = 48000
SAMPLES_PER_FRAME = math.prod(VAE_STRIDES)
WIDTH_MULTIPLES = (1, 1, 2, 4, 8, 16)
MARGIN_FRAMES = 10
"""No output of either half depends on input further away than this, so tiles with this margin join exactly."""
_CACHED_SAMPLES = 4096
_MPS_SAMPLES = 64_000  # with its margins, under the 65,536 that macOS 14 allows a convolution's output
_UNITS_REACH = 3 * (1 + 3 + 9)  # samples each way, through a block's three residual units


class Snake(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(1, channels, 1))
        self.beta = nn.Parameter(torch.zeros(1, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        wave = (x * like(self.alpha, x).exp()).sin_().square_()
        return torch.addcmul(x, wave, (like(self.beta, x).exp() + 1e-9).reciprocal_())


def _as_image(x: Tensor) -> Tensor:
    """One pixel high, because only images can be stored channels last, as oneDNN and tensor cores work on them."""
    return x[:, :, None].contiguous(memory_format=torch.contiguous_format if x.is_mps else torch.channels_last)


class Conv(nn.Conv1d):
    def forward(self, x: Tensor) -> Tensor:
        weight, bias = like(self.weight, x)[:, :, None], None if self.bias is None else like(self.bias, x)
        stride, padding, dilation = (1, *self.stride), (0, int(self.padding[0])), (1, *self.dilation)
        return functional.conv2d(_as_image(x), weight, bias, stride, padding, dilation)[:, :, 0]


class Upsample(nn.ConvTranspose1d):
    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        assert self.bias is not None
        weight, bias, (stride,) = like(self.weight, x)[:, :, None], like(self.bias, x), self.stride
        return functional.conv_transpose2d(_as_image(x), weight, bias, (1, stride), (0, stride // 2))[:, :, 0]


class OuterConv(Conv):
    """Between the audio and the first level, at the audio's rate."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_mps:
            return super().forward(x)
        return _in_pieces(super().forward, x, x.shape[-1], _MPS_SAMPLES, int(self.padding[0]), self.out_channels, 1)


def _in_pieces(
    layer: Callable[[Tensor], Tensor], x: Tensor, n_frames: int, size: int, margin: int, n_channels: int, steps: int
) -> Tensor:
    """`layer(x)`, `size` frames at a time. It has `n_channels`, and `steps` for each of the `n_frames`."""
    if n_frames <= size:
        return layer(x)
    output = x.new_empty(len(x), n_frames * steps, n_channels).mT
    for start, piece in zip(range(0, n_frames, size), output.split(size * steps, -1), strict=True):
        piece.copy_(on_tile(layer, x, n_frames, range(n_frames)[start : start + size], margin))
    return output


def _chain(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class Level(nn.Sequential):
    """Three residual units beside a change of rate. A CPU is faster on pieces that stay in its cache throughout."""

    def __init__(self, n_channels: int, stride: int, **layers: nn.Module) -> None:
        super().__init__(OrderedDict(layers))
        self.n_channels, self.stride = n_channels, stride
        self.steps_in, self.steps_out = (1, stride) if "conv_t1" in layers else (stride, 1)

    def forward(self, x: Tensor) -> Tensor:
        if not (x.is_cpu or x.is_mps):
            return super().forward(x)
        n_frames = x.shape[-1] // self.steps_in  # at the slower of the two rates
        size, margin = (_CACHED_SAMPLES if x.is_cpu else _MPS_SAMPLES) // self.stride, _UNITS_REACH // self.stride + 2
        return _in_pieces(super().forward, x, n_frames, size, margin, self.n_channels, self.steps_out)


class ResidualUnit(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.snake1 = Snake(channels)
        self.conv1 = Conv(channels, channels, 7, dilation=dilation, padding=3 * dilation)
        self.snake2 = Snake(channels)
        self.conv2 = Conv(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.snake2(self.conv1(self.snake1(x)))
        # conv2 is one sample wide, so it is a matrix product, which needs no copy of the weight in another order.
        return linear(mixed.mT, self.conv2.weight[:, :, 0], self.conv2.bias).mT.add_(x)


def _residual_units(channels: int) -> dict[str, nn.Module]:
    return {f"res_unit{index + 1}": ResidualUnit(channels, 3**index) for index in range(3)}


def _levels(width: int) -> list[tuple[int, int, int]]:
    """The narrower width, the wider width and the stride of each block, from the audio's end."""
    widths = [width * multiple for multiple in WIDTH_MULTIPLES]
    return list(zip(widths[:-1], widths[1:], VAE_STRIDES, strict=True))


def vae_encoder(width: int) -> nn.Sequential:
    """[batch, 2, samples] to [batch, 128, frames]: the posterior's 64 means, then its scales."""
    blocks = (
        Level(
            wide,
            stride,
            **_residual_units(narrow),
            snake1=Snake(narrow),
            conv1=Conv(narrow, wide, 2 * stride, stride, stride // 2),
        )
        for narrow, wide, stride in _levels(width)
    )
    widest = width * WIDTH_MULTIPLES[-1]
    return _chain(
        conv1=OuterConv(2, width, 7, padding=3),
        block=nn.Sequential(*blocks),
        snake1=Snake(widest),
        conv2=Conv(widest, 2 * LATENT_CHANNELS, 3, padding=1),
    )


def vae_decoder(width: int) -> nn.Sequential:
    """[batch, 64, frames] to [batch, 2, samples]."""
    blocks = (
        Level(
            narrow,
            stride,
            snake1=Snake(wide),
            conv_t1=Upsample(wide, narrow, 2 * stride, stride),
            **_residual_units(narrow),
        )
        for narrow, wide, stride in reversed(_levels(width))
    )
    return _chain(
        conv1=Conv(LATENT_CHANNELS, width * WIDTH_MULTIPLES[-1], 7, padding=3),
        block=nn.Sequential(*blocks),
        snake1=Snake(width),
        conv2=OuterConv(width, 2, 7, padding=3, bias=False),
    )


def on_tile(network: Callable[[Tensor], Tensor], x: Tensor, n_frames: int, tile: range, margin_frames: int) -> Tensor:
    """The network's output for the `tile` frames of `x` [batch, channels, time], which is `n_frames` long."""
    first, last = max(tile.start - margin_frames, 0), min(tile.stop + margin_frames, n_frames)
    steps_in = x.shape[-1] // n_frames
    output = network(x[..., first * steps_in : last * steps_in])
    steps_out = output.shape[-1] // (last - first)
    return output[..., (tile.start - first) * steps_out : (tile.stop - first) * steps_out]
