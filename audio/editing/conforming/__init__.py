"""Bringing a recording into line with a layout. docs/conforming.md gives each correction and its limit."""

from dataclasses import dataclass, replace

from torch import Tensor

from ....layout import Layout
from ...analysis.check import compare
from ..level import CEILING, peak
from .accents import strike_accents
from .bars import copy_repeats, fill_silences
from .draft import Draft
from .levels import limit_peaks, mend_ending, ride_levels, silence_rests
from .settings import KINDS, ConformSettings, Correction
from .time_map import Pin
from .timing import map_times, retime


@dataclass(frozen=True, eq=False)
class ConformedAudio:
    waveform: Tensor  # exactly as long as the layout. If nothing was corrected, it is the one that was given
    corrections: tuple[Correction, ...]
    time_map: tuple[Pin, ...]  # its corners, between which it is straight

    @property
    def is_changed(self) -> bool:
        return any(each.is_made for each in self.corrections)


def conform_audio(
    waveform: Tensor, sample_rate: int, layout: Layout, settings: ConformSettings, has_overhang: bool = False
) -> ConformedAudio:
    """For [channels, samples]. A loop `has_overhang` if its start follows its end again."""
    draft = Draft(waveform, sample_rate, layout, settings)
    if all(each.findings["silence"].score == 0 for each in compare(draft.hearing, layout).sections):
        draft.settings = replace(settings, skip=KINDS)
        draft.left(
            "length", None, "No music is heard where the layout has any, so nothing is corrected but the length."
        )
    recorded_s = draft.hearing.duration_s
    points = map_times(draft, has_overhang)
    retime(draft, points, has_overhang)
    if not settings.loop:
        spare_s = recorded_s - points[-1].source_s
        was_cut = draft.waveform is not waveform and abs(spare_s) > 1 / sample_rate
        mend_ending(draft, layout.duration_s + min(spare_s, 0), was_cut)
    steps = {
        "repeats": copy_repeats,
        "silences": fill_silences,
        "levels": ride_levels,
        "hits": strike_accents,
        "rests": silence_rests,
    }
    for kind, step in steps.items():
        if draft.may(kind):
            step(draft)
    limit_peaks(draft, max(CEILING, peak(waveform)))
    return ConformedAudio(draft.waveform, tuple(draft.corrections), tuple(points))
