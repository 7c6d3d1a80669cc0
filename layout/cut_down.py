"""The layout of a song that is cut: some spans of it end to end, evenly stretched to a length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .region import free_names, without_relations
from .structure import Layout, Section
from .time import MAX_BPM, MIN_BPM

Span = tuple[float, float]
_SLIVER_S = 0.25  # a heard bar line may be this far from a section's start


@dataclass(frozen=True)
class EditList:
    spans_s: Sequence[Span]  # of the source, in playing order
    duration_s: float

    @property
    def stretch(self) -> float:
        return self.duration_s / sum(end_s - start_s for start_s, end_s in self.spans_s)

    @property
    def starts_s(self) -> list[float]:
        """Of each span in the result."""
        starts_s, stretch = [0.0], self.stretch
        for start_s, end_s in self.spans_s[:-1]:
            starts_s.append(starts_s[-1] + (end_s - start_s) * stretch)
        return starts_s

    def parts_of(self, start_s: float, end_s: float) -> Iterator[tuple[Span, Span]]:
        """Each time that some of this span is played: that part, and where it now is. Slivers are left out."""
        stretch = self.stretch
        for (first_s, last_s), at_s in zip(self.spans_s, self.starts_s, strict=True):
            from_s, to_s = max(start_s, first_s), min(end_s, last_s)
            if to_s - from_s > min(_SLIVER_S, (end_s - start_s) / 2):
                yield (from_s, to_s), (at_s + (from_s - first_s) * stretch, at_s + (to_s - first_s) * stretch)

    def times_of(self, time_s: float) -> list[float]:
        """Each time that this moment is played. One on a bar line belongs to the bar after it."""
        near_s = _SLIVER_S / 4
        return [
            round(at_s + max(0, time_s - first_s) * self.stretch, 6)
            for (first_s, last_s), at_s in zip(self.spans_s, self.starts_s, strict=True)
            if first_s - near_s <= time_s < last_s - near_s
        ]


def cut_layout(layout: Layout, edits: EditList) -> Layout:
    """A section that is played again gets a new id. The picture's cuts and markers no longer apply, and are dropped."""
    parts = sorted(
        (placed, played, index)
        for index, section in enumerate(layout.sections)
        for played, placed in edits.parts_of(section.start_s, section.end_s)
    )
    sections: list[Section] = []
    ids, earlier, reached_s = free_names("s", {each.id for each in layout.sections}), None, 0.0
    for (start_s, end_s), played, index in parts:
        source, gap_s = layout.sections[index], start_s - (sections[-1].end_s if sections else 0)
        lyrics, is_whole = _lyrics_in(source, played), played[1] - played[0] > source.duration_s - 2 * _SLIVER_S
        # A breath that the source has before this section stays. Any other small gap is what a sliver left.
        if gap_s < _SLIVER_S * edits.stretch and not _follows_a_rest(layout, index, played, reached_s):
            start_s -= gap_s
        if source is earlier and reached_s < source.end_s - _SLIVER_S:  # a join within one section
            lyrics = "\n".join(filter(None, [sections[-1].lyrics, lyrics]))
            sections[-1] = replace(without_relations(sections[-1]), end_s=round(end_s, 6), lyrics=lyrics)
        else:
            name = next(ids) if any(each.id == source.id for each in sections) else source.id
            section = replace(without_relations(source), family=source.family if is_whole else None)
            sections.append(replace(section, id=name, start_s=round(start_s, 6), end_s=round(end_s, 6), lyrics=lyrics))
        earlier, reached_s = source, played[1]
    sections = sections or [replace(without_relations(layout.sections[-1]), start_s=0, lyrics="")]
    sections[-1] = replace(sections[-1], end_s=edits.duration_s)
    stings_s = [] if layout.sting_s is None else edits.times_of(layout.sting_s)
    return replace(
        layout,
        sections=tuple(sections),
        bpm=layout.bpm and min(max(round(layout.bpm / edits.stretch, 3), MIN_BPM), MAX_BPM),
        hits=tuple(replace(hit, time_s=time_s) for hit in layout.hits for time_s in edits.times_of(hit.time_s)),
        sting_s=max(stings_s, default=None),
        cuts_s=(),
        markers=(),
        clip="",
    )


def _follows_a_rest(layout: Layout, index: int, played: Span, reached_s: float) -> bool:
    section, before_s = layout.sections[index], layout.sections[index - 1].end_s if index else 0
    return played[0] == section.start_s and reached_s == before_s


def _lyrics_in(section: Section, played: Span) -> str:
    """Its lines are taken to share its time evenly."""
    lines = section.lyrics.splitlines()
    first, stop = (round(len(lines) * (time_s - section.start_s) / section.duration_s) for time_s in played)
    return section.lyrics if stop - first == len(lines) else "\n".join(lines[first:stop])
