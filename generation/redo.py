"""Making some sections or parts of a take again, in context, and leaving the rest as it was."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import overload
from weakref import WeakValueDictionary

import torch
from einops import repeat
from torch import Tensor

from ..audio.editing.level import CEILING, gain_under_ceiling, peak
from ..audio.editing.splice import Splice, spans_of
from ..layout import Layout
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from ..planning import Request
from .conforming import in_step
from .denoising import render_latents
from .flow_matching import Kept
from .guide import cover, require_own_guide
from .loop_region import close_region
from .render import play, require_own_weights
from .repainting import Repainting
from .revision import Revision, revise
from .rewriting import FrameMap, frame_map, rewritten, taken_over
from .settings import take_seeds
from .take import Codes, Take

log = logging.getLogger(__name__)


def redo(
    model: Model,
    take: Take,
    layout: Layout | None = None,
    sections: Collection[str] = (),
    *,
    parts: Collection[str] = (),
    prompt: str | Request = "",
    append: str = "",
    strength: float = 1.0,
    seed: int = 0,
    takes: int = 1,
    progress: Progress = no_progress,
) -> Sequence[Take]:
    """New versions of `take` that follow the edited `layout`, and keep all the music that they can.

    New music is written for the `sections` (ids, labels or families), or only for their `parts` (instruments, or
    "melody"). Those sections, or else all, are played as another `prompt` has it. `append` lists sections to add:
    "verse, chorus". On ACE-Step, a `strength` under 1 makes a looser cover, with or without another prompt.
    Each version after the first is rendered when it is asked for, so going through many takes the memory of one or two.
    """
    take = replace(take, settings=replace(take.settings, strength=strength))
    revision = revise(take, layout, sections, parts, prompt, append, covers=strength < 1)
    versions = remake(model, take, revision, take_seeds(seed, takes), progress)
    log.warning("%s", revision.as_text())
    return versions


def remake(model: Model, take: Take, revision: Revision, seeds: Sequence[int], progress: Progress) -> Sequence[Take]:
    """A version for each seed."""
    if take.loop_sections:
        take = replace(take, loop_sections=revision.region(take.loop_s))
    if take.codes.conditions.is_recording and not revision.loop:
        return _remade_recording(model, Repainting(model, take, revision, progress), seeds, progress)
    take = in_step(model, take, progress)
    require_own_weights(model, take)
    require_own_guide(model, take.codes)
    frames, clips = frame_map(model, take.codes, revision), revision.clips()
    splice = Splice(take.waveform, take.sample_rate, clips, revision.new.duration_s, revision.loop) if clips else None
    batch, is_new_code = rewritten(model, take, revision, seeds, progress)
    is_kept = _kept_latents(model, revision, frames, is_new_code)
    described = () if isinstance(model, HasParts) else revision.with_other_roles  # parts are rearranged exactly

    @torch.no_grad()
    def version(index: int) -> Take:
        codes = batch[index]
        if codes.settings.steering.guide:  # a guide that was saved has been rearranged, and is listened to again
            kept = frames.sources.masked_fill(~is_kept[:, 0], -1) if take.codes.guide else frames.sources
            codes = cover(model, codes, progress)
            codes = replace(codes, indices=taken_over(take.codes.indices, kept, codes.indices))
        latents = _repainted(model, take, codes, frames.sources, is_kept, described, progress)
        return played_again(model, take, codes, latents, progress, splice)

    return _LazyTakes(version, len(seeds))


def _remade_recording(model: Model, repainting: Repainting, seeds: Sequence[int], progress: Progress) -> Sequence[Take]:
    @torch.no_grad()
    def version(index: int) -> Take:
        return played_again(model, repainting.take, *repainting.version(seeds[index]), progress, repainting.splice)

    return _LazyTakes(version, len(seeds))


def played_again(
    model: Model, take: Take, codes: Codes, latents: Tensor, progress: Progress, splice: Splice | None = None
) -> Take:
    """The take with other codes and latents, at its own level. Only what `splice` does not keep is played."""
    new = play(model, codes, latents, progress, splice.spans if splice else None)
    if splice:
        gain = splice.matching_gain(new, take.gain)
        new = splice(new, gain)
    else:
        gain = take.gain * gain_under_ceiling(new, max(CEILING, peak(take.waveform)) / take.gain)
        new *= gain
    revised = replace(take, codes=codes, latents=latents, waveform=new, gain=gain, fingerprint=model.fingerprint)
    edges = [round(time_s * take.sample_rate) for time_s in revised.loop_s or ()]
    if not splice or any(map(splice.changes, edges)):
        close_region(model, revised, progress)
    return revised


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


def _kept_latents(model: Model, revision: Revision, frames: FrameMap, is_new_code: Tensor) -> Tensor:
    """Bool [code frames, 1 or channels]. A model without parts covers the codes of a rearranged section."""
    has_music = frames.sources[:, None] >= 0
    if isinstance(model, HasParts):
        return has_music & ~frames.within(revision.recaptioned)[:, None] & ~model.channels_of(is_new_code)
    return has_music & ~frames.within([each for each in revision.sources if each not in revision.kept])[:, None]


def _repainted(
    model: Model,
    take: Take,
    codes: Codes,
    sources: Tensor,
    is_kept: Tensor,
    described: Collection[str],
    progress: Progress,
) -> Tensor:
    """The take's latents in their new places, with those that are not kept made to fit between them."""
    by_code = take.latents.unflatten(0, (len(take.codes.indices), -1))[sources]
    changed = spans_of(~is_kept.all(1).numpy())
    for excerpt in model.excerpts(codes.played_layout, changed) if changed else ():
        part = slice(excerpt.frames.start, excerpt.frames.stop)
        where = repeat(is_kept[part], "code channel -> (code frame) channel", frame=by_code.shape[1])
        kept = Kept(by_code[part].flatten(0, 1), where)
        made = render_latents(model, codes, take.settings, progress, kept, excerpt, described)
        by_code[part] = made.view_as(by_code[part])
    return by_code.flatten(0, 1)
