"""What a redo keeps of a take and what it makes again, worked out from the layouts without a model."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..audio.editing.level import fade_start_s
from ..audio.editing.splice import Clip
from ..errors import MusicLayoutError
from ..layout import Layout, Section, SettledLayout, bar_seconds
from ..layout.arrangement import named_parts
from ..layout.changes import SAME_LENGTH_S, Source, music_sources, with_exact_times
from ..layout.edits import change_roles
from ..layout.extending import extended
from ..layout.hits import Accent, accents_in
from ..layout.region import Region, named_sections
from ..planning import Request, as_request
from .conditions import Conditions
from .looping import in_whole_bars
from .settings import check_duration
from .steering import ENDING_BARS
from .take import Take

log = logging.getLogger(__name__)
_SHORTEST_ENDING_S = 2.0


class NothingToRedoError(MusicLayoutError):
    pass


@dataclass(frozen=True)
class Revision:
    """A section in `kept` keeps its samples, and any other in `sources` is rearranged. The rest is new music."""

    old: SettledLayout
    new: SettledLayout
    conditions: Conditions
    loop: bool
    sources: Mapping[Section, Source]
    kept: Collection[Section] = ()
    named: Collection[str] = ()  # ids
    renewed: Mapping[Section, Collection[str]] = field(default_factory=dict)  # the parts to write again
    recaptioned: Collection[Section] = ()  # played as the new prompt has it

    @property
    def with_other_roles(self) -> set[str]:
        """The ids of the sections that keep their music and change their players."""
        return {each.id for each, source in self.sources.items() if set(each.roles) != set(source.section.roles)}

    def is_whole(self, section: Section) -> bool:
        """Whether its source lasts to its end."""
        return self.sources[section].length_s > section.duration_s - SAME_LENGTH_S

    def clips(self) -> list[Clip]:
        """Kept sections that follow one another as they did before are one clip, with the rests between them."""
        clips: list[Clip] = []
        joinable = 0  # the index of the old section that would continue the last clip, or open the song
        for section in self.new.sections:
            if section not in self.kept:
                joinable = -1
                continue
            source, is_whole = self.sources[section], self.is_whole(section)
            start_s, moved_s = section.start_s, section.start_s - source.start_s
            last = clips[-1] if clips else Clip(0, 0)
            if self.old.index_of(source.section) == joinable and abs(moved_s - last.moved_s) < SAME_LENGTH_S:
                start_s, moved_s, clips = last.start_s, last.moved_s, clips[:-1]
            clips.append(Clip(start_s, section.end_s if is_whole else section.start_s + source.length_s, moved_s))
            joinable = self.old.index_of(source.section) + 1 if is_whole else -1
        return clips

    def region(self, old_s: tuple[float, float] | None) -> tuple[str, str] | None:
        """The ids of the first and last section that come from an old loop region."""
        inside = {each.id for each in self.old.sections if old_s and old_s[0] <= each.start_s < old_s[1]}
        origins = {each: source.section.id for each, source in self.sources.items()}
        ids = [each.id for each in self.new.sections if origins.get(each, each.id) in inside]
        return (ids[0], ids[-1]) if ids else None

    def as_text(self) -> str:
        if not self.sources:
            return "Remade every section."
        remade = [each for each in self.new.sections if each not in self.sources or not self.is_whole(each)]
        rearranged = [each for each in self.new.sections if each in self.sources and each not in self.kept]
        sentences = []
        if remade:
            ends = {each: "the end of " if each in self.sources else "" for each in remade}
            sentences.append(f"Remade {', '.join(ends[each] + _listed([each]) for each in remade)}.")
        if rearranged:
            which = "every section" if len(rearranged) == len(self.new.sections) else _listed(rearranged)
            sentences.append(f"Kept the music of {which}{', but for the named parts' if self.renewed else ''}.")
        return " ".join(sentences) or "Remade no section, only the joins between them."


def _listed(sections: Iterable[Section]) -> str:
    return ", ".join(f"{section.id} ({section.label})" for section in sections)


def revise(
    take: Take,
    layout: Layout | None,
    sections: Collection[str] = (),
    parts: Collection[str] = (),
    prompt: str | Request = "",
    append: str = "",
    covers: bool = False,
) -> Revision:
    """Refuses a redo that would change nothing, or that names some sections and would replace them all.

    With `covers`, the named sections, or else all, are played again even under their own prompt.
    """
    old, new, conditions = take.layout, completed_layout(layout or take.layout, take), take.codes.conditions
    if append.strip():
        new = completed_layout(extended(new, append), take)
    request = as_request(prompt)
    chosen = named_sections(new, _joined(sections))
    if is_recaptioned := request.prompt.strip() not in ("", conditions.prompt.strip()):
        conditions = replace(conditions, prompt=request.prompt, caption=request.caption)
        new = _without(request.banned_instruments, new, chosen or new.sections)
        chosen = named_sections(new, _joined(sections))
    renewed = named_parts(_joined(parts), chosen or new.sections)
    named = [] if renewed else [section.id for section in chosen]
    loop = take.codes.settings.loop
    sources = with_ending_at_the_end(take, new, music_sources(old, new, named), loop)
    if not sources and 0 < len(named) < len(new.sections):
        raise MusicLayoutError(
            f"Redoing {', '.join(named)} would replace the whole song, because {_why_nothing_is_kept(old, new)}. "
            "Start from the take's own layout. To make all of it again, name no sections."
        )
    recaptioned = set(chosen or new.sections) if is_recaptioned or covers else set()
    kept = sounding_as_before(old, new, sources) - recaptioned - renewed.keys()
    revision = Revision(old, new, conditions, loop, sources, kept, named, renewed, recaptioned)
    befores = [sources[each].section if each in kept and revision.is_whole(each) else None for each in new.sections]
    if befores == list(old.sections) and _starts(new) == _starts(old):
        raise NothingToRedoError(
            "Nothing to redo: name some sections or parts, or give a layout or a prompt that differs from the take's."
        )
    return revision


def _joined(names: Collection[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)


def _without(instruments: Collection[str], layout: SettledLayout, sections: Collection[Section]) -> SettledLayout:
    playing = {role.instrument for section in sections for role in section.roles}.intersection(instruments)
    if not playing:
        return layout
    region = Region(_joined([section.id for section in sections]))
    return change_roles(layout, "remove", _joined(playing), region).settled()


def sounding_as_before(old: Layout, new: Layout, sources: Mapping[Section, Source]) -> set[Section]:
    return {
        section
        for section, source in sources.items()
        if abs(section.duration_s - source.section.duration_s) < SAME_LENGTH_S
        and set(section.roles) == set(source.section.roles)
        and _accents(new, section) == _accents(old, source.section)
    }


def _accents(layout: Layout, section: Section) -> list[Accent]:
    """With those in the rest after it, or before the first, which its players strike."""
    index = layout.index_of(section)
    end_s = min((each.start_s for each in layout.sections[index + 1 :]), default=section.end_s)
    return accents_in(layout, replace(section, start_s=section.start_s if index else 0, end_s=end_s))


def completed_layout(layout: Layout, take: Take) -> SettledLayout:
    """Lyrics, a tempo, a key or a metre that the edit leaves out are the take's, as are times that it only rounds."""
    old = take.layout
    if take.codes.conditions.lyrics and not layout.has_lyrics:  # they were given beside the layout, not in it
        sung = {(section.id, section.label): section.lyrics for section in old.sections}
        layout = replace(
            layout,
            sections=tuple(replace(each, lyrics=sung.get((each.id, each.label), "")) for each in layout.sections),
        )
    exact = with_exact_times(old, layout)
    if any(abs(a.end_s - b.end_s) > SAME_LENGTH_S for a, b in zip(exact.sections, layout.sections, strict=True)):
        log.warning("The layout's times are rounded, which is no edit. The take's exact times are kept.")
    check_duration(exact.duration_s)
    completed = replace(
        exact,
        bpm=layout.bpm or old.bpm,
        key=layout.key or old.key,
        time_signature=layout.time_signature or old.time_signature,
    ).settled()
    return in_whole_bars(completed) if take.codes.settings.loop else completed


def _starts(layout: Layout) -> list[float]:
    return [round(section.start_s, 3) for section in layout.sections]


def _why_nothing_is_kept(old: SettledLayout, new: SettledLayout) -> str:
    was, now = (f"{each.bpm:g} bpm, {each.key}, {each.time_signature}" for each in (old, new))
    if was != now:
        return f"the layout is in {now} and the take in {was}"
    return "every other section of the layout differs from the take's"


def with_ending_at_the_end(
    take: Take, new: SettledLayout, sources: Mapping[Section, Source], loop: bool
) -> dict[Section, Source]:
    """Cut to whole bars where new music follows: the song's new ending, or what takes the place of its old one."""
    old, bar_s, had_ending = take.layout, bar_seconds(new.bpm, new.time_signature), not take.codes.settings.loop
    ending_s, result = max(ENDING_BARS * bar_s, _SHORTEST_ENDING_S), {}
    for section, source in sources.items():
        length_s, left_s = source.length_s, old.duration_s - source.start_s
        if not (had_ending and abs(left_s - (new.duration_s - section.start_s)) < SAME_LENGTH_S):
            if section == new.sections[-1] and not loop:
                length_s = min(length_s, section.duration_s - ending_s)
            if source.section == old.sections[-1] and had_ending:  # a model may have faded out over many more bars
                audio = take.waveform[:, round(source.section.start_s * take.sample_rate) :]
                length_s = min(length_s, left_s - ending_s, fade_start_s(audio, take.sample_rate) - source.offset_s)
        if length_s < section.duration_s - SAME_LENGTH_S:
            length_s = (length_s + SAME_LENGTH_S) // bar_s * bar_s
        if length_s > 0:
            result[section] = replace(source, length_s=length_s)
    return result
