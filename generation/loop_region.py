"""The seam of a loop region, which lies between an intro and an outro."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from ..audio.editing.level import CEILING, gain_under_ceiling, peak
from ..layout import Section, SettledLayout
from ..layout.region import without_relations
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress
from .take import Take

_BEFORE_S, _AFTER_S = 0.01, 1.0


@dataclass(frozen=True)
class Seam:
    """The region's last section and then its first, as a piece of their own, in which the one rings over the other."""

    layout: SettledLayout
    latents: Tensor
    heard: range  # the samples of that piece around the jump
    n_before: int  # of them, before the jump
    region: range  # the take's samples

    def close(self, waveform: Tensor, heard: Tensor) -> None:
        """In place. Both ways into the region, and both ways on from its end, pass through what is `heard`."""
        (start, stop), n = (self.region.start, self.region.stop), self.n_before
        before, after = heard[:, :n], heard[:, n:]
        for edge in (start, stop) if start >= n else (stop,):
            waveform[:, edge - n : edge].lerp_(before, torch.linspace(0, 1, n))
        for part in (waveform[:, start : start + after.shape[1]], waveform[:, stop : stop + n]):
            part.lerp_(after[:, : part.shape[1]], torch.linspace(1, 0, part.shape[1]))


def with_region(model: Model, take: Take, first: str, last: str, progress: Progress) -> Take:
    """A take that is being made, with the sections from id `first` to id `last` as its loop region."""
    take = replace(take, loop_sections=(first, last))
    close_region(model, take, progress)
    return take


def close_region(model: Model, take: Take, progress: Progress) -> None:
    """In the waveform of a take that is being made, if it has a region."""
    if not (seam := seam_of(model, take)):
        return
    if isinstance(model, HasParts):
        heard = model.decode_spans(seam.latents, seam.layout, [seam.heard], progress)[:, seam.heard] * take.gain
    else:  # its frames do not fall on the region's edges, so only the samples are joined
        heard = functional.pad(take.waveform, (seam.n_before, 0))[:, seam.region.start :][:, : len(seam.heard)]
    seam.close(take.waveform, heard * gain_under_ceiling(heard, max(CEILING, peak(take.waveform))))


def seam_of(model: Model, take: Take) -> Seam | None:
    if take.codes.settings.loop or not (take.loop_s and take.loop_sections):
        return None
    layout, rate = take.codes.played_layout, take.sample_rate
    spans = dict(zip(layout.sections, model.code_spans(layout), strict=True))
    first, last = (next(each for each in spans if each.id == name) for name in take.loop_sections)
    starts_s = ((last, 0.0), (first, last.duration_s))
    joined = replace(
        layout,
        sections=tuple(_moved(section, start_s) for section, start_s in starts_s),
        hits=tuple(
            replace(hit, time_s=hit.time_s - section.start_s + start_s)
            for section, start_s in starts_s
            for hit in layout.hits
            if section.start_s <= hit.time_s < section.end_s
        ),
        sting_s=None,
    )
    frames = [
        torch.arange(spans[section].start, spans[section].start + len(span)).clamp(max=len(take.codes.indices) - 1)
        for section, span in zip((last, first), model.code_spans(joined), strict=True)
    ]
    latents = take.latents.unflatten(0, (len(take.codes.indices), -1))[torch.cat(frames)].flatten(0, 1)
    jump, n_before = round(last.duration_s * rate), round(min(_BEFORE_S, last.duration_s / 2) * rate)
    heard = range(jump - n_before, jump + round(min(_AFTER_S, first.duration_s / 2) * rate))
    return Seam(joined, latents, heard, n_before, range(round(first.start_s * rate), round(last.end_s * rate)))


def _moved(section: Section, start_s: float) -> Section:
    return replace(without_relations(section), id=f"{start_s:g}", start_s=start_s, end_s=start_s + section.duration_s)
