"""Which sections of an edited layout are still those of the old one, and whose music each of the others keeps."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from . import Layout, Section, derive
from .paper_block import round_to_seconds

SAME_LENGTH_S = 1.5e-3  # times that went through a file may have been rounded to the millisecond
_RETURNING_LABELS = ("verse", "prechorus", "chorus", "hook")


@dataclass(frozen=True)
class Source:
    """The music that a section opens with: `length_s` of an old section, from `offset_s` into it."""

    section: Section
    offset_s: float
    length_s: float

    @property
    def start_s(self) -> float:
        return self.section.start_s + self.offset_s


def music_sources(old: Layout, new: Layout, named: Collection[str]) -> dict[Section, Source]:
    """For each section that is not `named` and has old music, whatever its roles and length have become.

    It is an old section edited, a piece of one that was split, or one that returns.
    """
    if _metadata(old) != _metadata(new):
        return {}
    unchanged = _matched(old, new)
    changed = [section for section in old.sections if section not in unchanged.values()]
    sources: dict[Section, Source] = {}
    moved_s = 0.0  # of the music before
    for section in new.sections:
        source = _whole(unchanged.get(section), section) or _edited(old, new, section, moved_s, changed)
        if source:
            moved_s = section.start_s - source.start_s
            if section.id not in named:
                sources[section] = source
    edited = dict(sources)
    for section in new.sections:
        if section not in sources and section.id not in named and (source := _returning(old, new, section, edited)):
            sources[section] = source
    return sources


def _whole(before: Section | None, section: Section) -> Source | None:
    return Source(before, 0, min(before.duration_s, section.duration_s)) if before else None


def _edited(old: Layout, new: Layout, section: Section, moved_s: float, changed: list[Section]) -> Source | None:
    """By its id, or else by lying inside an old section. Words that are sung have to fit the music that is kept."""
    alike = [each for each in changed if _reads_alike(each, section)]
    for before in sorted(alike, key=lambda each: each.id != section.id):
        offset_s = 0 if before.id == section.id else section.start_s - moved_s - before.start_s
        offset_s = offset_s if abs(offset_s) > SAME_LENGTH_S else 0
        spare_s = before.duration_s - offset_s - section.duration_s
        if before.id != section.id and min(offset_s, spare_s) < -SAME_LENGTH_S:
            continue
        sung, sings = (" ".join(each.lyrics.split()) for each in (before, section))
        if _same(before.duration_s, section.duration_s):
            words_fit = sung == sings
        else:
            words_fit = not (sung or sings) or (sings in sung and sings != sung and spare_s > -SAME_LENGTH_S)
        if words_fit and (offset_s or _relates_alike(old, before, new, section)):
            return Source(before, offset_s, min(before.duration_s - offset_s, section.duration_s))
    return None


def _returning(old: Layout, new: Layout, section: Section, sources: dict[Section, Source]) -> Source | None:
    """A member of a family, or a verse or chorus without one, unless it is to vary or was taken out of its family."""
    if section.family:
        relatives = [] if section.variation in ("light_var", "strong_var") else new.members_of(section)
    elif any((each.id, each.label) == (section.id, section.label) and each.family for each in old.sections):
        relatives = []
    else:
        relatives = [each for each in new.sections if each.label == section.label in _RETURNING_LABELS]
    befores = [
        sources[each].section
        for each in relatives
        if each in sources
        and not sources[each].offset_s
        and (each.prompt.split(), each.lyrics.split()) == (section.prompt.split(), section.lyrics.split())
        and (_same(each.duration_s, section.duration_s) or not section.lyrics)
    ]

    def unfitness(before: Section) -> tuple[bool, ...]:
        is_shorter = before.duration_s < section.duration_s - SAME_LENGTH_S
        return is_shorter, before == old.sections[-1], set(before.roles) != set(section.roles)

    return _whole(min(befores, key=unfitness, default=None), section)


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


def _metadata(layout: Layout) -> tuple[object, ...]:
    return layout.bpm, layout.key, layout.time_signature


def _form(layout: Layout) -> list[tuple[str, str, float]]:
    return [(section.id, section.label, round(section.duration_s, 2)) for section in layout.sections]


def _matched(old: Layout, new: Layout) -> dict[Section, Section]:
    """Ids decide first. What is left is matched by content, since inserting a section renumbers those without an id."""
    matched: dict[Section, Section] = {}
    free = list(old.sections)
    is_same_form = _form(old) == _form(new)
    for by_id in (True,) if is_same_form else (True, False):
        for section in (section for section in new.sections if section not in matched):
            candidates = (before for before in free if not by_id or before.id == section.id)
            if before := next((each for each in candidates if _is_unchanged(old, each, new, section)), None):
                matched[section] = before
                free.remove(before)
    return matched


def _is_unchanged(old: Layout, before: Section, new: Layout, after: Section) -> bool:
    return (
        _same(before.duration_s, after.duration_s)
        and (set(before.roles), before.lyrics.split()) == (set(after.roles), after.lyrics.split())
        and _reads_alike(before, after)
        and _relates_alike(old, before, new, after)
    )


def _reads_alike(before: Section, after: Section) -> bool:
    return (before.label, before.prompt.split()) == (after.label, after.prompt.split())


def _relates_alike(old: Layout, before: Section, new: Layout, after: Section) -> bool:
    """A derived field counts only where it is now written, and says neither what it did nor what the roles imply."""
    repeated, repeats = (
        prototype and prototype.id for prototype in (old.prototype_of(before), new.prototype_of(after))
    )

    def is_alike(field: str) -> bool:
        implied = getattr(derive, field)
        was, now = getattr(before, field) or implied(old, before), getattr(after, field)
        return now in (None, was) or (was, now) == (implied(old, before), implied(new, after))

    fields = ["texture", "change", "family_role", *(["variation"] if repeated and repeats else [])]
    return (before.family == after.family or repeated == repeats) and all(map(is_alike, fields))
