"""Two small convolutional networks: one over frames for beats and instruments, and one over beats for sections."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .bands import N_BANDS, total_power
from .changes import N_CHANGES, beat_changes, span_means
from .families import FAMILIES

WEIGHTS = Path(__file__).parent / "ears.safetensors"
STRIDE = 4  # the wide layers take four frames as one
SHARE_UNIT_DB = 10
_FINE, _WIDE, _SECTION_WIDTH = 64, 128, 64
_FLOOR = 1e-6  # of the recording's mean power
_CHUNK_FRAMES, _MARGIN_FRAMES = 3000, 400  # the margin is more than the frame network sees to either side


class _Block(nn.Module):
    def __init__(self, width: int, dilation: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dilation, self.dropout = dilation, dropout
        self.norm = nn.LayerNorm(width)
        self.taps = nn.Linear(3 * width, width)  # a convolution, held as a matrix so that Muon can train it
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """[batch, time, width]. A 2-D convolution with its channels last is twice as fast on a CPU as a 1-D one."""
        kernel = self.taps.weight.view(x.shape[2], 1, 3, -1).permute(0, 3, 1, 2)
        image = self.norm(x)[:, None].permute(0, 3, 1, 2)
        mixed = functional.conv2d(image, kernel, self.taps.bias, 1, (0, self.dilation), (1, self.dilation))
        return x + self.out(functional.dropout(mixed.permute(0, 2, 3, 1)[:, 0].relu(), self.dropout, self.training))


@dataclass(frozen=True)
class FrameOutputs:
    """With or without a first dimension for the batch."""

    pulse: Tensor  # [frames, 2]: logits of a beat and of a downbeat
    playing: Tensor  # [frames / STRIDE, families]: logits
    shares: Tensor  # [frames / STRIDE, families]: each one's share of the power, in units of SHARE_UNIT_DB
    timbre: Tensor  # [frames / STRIDE, width]: what the network knows before it looks further than half a second

    def changes(self, bands: Tensor, edges: Tensor) -> Tensor:
        """The section network's input, for beats between `edges`, which are in frames."""
        playing, timbre = (span_means(each, edges / STRIDE) for each in (self.playing.sigmoid(), self.timbre))
        return beat_changes(bands, edges, self.pulse_at(edges[:-1]), playing, timbre)

    def pulse_at(self, frames: Tensor) -> Tensor:
        """[n, 2]: the best chances of a beat and of a downbeat within two frames."""
        nearby = functional.max_pool1d(self.pulse.T, 5, 1, 2).T
        return nearby[frames.round().long().clamp(0, len(nearby) - 1)].sigmoid()


class FrameNetwork(nn.Module):
    """Fine layers place an attack. Wide ones, which see 7 s each way, find the pulse and name the instruments."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(2 * N_BANDS, 2 * _FINE)
        self.fine = nn.Sequential(nn.ReLU(), nn.Linear(2 * _FINE, _FINE), _Block(_FINE, 1))
        self.down = nn.Linear(STRIDE * _FINE, _WIDE)
        self.near = nn.Sequential(*(_Block(_WIDE, step) for step in (1, 2, 3)))
        self.far = nn.Sequential(*(_Block(_WIDE, step) for step in (5, 8, 16, 32, 1, 4, 12)), nn.LayerNorm(_WIDE))
        self.up = nn.Linear(_WIDE, STRIDE * _FINE)
        self.pulse = nn.Sequential(_Block(_FINE, 1), nn.Linear(_FINE, 2))
        self.families = nn.Linear(_WIDE, 2 * len(FAMILIES))

    def forward(self, bands: Tensor) -> FrameOutputs:
        """Band powers [batch, frames, bands] over their `mean_power`, with a multiple of STRIDE frames."""
        levels = (bands + _FLOOR).log() / 3 + 2.5
        rises = levels.diff(dim=1, prepend=levels[:, :1]).relu()
        fine = self.fine(self.first(torch.cat([levels, 4 * rises], 2)))
        timbre = self.near(self.down(fine.reshape(len(fine), -1, STRIDE * _FINE)))
        wide = self.far(timbre)
        playing, shares = self.families(wide).float().chunk(2, 2)
        return FrameOutputs(self.pulse(fine + self.up(wide).view_as(fine)).float(), playing, shares, timbre.float())

    @torch.no_grad()
    def listen(self, bands: Tensor) -> FrameOutputs:
        """To a whole recording's band powers [frames, bands], a chunk at a time."""
        chunks, reference = [], mean_power(bands)
        for first in range(0, len(bands), _CHUNK_FRAMES):
            before = min(first, _MARGIN_FRAMES)
            chunk = bands[first - before : first + _CHUNK_FRAMES + _MARGIN_FRAMES] / reference
            heard = self(functional.pad(chunk, (0, 0, 0, -len(chunk) % STRIDE))[None])
            fine = slice(before, before + _CHUNK_FRAMES)
            wide = slice(fine.start // STRIDE, fine.stop // STRIDE)
            chunks.append((heard.pulse[0, fine], heard.playing[0, wide], heard.shares[0, wide], heard.timbre[0, wide]))
        return FrameOutputs(*(torch.cat(each) for each in zip(*chunks, strict=True)))


class SectionNetwork(nn.Sequential):
    """`beat_changes` [batch, beats, N_CHANGES] to logits [batch, beats, 2] of a section's start and of a downbeat."""

    def __init__(self) -> None:
        blocks = (_Block(_SECTION_WIDTH, step, dropout=0.1) for step in (1, 2, 4, 8, 16, 32, 4, 1))
        super().__init__(
            nn.Linear(N_CHANGES, _SECTION_WIDTH), *blocks, nn.LayerNorm(_SECTION_WIDTH), nn.Linear(_SECTION_WIDTH, 2)
        )


class Ears(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.frames, self.sections = FrameNetwork(), SectionNetwork()


@cache
def load_ears(weights: Path = WEIGHTS) -> Ears:
    with torch.device("meta"):  # drawing first weights would move the host's random state
        ears = Ears()
    ears.load_state_dict(load_file(weights), assign=True)
    return ears.float().eval()


def mean_power(bands: Tensor) -> Tensor:
    """What the frame network's input is divided by, so that a recording's gain makes no difference."""
    return total_power(bands).mean().clamp(min=1e-12)
