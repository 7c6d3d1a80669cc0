"""Joining clips of a recording with new audio, on float waveforms [channels, samples]."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
import torch
from torch import Tensor

from .level import CEILING, gain_under_ceiling, peak, rms

# Both fades lie in the kept audio. The one after new audio is longer, to let that ring out.
_FADE_FROM_NEW_S, _FADE_TO_NEW_S = 0.5, 0.1
_SAME_TIME_S = 0.005
_OVERLAP_S, _WINDOW_S = 2.0, 0.5  # levels are compared this far into a clip, a window at a time
_SILENCE = 1e-4  # -80 dBFS
_SAME_LEVEL_DB = 0.5


@dataclass(frozen=True)
class Clip:
    """Audio of the original that is kept. Its times are those of the result, `moved_s` later than they were."""

    start_s: float
    end_s: float
    moved_s: float = 0.0


@dataclass(frozen=True)
class _PlacedClip:
    start: int
    audio: Tensor
    n_fade_in: int
    n_fade_out: int

    @property
    def stop(self) -> int:
        return self.start + self.audio.shape[1]


class Splice:
    """`clips` are in order, and new audio fills the rest. A loop's end and start are a join like any other.

    The new audio is as long as the result, but only its samples in `spans` are read. They reach some seconds into the
    clips, where it must hold the same music as they do.
    """

    def __init__(
        self, original: Tensor, sample_rate: int, clips: Sequence[Clip], duration_s: float, loop: bool
    ) -> None:
        self._rate, self._ceiling = sample_rate, max(CEILING, peak(original))
        n_samples, n_original = round(duration_s * sample_rate), original.shape[1]
        opens = bool(clips) and max(clips[0].start_s, abs(clips[0].moved_s)) < _SAME_TIME_S
        ends = (
            bool(clips)
            and max(duration_s, n_original / sample_rate + clips[-1].moved_s) - clips[-1].end_s < _SAME_TIME_S
        )
        if loop:
            opens = ends = opens and ends
        self._clips = []
        for clip in clips:
            shift = round(clip.moved_s * sample_rate)
            start = max(round(clip.start_s * sample_rate), shift)
            stop = min(round(clip.end_s * sample_rate), n_original + shift, n_samples)
            n_fade_in = 0 if opens and clip is clips[0] else round(_FADE_FROM_NEW_S * sample_rate)
            n_fade_out = 0 if ends and clip is clips[-1] else round(_FADE_TO_NEW_S * sample_rate)
            self._clips.append(_PlacedClip(start, original[:, start - shift : stop - shift], n_fade_in, n_fade_out))

        is_new = np.ones(n_samples, dtype=bool)
        for each in self._clips:
            is_new[each.start + each.n_fade_in : max(each.stop - each.n_fade_out, 0)] = False
        self._new_spans = spans_of(is_new)
        for start, audio in self._overlaps():
            is_new[start : start + audio.shape[1]] = True
        self.spans = spans_of(is_new)

    def changes(self, sample: int) -> bool:
        return any(sample in span for span in self._new_spans)

    def matching_gain(self, new: Tensor, expected: float) -> float:
        """What brings `new` to the level of the clips. It is `expected` unless they are audibly at another."""
        levels = [(rms(audio), rms(new[:, start : start + audio.shape[1]])) for start, audio in self._overlaps()]
        ratios = [kept / made for kept, made in levels if min(kept, made) > _SILENCE]
        if not ratios or math.isclose(median(ratios), expected, rel_tol=1 - 10 ** (-_SAME_LEVEL_DB / 20)):
            return expected
        return median(ratios)

    def __call__(self, new: Tensor, gain: float) -> Tensor:
        """In place in `new`. A new span is turned down further if it would peak over both -1 dBFS and the original."""
        for span in self._new_spans:
            used = new[:, span.start : span.stop]
            used *= gain * gain_under_ceiling(used, self._ceiling / gain)
        for clip in self._clips:
            share = torch.ones(clip.audio.shape[1])
            fade_in, fade_out = ((torch.arange(n) / n)[: len(share)] for n in (clip.n_fade_in, clip.n_fade_out))
            share[: len(fade_in)] *= fade_in
            share[len(share) - len(fade_out) :] *= fade_out.flip(0)
            new[:, clip.start : clip.stop].lerp_(clip.audio, share)
        return new

    def _overlaps(self) -> Iterator[tuple[int, Tensor]]:
        """Windows of kept audio near a join, each with its start. The fade from new audio is left out."""
        n_window, n_overlap = round(_WINDOW_S * self._rate), round(_OVERLAP_S * self._rate)
        for clip in self._clips:
            for start in range(clip.start + clip.n_fade_in, clip.stop, n_window):
                if (clip.n_fade_in and start < clip.start + n_overlap) or (
                    clip.n_fade_out and start >= clip.stop - n_overlap
                ):
                    yield start, clip.audio[:, start - clip.start :][:, :n_window]


def spans_of(flags: np.ndarray) -> list[range]:
    """Where they are true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
