"""Steering: section tags and captions made from a layout, and the codes that a repeat copies from its source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import torch
from torch import Tensor

from ..layout import Layout, Section, SettledLayout, bar_seconds
from ..models.interface import Model, Text
from ..models.wording import Wording, label_name
from .conditions import Conditions
from .settings import Steering
from .typed_lyrics import tagged_lyrics, untimed_lyrics

KEPT_SHARE = {"same": 1.0, "light_var": 0.75, "strong_var": 0.25}
"""How much of each phrase a repeat takes from its source. The LM writes the rest, carrying on from there."""

ENDING_BARS = 2
_PHRASE_BARS = 4
_MOST_DESCRIBED = 3


def song_text(conditions: Conditions, layout: Layout, steering: Steering, wording: Wording) -> Text:
    """The whole song's caption and lyrics stream: what the user wrote, and what only the layout says."""
    caption, typed = conditions.caption, conditions.lyrics if wording.keeps_typed_tags else ""
    if conditions.is_recording and not layout.has_lyrics:  # which of its sections are sung is not known
        return Text(caption, untimed_lyrics(typed, label_name), conditions.language)

    def tag(section: Section) -> str | None:
        if steering.tags:
            return wording.tag(section)
        return f"[{label_name(section.label)}]" if section.lyrics else None

    lyrics = tagged_lyrics(typed, layout, tag)
    if lyrics not in ("", typed) and not layout.has_lyrics:
        caption = wording.instrumental_caption(caption)
    return Text(caption, lyrics, conditions.language)


def section_text(model: Model, song: Text, section: Section, steering: Steering) -> Text:
    """The words under which one section's codes are written."""
    return song if model.reads_layouts else describing(song, [section], steering, model.wording)


def describing(song: Text, sections: Sequence[Section], steering: Steering, wording: Wording) -> Text:
    """With the first few sections described, so that the caption stays about as long as those of training."""
    described = sections[:_MOST_DESCRIBED] if steering.captions else ()
    return replace(song, caption=reduce(wording.section_caption, described, song.caption))


def reuse_sources(model: Model, layout: SettledLayout) -> Tensor:
    """[frames, codebooks]: the earlier frame whose code each one takes over, or -1."""
    spans = dict(zip(layout.sections, model.code_spans(layout), strict=True))
    sources = torch.full((spans[layout.sections[-1]].stop, model.n_codebooks), -1)
    for section, span in spans.items():
        earlier = [member for member in layout.members_of(section) if member.start_s < section.start_s]
        for codebook, key in enumerate(model.reuse_keys(section)):
            source = next((member for member in earlier if model.reuse_keys(member)[codebook] == key), None)
            if source:
                sources[span.start : span.stop, codebook] = _align(layout, section, span, source, spans[source])
    return sources


def _align(layout: SettledLayout, section: Section, span: range, source: Section, source_span: range) -> Tensor:
    """A section longer than its source goes round the source's whole bars again."""
    bar_s = bar_seconds(layout.bpm, layout.time_signature)
    times_s = (torch.arange(len(span)) + 0.5) * section.duration_s / max(1, len(span))
    phrase_s = min(_PHRASE_BARS * bar_s, section.duration_s)
    kept = times_s % phrase_s < KEPT_SHARE[layout.variation_of(section)] * phrase_s
    if section is layout.sections[-1]:  # the song has to end, which its source did not
        kept &= times_s < section.duration_s - ENDING_BARS * bar_s
    cycle_bars = (source.duration_s + 1e-3) // bar_s
    offsets = torch.arange(len(span))
    if cycle_bars and source_span:
        wrapped = (times_s % (cycle_bars * bar_s) * len(source_span) / source.duration_s).long()
        offsets = torch.where(offsets < len(source_span), offsets, wrapped)
    return torch.where(kept & (offsets < len(source_span)), source_span.start + offsets, -1)
