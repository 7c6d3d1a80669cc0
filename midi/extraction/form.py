"""From boundaries, families and labels to a layout, for notes and recordings alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...layout import MAX_SECTIONS, Layout, Role, Section
from .families import SAME_NOTES

Span = tuple[float, float]
_SHORTEST_SECTION_S = 1.0
_MAX_RESTS = 64


def cut_spans(inner_times_s: Sequence[float], rests: Sequence[Span], music: Span) -> list[Span]:
    """The time from 0 to the music's end, cut at these times, less the longest rests."""
    rests = sorted(sorted(rests, key=lambda rest: rest[0] - rest[1])[:_MAX_RESTS])
    edges_s = [0.0, *(time_s for rest in rests for time_s in rest), music[1]]
    spans = []
    for start_s, end_s in zip(edges_s[::2], edges_s[1::2], strict=True):
        cuts = [start_s]
        for time_s in inner_times_s:
            if max(cuts[-1], music[0]) + _SHORTEST_SECTION_S <= time_s <= end_s - _SHORTEST_SECTION_S:
                cuts.append(time_s)
        spans += [(start, end) for start, end in pairwise([*cuts, end_s]) if end - start > 0.002]
    while len(spans) > MAX_SECTIONS:
        joined_s = [after[1] - before[0] if before[1] == after[0] else np.inf for before, after in pairwise(spans)]
        index = int(np.argmin(joined_s))
        spans[index : index + 2] = [(spans[index][0], spans[index + 1][1])]
    return spans


def form_of(
    played: Mapping[Span, tuple[Role, ...]], labels: Sequence[str], families: Sequence[int], alike: np.ndarray
) -> Layout:
    """The sections, with no tempo, key or metre yet."""
    sections = tuple(
        Section(f"s{index}", round(start_s, 3), round(end_s, 3), labels[index], roles, f"fam_{families[index]}")
        for index, ((start_s, end_s), roles) in enumerate(played.items())
    )
    return _with_variations(Layout(sections), alike)


def _with_variations(layout: Layout, alike: np.ndarray) -> Layout:
    """Equation 4 compares arrangements alone. We add that a repeat with other notes is never the same."""
    sections = list(layout.sections)
    for index, section in enumerate(sections):
        prototype = layout.prototype_of(section)
        if (
            prototype
            and alike[index, layout.index_of(prototype)] < SAME_NOTES
            and layout.variation_of(section) == "same"
        ):
            sections[index] = replace(section, variation="light_var")
    return replace(layout, sections=tuple(sections))
