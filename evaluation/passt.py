"""PaSST (Koutini et al., 2022), run from its authors' tensors.

Their package, hear21passt, needs torchaudio and torchvision, and installing those can replace the user's torch.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from ..audio.analysis.spectra import mel_filters, power_spectra

SAMPLE_RATE = 32_000
WINDOW_S = 10
_N_WINDOW, _HOP, _N_FFT, _N_BANDS, _HIGHEST_HZ = 800, 320, 1024, 128, 15_000
_PATCH_STRIDE, _HEAD_WIDTH = 10, 64


def logits(weights: Mapping[str, Tensor], samples: Tensor) -> Tensor:
    """[windows, 527] for AudioSet's classes. A last part of a window is dropped, since E.2 fills in no audio."""
    n_window = WINDOW_S * SAMPLE_RATE
    windows = samples[: len(samples) // n_window * n_window].view(-1, n_window)
    rows = [_classify(weights, _levels(window).to(weights["cls_token"])).cpu() for window in windows]
    return torch.stack(rows) if rows else torch.zeros(0, len(weights["head.1.bias"]))


def _levels(samples: Tensor) -> Tensor:
    emphasised = functional.pad((samples[1:] - 0.97 * samples[:-1])[None], (_N_WINDOW // 2,) * 2, "reflect")[0]
    power = torch.cat(list(power_spectra(emphasised, torch.hann_window(_N_WINDOW, periodic=False), _HOP, _N_FFT)))
    return ((power @ mel_filters(_N_FFT, SAMPLE_RATE, _N_BANDS, 0, _HIGHEST_HZ) + 1e-5).log().T + 4.5) / 5


def _classify(weights: Mapping[str, Tensor], levels: Tensor) -> Tensor:
    def layer(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(x: Tensor, name: str, eps: float = 1e-6) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], *layer(name), eps)

    patches = functional.conv2d(levels[None, None], *layer("patch_embed.proj"), _PATCH_STRIDE)
    patches = patches + weights["time_new_pos_embed"] + weights["freq_new_pos_embed"]
    summaries = torch.cat([weights["cls_token"], weights["dist_token"]], 1) + weights["new_pos_embed"]
    x = torch.cat([summaries, patches.flatten(2).mT], 1)
    for index in range(sum(name.endswith("attn.qkv.weight") for name in weights)):
        block = f"blocks.{index}"
        projected = functional.linear(norm(x, f"{block}.norm1"), *layer(f"{block}.attn.qkv"))
        queries, keys, values = projected.unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        x = x + functional.linear(attended, *layer(f"{block}.attn.proj"))
        hidden = functional.gelu(functional.linear(norm(x, f"{block}.norm2"), *layer(f"{block}.mlp.fc1")))
        x = x + functional.linear(hidden, *layer(f"{block}.mlp.fc2"))
    return functional.linear(norm(norm(x[0, :2], "norm").mean(0), "head.0", 1e-5), *layer("head.1"))
