"""Where a recording's sections begin, as a small trained network hears it. It never sees a layout."""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .features import FRAME_S, Analysis, rises

WEIGHTS = Path(__file__).parent / "sections.safetensors"
STRIDE = 5  # the wide layers see one frame in five
_FINE, _WIDE = 24, 48
_DILATIONS = (1, 2, 4, 8, 16, 32)
_CHANGE_WINDOWS_S = (0.5, 1, 2, 4, 8)
_N_BANDS, _N_CHROMA = 29, 12
_FLOOR = 0.05  # of a band's mean level; anything much softer counts as silence
_LEAST_CHANCE = 0.3
_MIN_SECTION_S, _EDGE_S = 1.5, 1.0


class BoundaryNetwork(nn.Module):
    """Fine layers place an attack; wide ones, which see 14 s each way, decide whether a section starts on it."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Conv1d(2 * _N_BANDS, _FINE, 5, padding=2)
        self.narrow = nn.Conv1d(2 * _FINE + 3 * len(_CHANGE_WINDOWS_S), _WIDE, 1)
        self.wide = nn.ModuleList(nn.Conv1d(_WIDE, _WIDE, 3, padding=step, dilation=step) for step in _DILATIONS)
        self.back = nn.Conv1d(_WIDE, _FINE, 1)
        self.out = nn.Conv1d(_FINE, 1, 3, padding=1)
        self.dropout = nn.Dropout(0.1)

    def forward(self, frames: Tensor) -> Tensor:
        """`frame_features` [batch, channels, frames] to logits [batch, frames]."""
        levels, chroma = frames.split([_N_BANDS, _N_CHROMA], 1)
        attacks = rises(levels, dim=2)
        fine = functional.gelu(self.fine(torch.cat([levels, 2 * attacks], 1)))
        changes = [
            _change(_pooled(each), round(window_s / FRAME_S / STRIDE))
            for each in (levels, 8 * attacks, 4 * chroma)
            for window_s in _CHANGE_WINDOWS_S
        ]
        x = self.narrow(torch.cat([_pooled(fine), functional.max_pool1d(fine, STRIDE, ceil_mode=True), *changes], 1))
        for layer in self.wide:
            x = x + self.dropout(functional.gelu(layer(x)))
        context = functional.interpolate(self.back(x), scale_factor=STRIDE, mode="linear")[..., : frames.shape[2]]
        return self.out(functional.gelu(context + fine))[:, 0]


def frame_features(analysis: Analysis) -> Tensor:
    """[channels, frames]. Each band is measured against its own mean, so gain and equalisation make no difference."""
    bands = torch.cat([analysis.bands, analysis.noisiness[:, None]], 1)
    means = bands.mean(0).clamp(min=1e-3 * float(bands.mean()) + 1e-9)
    return torch.cat([(bands / means + _FLOOR).log(), functional.normalize(analysis.chroma, dim=1)], 1).T


@torch.no_grad()
def find_boundaries(analysis: Analysis, network: BoundaryNetwork | None = None) -> list[float]:
    """In seconds. The start and the end of the recording are not among them."""
    chances = (network or _trained())(frame_features(analysis)[None]).sigmoid()
    reach, edge = round(_MIN_SECTION_S / FRAME_S), round(_EDGE_S / FRAME_S)
    is_peak = (chances == functional.max_pool1d(chances, 2 * reach + 1, 1, reach)) & (chances > _LEAST_CHANCE)
    return [(edge + frame) * FRAME_S for frame in is_peak[0, edge:-edge].nonzero()[:, 0].tolist()]


@cache
def _trained() -> BoundaryNetwork:
    with torch.random.fork_rng(devices=[]):  # drawing its first weights must not move the host's random state
        network = BoundaryNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()


def _pooled(features: Tensor) -> Tensor:
    return functional.avg_pool1d(features, STRIDE, ceil_mode=True)


def _change(features: Tensor, window: int) -> Tensor:
    """[batch, 1, frames]: the distance between the means of the `window` frames before each frame and from it on."""
    n_frames = features.shape[2]
    means = functional.avg_pool1d(functional.pad(features, (window, window), "replicate"), window, 1)
    return (means[..., window : window + n_frames] - means[..., :n_frames]).square().mean(1, keepdim=True).sqrt()
