"""Which of a layout's hits are played, and how they follow an edit."""

from dataclasses import replace
from typing import NamedTuple

from .structure import Layout, Section

_SAME_TIME_S = 0.002
RING_S = 2.0  # about how long an accent is heard
LONGEST_ENDING_S = 6  # after a sting. More would be silence


class Accent(NamedTuple):
    time_s: float
    name: str = ""
    is_sting: bool = False


def accents(layout: Layout) -> list[Accent]:
    """The hits before the end, then the sting. A sting before the last section, or long before the end, is a hit."""
    found = {hit.time_s: Accent(hit.time_s, hit.name) for hit in layout.hits}
    end_s = layout.duration_s
    if (sting_s := layout.sting_s) is not None and sting_s < end_s:
        is_last = sting_s > max(layout.sections[-1].start_s, end_s - LONGEST_ENDING_S) - _SAME_TIME_S
        found[sting_s] = found.get(sting_s, Accent(sting_s))._replace(is_sting=is_last)
        end_s = min(end_s, sting_s + _SAME_TIME_S) if is_last else end_s
    return sorted(accent for accent in found.values() if accent.time_s < end_s)


def accents_in(layout: Layout, section: Section) -> list[Accent]:
    """Those that are heard in it, in seconds from its start and without names. Equal lists sound the same."""
    return [
        Accent(round(accent.time_s - section.start_s, 3), is_sting=accent.is_sting)
        for accent in accents(layout)
        if section.start_s - RING_S < accent.time_s < section.end_s - _SAME_TIME_S
    ]


def with_moved_hits(old: Layout, new: Layout) -> Layout:
    """`new`, whose sections are those of `old` at other times, with each hit at the same place in its section.

    A hit on a cut or a marker stays, since the picture has not moved. One whose section is gone goes with it. The
    sting stays as far from the end as it was.
    """
    pinned_s = [*old.cuts_s, *(marker.time_s for marker in old.markers)]
    by_id = {section.id: section for section in new.sections}

    def moved_s(time_s: float) -> float | None:
        if any(abs(time_s - each) < _SAME_TIME_S for each in pinned_s):
            return time_s
        begun = [section for section in old.sections if section.start_s < time_s + _SAME_TIME_S]
        if not begun:
            return round(time_s * new.sections[0].start_s / old.sections[0].start_s, 3)
        before, after = begun[-1], by_id.get(begun[-1].id)
        if after is None:
            return None
        return round(after.start_s + max(0, time_s - before.start_s) * after.duration_s / before.duration_s, 3)

    hits = tuple(replace(hit, time_s=time_s) for hit in old.hits if (time_s := moved_s(hit.time_s)) is not None)
    sting_s = old.sting_s
    if sting_s is not None and old.sections[-1].start_s - _SAME_TIME_S < sting_s < old.duration_s:
        sting_s = round(max(new.sections[-1].start_s, sting_s + new.duration_s - old.duration_s), 6)
    return replace(new, hits=hits, sting_s=sting_s)
