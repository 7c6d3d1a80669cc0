"""Measures on `mini`'s decoded score, which no playback rule has touched."""

import numpy as np

from musiclayout.models.mini.grid import BeatGrid
from musiclayout.models.mini.lanes import lane_levels


def lanes_as_asked(notes, layout):
    """Bool [bars, lanes]: whether the lane has notes in that bar exactly when the layout gives it a role."""
    grid, rows = BeatGrid(layout), []
    for span in grid.spans:
        asked = np.array([density > 0 for density, _ in lane_levels(span.section)])
        beats = notes[span.beats].any((2, 3))
        rows += [
            beats[start : start + grid.bar_beats].any(0) == asked for start in range(0, len(beats), grid.bar_beats)
        ]
    return np.array(rows)


def shared_onsets(notes, layout, first, second):
    """The share of note starts that two sections have in common (Jaccard), beat by beat from their starts."""
    spans = {span.section: span for span in BeatGrid(layout).spans}
    n_beats = min(spans[first].n_beats, spans[second].n_beats)
    a, b = (notes[spans[section].beats][:n_beats] == 1 for section in (first, second))
    return (a & b).sum() / max(1, (a | b).sum())
