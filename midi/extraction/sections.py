"""Where a song's sections begin. This takes the place of Algorithm 1's lines 8 to 17.

Each bar line gets a score from what changes and what recurs there, and each possible section one from its length. The
sections with the highest total win, so their number follows the music and not the duration.
"""

import numpy as np

from .bars import Bars, diagonal_sums, rises

MAX_SECTION_BARS = 40
_SHORTEST_SECTION_S, _USUAL_SECTION_S = 3.5, 22.0
_PHRASE_BARS = 4
_CRASHES = (49, 52, 55, 57)

# Log-odds, chosen on the tuning pieces that docs/midi.md names.
WEIGHTS = {
    "bar line": -1.7,
    "parts change": 1.0,
    "texture changes": 1.5,
    "crash": 2.0,
    "melody enters": 1.3,
    "melody leaves": 1.4,
    "melody breathes": 1.5,
    "a repeat starts": 1.4,
    "a repeat ends": 1.3,
    "the last phrase returns": -3.4,
    "the next phrase was heard": -2.4,
    "length": 1.3,
    "unusual length": -0.5,
    "four bars": 0.7,
    "eight bars": 1.5,
    "melody in part of it": -2.3,
}


def find_boundaries(bars: Bars) -> list[int]:
    """The first bar of each section, then the number of bars."""
    lengths = np.arange(1, MAX_SECTION_BARS + 1)
    starts = np.arange(len(bars) + 1)[:, None] - lengths
    scores = sum(WEIGHTS[name] * cue for name, cue in section_cues(bars).items())
    is_short = bars.edges_s[:, None] - bars.edges_s[starts.clip(0)] < _SHORTEST_SECTION_S
    scores = np.where(starts < 0, -np.inf, scores - 100 * (is_short | (lengths == 1)))
    totals, best_starts = np.zeros(len(bars) + 1), [0]
    for end in range(1, len(bars) + 1):
        candidates = totals[starts[end].clip(0)] + scores[end]
        totals[end] = candidates.max()
        best_starts.append(int(starts[end, candidates.argmax()]))
    cuts = [len(bars)]
    while cuts[-1]:
        cuts.append(best_starts[cuts[-1]])
    return cuts[::-1]


def section_cues(bars: Bars) -> dict[str, np.ndarray]:
    """Evidence for each possible section, as [the bar line that ends it, its number of bars - 1]."""
    ends, lengths = np.arange(len(bars) + 1)[:, None], np.arange(1, MAX_SECTION_BARS + 1)
    starts, is_inner = (ends - lengths).clip(0), ends < len(bars)
    stretch = np.log((bars.edges_s[ends] - bars.edges_s[starts]).clip(1) / _USUAL_SECTION_S)
    whole_bars = lengths - (starts == 0) * bars.opens_with_pickup
    with_melody = np.append(0, np.cumsum(bars.has_melody))
    with_melody = with_melody[ends] - with_melody[starts]
    return {name: cue[:, None] * is_inner for name, cue in _bar_line_cues(bars).items()} | {
        "length": stretch,
        "unusual length": stretch**2,
        "four bars": (whole_bars % 4 == 0) * is_inner,
        "eight bars": (whole_bars % 8 == 0) * is_inner,
        "melody in part of it": np.minimum(with_melody, lengths - with_melody) / _PHRASE_BARS,
    }


def _bar_line_cues(bars: Bars) -> dict[str, np.ndarray]:
    parts = np.linalg.norm(rises(bars.part_activity, _PHRASE_BARS), axis=1)
    texture = np.linalg.norm(rises(bars.texture, 2), axis=1)
    melody = rises(bars.has_melody[:, None], 3)[:, 0]
    # The last bar of a phrase holds one long note, or none, and perhaps the next phrase's pickup.
    breath = np.exp(-bars.melody_attacks[:, 2:12].sum(1) / 1.5) * np.append(False, bars.has_melody[:-1])
    is_crash = bars.notes["is_drum"] & np.isin(bars.notes["pitch"], _CRASHES)
    crashes = bars.attacks(is_crash)[:, 0]
    before, after = _recurrences(bars)
    lags = np.subtract.outer(*2 * [np.arange(len(bars) + 1)])
    is_far = abs(lags) >= _PHRASE_BARS
    sameness = 1 - np.tanh(parts) ** 2  # a repeat in which other instruments play is a new section
    return {
        "bar line": np.ones(len(bars) + 1),
        "parts change": np.linalg.norm(rises(bars.part_activity, 1), axis=1),
        "texture changes": texture / (2 * texture.mean() + 0.2),
        "melody enters": melody.clip(0) ** 2,
        "melody leaves": melody.clip(max=0) ** 2,
        "melody breathes": np.append(0, breath),
        "crash": np.append(crashes * (1 - crashes.mean()), 0),
        "a repeat starts": ((after - before) * after * is_far).max(1),
        "a repeat ends": ((before - after) * before * is_far).max(1),
        "the last phrase returns": sameness * (after * np.isin(lags, (4, 8))).max(1),
        "the next phrase was heard": sameness * (before * np.isin(lags, (-4, -8))).max(1),
    }


def _recurrences(bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """For each two bar lines, how much the phrases before them match, and how much those after them do."""
    sums, n = diagonal_sums(np.pad(bars.matches, _PHRASE_BARS)), _PHRASE_BARS
    return (sums[n:-n, n:-n] - sums[: -2 * n, : -2 * n]) / n, (sums[2 * n :, 2 * n :] - sums[n:-n, n:-n]) / n
