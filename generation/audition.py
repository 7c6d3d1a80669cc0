"""A layout's music a section at a time, so that it can be heard while the rest is still being made."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from ..audio.editing.level import fade_out, gain_under_ceiling
from ..layout import MAX_SECTIONS, Layout, Marker, SettledLayout, bar_seconds
from ..layout.hits import accents
from ..layout.region import split_at
from ..models.interface import Excerpt, Model
from ..models.progress import no_progress
from ..planning import as_request
from .compose import open_codes, settle_layout, write_codes
from .conditions import Conditions
from .denoising import render_latents, with_defaults
from .render import play
from .settings import ComposeSettings, RenderSettings, check_range, take_seeds
from .take import Codes

_LONGEST_PIECE_BARS, _LONGEST_PIECE_S = 16, 40  # a longer section is cut, or the first sound would wait for it
_LOOKAHEAD_FRAMES = 16  # of the next section, so that the renderer does not play into a silence
_JOIN_S = 0.02


def audition(model: Model, prompt: str, layout: Layout, first: int, last: int, seed: int = 0) -> Iterator[Tensor]:
    """Waveforms [2, samples] that join up, from the start of section number `first` to the end of `last`.

    The song is composed as if it began at `first`, so a late section takes no longer than an early one.
    """
    check_range("The first section", first, 0, len(layout.sections) - 1)
    check_range("The last section", last, first, len(layout.sections) - 1)
    request = as_request(prompt)
    song = _part(settle_layout(model, request, layout, seed, loop=False), slice(first, None))
    n_left = round(song.sections[last - first].end_s * model.sample_rate)
    n_join = round(_JOIN_S * model.sample_rate)
    gain = 1.0  # a take has one for the whole song. This one cannot look ahead, and only falls
    for piece in _pieces(model, Conditions.of(request), _in_short_sections(song), seed, n_join):
        gain = min(gain, gain_under_ceiling(piece))
        if piece.shape[1] >= n_left:
            yield fade_out(piece[:, :n_left] * gain, min(n_join, n_left))
            return
        n_left -= piece.shape[1]
        yield piece * gain


def _part(layout: SettledLayout, chosen: slice) -> SettledLayout:
    """Those sections, from 0 s. Times are made binary fractions, so that moving a section cannot change its frames."""

    def exact(time_s: float) -> float:
        return round(time_s * 2**30) / 2**30

    origin_s = exact(layout.sections[chosen][0].start_s)
    sections = (
        replace(section, start_s=exact(section.start_s) - origin_s, end_s=exact(section.end_s) - origin_s)
        for section in layout.sections[chosen]
    )
    end_s = layout.sections[chosen][-1].end_s
    played = {exact(each.time_s) - origin_s: each.is_sting for each in accents(layout) if each.time_s < end_s}
    hits = tuple(Marker(time_s) for time_s, is_sting in played.items() if time_s >= 0 and not is_sting)
    sting_s = next((max(0, time_s) for time_s, is_sting in played.items() if is_sting), None)
    return replace(layout, sections=tuple(sections), hits=hits, sting_s=sting_s)


def _in_short_sections(layout: SettledLayout) -> SettledLayout:
    bar_s = bar_seconds(layout.bpm, layout.time_signature)
    step_s = bar_s * max(1, min(_LONGEST_PIECE_BARS, _LONGEST_PIECE_S // bar_s))
    cuts_s = [
        section.start_s + step * step_s
        for section in layout.sections
        for step in range(1, math.ceil((section.duration_s - bar_s / 2) / step_s))
    ]
    sting_s = next((each.time_s for each in accents(layout) if each.is_sting), math.inf)
    cuts_s = [cut_s for cut_s in cuts_s if cut_s < sting_s]  # a sting ends only the last section
    for cut_s in cuts_s[: MAX_SECTIONS - len(layout.sections)]:
        layout = split_at(layout, cut_s).settled()
    return _part(layout, slice(None))


@torch.no_grad()
def _pieces(model: Model, conditions: Conditions, layout: SettledLayout, seed: int, n_join: int) -> Iterator[Tensor]:
    """Each section with the rest after it. It is played between its neighbours, so that the last one rings on."""
    spans, settings = model.code_spans(layout), with_defaults(model, RenderSettings())
    starts = [round(section.start_s * model.sample_rate) for section in layout.sections]
    heard, held_back = torch.empty(0), torch.empty(2, 0)
    for index, codes in enumerate(_growing_codes(model, conditions, layout, seed)):
        near = slice(max(0, index - 1), index + 2)
        excerpt = Excerpt(range(spans[near][0].start, spans[near][-1].stop), _part(layout, near))
        latents = render_latents(model, codes, settings, no_progress, excerpt=excerpt)
        n_before = spans[index].start - excerpt.frames.start
        if index:
            latents[:n_before] = heard[:n_before]
        heard = latents[n_before:]

        is_last = index == len(spans) - 1
        stop = round(layout.duration_s * model.sample_rate) if is_last else starts[index + 1]
        wanted = range(starts[index] - held_back.shape[1] - starts[near][0], stop - starts[near][0])
        waveform = play(model, replace(codes, layout=excerpt.layout), latents, no_progress, [wanted])
        piece = waveform[:, max(0, wanted.start) : wanted.stop]
        n_held = held_back.shape[1]
        piece[:, :n_held] = held_back.lerp(piece[:, :n_held], torch.linspace(0, 1, n_held))
        n_given = piece.shape[1] if is_last else max(0, piece.shape[1] - n_join)
        held_back = piece[:, n_given:].clone()
        if n_given:
            yield piece[:, :n_given]


def _growing_codes(model: Model, conditions: Conditions, layout: SettledLayout, seed: int) -> Iterator[Codes]:
    """Written up to the end of each section in turn, and silent from there."""
    settings, blank = ComposeSettings(), open_codes(model, layout)
    written, n_written = model.rest_codes().repeat(len(blank), 1), 0
    for span in model.code_spans(layout):
        new = slice(n_written, span.stop + _LOOKAHEAD_FRAMES)
        given = written.clone()
        given[new] = blank[new]
        (written,) = write_codes(model, conditions, layout, given, take_seeds(seed, 1), settings, no_progress)
        n_written = new.stop
        yield Codes(conditions, layout, written, seed, settings, model.name, model.fingerprint, model.code_space)
