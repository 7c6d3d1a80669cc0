"""Making some sections of a take again, in context, and leaving the rest as it was."""

from collections.abc import Collection
from dataclasses import replace

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import Layout, Section
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .changes import unchanged_sections
from .compose import open_codes, write_codes
from .looping import in_whole_bars
from .render import play, render_latents, require_own_weights
from .sampler import Kept
from .settings import check_duration, derive_seed, take_seeds
from .splice import splice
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
    """New versions of `take` in which the named `sections`, and those that `layout` changes, are made again."""
    require_own_weights(model, take)
    if isinstance(sections, str):
        sections = [name.strip() for name in sections.split(",") if name.strip()]
    old, seeds = take.codes, take_seeds(seed, takes)
    layout = _completed(layout or old.layout, take)
    unchanged = unchanged_sections(old.layout, layout, sections)
    if list(unchanged.values()) == list(old.layout.sections) and _starts(layout) == _starts(old.layout):
        raise MusicLayoutError("Nothing to redo: name some sections, or give a layout that differs from the take's.")

    edited = replace(old, layout=layout)
    sources = _source_frames(model, old.played_layout, edited.played_layout, unchanged)
    given = torch.where(sources[:, None] >= 0, old.indices[sources], open_codes(model, edited.played_layout))
    per_code = len(take.latents) // len(old.indices)
    kept = Kept(
        take.latents.unflatten(0, (-1, per_code))[sources].flatten(0, 1),
        (sources >= 0).repeat_interleave(per_code)[:, None],
    )
    to_write = _loosened(model, take, edited.played_layout, unchanged, sections)
    code_seeds = [derive_seed("redo", old.seed, *old.redo_seeds, each) for each in seeds]
    written = write_codes(model, old.prompt, to_write, given, code_seeds, old.settings, progress)

    results = []
    for indices, redo_seed in zip(written, seeds, strict=True):
        codes = replace(edited, indices=indices, redo_seeds=(*old.redo_seeds, redo_seed))
        latents = render_latents(model, codes, take.settings, take.timbre, progress, kept)
        waveform = splice(take, play(model, codes, latents, progress) * take.gain, layout, unchanged)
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
    old_spans = dict(zip(old.sections, model.code_spans(old), strict=True))
    spans = model.code_spans(new)
    sources = torch.full((spans[-1].stop,), -1)
    for section, span in zip(new.sections, spans, strict=True):
        if section in unchanged and (before := old_spans[unchanged[section]]):
            # A section that moved may have gained or lost a frame by rounding.
            sources[span.start : span.stop] = torch.arange(before.start, before.start + len(span)).clamp(max=before[-1])
    return sources


def _loosened(
    model: Model, take: Take, layout: Layout, unchanged: dict[Section, Section], named: Collection[str]
) -> Layout:
    """A named repeat that already copies its prototype would come back as it is, so it is written as a variation."""
    spans = dict(zip(take.codes.played_layout.sections, model.code_spans(take.codes.played_layout), strict=True))
    by_id = {section.id: span for section, span in spans.items()}

    def is_a_copy(section: Section) -> bool:
        prototype = layout.prototype_of(section)
        if section.id not in named or section.id not in by_id or prototype not in unchanged:
            return False
        assert prototype
        own, source = (
            take.codes.indices[span.start : span.stop] for span in (by_id[section.id], spans[unchanged[prototype]])
        )
        shared = min(len(own), len(source))
        return (
            layout.variation_of(section) == "same"
            and float((own[:shared] == source[:shared]).float().mean()) > _ALREADY_A_COPY
        )

    sections = (replace(each, variation="light_var") if is_a_copy(each) else each for each in layout.sections)
    return replace(layout, sections=tuple(sections))
