"""Putting a take's own samples back around the sections that were made again."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..audio.level import gain_under_ceiling
from ..layout import Layout, Section
from .changes import SAME_LENGTH_S
from .take import Take

# Both fades lie in the kept audio. The one after new audio is longer, to let that ring out.
_FADE_FROM_NEW_S, _FADE_TO_NEW_S = 0.5, 0.1


@dataclass
class _Run:
    """Kept sections that follow one another now as they did before, with the rests between them."""

    start_s: float
    end_s: float
    moved_s: float
    last: Section  # in the old layout


def splice(take: Take, new: Tensor, layout: Layout, unchanged: dict[Section, Section]) -> Tensor:
    """`new` is the whole edited song at the take's gain. Only what is used of it is limited."""
    rate, runs = take.sample_rate, _runs(take.layout, layout, unchanged)
    old, old_share = torch.zeros_like(new), torch.zeros(new.shape[1])
    opens_alike = unchanged.get(layout.sections[0]) == take.layout.sections[0] and abs(runs[0].moved_s) < SAME_LENGTH_S
    ends_alike = unchanged.get(layout.sections[-1]) == take.layout.sections[-1]
    seam_changed = take.codes.settings.loop and not (opens_alike and ends_alike)
    for run in runs:
        is_opening, is_ending = run is runs[0] and opens_alike, run is runs[-1] and ends_alike
        shift = round(run.moved_s * rate)
        start = max(0 if is_opening else round(run.start_s * rate), shift)
        stop = min(new.shape[1] if is_ending else round(run.end_s * rate), take.waveform.shape[1] + shift)
        old[:, start:stop] = take.waveform[:, start - shift : stop - shift]
        share = old_share[start:stop].fill_(1)
        if seam_changed or not is_opening:
            share *= (torch.arange(len(share)) / (_FADE_FROM_NEW_S * rate)).clamp(max=1)
        if seam_changed or not is_ending:
            share *= (torch.arange(len(share)).flip(0) / (_FADE_TO_NEW_S * rate)).clamp(max=1)
    for start, stop in np.flatnonzero(np.diff(old_share.numpy() < 1, prepend=False, append=False)).reshape(-1, 2):
        used = new[:, start:stop]
        old[:, start:stop] = (used * gain_under_ceiling(used)).lerp(old[:, start:stop], old_share[start:stop])
    return old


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
