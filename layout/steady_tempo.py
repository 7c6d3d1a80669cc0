"""Keeping one tempo. Each section is played in a whole number of beats, and bends the tempo by what is left over."""

import math
from dataclasses import replace
from itertools import pairwise

from .hits import accents
from .region import SAME_TIME_S, bar_length_s, beat_length_s, is_on_a_point, own_beat_s
from .structure import Layout, Section
from .time import MAX_BPM, MIN_BPM

_SHOWN_BEND = 0.035  # more than a plan takes on to keep a time that was asked for
_HEARD_BEND, _SMALL_BEND = 0.02, 0.005
_LARGEST_CHANGE = 0.08  # of the tempo
_BPM_STEP = 0.1


def bent_bpms(layout: Layout) -> dict[str, int]:
    """By id, the tempo of each section that is played clearly faster or slower than the layout's."""
    if not (layout.bpm and (beat_s := beat_length_s(layout))):
        return {}
    ratios = {section.id: beat_s / own_beat_s(section.duration_s, beat_s) for section in _with_beats(layout)}
    return {name: round(layout.bpm * ratio) for name, ratio in ratios.items() if abs(ratio - 1) > _SHOWN_BEND}


def steadied(layout: Layout) -> Layout:
    """With the nearest tempo that fits the times that must stay, and every other boundary on a beat.

    Those that stay are the start, the end, the edges of rests, and boundaries on a cut, a marker or a hit. A layout
    that is steady, or that this cannot make steadier, comes back as it is.
    """
    if not (layout.bpm and (beat_s := beat_length_s(layout))):
        return layout
    beaten = _with_beats(layout)
    if (old := _worst_bend([each.duration_s for each in beaten], beat_s)) <= _HEARD_BEND:
        return layout
    runs = [[beaten[0]]]
    for before, section in pairwise(beaten):
        if section.start_s - before.end_s > SAME_TIME_S or is_on_a_point(layout, section.start_s):
            runs.append([])
        runs[-1].append(section)
    lengths_s = [run[-1].end_s - run[0].start_s for run in runs]

    n_steps = round(_LARGEST_CHANGE * layout.bpm / _BPM_STEP)
    others = (round(layout.bpm + step * _BPM_STEP, 1) for step in sorted(range(-n_steps, n_steps + 1), key=abs))
    beats_s = {bpm: beat_s * layout.bpm / bpm for bpm in (layout.bpm, *others) if MIN_BPM <= bpm <= MAX_BPM}
    bpm = min(beats_s, key=lambda each: max(_SMALL_BEND, _worst_bend(lengths_s, beats_s[each])))

    sections = [each for run in runs for each in _on_beats(layout, run, beats_s[bpm])]
    if _worst_bend([each.duration_s for each in sections], beats_s[bpm]) > old - _SMALL_BEND:
        return layout
    return replace(layout, bpm=bpm, sections=(*sections, *layout.sections[len(beaten) :]))


def _with_beats(layout: Layout) -> tuple[Section, ...]:
    """A last section that starts with the sting only rings out."""
    *before, last = layout.sections
    rings_out = any(each.is_sting and each.time_s < last.start_s + SAME_TIME_S for each in accents(layout))
    return tuple(before) if before and rings_out else layout.sections


def _worst_bend(lengths_s: list[float], beat_s: float) -> float:
    return max(abs(beat_s / own_beat_s(length_s, beat_s) - 1) for length_s in lengths_s)


def _on_beats(layout: Layout, run: list[Section], beat_s: float) -> list[Section]:
    """Sections that touch, between the same two times. One of whole bars still is, unless it is the last."""
    start_s, end_s = run[0].start_s, run[-1].end_s
    beat_s = own_beat_s(end_s - start_s, beat_s)
    n_beats = round((end_s - start_s) / beat_s)
    if n_beats < len(run):
        return run
    old_beat_s, old_bar_s = beat_length_s(layout) or beat_s, bar_length_s(layout) or beat_s
    beats = [0]
    for n_after, section in zip(range(len(run) - 1, 0, -1), run, strict=False):
        is_whole_bars = abs(math.remainder(section.duration_s, old_bar_s)) < old_beat_s / 4
        unit = round(old_bar_s / old_beat_s) if is_whole_bars else 1
        n_units = max(1, round(((section.end_s - start_s) / beat_s - beats[-1]) / unit))
        beats.append(min(beats[-1] + unit * n_units, n_beats - n_after))
    edges_s = [start_s, *(round(start_s + beat * beat_s, 3) for beat in beats[1:]), end_s]
    return [replace(each, start_s=a, end_s=b) for each, (a, b) in zip(run, pairwise(edges_s), strict=True)]
