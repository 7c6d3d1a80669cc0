"""The Oobleck VAE between 48 kHz stereo and 64 channels at 25 Hz, with its weight norm already folded in."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import like
from .discovery import VAE_STRIDES
from .encoders import LATENT_CHANNELS

SAMPLE_RATE = 48000
SAMPLES_PER_FRAME = math.prod(VAE_STRIDES)
WIDTH_MULTIPLES = (1, 1, 2, 4, 8, 16)
MARGIN_FRAMES = 10
"""No output of either half depends on input further away than this, so tiles with this margin join exactly."""
_CACHED_SAMPLES = 4096


class Snake(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(1, channels, 1))
        self.beta = nn.Parameter(torch.zeros(1, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        wave = (x * like(self.alpha, x).exp()).sin_().square_()
        return wave.div_(like(self.beta, x).exp() + 1e-9).add_(x)


def _as_image(x: Tensor) -> Tensor:
    """One pixel high, because only images can be stored channels last, which a CPU convolves without reordering."""
    return x[:, :, None].contiguous(memory_format=torch.channels_last if x.is_cpu else torch.contiguous_format)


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


def _chain(**layers: nn.Module) -> nn.Sequential:
    chain = nn.Sequential()
    for name, layer in layers.items():
        chain.add_module(name, layer)
    return chain


class ResidualUnit(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.snake1 = Snake(channels)
        self.conv1 = Conv(channels, channels, 7, dilation=dilation, padding=3 * dilation)
        self.snake2 = Snake(channels)
        self.conv2 = Conv(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or x.shape[-1] <= _CACHED_SAMPLES:
            return self._whole(x)
        # A CPU is faster on pieces that stay in its cache through all four layers.
        output, reach = torch.empty_like(x), int(self.conv1.padding[0])
        for start in range(0, x.shape[-1], _CACHED_SAMPLES):
            first, stop = max(start - reach, 0), start + _CACHED_SAMPLES
            output[..., start:stop] = self._whole(x[..., first : stop + reach])[..., start - first : stop - first]
        return output

    def _whole(self, x: Tensor) -> Tensor:
        return self.conv2(self.snake2(self.conv1(self.snake1(x)))).add_(x)


def _residual_units(channels: int) -> dict[str, nn.Module]:
    return {f"res_unit{index + 1}": ResidualUnit(channels, 3**index) for index in range(3)}


def _levels(width: int) -> list[tuple[int, int, int]]:
    """The narrower width, the wider width and the stride of each block, from the audio's end."""
    widths = [width * multiple for multiple in WIDTH_MULTIPLES]
    return list(zip(widths[:-1], widths[1:], VAE_STRIDES, strict=True))


def vae_encoder(width: int) -> nn.Sequential:
    """[batch, 2, samples] to [batch, 128, frames]: the posterior's 64 means, then its scales."""
    blocks = (
        _chain(
            **_residual_units(narrow), snake1=Snake(narrow), conv1=Conv(narrow, wide, 2 * stride, stride, stride // 2)
        )
        for narrow, wide, stride in _levels(width)
    )
    widest = width * WIDTH_MULTIPLES[-1]
    return _chain(
        conv1=Conv(2, width, 7, padding=3),
        block=nn.Sequential(*blocks),
        snake1=Snake(widest),
        conv2=Conv(widest, 2 * LATENT_CHANNELS, 3, padding=1),
    )


def vae_decoder(width: int) -> nn.Sequential:
    """[batch, 64, frames] to [batch, 2, samples]."""
    blocks = (
        _chain(snake1=Snake(wide), conv_t1=Upsample(wide, narrow, 2 * stride, stride), **_residual_units(narrow))
        for narrow, wide, stride in reversed(_levels(width))
    )
    return _chain(
        conv1=Conv(LATENT_CHANNELS, width * WIDTH_MULTIPLES[-1], 7, padding=3),
        block=nn.Sequential(*blocks),
        snake1=Snake(width),
        conv2=Conv(width, 2, 7, padding=3, bias=False),
    )


def in_tiles(network: Callable[[Tensor], Tensor], x: Tensor, n_frames: int, tile_frames: int) -> Iterator[Tensor]:
    """Run either half over `x` [channels, time], which is `n_frames` long, and yield the pieces of its output."""
    steps_in = x.shape[-1] // n_frames
    for start in range(0, n_frames, tile_frames):
        stop = min(start + tile_frames, n_frames)
        first, last = max(start - MARGIN_FRAMES, 0), min(stop + MARGIN_FRAMES, n_frames)
        output = network(x[None, :, first * steps_in : last * steps_in])[0]
        steps_out = output.shape[-1] // (last - first)
        yield output[:, (start - first) * steps_out : (stop - first) * steps_out]
