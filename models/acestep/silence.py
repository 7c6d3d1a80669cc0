"""The VAE's latent of silence. It stands for "no codes" and "no reference"; zeros are far from it."""

import pickle
from pathlib import Path

import torch
from torch import Tensor

from ...errors import MusicLayoutError
from .encoders import LATENT_CHANNELS

SILENCE_CODE = 35847

# ComfyUI's checkpoints leave out ACE-Step's silence_latent.pt. These are that latent's four opening frames and the
# frame it settles on, to three decimals, as ComfyUI reports them.
_PUBLISHED_FRAMES = """
0.571 0.098 0.691 -0.566 0.627 0.700 -0.137 -0.129 -0.078 -0.117 -0.274 -0.842 -0.117 1.554 -4.694 0.744 -1.185
-0.264 0.693 -6.727 0.097 -0.119 -0.350 -1.174 0.059 -2.052 -1.365 0.751 -0.249 -1.355 -0.129 -0.726 1.113 -0.325
0.234 0.300 0.660 -0.030 -0.199 -0.404 0.284 -1.096 -0.552 0.264 -1.044 -0.118 0.064 0.446 -1.100 -0.617 -1.324
1.138 0.562 -0.151 -0.196 -0.474 -2.470 0.530 0.538 0.464 -0.178 -0.069 1.033 0.420

0.304 -0.137 0.620 0.067 -0.064 0.465 -0.119 -0.044 0.294 -0.275 0.017 -0.242 -0.015 1.560 -2.703 0.791 -0.974
-0.068 0.129 -5.071 -0.217 0.330 -0.151 -0.810 -0.389 -0.288 -0.315 0.866 -0.382 -1.706 0.582 -0.484 0.694 0.186
0.175 0.308 0.020 0.140 -0.075 -0.209 0.125 -0.158 -0.497 -0.105 -0.455 -0.032 0.128 0.497 -1.189 -0.034 -0.831
0.295 0.544 -0.625 -0.160 -0.068 -3.141 0.048 0.415 0.826 -0.153 -0.062 0.537 0.847

0.054 -0.175 0.544 -0.435 -0.002 0.372 -0.004 -0.155 -0.130 -0.154 -0.077 -0.206 -0.328 1.514 -2.610 0.587 -1.272
-0.248 -0.028 -5.080 0.116 0.410 -0.022 -0.665 -0.210 -0.635 -0.159 0.827 -0.230 -1.682 0.544 -0.496 0.551 0.305
0.083 -0.062 0.006 0.296 -0.081 -0.101 0.191 -0.381 -0.729 0.025 -0.508 0.240 0.093 0.393 -1.199 -0.328 -0.727 0.295
0.435 -0.886 -0.417 -0.085 -2.902 0.065 0.539 0.920 0.059 -0.070 0.648 0.891

-0.032 -0.132 0.564 -0.548 -0.005 0.314 -0.054 -0.194 -0.131 -0.137 -0.091 -0.195 -0.256 1.544 -2.635 0.683 -1.253
-0.198 -0.023 -5.051 0.188 0.501 0.007 -0.688 -0.307 -0.733 -0.167 0.922 -0.190 -1.727 0.534 -0.532 0.450 0.288
0.130 -0.209 -0.113 0.339 -0.151 -0.129 0.189 -0.362 -0.808 0.066 -0.589 0.170 0.101 0.339 -1.213 -0.325 -0.812
0.381 0.438 -0.806 -0.445 -0.048 -2.927 0.001 0.451 0.931 0.054 -0.196 0.645 0.939

-0.137 -0.158 0.586 -0.574 0.030 0.279 -0.003 -0.207 -0.161 -0.147 -0.028 -0.181 -0.297 1.602 -2.672 0.777 -1.352
-0.194 -0.071 -5.094 0.243 0.473 0.046 -0.664 -0.220 -0.676 -0.157 0.953 -0.200 -1.711 0.590 -0.574 0.516 0.283
0.146 -0.188 -0.060 0.367 -0.101 -0.157 0.206 -0.434 -0.828 0.046 -0.660 0.148 0.095 0.385 -1.258 -0.332 -0.855
0.434 0.424 -0.895 -0.504 -0.056 -2.922 -0.025 0.504 0.984 0.073 -0.216 0.637 1.000
"""


class Silence:
    def __init__(self, checkpoint: Path) -> None:
        """From the file in an original DiT folder, where there is one."""
        file = checkpoint / "silence_latent.pt"
        if file.is_file():
            self._frames = _read(file)
        else:
            self._frames = torch.tensor([float(value) for value in _PUBLISHED_FRAMES.split()]).view(-1, LATENT_CHANNELS)

    def frames(self, n_frames: int) -> Tensor:
        """Float32 [n_frames, 64]."""
        return self._frames[torch.arange(n_frames).clamp(max=len(self._frames) - 1)]


def _read(file: Path) -> Tensor:
    try:
        stored = torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise MusicLayoutError(f"{file} is damaged or holds more than a tensor. Download it again.") from error
    if not isinstance(stored, Tensor) or stored.ndim != 3 or stored.shape[:2] != (1, LATENT_CHANNELS):
        raise MusicLayoutError(f"{file} should hold one tensor of shape [1, {LATENT_CHANNELS}, frames].")
    return stored[0].T.float()
