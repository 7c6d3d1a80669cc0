"""Making some sections of a take again, in context, and leaving the rest as it was."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor

from ..audio.editing.splice import Splice, spans_of
from ..errors import MusicLayoutError
from ..layout import Layout, Section
from ..layout.changes import unchanged_sections
from ..layout.region import named_sections
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .compose import open_codes, write_codes
from .flow_matching import Kept
from .looping import in_whole_bars
from .render import play, render_latents, require_own_weights
from .settings import check_duration, derive_seed, take_seeds
from .take import Take

_ALREADY_A_COPY = 0.8


@torch.no_grad()
def redo(
    model: Model,
    take: Take,
    layout: Layout | None = None,
    sections: Collection[str] = (),
    *,
    seed: int = 0,
    takes: int = 1,
    progress: Progress = no_progress,
) -> list[Take]:
    """New versions of `take` that remake the `sections` (ids, labels or families) and those that `layout` changes."""
    require_own_weights(model, take)
    old, seeds = take.codes, take_seeds(seed, takes)
    layout = _completed(layout or old.layout, take)
    names = sections if isinstance(sections, str) else ",".join(sections)
    named = [section.id for section in named_sections(layout, names)]
    unchanged = unchanged_sections(old.layout, layout, named)
    if list(unchanged.values()) == list(old.layout.sections) and _starts(layout) == _starts(old.layout):
        raise MusicLayoutError("Nothing to redo: name some sections, or give a layout that differs from the take's.")

    edited = replace(old, layout=layout)
    old_played, played = old.played_layout, edited.played_layout
    sources = _source_frames(model, old_played, played, unchanged)
    given = torch.where(sources[:, None] >= 0, old.indices[sources], open_codes(model, played))
    changed = spans_of((sources < 0).numpy())
    excerpts = model.excerpts(played, changed) if changed else []
    old_latents = take.latents.unflatten(0, (len(old.indices), -1))  # by code frame
    splice = Splice(take, layout, unchanged, old.settings.loop)
    to_write = _loosened(model, old_played, old.indices, played, unchanged, named)
    code_seeds = [derive_seed("redo", old.seed, *old.redo_seeds, each) for each in seeds]
    written = write_codes(model, old.conditions, to_write, given, code_seeds, old.settings, progress)

    results = []
    for indices, redo_seed in zip(written, seeds, strict=True):
        codes = replace(edited, indices=indices, redo_seeds=(*old.redo_seeds, redo_seed))
        by_code = old_latents[sources]
        for excerpt in excerpts:
            part = slice(excerpt.frames.start, excerpt.frames.stop)
            kept = Kept(by_code[part].flatten(0, 1), (sources[part] >= 0).repeat_interleave(by_code.shape[1])[:, None])
            made = render_latents(model, codes, take.settings, progress, kept, excerpt)
            by_code[part] = made.view_as(by_code[part])
        latents = by_code.flatten(0, 1)
        waveform = splice(play(model, codes, latents, progress, splice.spans))
        results.append(replace(take, codes=codes, latents=latents, waveform=waveform))
    return results


def _completed(layout: Layout, take: Take) -> Layout:
    """A tempo, key or metre that the edit leaves out is the take's."""
    check_duration(layout.duration_s)
    old = take.layout
    layout = Layout(
        layout.sections, layout.bpm or old.bpm, layout.key or old.key, layout.time_signature or old.time_signature
    )
    return in_whole_bars(layout) if take.codes.settings.loop else layout


def _starts(layout: Layout) -> list[float]:
    return [round(section.start_s, 3) for section in layout.sections]


def _source_frames(model: Model, old: Layout, new: Layout, unchanged: dict[Section, Section]) -> Tensor:
    """For each new code frame, the old one that it keeps, or -1."""
    old_parts, new_parts = _parts(model, old), _parts(model, new)
    sources = torch.full((model.code_spans(new)[-1].stop,), -1)
    counterparts = dict([(None, None), *unchanged.items()])
    for sections, span in new_parts.items():
        if not set(sections) <= counterparts.keys():
            continue
        before = old_parts.get(tuple(counterparts[section] for section in sections))
        # What moved may have gained or lost a frame by rounding. A rest that differs by more has been edited.
        if before and (len(sections) == 1 or abs(len(before) - len(span)) <= 1):
            sources[span.start : span.stop] = torch.arange(before.start, before.start + len(span)).clamp(max=before[-1])
    return sources


def _parts(model: Model, layout: Layout) -> dict[tuple[Section | None, ...], range]:
    """The frames of each section, and of the rest between each two. The first comes after None."""
    spans = dict(zip((None, *layout.sections), (range(0), *model.code_spans(layout)), strict=True))
    parts: dict[tuple[Section | None, ...], range] = {(section,): spans[section] for section in layout.sections}
    return parts | {(first, second): range(spans[first].stop, spans[second].start) for first, second in pairwise(spans)}


def _loosened(
    model: Model, old: Layout, codes: Tensor, layout: Layout, unchanged: dict[Section, Section], named: Collection[str]
) -> Layout:
    """A named repeat that already copies its prototype would come back as it is, so it is written as a variation."""
    old_codes = {
        section.id: codes[span.start : span.stop]
        for section, span in zip(old.sections, model.code_spans(old), strict=True)
    }

    def is_a_copy(section: Section) -> bool:
        prototype = layout.prototype_of(section)
        if section.id not in named or section.id not in old_codes or prototype not in unchanged:
            return False
        assert prototype
        own, source = old_codes[section.id], old_codes[unchanged[prototype].id]
        shared = min(len(own), len(source))
        return (
            layout.variation_of(section) == "same"
            and float((own[:shared] == source[:shared]).float().mean()) > _ALREADY_A_COPY
        )

    sections = (replace(each, variation="light_var") if is_a_copy(each) else each for each in layout.sections)
    return replace(layout, sections=tuple(sections))
