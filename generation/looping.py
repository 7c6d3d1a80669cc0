"""Loops. The song is made with its own opening after its end, so the seam is a downbeat like any other."""

import logging
from dataclasses import replace

import torch
from torch import Tensor

from ..layout import Layout, bar_seconds

log = logging.getLogger(__name__)
_MIN_OVERHANG_S = 4.0
_CROSSFADE_S = 1.0


def in_whole_bars(layout: Layout) -> Layout:
    """Move the end to the nearest bar line."""
    assert layout.bpm and layout.time_signature
    bar_s, last = bar_seconds(layout.bpm, layout.time_signature), layout.sections[-1]
    end_s = max(round(last.end_s / bar_s), (last.start_s + bar_s / 4) // bar_s + 1) * bar_s
    if abs(end_s - last.end_s) > 5e-4:
        log.warning("A loop is a whole number of bars, so this one lasts %.3f s, not %.3f s.", end_s, last.end_s)
    return replace(layout, sections=(*layout.sections[:-1], replace(last, end_s=end_s)))


def with_overhang(layout: Layout) -> Layout:
    """The layout followed by its first section, or as many whole bars of a long one as the crossfade needs."""
    assert layout.bpm and layout.time_signature
    bar_s, first = bar_seconds(layout.bpm, layout.time_signature), layout.sections[0]
    start_s = layout.duration_s + first.start_s
    end_s = start_s + min(first.duration_s, (_MIN_OVERHANG_S // bar_s + 1) * bar_s)
    taken = {section.id for section in layout.sections}
    name = next(name for name in (f"loop{n}" for n in range(len(taken) + 1)) if name not in taken)
    overhang = replace(first, id=name, start_s=start_s, end_s=end_s, variation="same" if first.family else None)
    return replace(layout, sections=(*layout.sections, overhang))


def close_loop(waveform: Tensor, n_samples: int, sample_rate: int) -> Tensor:
    """Cut to `n_samples`. The loop opens with what followed its end, and then passes to the same music at its start."""
    n_faded = min(round(_CROSSFADE_S * sample_rate), (waveform.shape[1] - n_samples) // 2, n_samples)
    loop = waveform[:, :n_samples].clone()
    loop[:, :n_faded].lerp_(waveform[:, n_samples : n_samples + n_faded], torch.linspace(1, 0, n_faded))
    return loop
