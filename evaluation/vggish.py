"""VGGish (Hershey et al., 2017), run from the tensors of its PyTorch port, torchvggish."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from ..audio.analysis.spectra import mel_filters, power_spectra

SAMPLE_RATE = 16_000
_N_WINDOW, _HOP, _N_FFT, _N_BANDS, _PATCH_FRAMES = 400, 160, 512, 64, 96
_CONVOLUTIONS_BY_STAGE = ((0,), (3,), (6, 8), (11, 13))
_PATCHES_AT_ONCE = 32


def embeddings(weights: Mapping[str, Tensor], samples: Tensor) -> Tensor:
    """[patches, 128], one for each 0.96 s. As FAD is defined, they are taken before the last ReLU and without PCA."""
    filters = mel_filters(_N_FFT, SAMPLE_RATE, _N_BANDS, 125, 7500)
    spectra = power_spectra(samples, torch.hann_window(_N_WINDOW), _HOP, _N_FFT)
    levels = (torch.cat([power.sqrt() @ filters for power in spectra]) + 0.01).log()
    patches = levels.unfold(0, _PATCH_FRAMES, _PATCH_FRAMES).mT[:, None].to(weights["features.0.weight"])
    return torch.cat([_embed(weights, batch).cpu() for batch in patches.split(_PATCHES_AT_ONCE)])


def _embed(weights: Mapping[str, Tensor], x: Tensor) -> Tensor:
    for stage in _CONVOLUTIONS_BY_STAGE:
        for index in stage:
            x = functional.conv2d(x, weights[f"features.{index}.weight"], weights[f"features.{index}.bias"], padding=1)
            x = x.relu()
        x = functional.max_pool2d(x, 2)
    x = x.permute(0, 2, 3, 1).flatten(1)  # TensorFlow's order, in which it was trained
    for index in (0, 2, 4):
        x = functional.linear(x.relu(), weights[f"embeddings.{index}.weight"], weights[f"embeddings.{index}.bias"])
    return x
