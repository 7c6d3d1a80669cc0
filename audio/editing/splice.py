"""Putting a take's own samples back around the sections that were made again."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ...layout import Layout, Section
from ...layout.changes import SAME_LENGTH_S
from .level import gain_under_ceiling

# Both fades lie in the kept audio. The one after new audio is longer, to let that ring out.
_FADE_FROM_NEW_S, _FADE_TO_NEW_S = 0.5, 0.1


class Original(Protocol):
    @property
    def waveform(self) -> Tensor: ...
    @property
    def sample_rate(self) -> int: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def gain(self) -> float: ...


@dataclass
class _Run:
    """Kept sections that follow one another now as they did before, with the rests between them."""

    start_s: float
    end_s: float
    moved_s: float
    last: Section  # in the old layout


@dataclass(frozen=True)
class _Piece:
    """A run's samples in the edited song."""

    start: int
    stop: int
    shift: int  # from where they were
    n_fade_in: int
    n_fade_out: int


class Splice:
    """`spans` are the samples of the edited song for which new audio is needed, with the fades on either side."""

    def __init__(self, take: Original, layout: Layout, unchanged: dict[Section, Section], loop: bool) -> None:
        self._take, rate = take, take.sample_rate
        n_samples, runs = round(layout.duration_s * rate), _runs(take.layout, layout, unchanged)
        opens_alike = (
            unchanged.get(layout.sections[0]) == take.layout.sections[0] and abs(runs[0].moved_s) < SAME_LENGTH_S
        )
        ends_alike = unchanged.get(layout.sections[-1]) == take.layout.sections[-1]
        seam_changed = loop and not (opens_alike and ends_alike)
        self._pieces = []
        is_new = np.ones(n_samples, dtype=bool)
        for run in runs:
            is_opening, is_ending = run is runs[0] and opens_alike, run is runs[-1] and ends_alike
            shift = round(run.moved_s * rate)
            start = max(0 if is_opening else round(run.start_s * rate), shift)
            stop = min(n_samples if is_ending else round(run.end_s * rate), take.waveform.shape[1] + shift)
            n_fade_in = round(_FADE_FROM_NEW_S * rate) if seam_changed or not is_opening else 0
            n_fade_out = round(_FADE_TO_NEW_S * rate) if seam_changed or not is_ending else 0
            self._pieces.append(_Piece(start, stop, shift, n_fade_in, n_fade_out))
            is_new[start + n_fade_in : max(stop - n_fade_out, 0)] = False
        self.spans = spans_of(is_new)

    def __call__(self, new: Tensor) -> Tensor:
        """`new` is as long as the edited song, and has no gain yet. Only what is used of it is limited."""
        song, old_share = torch.zeros_like(new), torch.zeros(new.shape[1])
        for piece in self._pieces:
            before = slice(piece.start - piece.shift, piece.stop - piece.shift)
            song[:, piece.start : piece.stop] = self._take.waveform[:, before]
            share = old_share[piece.start : piece.stop].fill_(1)
            fade_in, fade_out = ((torch.arange(n) / n)[: len(share)] for n in (piece.n_fade_in, piece.n_fade_out))
            share[: len(fade_in)] *= fade_in
            share[len(share) - len(fade_out) :] *= fade_out.flip(0)
        for span in self.spans:
            part = slice(span.start, span.stop)
            used = new[:, part] * self._take.gain
            song[:, part] = (used * gain_under_ceiling(used)).lerp(song[:, part], old_share[part])
        return song


def spans_of(flags: np.ndarray) -> list[range]:
    """Where they are true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _runs(old: Layout, new: Layout, unchanged: dict[Section, Section]) -> list[_Run]:
    runs: list[_Run] = []
    previous = None
    for section in new.sections:
        if before := unchanged.get(section):
            moved_s = section.start_s - before.start_s
            adjoins = previous in unchanged and old.index_of(before) == old.index_of(runs[-1].last) + 1
            if adjoins and abs(moved_s - runs[-1].moved_s) < SAME_LENGTH_S:
                runs[-1].end_s, runs[-1].last = section.end_s, before
            else:
                runs.append(_Run(section.start_s, section.end_s, moved_s, before))
        previous = section
    return runs
