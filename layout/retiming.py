"""Edits that move a layout's times or settle its tempo, and leave its sections' contents alone."""

import logging
from collections import Counter
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from .derive import mean_energy
from .errors import LayoutError, shown
from .hits import with_moved_hits
from .region import bar_length_s, with_fixed_bars
from .structure import Layout, Section
from .time import MAX_DURATION_S, is_number

log = logging.getLogger(__name__)
TIME_SIGNATURES = ("4/4", "3/4", "2/4", "6/8", "5/4", "7/8", "9/8", "12/8")
"""The usual ones, for menus. A layout may have any other."""
_PHRASE_BARS = 4
_SHORTEST_FORM = 3  # an opening, a peak and an ending


def placed(section: Section, start_s: float, end_s: float) -> Section:
    """The section at new times, to the millisecond, as "bar 9" is read."""
    return replace(section, start_s=round(start_s, 3), end_s=round(end_s, 3))


def set_metadata(layout: Layout, *, keep_bars: bool = False, **changes: Any) -> Layout:
    """Set bpm, key or time_signature, or clear one with None. Sections keep their times, or else their bars."""
    changed = replace(layout, **changes)
    if not keep_bars:
        return changed
    old_bar_s, new_bar_s = bar_length_s(layout), bar_length_s(changed)
    if old_bar_s is None or new_bar_s is None:
        raise LayoutError("keeping the bars needs a tempo both before and after the change. Keep the times instead.")
    return _with_hits(layout, _stretched(changed, new_bar_s / old_bar_s))


def fit_to_length(layout: Layout, duration_s: float, whole_bars: bool = False) -> Layout:
    """The same form in another length. Given a tempo, every section starts on a bar line and has a bar at least.

    The last section ends at `duration_s` exactly, or with `whole_bars` on the nearest bar line. With fewer bars than
    sections, only the chief sections are kept.
    """
    if not (is_number(duration_s) and 1 <= duration_s <= MAX_DURATION_S):
        raise LayoutError(f"the length is {shown(duration_s)}. Accepted: 1 to {MAX_DURATION_S} seconds.")
    return _with_hits(layout, _fitted(layout, duration_s, whole_bars))


def _with_hits(old: Layout, new: Layout) -> Layout:
    """Under a clip the hits are on its frames, which have not moved."""
    return new if old.clip else with_moved_hits(old, new)


def _fitted(layout: Layout, duration_s: float, whole_bars: bool) -> Layout:
    bar_s = bar_length_s(layout)
    scale = duration_s / layout.duration_s
    if bar_s is None:
        if whole_bars:
            raise LayoutError("whole bars need a tempo. Give the layout a bpm.")
        return _stretched(layout, scale)

    n_sections, n_bars = len(layout.sections), max(1, round(duration_s / bar_s))
    if n_bars < n_sections:
        n_kept = max(n_bars // _PHRASE_BARS, min(n_bars, _SHORTEST_FORM))
        return _fitted(_abridged(layout, n_kept), duration_s, whole_bars)
    # A section and the rest after it are sized together, so that a short breath does not grow into a bar.
    slots = list(pairwise([*(section.start_s for section in layout.sections), layout.duration_s]))
    n_silent = min(round(layout.sections[0].start_s * scale / bar_s), n_bars - n_sections)
    counts = _share_bars(layout, [(end - start) * scale / bar_s for start, end in slots], n_bars - n_silent)
    edges_s = [bar * bar_s for bar in accumulate(counts, initial=n_silent)]
    if not whole_bars:
        edges_s[-1] = duration_s
    sections = (
        placed(section, start_s, end_s - min(max(slot_end_s - section.end_s, 0), (end_s - start_s) / 2))
        for section, (_, slot_end_s), (start_s, end_s) in zip(layout.sections, slots, pairwise(edges_s), strict=True)
    )
    return replace(with_fixed_bars(layout), sections=tuple(sections))


def _abridged(layout: Layout, n_kept: int) -> Layout:
    """The peak, the ending and the opening come first, then each family once, then repeats. They move up to join."""

    def weight(section: Section) -> tuple[bool, int, float, float]:
        is_refrain = section.label in ("chorus", "hook")
        return is_refrain, len(layout.members_of(section)), mean_energy(section), section.duration_s

    heaviest = sorted(layout.sections, key=weight, reverse=True)
    originals = [section for section in heaviest if layout.prototype_of(section) is None]
    ranked = [originals[0], layout.sections[-1], layout.sections[0], *originals, *heaviest]
    kept = sorted(list(dict.fromkeys(ranked))[:n_kept], key=layout.index_of)
    dropped = ", ".join(section.id for section in layout.sections if section not in kept)
    log.warning("The length has fewer bars than the layout has sections, so these were dropped: %s.", dropped)
    spans_s = pairwise(accumulate((section.duration_s for section in kept), initial=0.0))
    sections = (
        replace(section, start_s=start_s, end_s=end_s, variation=None, change=None, family_role=None)
        for section, (start_s, end_s) in zip(kept, spans_s, strict=True)
    )
    return replace(layout, sections=tuple(sections))


def _stretched(layout: Layout, scale: float) -> Layout:
    sections = (placed(section, section.start_s * scale, section.end_s * scale) for section in layout.sections)
    return replace(layout, sections=tuple(sections))


def _share_bars(layout: Layout, wanted: list[float], n_bars: int) -> list[int]:
    """Whole numbers near `wanted` that sum to `n_bars`. Sections that do not repeat give way first."""
    counts = [max(1, round(bars)) for bars in wanted]
    repeats = Counter(section.family for section in layout.sections if section.family)
    while missing := n_bars - sum(counts):
        step = 1 if missing > 0 else -1
        costs = {
            index: abs(counts[index] + step - wanted[index]) + (repeats[section.family or ""] > 1)
            for index, section in enumerate(layout.sections)
            if counts[index] + step >= 1
        }
        counts[min(costs, key=costs.__getitem__)] += step
    return counts
