"""Making some sections of a take again, in context, and leaving the rest as it was."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import overload
from weakref import WeakValueDictionary

import torch
from einops import repeat
from torch import Tensor

from ..audio.editing.splice import Splice, spans_of
from ..layout import Layout, Section, SettledLayout
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .compose import open_codes, write_codes
from .denoising import render_latents
from .flow_matching import Kept
from .guide import code_writer, cover, require_own_guide
from .looping import played_layout
from .render import play, require_own_weights
from .revision import Revision, revise
from .settings import derive_seed, take_seeds
from .take import Codes, Take

log = logging.getLogger(__name__)
_ALREADY_A_COPY = 0.8


def redo(
    model: Model,
    take: Take,
    layout: Layout | None = None,
    sections: Collection[str] = (),
    *,
    seed: int = 0,
    takes: int = 1,
    progress: Progress = no_progress,
) -> Sequence[Take]:
    """New versions of `take` that remake the `sections` (ids, labels or families) and those that `layout` changes.

    Each version after the first is rendered when it is asked for, so going through many takes the memory of one or two.
    """
    require_own_weights(model, take)
    require_own_guide(model, take.codes)
    seeds, revision, loop = take_seeds(seed, takes), revise(take, layout, sections), take.codes.settings.loop
    sources = _source_frames(model, revision, loop)
    splice = Splice(take.waveform, take.sample_rate, revision.clips(), revision.new.duration_s, loop)
    batch = _rewritten(model, take.codes, revision, seeds, progress)

    @torch.no_grad()
    def version(index: int) -> Take:
        codes = batch[index]
        if codes.settings.steering.guide:
            codes = cover(model, codes, progress)
            codes = replace(codes, indices=_taken_over(take.codes.indices, sources, codes.indices))
        latents = _repainted(model, take, codes, sources, progress)
        new = play(model, codes, latents, progress, splice.spans)
        gain = splice.matching_gain(new, take.gain)
        return replace(
            take, codes=codes, latents=latents, waveform=splice(new, gain), gain=gain, fingerprint=model.fingerprint
        )

    versions = _LazyTakes(version, takes)
    log.warning("%s", revision.as_text())
    return versions


class _LazyTakes(Sequence[Take]):
    """Holds the take that was last asked for. Any other that the caller has let go of is made again, alike."""

    def __init__(self, make: Callable[[int], Take], n_takes: int) -> None:
        self._make, self._indices = make, range(n_takes)
        self._alive: WeakValueDictionary[int, Take] = WeakValueDictionary()
        self._latest = self[0]  # now, so that what can go wrong does so in the call

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Take: ...
    @overload
    def __getitem__(self, index: slice) -> list[Take]: ...
    def __getitem__(self, index: int | slice) -> Take | list[Take]:
        if isinstance(index, slice):
            return [self[each] for each in self._indices[index]]
        index = self._indices[index]
        self._latest = self._alive[index] = self._alive.get(index) or self._make(index)
        return self._latest


def _rewritten(model: Model, old: Codes, revision: Revision, seeds: list[int], progress: Progress) -> list[Codes]:
    """For each seed, the codes with those of the remade sections written again. With a guide, they are the guide's."""
    (writer, settings), loop = code_writer(model, old.settings), old.settings.loop
    layout = played_layout(revision.new, loop)
    given = open_codes(writer, layout)
    # Takes of release 0.1 do not hold their guide, so theirs is written anew.
    before = old.guide if old.settings.steering.guide else old
    if before and before.code_space == writer.code_space:
        given = _taken_over(before.indices, _source_frames(writer, revision, loop), given)
        layout = _loosened(writer, before.indices, revision, layout)
    code_seeds = [derive_seed("redo", old.seed, *old.redo_seeds, each) for each in seeds]
    written = write_codes(writer, old.conditions, layout, given, code_seeds, settings, progress)
    return [
        replace(
            old, layout=revision.new, indices=indices, code_space=writer.code_space, redo_seeds=(*old.redo_seeds, seed)
        )
        for indices, seed in zip(written, seeds, strict=True)
    ]


def _taken_over(old: Tensor, sources: Tensor, new: Tensor) -> Tensor:
    return torch.where(sources[:, None] >= 0, old[sources], new)


def _repainted(model: Model, take: Take, codes: Codes, sources: Tensor, progress: Progress) -> Tensor:
    """The take's latents in their new places, with those of the new codes made to fit between them."""
    by_code = take.latents.unflatten(0, (len(take.codes.indices), -1))[sources]
    changed = spans_of((sources < 0).numpy())
    for excerpt in model.excerpts(codes.played_layout, changed) if changed else ():
        part = slice(excerpt.frames.start, excerpt.frames.stop)
        is_kept = repeat(sources[part] >= 0, "code -> (code frame) 1", frame=by_code.shape[1])
        made = render_latents(
            model, codes, take.settings, progress, Kept(by_code[part].flatten(0, 1), is_kept), excerpt
        )
        by_code[part] = made.view_as(by_code[part])
    return by_code.flatten(0, 1)


def _source_frames(model: Model, revision: Revision, loop: bool) -> Tensor:
    """For each new code frame, the old one that it keeps, or -1."""
    old, new = played_layout(revision.old, loop), played_layout(revision.new, loop)
    old_parts, new_parts = _parts(model, old), _parts(model, new)
    sources = torch.full((model.code_spans(new)[-1].stop,), -1)
    counterparts = dict([(None, None), *revision.kept.items()])
    for sections, span in new_parts.items():
        if not set(sections) <= counterparts.keys():
            continue
        before = old_parts.get(tuple(counterparts[section] for section in sections))
        # What moved may have gained or lost a frame by rounding. A rest that differs by more has been edited.
        if before and (len(sections) == 1 or abs(len(before) - len(span)) <= 1):
            sources[span.start : span.stop] = torch.arange(before.start, before.start + len(span)).clamp(max=before[-1])
    for section, kept_s in revision.kept_s.items():
        span = new_parts[(section,)]
        sources[span.start + round(len(span) * kept_s / section.duration_s) : span.stop] = -1
    return sources


def _parts(model: Model, layout: SettledLayout) -> dict[tuple[Section | None, ...], range]:
    """The frames of each section, and of the rest between each two. The first comes after None."""
    spans = dict(zip((None, *layout.sections), (range(0), *model.code_spans(layout)), strict=True))
    parts: dict[tuple[Section | None, ...], range] = {(section,): spans[section] for section in layout.sections}
    return parts | {(first, second): range(spans[first].stop, spans[second].start) for first, second in pairwise(spans)}


def _loosened(model: Model, codes: Tensor, revision: Revision, layout: SettledLayout) -> SettledLayout:
    """A named repeat that already copies its prototype would come back as it is, so it is written as a variation."""
    old_codes = {
        section.id: codes[span.start : span.stop]
        for section, span in zip(revision.old.sections, model.code_spans(revision.old), strict=True)
    }

    def is_a_copy(section: Section) -> bool:
        prototype = layout.prototype_of(section)
        if not (section.id in revision.named and section.id in old_codes and prototype and prototype in revision.kept):
            return False
        own, source = old_codes[section.id], old_codes[revision.kept[prototype].id]
        shared = min(len(own), len(source))
        return (
            layout.variation_of(section) == "same"
            and float((own[:shared] == source[:shared]).float().mean()) > _ALREADY_A_COPY
        )

    sections = (replace(each, variation="light_var") if is_a_copy(each) else each for each in layout.sections)
    return replace(layout, sections=tuple(sections))
