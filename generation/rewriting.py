"""The codes of a revised take: the old ones in their new places, and the LM's for the rest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import Section, SettledLayout, bar_seconds
from ..layout.arrangement import Arrangement, arranged
from ..layout.changes import SAME_LENGTH_S, Source
from ..layout.region import without_relations
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from ..planning.planner import plan
from .compose import OPEN, compose, open_codes, write_codes
from .denoising import render_latents, with_defaults
from .guide import code_writer
from .looping import played_layout
from .revision import Revision
from .settings import RenderSettings, derive_seed
from .take import Codes, Take

_ALREADY_A_COPY = 0.8
_SKETCH_S = 20


@dataclass(frozen=True)
class FrameMap:
    """A revision in one model's code frames. A loop's overhang goes with its first section."""

    spans: Mapping[Section, range]  # of the new sections
    overhang: range
    sources: Tensor  # [frames]: the old frame whose music each one keeps, or -1

    def within(self, sections: Collection[Section]) -> Tensor:
        """Bool [frames]."""
        inside = torch.zeros(len(self.sources), dtype=torch.bool)
        for section in sections:
            inside[self.spans[section].start : self.spans[section].stop] = True
        if next(iter(self.spans)) in sections:
            inside[self.overhang.start : self.overhang.stop] = True
        return inside


def frame_map(model: Model, old: Codes, revision: Revision) -> FrameMap:
    old_layout, new_layout = played_layout(old.layout, old.settings.loop), played_layout(revision.new, revision.loop)
    old_spans, spans = (
        dict(zip(layout.sections, model.code_spans(layout), strict=True)) for layout in (old_layout, new_layout)
    )
    music, overhang = dict(revision.sources), new_layout.sections[-1]
    if revision.loop and (opening := music.get(new_layout.sections[0])):
        is_as_it_was = old.settings.loop and opening.start_s == old_layout.sections[0].start_s
        copied, offset_s = (old_layout.sections[-1], 0.0) if is_as_it_was else (opening.section, opening.offset_s)
        music[overhang] = Source(copied, offset_s, min(opening.length_s, overhang.duration_s, copied.duration_s))
    sources = torch.full((spans[overhang].stop,), -1)
    for section, source in music.items():
        span, before = spans[section], old_spans[source.section]
        first = before.start + round(len(before) * source.offset_s / source.section.duration_s)
        is_whole = source.length_s > section.duration_s - SAME_LENGTH_S
        n_frames = len(span) if is_whole else round(len(span) * source.length_s / section.duration_s)
        if before:  # what moved may have gained a frame by rounding
            sources[span.start : span.start + n_frames] = torch.arange(first, first + n_frames).clamp(max=before[-1])
    old_rests = dict(_rests(old_spans))
    counterparts: dict[Section | None, Section] = {section: source.section for section, source in music.items()}
    for around, rest in _rests(spans):
        was = old_rests.get(tuple(counterparts.get(each, each) for each in around))
        if was and abs(len(was) - len(rest)) <= 1:  # a rest that differs by more has been edited
            sources[rest.start : rest.stop] = torch.arange(was.start, was.start + len(rest)).clamp(max=was[-1])
    return FrameMap(spans, spans.pop(overhang) if revision.loop else range(0), sources)


def _rests(spans: Mapping[Section, range]) -> Iterator[tuple[tuple[Section | None, ...], range]]:
    """The frames between each two sections. The first comes after None."""
    for (first, before), (second, after) in pairwise([(None, range(0)), *spans.items()]):
        yield (first, second), range(before.stop, after.start)


def taken_over(old: Tensor, sources: Tensor, new: Tensor) -> Tensor:
    return torch.where(sources[:, None] >= 0, old[sources], new)


@torch.no_grad()
def rewritten(
    model: Model, take: Take, revision: Revision, seeds: Sequence[int], progress: Progress
) -> tuple[list[Codes], Tensor]:
    """Codes for each seed, which with a guide are the guide's, and bool [frames, codebooks] for those that are new."""
    old = replace(take.codes, conditions=revision.conditions)
    settings = replace(old.settings, loop=revision.loop)
    writer, writing = code_writer(model, settings)
    frames, layout = frame_map(writer, old, revision), revision.new
    arrangements, codebooks = _arrangements(model, writer, take, revision)
    given = open_codes(writer, played_layout(layout, revision.loop))
    avoided = torch.full_like(given, OPEN)
    # Takes of release 0.1 do not hold their guide, so theirs is written anew.
    before = old.guide if settings.steering.guide else old
    if before and before.code_space == writer.code_space:
        given = taken_over(before.indices, frames.sources, given)
        for section, chosen in codebooks.items():
            for codebook in chosen:
                if section in revision.renewed and layout.prototype_of(section) not in revision.renewed:
                    span, rest = frames.spans[section], int(writer.rest_codes()[codebook])
                    avoided[span, codebook] = _avoided(layout, section, given[span, codebook], rest)
                given[frames.within([section]), codebook] = OPEN
        layout = _loosened(writer, before.indices, revision)
    is_new, written = given == OPEN, [given] * len(seeds)
    if is_new.any():
        code_seeds = [derive_seed("redo", old.seed, *old.redo_seeds, each) for each in seeds]
        played = played_layout(arranged(layout, arrangements), revision.loop)
        written = write_codes(writer, old.conditions, played, given, code_seeds, writing, progress, avoided)
    revised = replace(
        old, layout=revision.new, settings=settings, code_space=writer.code_space, arrangements=arrangements
    )
    return [
        replace(revised, indices=indices, redo_seeds=(*old.redo_seeds, seed))
        for indices, seed in zip(written, seeds, strict=True)
    ], is_new


def _avoided(layout: SettledLayout, section: Section, part: Tensor, rest: int) -> Tensor:
    """A part that is written again should not open with the same notes, nor stay silent in a bar where it was."""
    share = min(1, bar_seconds(layout.bpm, layout.time_signature) / section.duration_s)
    n_in_bar, avoided = max(1, round(len(part) * share)), torch.full_like(part, OPEN)
    avoided[:n_in_bar] = part[:n_in_bar].masked_fill(part[:n_in_bar] == rest, OPEN)
    avoided[::n_in_bar][[bool((bar == rest).all()) for bar in part.split(n_in_bar)]] = rest
    return avoided


def played_arrangements(model: Model, writer: HasParts, take: Take) -> dict[str, Arrangement]:
    """By section id, as the take plays them. Nothing is known of the timbre of a guide, which is not saved."""
    played = take.codes.played_layout
    timbres = writer.timbres(take.latents, played) if writer is model else [None] * len(played.sections)
    return {
        section.id: replace(writer.arrangement_of(section), timbre=timbre)
        for section, timbre in zip(played.sections, timbres, strict=True)
    }


def _arrangements(
    model: Model, writer: Model, take: Take, revision: Revision
) -> tuple[dict[str, Arrangement], dict[Section, list[int]]]:
    """Those of the new sections, and the codebooks that each has written again within its old music."""
    if not isinstance(writer, HasParts):
        if revision.renewed:
            raise MusicLayoutError(
                f"{model.name} writes all parts together, so it cannot redo one alone. Name only sections, or use mini."
            )
        return {}, {}
    if not revision.sources:
        return {}, {}
    before = played_arrangements(model, writer, take)
    arrangements: dict[str, Arrangement] = {}
    codebooks: dict[Section, list[int]] = {}
    for section in revision.new.sections:
        if source := revision.sources.get(section):
            renewed = revision.renewed.get(section, ())
            arrangement, codebooks[section] = writer.rearrange(before[source.section.id], section, renewed)
        else:
            neighbour = min(revision.old.sections, key=lambda each: abs(each.start_s - section.start_s))
            arrangement = replace(writer.arrangement_of(section), timbre=before[neighbour.id].timbre)
        arrangements[section.id] = arrangement
    if revision.recaptioned:
        timbre = _timbre_of(writer, revision.conditions.caption)
        arrangements |= {each.id: replace(arrangements[each.id], timbre=timbre) for each in revision.recaptioned}
    if revision.renewed and not any(codebooks.get(section, True) for section in revision.renewed):
        raise MusicLayoutError("There is no melody there to redo. Add a lead instrument, or name other sections.")
    return arrangements, codebooks


def _timbre_of(model: Model, caption: str) -> int:
    """That of a short piece made for the caption. Given old codes, the renderer would follow them and not the words."""
    assert isinstance(model, HasParts)
    (sketch,) = compose(model, caption, plan(model, caption, duration_s=_SKETCH_S))
    latents = render_latents(model, sketch, with_defaults(model, RenderSettings()), no_progress)
    return model.timbres(latents, sketch.layout)[0]


def _loosened(model: Model, codes: Tensor, revision: Revision) -> SettledLayout:
    """The new layout, but for repeats that would come back as they are, although they or their parts are named."""
    layout = revision.new
    old_codes = {
        section.id: codes[span.start : span.stop]
        for section, span in zip(revision.old.sections, model.code_spans(revision.old), strict=True)
    }

    def loosened(section: Section) -> Section:
        prototype = layout.prototype_of(section)
        if not prototype or prototype not in revision.sources or prototype in revision.renewed:
            return section
        if section in revision.renewed:
            return without_relations(section)
        if section.id not in revision.named or section.id not in old_codes or layout.variation_of(section) != "same":
            return section
        own, source = old_codes[section.id], old_codes[revision.sources[prototype].section.id]
        shared = min(len(own), len(source))
        is_a_copy = float((own[:shared] == source[:shared]).float().mean()) > _ALREADY_A_COPY
        return replace(section, variation="light_var") if is_a_copy else section

    return replace(layout, sections=tuple(map(loosened, layout.sections)))
