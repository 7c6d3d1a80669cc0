"""A shorter or longer take from the bars of its own score, played anew, so that it has no seam."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..errors import MusicLayoutError
from ..layout import SettledLayout
from ..layout.arrangement import Arrangement
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .conforming import in_step
from .looping import played_layout
from .redo import played_again
from .render import require_own_weights
from .rewriting import played_arrangements
from .take import Take


def downbeats_s(model: Model, take: Take) -> list[float]:
    """The bar lines as they are played, and then the take's end."""
    return [*_with_parts(model, take).downbeats_s(take.layout), take.layout.duration_s]


@torch.no_grad()
def cut_score(
    model: Model,
    take: Take,
    spans_s: Sequence[tuple[float, float]],
    layout: SettledLayout,
    progress: Progress = no_progress,
) -> Take:
    """The take's `spans_s`, from bar line to bar line, end to end and evenly stretched to the length of `layout`.

    Each section of `layout` has the roles of the one old section that it is cut from.
    """
    scored, take = _with_parts(model, take), in_step(model, take, progress)
    old = take.codes
    starts_s, ends_s = np.array(spans_s).T
    reached_s = np.cumsum([0, *(ends_s - starts_s)])

    # Each new beat is the old one that sounds at its middle.
    edges_s = _frame_edges_s(model, layout)
    middles_s = (edges_s[:-1] + edges_s[1:]) / 2 * reached_s[-1] / layout.duration_s
    runs = np.searchsorted(reached_s, middles_s, "right") - 1
    old_edges_s = _frame_edges_s(model, take.layout)
    frames = np.searchsorted(old_edges_s[1:-1], starts_s[runs] + middles_s - reached_s[runs], "right")

    before, old_stops = played_arrangements(model, scored, take), [span.stop for span in model.code_spans(take.layout)]
    arrangements: dict[str, Arrangement] = {}
    for section, span in zip(layout.sections, model.code_spans(layout), strict=True):
        source = take.layout.sections[np.searchsorted(old_stops, frames[span[len(span) // 2]], "right")]
        arrangements[section.id] = before[source.id]
    n_overhang = model.code_spans(played_layout(layout, old.settings.loop))[-1].stop - len(frames)
    opening = model.code_spans(layout)[0]
    chosen = torch.from_numpy(np.concatenate([frames, np.resize(frames[opening.start : opening.stop], n_overhang)]))

    codes = replace(old, layout=layout, indices=old.indices[chosen], arrangements=arrangements)
    return played_again(model, take, codes, take.latents[chosen], progress)


def _with_parts(model: Model, take: Take) -> HasParts:
    require_own_weights(model, take)
    if not isinstance(model, HasParts):
        raise MusicLayoutError(f"{model.name} makes audio directly, so it has no score to cut.")
    return model


def _frame_edges_s(model: Model, layout: SettledLayout) -> np.ndarray:
    spans = model.code_spans(layout)
    frames = [0, *(frame for span in spans for frame in (span.start, span.stop))]
    times_s = [0, *(time_s for section in layout.sections for time_s in (section.start_s, section.end_s))]
    return np.interp(np.arange(frames[-1] + 1), frames, times_s)
