"""What a redo keeps of a take and what it makes again, worked out from the layouts without a model."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..audio.editing.level import fade_start_s
from ..audio.editing.splice import Clip
from ..errors import MusicLayoutError
from ..layout import Layout, Section, SettledLayout, bar_seconds
from ..layout.changes import SAME_LENGTH_S, unchanged_sections, with_exact_times
from ..layout.region import named_sections
from .looping import in_whole_bars
from .settings import check_duration
from .steering import ENDING_BARS
from .take import Take

log = logging.getLogger(__name__)
_SHORTEST_ENDING_S = 2.0


@dataclass(frozen=True)
class Revision:
    old: SettledLayout
    new: SettledLayout
    named: Collection[str]  # ids
    kept: dict[Section, Section]  # the old section for each new one that keeps its music
    kept_s: dict[Section, float]  # how much of it, for those that gain or lose the song's ending

    def clips(self) -> list[Clip]:
        """Kept sections that follow one another as they did before are one clip, with the rests between them."""
        clips: list[Clip] = []
        joinable = 0  # the index of the old section that would continue the last clip, or open the song
        for section in self.new.sections:
            if not (before := self.kept.get(section)):
                joinable = -1
                continue
            start_s, moved_s = section.start_s, section.start_s - before.start_s
            last = clips[-1] if clips else Clip(0, 0)
            if self.old.index_of(before) == joinable and abs(moved_s - last.moved_s) < SAME_LENGTH_S:
                start_s, moved_s, clips = last.start_s, last.moved_s, clips[:-1]
            clips.append(Clip(start_s, section.start_s + self.kept_s.get(section, section.duration_s), moved_s))
            joinable = -1 if section in self.kept_s else self.old.index_of(before) + 1
        return clips

    def as_text(self) -> str:
        if not self.kept:
            return "Remade every section."
        remade = [
            f"{'the end of ' if section in self.kept_s else ''}{section.id} ({section.label})"
            for section in self.new.sections
            if section in self.kept_s or section not in self.kept
        ]
        return f"Remade {', '.join(remade)}." if remade else "Remade no section, only the joins between them."


def revise(take: Take, layout: Layout | None, sections: Collection[str]) -> Revision:
    """Refuses a redo that would change nothing, or that names some sections and would replace them all."""
    old, new = take.layout, _completed(layout or take.layout, take)
    names = sections if isinstance(sections, str) else ",".join(sections)
    named = [section.id for section in named_sections(new, names)]
    kept = unchanged_sections(old, new, named)
    if list(kept.values()) == list(old.sections) and _starts(new) == _starts(old):
        raise MusicLayoutError("Nothing to redo: name some sections, or give a layout that differs from the take's.")
    if not kept and 0 < len(named) < len(new.sections):
        raise MusicLayoutError(
            f"Redoing {', '.join(named)} would replace the whole song, because {_why_nothing_is_kept(old, new)}. "
            "Start from the take's own layout. To make all of it again, name no sections."
        )
    kept_s = {} if take.codes.settings.loop else _before_endings_s(take, new, kept)
    kept = {section: before for section, before in kept.items() if kept_s.get(section) != 0}
    return Revision(old, new, named, kept, {section: seconds for section, seconds in kept_s.items() if seconds})


def _completed(layout: Layout, take: Take) -> SettledLayout:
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
    metadata = layout.bpm or old.bpm, layout.key or old.key, layout.time_signature or old.time_signature
    completed = Layout(exact.sections, *metadata).settled()
    return in_whole_bars(completed) if take.codes.settings.loop else completed


def _starts(layout: Layout) -> list[float]:
    return [round(section.start_s, 3) for section in layout.sections]


def _why_nothing_is_kept(old: SettledLayout, new: SettledLayout) -> str:
    was, now = (f"{each.bpm:g} bpm, {each.key}, {each.time_signature}" for each in (old, new))
    if was != now:
        return f"the layout is in {now} and the take in {was}"
    return "every other section of the layout differs from the take's"


def _before_endings_s(take: Take, new: SettledLayout, kept: dict[Section, Section]) -> dict[Section, float]:
    """The whole bars that are kept of a section that has stopped being the last, and of one that has become it."""
    bar_s, old_last, kept_s = bar_seconds(new.bpm, new.time_signature), take.layout.sections[-1], {}
    for section, before in kept.items():
        if (before == old_last) == (section == new.sections[-1]):
            continue
        start_s = section.duration_s - max(ENDING_BARS * bar_s, _SHORTEST_ENDING_S)
        if before == old_last:  # a model may have faded out over many more bars
            audio = take.waveform[:, round(before.start_s * take.sample_rate) :]
            start_s = min(start_s, fade_start_s(audio, take.sample_rate))
        kept_s[section] = max(0, (start_s + SAME_LENGTH_S) // bar_s) * bar_s
    return kept_s
