"""The context windows that the DiT needs to inpaint some frames of a song."""

from collections.abc import Sequence
from dataclasses import replace

from ...layout import SettledLayout
from ..interface import Excerpt
from .encoders import CODES_PER_SECOND

CONTEXT_CODES = 52
"""On each side: 10.4 s, which covers the 10.24 s that the DiT's banded layers see."""


def excerpts_around(layout: SettledLayout, spans: Sequence[range], changed: Sequence[range]) -> list[Excerpt]:
    """`spans` are the sections' frames. A sung section is never cut, since its lyrics carry no times to cut them by."""
    sung = [span for section, span in zip(layout.sections, spans, strict=True) if section.lyrics.strip()]
    windows: list[range] = []
    for frames in changed:
        start, stop = max(frames.start - CONTEXT_CODES, 0), min(frames.stop + CONTEXT_CODES, spans[-1].stop)
        start = next((span.start for span in sung if start in span), start)
        # A layout cannot end in a rest, so a window runs on into the section after one.
        last = next((span for span in spans if span and stop <= span.stop), None)
        if last is None:  # the song ends in a section shorter than a frame
            return [Excerpt(range(spans[-1].stop), layout)]
        stop = last.stop if last in sung else max(stop, last.start + 1)
        if windows and start <= windows[-1].stop:
            start = windows.pop().start
        windows.append(range(start, stop))
    return [Excerpt(window, _cut(layout, spans, window)) for window in windows]


def _cut(layout: SettledLayout, spans: Sequence[range], window: range) -> SettledLayout:
    if len(window) == spans[-1].stop:
        return layout
    times_s = [
        [
            (min(max(edge, window.start), window.stop) - window.start) / CODES_PER_SECOND
            for edge in (span.start, span.stop)
        ]
        for span in spans
    ]
    sections = (
        replace(section, start_s=start_s, end_s=end_s)
        for section, (start_s, end_s) in zip(layout.sections, times_s, strict=True)
        if start_s < end_s
    )
    return replace(layout, sections=tuple(sections))
