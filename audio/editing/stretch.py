"""Changing when things happen in a waveform [channels, samples], and not their pitch.

It is a phase vocoder with identity phase locking (Laroche and Dolson, 1999). Each frame is read where the time map
says, and each of its partials is turned to carry on from the frame before. All channels are turned alike, which keeps
the stereo image. Around an attack nothing is stretched, and the partials that begin there are not turned, so it keeps
its shape.
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .attacks import find_attacks
from .splice import spans_of

_HOP_S, _OVERLAP = 0.016, 4  # a frame of 64 ms parts the notes of a bass line
_ATTACK_RISE, _ATTACK_BINS = 2.0, 7  # in power, from the frame before to the one after, over so many bins
_HELD_HOPS, _ATTACK_HOPS = 1.75, 6  # on each side of an attack; and between two that are held
_GLIDE_FRAMES = 24
_FRAMES_AT_ONCE = 128
_MOST_FACTOR = 1.5
_Angles = TypeVar("_Angles", Tensor, np.ndarray)


def stretch(waveform: Tensor, sample_rate: int, n_samples: int, anchors: Sequence[tuple[int, int]] = ()) -> Tensor:
    """Exactly `n_samples` long. Each anchor is a sample of `waveform`, and the sample of the result at which it lands.

    Time runs evenly between anchors. A span that keeps its length keeps its samples, but for 0.1 s beside a stretched
    one. So do the first and last samples, so a loop stays seamless. It is meant for changes of up to about a tenth.
    """
    waveform = waveform.detach().cpu().float()
    hop = 64 * round(_HOP_S * sample_rate / 64)
    sources, targets = _time_map([(0, 0), *anchors, (waveform.shape[1], n_samples)], _OVERLAP * hop)
    result = waveform.new_zeros(len(waveform), n_samples)
    for index in np.flatnonzero(np.diff(sources) == np.diff(targets)):
        result[:, targets[index] : targets[index + 1]] = waveform[:, sources[index] : sources[index + 1]]

    frame_starts = hop * np.arange(-2 * _OVERLAP, n_samples // hop + 2 * _OVERLAP)
    attacks = np.interp(find_attacks(waveform, sample_rate, _ATTACK_HOPS * hop)[0], sources, targets)
    shifts = np.interp(_held(frame_starts + _OVERLAP * hop / 2, attacks, hop, n_samples), targets, sources - targets)
    moves = np.diff(shifts, prepend=shifts[0]) != 0
    # Frames that are read as they are lead into each stretched run and out of it.
    for run in spans_of(np.convolve(moves, np.ones(2 * _OVERLAP + 1), "same") > 0):
        starts = frame_starts[run.start : run.stop]
        position = int(starts[_OVERLAP - 1])
        for block in _overlap_added(_frames(waveform, starts + np.rint(shifts[run]).astype(int), hop), hop):
            first, stop = max(position, 0), max(min(position + block.shape[1], n_samples), 0)
            result[:, first:stop] = block[:, first - position :][:, : max(stop - first, 0)]
            position += block.shape[1]
    return result


def _time_map(anchors: list[tuple[int, int]], n_window: int) -> tuple[np.ndarray, np.ndarray]:
    """The anchors' sources and targets, with a short span of unchanged length at each end."""
    points = np.array(list(dict.fromkeys(anchors)))
    lengths = np.diff(points, axis=0)
    if not len(lengths) or lengths.min() <= 0 or (lengths.max(1) > _MOST_FACTOR * lengths.min(1)).any():
        raise ValueError(f"Anchors must be in order, and change no span by over half: {points.tolist()}")
    first, last = (min(n_window // 2, each.min() // 4) for each in (lengths[0], lengths[-1]))
    sources, targets = np.array([points[0], points[0] + first, *points[1:-1], points[-1] - last, points[-1]]).T
    return sources, targets


def _held(times: np.ndarray, attacks: np.ndarray, hop: int, n_samples: int) -> np.ndarray:
    """`times`, but standing still around each attack and catching up between them."""
    edge = _ATTACK_HOPS * hop / 2
    attacks = attacks[(attacks > 2 * edge) & (attacks < n_samples - 2 * edge)]
    if not len(attacks):
        return times
    offsets = np.tile([-_HELD_HOPS * hop, _HELD_HOPS * hop], len(attacks))
    return times - np.interp(times, [edge, *(attacks.repeat(2) + offsets), n_samples - edge], [0, *offsets, 0])


def _frames(waveform: Tensor, starts: np.ndarray, hop: int) -> Iterator[Tensor]:
    """Blocks [channels, frames, samples] of tapered frames that are read at `starts` and fit together `hop` apart."""
    taper = torch.hann_window(_OVERLAP * hop)
    turns, ages = np.zeros((2, len(taper) // 2 + 1), np.float32)  # an age is in frames since the bin's last attack
    # A turn that is left at the end is undone gradually, which detunes its partial by about 1 Hz at most.
    frames_left = np.arange(len(starts))[::-1] - _OVERLAP + 1
    kept = np.where(frames_left < _GLIDE_FRAMES, frames_left.clip(0) / (frames_left.clip(0) + 1), 1).tolist()
    padded = np.pad(starts, 1, "reflect", reflect_type="odd")
    for first in range(0, len(starts), _FRAMES_AT_ONCE):
        block_starts = padded[first : first + _FRAMES_AT_ONCE + 2]
        spectra = torch.fft.rfft(_read(waveform, block_starts, len(taper)) * taper)
        power = (spectra.real.square() + spectra.imag.square()).sum(0)
        peaks = _nearest_peaks(power[1:-1])
        advances = _frequencies(spectra[:, :-1], np.diff(block_starts[:-1])) * _column(hop - np.diff(block_starts[:-1]))
        broad = functional.avg_pool1d(power, _ATTACK_BINS, 1, _ATTACK_BINS // 2)
        goes_on = (broad[2:] <= _ATTACK_RISE * broad[:-2]).numpy()
        block_turns = advances.numpy()
        for index, advance in enumerate(block_turns):
            ages = (ages + 1) * goes_on[index]
            turns = _wrapped(turns + advance) * goes_on[index] * kept[first + index]
            # While an attack is in the frame its bins turn freely, which only delays it. Locking would smear it.
            turns = np.where(ages < _OVERLAP, turns, turns[peaks[index]])
            block_turns[index] = turns
        turned = spectra[:, 1:-1] * torch.complex(advances.cos(), advances.sin())
        yield torch.fft.irfft(turned) * (taper * hop / taper.square().sum())


def _read(waveform: Tensor, starts: np.ndarray, n_window: int) -> Tensor:
    """[channels, frames, samples], with silence beyond the waveform's ends."""
    first, stop = int(starts[0]), int(starts[-1]) + n_window
    inside = waveform[:, max(first, 0) : max(stop, 0)]
    n_before = min(max(-first, 0), stop - first)
    padded = functional.pad(inside, (n_before, stop - first - n_before - inside.shape[1]))
    return padded.unfold(1, n_window, 1)[:, torch.from_numpy(starts - first)]


def _frequencies(spectra: Tensor, hops: np.ndarray) -> Tensor:
    """[frames - 1, bins] in radians a sample, from how far each bin's phase went on between frames `hops` apart."""
    centres = torch.linspace(0, torch.pi, spectra.shape[2])
    gone = (spectra[:, 1:] * spectra[:, :-1].conj()).sum(0)
    return centres + _wrapped(torch.atan2(gone.imag, gone.real) - centres * _column(hops)) / _column(hops)


def _nearest_peaks(power: Tensor) -> np.ndarray:
    """For each bin of [frames, bins], the peak whose slope it is on."""
    bins = torch.arange(power.shape[1])
    climbs = functional.pad(power[:, 1:] > power[:, :-1], (0, 1))
    is_peak = ~climbs & functional.pad(climbs[:, :-1], (1, 0), value=True)
    below = (bins * is_peak).cummax(1).values
    above = bins.where(is_peak, len(bins) - 1).flip(1).cummin(1).values.flip(1)
    return above.where(climbs, below).numpy()


def _overlap_added(blocks: Iterator[Tensor], hop: int) -> Iterator[Tensor]:
    """The samples that have all their frames, which begin with the last hop of the first frame."""
    held = None
    for block in blocks:
        frames = block if held is None else torch.cat([held, block], 1)
        parts, n_whole = frames.split(hop, 2), frames.shape[1] - _OVERLAP + 1
        yield (
            torch.stack([part[:, _OVERLAP - 1 - lag :][:, :n_whole] for lag, part in enumerate(parts)])
            .sum(0)
            .flatten(1)
        )
        held = frames[:, n_whole:]


def _column(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).float()[:, None]


def _wrapped(angles: _Angles) -> _Angles:
    return angles - 2 * np.pi * (angles / (2 * np.pi)).round()
