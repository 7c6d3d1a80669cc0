"""Which sections of an edited layout are still those of the old one."""

from collections.abc import Collection
from dataclasses import replace

from . import Layout, Section
from .paper_block import round_to_seconds

SAME_LENGTH_S = 1.5e-3  # times that went through a file may have been rounded to the millisecond


def unchanged_sections(old: Layout, new: Layout, named: Collection[str]) -> dict[Section, Section]:
    """The old section for each new one that is neither `named` nor different in anything that a person wrote."""
    if (old.bpm, old.key, old.time_signature) != (new.bpm, new.key, new.time_signature):
        return {}
    matched = _matched(old, new)
    return {section: matched[section] for section in new.sections if section in matched and section.id not in named}


def with_exact_times(old: Layout, new: Layout) -> Layout:
    """`new` with the times of `old` again, wherever it only rounds them, as the paper's text does to whole seconds."""
    rounded = _rounded_like(old, new)
    if rounded == old:
        return new
    exact, by_id = dict(zip(rounded.sections, old.sections, strict=True)), {each.id: each for each in rounded.sections}
    matched = _matched(rounded, new)
    befores = {each: before for each in new.sections if (before := matched.get(each) or by_id.get(each.id))}
    # The exact time of each boundary that is still written as it was.
    starts_s = {each.start_s: exact[was].start_s for each, was in befores.items() if _same(each.start_s, was.start_s)}
    ends_s = {each.end_s: exact[was].end_s for each, was in befores.items() if _same(each.end_s, was.end_s)}

    sections: list[Section] = []
    written_end_s = end_s = 0.0  # of the section before
    for section in new.sections:
        before, rest_s = befores.get(section), section.start_s - written_end_s
        stayed = section.start_s in starts_s
        if before and (rest_s or stayed) and _same(rest_s, _rest_before_s(rounded, before)):
            start_s = end_s + _rest_before_s(old, exact[before])
        else:
            start_s = end_s + rest_s
        if stayed and (rest_s or _same(start_s, starts_s[section.start_s])):
            start_s = max(starts_s[section.start_s], end_s)
        if before and _same(section.duration_s, before.duration_s):
            end_s = exact[before].end_s + (start_s - exact[before].start_s)
        else:
            end_s = (starts_s | ends_s).get(section.end_s, section.end_s)
            if end_s - start_s < section.duration_s / 2:  # moved sections have pushed its start too far
                end_s = start_s + section.duration_s
        sections.append(replace(section, start_s=start_s, end_s=end_s))
        written_end_s = section.end_s
    return replace(new, sections=tuple(sections))


def _rounded_like(old: Layout, new: Layout) -> Layout:
    """With as few decimals as the times of `new` have."""
    times_s = [time_s for section in new.sections for time_s in (section.start_s, section.end_s)]
    digits = next((n for n in range(3) if all(abs(round(each, n) - each) < 1e-6 for each in times_s)), None)
    if digits == 0:
        return round_to_seconds(old)
    if digits is None or any(section.duration_s <= 10**-digits for section in old.sections):
        return old
    rounded = (
        replace(each, start_s=round(each.start_s, digits), end_s=round(each.end_s, digits)) for each in old.sections
    )
    return replace(old, sections=tuple(rounded))


def _rest_before_s(layout: Layout, section: Section) -> float:
    index = layout.index_of(section)
    return max(0, section.start_s - (layout.sections[index - 1].end_s if index else 0))


def _same(a_s: float, b_s: float) -> bool:
    return abs(a_s - b_s) < SAME_LENGTH_S


def _matched(old: Layout, new: Layout) -> dict[Section, Section]:
    """Ids decide first. What is left is matched by content, since inserting a section renumbers those without an id."""
    matched: dict[Section, Section] = {}
    free = list(old.sections)
    for by_id in (True, False):
        for section in (section for section in new.sections if section not in matched):
            candidates = (before for before in free if not by_id or before.id == section.id)
            if before := next((each for each in candidates if _is_unchanged(old, each, new, section)), None):
                matched[section] = before
                free.remove(before)
    return matched


def _is_unchanged(old: Layout, before: Section, new: Layout, after: Section) -> bool:
    """A derived field counts only where it is now written, and says something else than it did."""
    repeated, repeats = (
        prototype and prototype.id for prototype in (old.prototype_of(before), new.prototype_of(after))
    )
    return (
        _same(before.duration_s, after.duration_s)
        and (before.label, set(before.roles)) == (after.label, set(after.roles))
        and (before.prompt.split(), before.lyrics.split()) == (after.prompt.split(), after.lyrics.split())
        and (before.family == after.family or repeated == repeats)
        and (after.variation in (None, old.variation_of(before)) or not (repeated and repeats))
        and after.texture in (None, old.texture_of(before))
        and after.change in (None, old.change_of(before))
        and after.family_role in (None, old.family_role_of(before))
    )
