"""What changes at each beat of a recording: the section network's input. It holds no absolute pitch or timbre."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from .bands import FRAME_S, LOWEST_PITCH, N_BANDS, N_MELS
from .families import FAMILIES

_SLICES = 4  # to a beat
_GROUP_EDGES = (0, 4, 14, 30, N_MELS, N_MELS + 24, N_BANDS)
_LAGS, _WINDOWS = (1, 3, 4, 8, 16, 32, -4, -8, -16), (2, 4, 8, 16, 32)  # in beats
_RECENT_LAGS = (3, 4, 6, 8, 12, 16)
_CHANGE_FRAMES = 25
_FLOOR = 0.03  # of a band's mean power
_N_GROUPS = len(_GROUP_EDGES) - 1
N_CHANGES = _N_GROUPS * (1 + 2 * len(_LAGS) + 4 + 4 * len(_WINDOWS)) + (len(FAMILIES) + 2) * (1 + len(_WINDOWS)) + 2


def span_means(values: Tensor, edges: Tensor) -> Tensor:
    """[spans, n]: the means of [frames, n] between `edges`, which are in frames. Each span has at least one frame."""
    starts = edges[:-1].round().long().clamp(0, len(values) - 1)
    stops = edges[1:].round().long().clamp(max=len(values)).maximum(starts + 1)
    counts = stops - starts
    offsets = counts.cumsum(0) - counts
    frames = torch.arange(int(counts.sum())) + (starts - offsets).repeat_interleave(counts)
    return functional.embedding_bag(frames, values, offsets, mode="mean")


def chroma_of(bands: Tensor) -> Tensor:
    """[n, 12] from C, of length 1 or, in silence, 0. The lowest octave is left out: it is too blurred."""
    octaves = bands[:, N_MELS + 12 :].sqrt().unflatten(1, (-1, 12))
    return functional.normalize(octaves.sum(1).roll(LOWEST_PITCH % 12, 1), dim=1)


def beat_changes(bands: Tensor, edges: Tensor, pulse: Tensor, playing: Tensor, timbre: Tensor) -> Tensor:
    """[beats, N_CHANGES]. `edges` [beats + 1] are in frames, and the frame network's outputs have a row a beat."""
    slice_edges = functional.interpolate(edges[None, None], _SLICES * (len(edges) - 1) + 1, None, "linear", True)[0, 0]
    power = span_means(bands, slice_edges - 1)
    means = power.mean(0)
    levels = (power / (means + 1e-4 * means.mean() + 1e-20) + _FLOOR).log()
    attacks = levels.diff(dim=0, prepend=levels[:1]).relu().unflatten(0, (-1, _SLICES)).mean(1)
    levels = levels.unflatten(0, (-1, _SLICES))
    steady, chroma = levels.mean(1), chroma_of(power.unflatten(0, (-1, _SLICES)).mean(1))
    timbre = (timbre - timbre.mean(0)) / (timbre.std(correction=0) + 1e-6)

    columns = [_grouped(steady) / 2, playing, pulse, (edges.diff()[:, None] / 25).clamp(min=0.1).log()]
    columns.append(torch.ones(len(levels), 1))  # tells the recording from the padding around it
    for lag in _LAGS:
        columns += _up_and_down(levels - _earlier(levels, lag))
    for direction in (1, -1):  # what has not been heard lately, or is not heard again soon; and the reverse
        for sign, bound in ((1, torch.maximum), (-1, torch.minimum)):
            others = reduce(bound, (_earlier(levels, direction * lag) for lag in _RECENT_LAGS))
            columns.append(4 * _grouped((sign * (levels - others)).relu()))
    for window in _WINDOWS:
        columns += _up_and_down(2 * _step(steady, window)) + _up_and_down(6 * _step(attacks, window))
        columns += [2 * _step(playing, window).abs(), 3 * _step(chroma, window).norm(dim=1, keepdim=True)]
        columns.append(3 * _step(timbre, window).square().mean(1, keepdim=True).sqrt())
    return torch.cat(columns, 1)


def sharpest_change_s(bands: Tensor, after_s: float, before_s: float) -> float:
    """Where the half seconds on either side differ most. It places a section's start where no beat does."""
    first, stop = int(after_s / FRAME_S) + 2, int(before_s / FRAME_S)
    origin = max(0, first - _CHANGE_FRAMES)
    mels = bands[origin : stop + _CHANGE_FRAMES, :N_MELS]
    changes = _step((mels + _FLOOR * mels.mean() + 1e-20).log(), _CHANGE_FRAMES).square().sum(1)
    return (first + int(changes[first - origin : stop - origin].argmax())) * FRAME_S


def _grouped(values: Tensor) -> Tensor:
    """[beats, groups]: means over each group of bands, and over a beat's slices if it has them."""
    values = values.mean(1) if values.ndim == 3 else values
    return torch.stack([part.mean(1) for part in values.tensor_split(_GROUP_EDGES[1:-1], 1)], 1)


def _up_and_down(differences: Tensor) -> list[Tensor]:
    return [_grouped(differences.relu()), _grouped((-differences).relu())]


def _earlier(values: Tensor, lag: int) -> Tensor:
    """Where the recording has no such beat, the beat itself."""
    beats = torch.arange(len(values))
    return values[(beats - lag).where((beats >= lag) & (beats - lag < len(values)), beats)]


def _step(values: Tensor, window: int) -> Tensor:
    """The mean of `window` rows from each row on, less that of those before it."""
    beats, sums = torch.arange(len(values)), functional.pad(values.cumsum(0), (0, 0, 1, 0))
    first, stop = (beats - window).clamp(min=0), (beats + window).clamp(max=len(values))
    after = (sums[stop] - sums[beats]) / (stop - beats)[:, None]
    before = (sums[beats] - sums[first]) / (beats - first).clamp(min=1)[:, None]
    return (after - before) * (beats > 0)[:, None]
