"""Boundaries and families by Algorithm 1 of the MusicLayout paper, step for step.

The paper names the steps and five of their settings. The rest, which docs/midi.md lists, is our reading.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...layout import INSTRUMENTS
from ..instruments import instrument_indices, is_pitched
from ..reading import Song
from .bars import Bars, rises

SHORTEST_SEGMENT_S = 8.0
_SECONDS_PER_SEGMENT, _PEAK_DEVIATIONS, _PEAK_GAP_BARS, _SAME_FAMILY = 28, 0.34, 3, 0.965
_LONG_SPAN_S, _REPEAT_ERROR, _MICRO_DEVIATIONS = 56, 0.5, 2.0
_LEAST_SPREAD = 0.05  # so that a feature that hardly moves is not magnified
_BROAD_ROLES = (
    "drums percussion reverse_cymbal",
    "bass",
    "acoustic_piano electric_piano plucked_keyboard organ acoustic_guitar electric_guitar",
    "strings synth_strings synth_pad choir_voice orchestral",
    "synth_lead brass sax woodwind accordion_harmonica mallet_bell world_plucked",
    "synth_fx sound_fx other",
)
_ROLE_INDICES = np.array(
    [next(index for index, role in enumerate(_BROAD_ROLES) if name in role.split()) for name in INSTRUMENTS]
)


def bar_features(bars: Bars) -> np.ndarray:
    """Line 6, as [bars, 9] from 0 to 1: density, energy, pitch and the activity of six broad roles."""
    notes, seconds = bars.notes, np.diff(bars.edges_s).clip(0.5)
    activity = bars.total(1, _ROLE_INDICES[instrument_indices(notes)], len(_BROAD_ROLES)) / seconds[:, None]
    means = [bars.mean(notes["velocity"]), bars.mean(notes["pitch"], is_pitched(notes))]
    features = np.column_stack([activity.sum(1), *means, activity])
    return features / features.max(0).clip(1e-9)


def plain_boundaries(song: Song, bars: Bars) -> list[float]:
    """Lines 8 to 17, in seconds, with both ends. Line 15 has nothing to scale: audio is played on the song's time."""
    features = bar_features(bars)
    standard = (features - features.mean(0)) / features.std(0).clip(_LEAST_SPREAD)
    n_segments = min(14, max(5, round(song.duration_s / _SECONDS_PER_SEGMENT)))
    changes = np.linalg.norm(rises(standard, 1), axis=1)
    support = np.linalg.norm(rises(standard, 4), axis=1)
    scores = changes.copy()
    for cut in _binary_segmentation(standard, n_segments):
        scores[cut] += support[cut]
    cuts = _peaks(scores, n_segments)
    cuts = _split_long_spans(cuts, standard, support, bars.edges_s)
    cuts = sorted({*cuts, *_micro_boundaries(features, changes)})
    return _refine_opening(_merge_short(cuts, scores, bars.edges_s), song)


def plain_families(bars: Bars, spans: Sequence[slice]) -> list[int]:
    """Lines 19 and 22 to 30."""
    features = bar_features(bars)
    segments = np.array([features[rows].mean(0) for rows in spans]) + 1e-9
    families: list[int] = []
    for segment in segments:
        centroids = [segments[np.flatnonzero(np.equal(families, k))].mean(0) for k in sorted(set(families))]
        cosines = [centroid @ segment / np.linalg.norm(centroid) / np.linalg.norm(segment) for centroid in centroids]
        families.append(int(np.argmax(cosines)) if max(cosines, default=0) >= _SAME_FAMILY else len(cosines))
    return families


def _binary_segmentation(features: np.ndarray, n_segments: int) -> list[int]:
    """Each cut in turn is the one that removes the most squared error."""
    totals, cuts = np.pad(features.cumsum(0), ((1, 0), (0, 0))), [0, len(features)]
    for _ in range(n_segments - 1):
        gains = np.zeros(len(totals))
        for start, end in pairwise(sorted(cuts)):
            inner = np.arange(start + _PEAK_GAP_BARS, end - _PEAK_GAP_BARS + 1)
            n_before, n_after = (inner - start)[:, None], (end - inner)[:, None]
            step = (totals[end] - totals[inner]) / n_after - (totals[inner] - totals[start]) / n_before
            gains[inner] = (step**2 * n_before * n_after / (end - start)).sum(1)
        if gains.max() > 1e-6:
            cuts.append(int(gains.argmax()))
    return cuts[2:]


def _peaks(scores: np.ndarray, n_segments: int) -> list[int]:
    cuts, least = [0, len(scores) - 1], scores.mean() + _PEAK_DEVIATIONS * scores.std()
    for line in np.argsort(-scores, kind="stable").tolist():
        if len(cuts) <= n_segments and scores[line] > least and min(abs(line - cut) for cut in cuts) >= _PEAK_GAP_BARS:
            cuts.append(line)
    return sorted(cuts)


def _split_long_spans(cuts: list[int], features: np.ndarray, support: np.ndarray, edges_s: np.ndarray) -> list[int]:
    """A long span is cut in the middle if its halves repeat, or else at a change stronger than the average."""
    result = cuts[:1]
    for start, end in pairwise(cuts):
        half, margin = (end - start) // 2, _PEAK_GAP_BARS
        if edges_s[end] - edges_s[start] > _LONG_SPAN_S and half > margin:
            first, second = features[start : start + half], features[start + half : start + 2 * half]
            strongest = start + margin + int(support[start + margin : end - margin + 1].argmax())
            if np.mean((first - second) ** 2) < _REPEAT_ERROR * features[start:end].var(0).mean() + 1e-9:
                result.append(start + half)
            elif support[strongest] > support.mean():
                result.append(strongest)
        result.append(end)
    return result


def _micro_boundaries(features: np.ndarray, changes: np.ndarray) -> list[int]:
    """Sharp changes at which a broad role starts or stops."""
    switches = rises(features[:, 3:] > 0, 1).any(1)
    return np.flatnonzero(switches & (changes > changes.mean() + _MICRO_DEVIATIONS * changes.std())).tolist()


def _merge_short(cuts: list[int], scores: np.ndarray, edges_s: np.ndarray) -> list[float]:
    """The shortest segment loses its weaker boundary, until none is short."""
    while len(cuts) > 2 and (lengths := np.diff(edges_s[cuts])).min() < SHORTEST_SEGMENT_S:
        shortest = int(lengths.argmin())
        inner = [cut for cut in cuts[shortest : shortest + 2] if cut not in (cuts[0], cuts[-1])]
        cuts.remove(min(inner, key=lambda cut: scores[cut]))
    return edges_s[cuts].tolist()


def _refine_opening(times_s: list[float], song: Song) -> list[float]:
    """The opening is cut at the beat on which its first late part enters, if that leaves a whole segment after it."""
    entries_s = song.notes["start_s"][np.unique(song.notes["part"], return_index=True)[1]]
    beats_s = song.tempo_map.seconds(np.rint(song.tempo_map.beats(np.sort(entries_s))))
    fits = (beats_s >= times_s[0] + SHORTEST_SEGMENT_S / 2) & (beats_s <= times_s[1] - SHORTEST_SEGMENT_S)
    return [times_s[0], *beats_s[fits][:1].tolist(), *times_s[1:]]
