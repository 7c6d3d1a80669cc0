"""Rewriting a layout's form after a time."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .derive import mean_energy
from .errors import LayoutError, shown
from .hits import with_moved_hits
from .region import (
    SAME_TIME_S,
    Time,
    bar_length_s,
    free_names,
    listed,
    on_beats,
    read_time,
    split_at,
    with_fixed_bars,
    without_relations,
)
from .retiming import placed
from .structure import Layout, Role, Section, check_section_count
from .time import parse_time
from .vocabulary import LABELS, PERCUSSIVE, require, respelled

DEFAULT_BARS = 8
_BAR_WITHOUT_TEMPO_S = 2.0
_ENTRY = re.compile(r"([^\d:]+):?\s*(\d.*)?", re.DOTALL)
_BARS = re.compile(r"([0-9]{1,4}(?:\.[0-9]{1,6})?) ?(?:bars?)?", re.IGNORECASE)
# For a label that the layout has no example of: who sits out, and the density and energy of those who play.
_ARRANGEMENTS: dict[str, tuple[frozenset[str], str, str]] = {
    "intro": (PERCUSSIVE | {"bass"}, "sparse", "low"),
    "verse": (frozenset(), "med", "med"),
    "prechorus": (frozenset(), "dense", "med"),
    "chorus": (frozenset(), "dense", "high"),
    "bridge": (PERCUSSIVE, "med", "med"),
    "breakdown": (PERCUSSIVE | {"bass"}, "sparse", "low"),
    "outro": (PERCUSSIVE, "sparse", "low"),
    "transition": (frozenset(), "sparse", "med"),
    "hook": (frozenset(), "med", "high"),
    "solo": (frozenset(), "dense", "high"),
    "build": (frozenset({"bass"}), "dense", "med"),
}


@dataclass(frozen=True)
class _Entry:
    label: str
    length_s: float | None = None
    is_exact: bool = False  # typed in seconds or parts of a bar, so not to be moved to a bar line


def rewrite_form(layout: Layout, after: Time, form: str | Layout) -> Layout:
    """Keep the layout up to a time, and go on with a second layout or a typed form: "bridge 8, build 6s, chorus".

    A bare number counts bars. Sections without a length share what is left of the old length. One that starts between
    two bar lines takes up the difference, so that those after it start on one.
    """
    (after_s,) = on_beats(layout, read_time(layout, after, layout.duration_s))
    kept = [section for section in split_at(layout, after_s).sections if section.start_s < after_s - SAME_TIME_S]
    if kept and kept[-1].end_s > after_s - SAME_TIME_S:
        after_s = kept[-1].end_s
    if isinstance(form, Layout):
        new = list(_moved(layout, kept, form, after_s))
    else:
        kept, new = _typed(layout, kept, form, after_s)
    if new[0].start_s - after_s < SAME_TIME_S:  # rounding must make neither an overlap nor a rest
        new[0] = replace(new[0], start_s=after_s)
    ids = free_names("s", {section.id for section in kept})
    edited = replace(with_fixed_bars(layout), sections=(*kept, *(replace(section, id=next(ids)) for section in new)))
    return edited if layout.clip else replace(edited, sting_s=with_moved_hits(layout, edited).sting_s)


def _bar_line_near(time_s: float, layout: Layout, after_s: float) -> float:
    """Bars count from the start of the section that is cut, since that may be on a cue between two of the song's."""
    bar_s = bar_length_s(layout)
    if bar_s is None:
        return time_s
    origin_s = max((each.start_s for each in layout.sections if each.start_s < after_s + SAME_TIME_S), default=0)
    if abs(math.remainder(origin_s, bar_s)) < SAME_TIME_S:
        origin_s = 0
    return time_s - math.remainder(time_s - origin_s, bar_s)


def _moved(layout: Layout, kept: Sequence[Section], continuation: Layout, after_s: float) -> Iterator[Section]:
    """The second layout's sections, with their bars kept if both have a tempo, in families of their own."""
    bar_s, its_bar_s = bar_length_s(layout), bar_length_s(continuation)
    scale, origin_s = 1.0, after_s
    if bar_s and its_bar_s:
        scale, origin_s = bar_s / its_bar_s, _bar_line_near(after_s, layout, after_s)
        if origin_s + continuation.sections[0].end_s * scale < after_s + SAME_TIME_S:
            origin_s += bar_s
    families = dict(zip(continuation.families, free_names("fam_", {s.family for s in kept}), strict=False))
    for section in continuation.sections:
        start_s = max(after_s, origin_s + section.start_s * scale) if section.start_s else after_s
        moved = placed(section, start_s, origin_s + section.end_s * scale)
        yield replace(moved, family=families.get(section.family or ""), change=None, family_role=None)


def _typed(layout: Layout, kept: Sequence[Section], form: str, after_s: float) -> tuple[list[Section], list[Section]]:
    """The kept sections, of which one that is now repeated has gained a family, and the new ones."""
    texts = listed(form)
    if not texts:
        raise LayoutError("the form is empty. List its sections, such as 'breakdown 8, build 4, chorus, outro'.")
    check_section_count(len(kept) + len(texts))
    entries = [_read_entry(text, bar_length_s(layout)) for text in texts]
    labels = [entry.label for entry in entries]

    last_heard = {section.label: section for section in kept}
    families = {each.label: each.family for each in reversed(layout.sections) if each.label not in last_heard}
    families |= {section.label: section.family for section in kept if section.family}
    unused = free_names("fam_", layout.families)
    founders = set()
    for label in labels:
        if not families.get(label) and (label in last_heard or labels.count(label) > 1):
            families[label] = next(unused)
            founders.add(last_heard.get(label))
    new = [
        replace(placed(_example(layout, kept, label), *span_s), family=families.get(label))
        for label, span_s in zip(labels, _spans(layout, entries, after_s), strict=True)
    ]
    return [replace(without_relations(s), family=families[s.label]) if s in founders else s for s in kept], new


def _spans(layout: Layout, entries: Sequence[_Entry], after_s: float) -> Iterator[tuple[float, float]]:
    """Open lengths share the time that is left in whole bars, and the last section then ends where the layout did."""
    unit_s = bar_length_s(layout) or _BAR_WITHOUT_TEMPO_S
    n_open = sum(entry.length_s is None for entry in entries)
    left_s = layout.duration_s - after_s - sum(entry.length_s or 0 for entry in entries)
    n_bars = round(left_s / unit_s)
    is_shared = 0 < n_open <= n_bars
    shares_s = [DEFAULT_BARS * unit_s] * n_open
    if is_shared:
        shares_s = [(n_bars // n_open + (index < n_bars % n_open)) * unit_s for index in range(n_open - 1)]
        shares_s.append(left_s - sum(shares_s))

    start_s = after_s
    for number, entry in enumerate(entries, 1):
        end_s = start_s + (entry.length_s or shares_s.pop(0))
        if not entry.is_exact:
            end_s = _bar_line_near(max(end_s, start_s + unit_s), layout, after_s)
            if is_shared and number == len(entries) and layout.duration_s - start_s >= unit_s / 2:
                end_s = layout.duration_s
        yield start_s, end_s
        start_s = end_s


def _read_entry(entry: str, bar_s: float | None) -> _Entry:
    match = _ENTRY.fullmatch(entry)
    if match is None:
        raise LayoutError(
            f"the form has {shown(entry)}. Write a label, then bars or seconds: 'bridge 8', 'bridge 12s'."
        )
    label = respelled(match[1], LABELS)
    require("label", label, LABELS)
    if match[2] is None:
        return _Entry(label)
    if bars := _BARS.fullmatch(match[2]):
        if bar_s is None:
            raise LayoutError(
                f"{shown(entry)} counts bars, which needs a tempo. Give the layout a bpm, or write '{label} 12s'."
            )
        length_s = float(bars[1]) * bar_s
    else:
        length_s = parse_time(match[2])
    if length_s < SAME_TIME_S:
        raise LayoutError(f"the form has {shown(entry)}. A section needs a length above zero.")
    return _Entry(label, length_s, is_exact=not (bars and float(bars[1]).is_integer()))


def _example(layout: Layout, kept: Sequence[Section], label: str) -> Section:
    """The layout's own section with this label, or one arranged for the instruments of its fullest section."""
    last_heard = [section.id for section in kept if section.label == label][-1:]
    examples = [section for section in layout.sections if section.label == label]
    if examples:
        example = next((section for section in examples if section.id in last_heard), examples[0])
        return replace(without_relations(example), lyrics="" if label == "verse" else example.lyrics)
    band = max(layout.sections, key=lambda section: (len(section.roles), mean_energy(section))).roles
    silent, density, energy = _ARRANGEMENTS[label]
    players = [role for role in band if role.instrument not in silent] or band
    return Section("new", 0, 1, label, tuple(Role(role.instrument, role.register, density, energy) for role in players))
