"""Choosing part of a layout by names and times, and cutting sections where a time falls inside one."""

import logging
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import count

from .errors import LayoutError, unknown
from .structure import Layout, Section
from .time import COMMON_TIME, bar_seconds, beats_per_bar, clock, names_a_bar, parse_time
from .vocabulary import squeezed

log = logging.getLogger(__name__)
Time = float | str  # seconds, or as typed: "11.5", "0:42", "bar 9"

# A time typed to two decimals means the boundary beside it, and must not cut off a sliver.
SAME_TIME_S = 0.01


@dataclass(frozen=True)
class Region:
    """The sections with these ids, labels or families, between two times. What is left empty does not narrow it."""

    sections: str = ""
    start: Time = ""
    end: Time = ""


def bar_length_s(layout: Layout) -> float | None:
    return bar_seconds(layout.bpm, layout.time_signature or COMMON_TIME) if layout.bpm else None


def beat_length_s(layout: Layout) -> float | None:
    """Of a quarter note, or of the shorter note that a metre such as 7/8 is counted in."""
    _, per_quarter = beats_per_bar(layout.time_signature or COMMON_TIME).as_integer_ratio()
    return 60 / layout.bpm / per_quarter if layout.bpm else None


def own_beat_s(length_s: float, beat_s: float) -> float:
    """The beat of a section of this length, which is played in a whole number of them."""
    return length_s / max(1, round(length_s / beat_s))


def is_on_a_point(layout: Layout, time_s: float) -> bool:
    """Whether a cut, a marker, a hit or the sting is at this time."""
    points_s = [*layout.cuts_s, *(each.time_s for each in (*layout.markers, *layout.hits)), layout.sting_s]
    return any(point_s is not None and abs(point_s - time_s) < SAME_TIME_S for point_s in points_s)


def with_fixed_bars(layout: Layout) -> Layout:
    """With the metre that its bars are counted in, so that no other is chosen later and moves the bar lines."""
    return replace(layout, time_signature=layout.time_signature or COMMON_TIME) if layout.bpm else layout


def seconds_of(layout: Layout, time: Time) -> float:
    """Read a time with the layout's bars and frames."""
    return parse_time(time, bar_length_s(layout), layout.timebase)


def read_time(layout: Layout, time: Time, default_s: float) -> float:
    """A time from the start of the layout to its end."""
    if not str(time).strip():
        return default_s
    seconds = seconds_of(layout, time)
    if not 0 <= seconds <= layout.duration_s + SAME_TIME_S:
        raise LayoutError(f"the time {seconds:g} s is outside the layout. Accepted: 0 to {layout.duration_s:g} s.")
    return seconds


def nearest_beat_s(layout: Layout, time_s: float) -> float:
    """Where the section that sounds at a time can be cut so that both parts keep its tempo.

    Between two beats, one part would hurry and the other drag. The time of a cut, a marker or a hit stays even so.
    """
    beat_s = beat_length_s(layout)
    section = next((each for each in layout.sections if each.start_s < time_s < each.end_s), None)
    if beat_s is None or section is None or is_on_a_point(layout, time_s):
        return time_s
    near_s = round(time_s - math.remainder(time_s - section.start_s, own_beat_s(section.duration_s, beat_s)), 3)
    return next((edge_s for edge_s in (section.start_s, section.end_s) if abs(edge_s - near_s) < SAME_TIME_S), near_s)


def on_beats(layout: Layout, *times_s: float) -> list[float]:
    """Each time at its nearest beat, with a notice. Two that would then be one stay as they are."""
    beats_s = [nearest_beat_s(layout, time_s) for time_s in times_s]
    if len(set(beats_s)) < len(beats_s):
        return list(times_s)
    for time_s, beat_s in zip(times_s, beats_s, strict=True):
        if abs(beat_s - time_s) > SAME_TIME_S:
            log.warning("To keep the tempo steady, %s was moved to the beat at %s.", clock(time_s), clock(beat_s))
    return beats_s


def listed(text: str) -> list[str]:
    """The entries of a list typed with commas, semicolons, bars or line breaks between them."""
    return [entry.strip() for entry in re.split(r"[,;|\n]", text) if entry.strip()]


def free_names(prefix: str, taken: Collection[str | None]) -> Iterator[str]:
    return (name for number in count() if (name := f"{prefix}{number}") not in taken)


def split_at(layout: Layout, time_s: float) -> Layout:
    """Cut the section that sounds at a time in two. The first part keeps its id and family; they share its lyrics."""
    sections: list[Section] = []
    for section in layout.sections:
        if not section.start_s + SAME_TIME_S < time_s < section.end_s - SAME_TIME_S:
            sections.append(section)
            continue
        lines = section.lyrics.splitlines()
        n_first = round(len(lines) * (time_s - section.start_s) / section.duration_s)
        first = replace(section, end_s=time_s, lyrics="\n".join(lines[:n_first]))
        # In the family, the second part would be a repeat of the family's opening bars.
        second = replace(
            without_relations(section),
            id=next(free_names("s", {other.id for other in layout.sections})),
            start_s=time_s,
            lyrics="\n".join(lines[n_first:]),
        )
        sections += [first, second]
    return replace(layout, sections=tuple(sections))


def without_relations(section: Section) -> Section:
    """The section without the fields that speak of other sections."""
    return replace(section, family=None, variation=None, change=None, family_role=None)


def isolate(layout: Layout, region: Region) -> tuple[Layout, set[str]]:
    """The layout with the named sections cut on a beat at each edge of the region, and the ids of those inside."""
    start_s, end_s = read_time(layout, region.start, 0), read_time(layout, region.end, layout.duration_s)
    if end_s <= start_s:
        raise LayoutError(f"the end of the range ({end_s:g} s) must come after its start ({start_s:g} s).")
    named = named_sections(layout, region.sections) or layout.sections
    if names_a_bar(region.start) or names_a_bar(region.end):
        layout = with_fixed_bars(layout)
    start_s, end_s = on_beats(layout, start_s, end_s)

    def is_named_at(time_s: float) -> bool:
        return any(section.start_s <= time_s < section.end_s for section in named)

    for edge_s in filter(is_named_at, (start_s, end_s)):
        layout = split_at(layout, edge_s)
    middles_s = {section.id: (section.start_s + section.end_s) / 2 for section in layout.sections}
    inside = {name for name, middle_s in middles_s.items() if start_s < middle_s < end_s and is_named_at(middle_s)}
    if not inside:
        raise LayoutError(f"none of the chosen sections sounds between {start_s:g} s and {end_s:g} s.")
    return layout, inside


def named_sections(layout: Layout, names: str) -> list[Section]:
    """Those with one of the listed ids, labels or families."""
    by_name: dict[str, list[Section]] = {}
    for field in ("id", "label", "family"):
        for section in layout.sections:
            if name := getattr(section, field):
                by_name.setdefault(name, []).append(section)
    named: list[Section] = []
    for typed in dict.fromkeys(listed(names)):
        matches = [typed] if typed in by_name else [name for name in by_name if squeezed(name) == squeezed(typed)]
        if not matches:
            raise LayoutError(unknown("section", typed, list(by_name)))
        named += by_name[matches[0]]
    return list(dict.fromkeys(named))
