"""Musical checks on one of `mini`'s scores. They read it before the playback rules are applied."""

from itertools import groupby

import numpy as np

from ..models.mini.grid import BeatGrid
from ..models.mini.lanes import lane_levels
from ..models.mini.playback import read_notes
from ..models.mini.score import CHORDS, LANES, LOWEST_PITCH, ONSET, Score

_LEAD = LANES.index("lead")
_LONG_BEATS = 0.6  # shorter notes are heard as passing
_STUCK_BARS = 4


def musical_faults(score: Score, chords: np.ndarray, grid: BeatGrid) -> dict[str, float | None]:
    """`chords` has an index into CHORDS for each beat."""
    return {
        "clashing": clashing_share(score, chords, grid),
        "empty_bars": empty_share(score, grid),
        "stuck_bars": stuck_share(score, grid),
    }


def clashing_share(score: Score, chords: np.ndarray, grid: BeatGrid) -> float | None:
    """Of the long notes, those a semitone above a note of the chord that sounds at their middle, and not in it."""
    outcomes = []
    for span in grid.spans:
        for lane, lowest in LOWEST_PITCH.items():
            for start, end, slot, _ in read_notes(score, span, lane).tolist():
                if end - start > _LONG_BEATS:
                    chord, pitch = CHORDS[chords[span.first_beat + int((start + end) / 2)]], lowest + int(slot)
                    outcomes.append(pitch % 12 not in chord and (pitch - 1) % 12 in chord)
    return float(np.mean(outcomes)) if outcomes else None


def bars_as_asked(notes: np.ndarray, grid: BeatGrid) -> tuple[np.ndarray, np.ndarray]:
    """Two of bool [bars, lanes]: whether the layout gives the lane a role, and whether it has notes."""
    asked, sounding = [], []
    for span in grid.spans:
        beats, wanted = notes[span.beats], [density > 0 for density, _ in lane_levels(span.section)]
        for start in range(0, span.n_beats, grid.bar_beats):
            asked.append(wanted)
            sounding.append(beats[start : start + grid.bar_beats].any((0, 2, 3)))
    return np.array(asked), np.array(sounding)


def empty_share(score: Score, grid: BeatGrid) -> float:
    """Of the bars in which a lane is asked to play, those in which it has no note."""
    asked, sounding = bars_as_asked(score.notes, grid)
    return float(1 - sounding[asked].mean())


def stuck_share(score: Score, grid: BeatGrid) -> float | None:
    """Of the tune's bars, those in a run of four or more that are the same, or that keep to one pitch."""
    n_stuck = n_bars = 0
    for span in grid.spans:
        tune = score.notes[span.beats, _LEAD]
        bars = [tune[start : start + grid.bar_beats] for start in range(0, span.n_beats, grid.bar_beats)]
        pitches = [tuple(np.flatnonzero(bar.any((0, 1)))) for bar in bars]
        contents = [used if len(used) == 1 else bar.tobytes() for bar, used in zip(bars, pitches, strict=True) if used]
        n_stuck += sum(length for _, run in groupby(contents) if (length := len(list(run))) >= _STUCK_BARS)
        n_bars += len(contents)
    return n_stuck / n_bars if n_bars else None


def shared_onsets(first: np.ndarray, second: np.ndarray) -> float:
    """The share of note starts that two stretches of notes have in common (Jaccard), beat by beat from their starts."""
    n_beats = min(len(first), len(second))
    a, b = first[:n_beats] == ONSET, second[:n_beats] == ONSET
    return float((a & b).sum() / max(1, (a | b).sum()))


def repeat_share(notes: np.ndarray, grid: BeatGrid) -> float | None:
    """The note starts that a repeat has in common with its prototype, over all but the strong variations."""
    beats = {span.section: span.beats for span in grid.spans}
    shares = [
        shared_onsets(notes[beats[section]], notes[beats[prototype]])
        for section in grid.layout.sections
        if (prototype := grid.layout.prototype_of(section)) and grid.layout.variation_of(section) != "strong_var"
    ]
    return float(np.mean(shares)) if shares else None
