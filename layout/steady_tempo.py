"""Keeping one tempo. Each section is played in a whole number of beats, and bends the tempo by what is left over."""

import math
from dataclasses import replace
from itertools import pairwise

from .region import SAME_TIME_S, bar_length_s, beat_length_s, is_on_a_point, own_beat_s
from .structure import Layout, Section
from .time import MAX_BPM, MIN_BPM

_HEARD_BEND = 0.02
_SMALL_BEND = 0.005
_LARGEST_CHANGE = 0.08  # of the tempo
_BPM_STEP = 0.1


def bent_bpm(layout: Layout, section: Section) -> float | None:
    """The tempo that the section is played at, if that can be told from the layout's."""
    if not (layout.bpm and (beat_s := beat_length_s(layout))):
        return None
    ratio = beat_s / own_beat_s(section.duration_s, beat_s)
    return layout.bpm * ratio if abs(ratio - 1) > _HEARD_BEND else None


def steadied(layout: Layout) -> Layout:
    """With the nearest tempo that fits the times that must stay, and every other boundary on a beat.

    Those that stay are the start, the end, the edges of rests, and boundaries on a cut, a marker or a hit. A layout
    that is steady, or that this cannot make steadier, comes back as it is.
    """
    if not (layout.bpm and any(bent_bpm(layout, section) for section in layout.sections)):
        return layout
    runs = [[layout.sections[0]]]
    for before, section in pairwise(layout.sections):
        if section.start_s - before.end_s > SAME_TIME_S or is_on_a_point(layout, section.start_s):
            runs.append([])
        runs[-1].append(section)
    lengths_s = [run[-1].end_s - run[0].start_s for run in runs]

    n_steps = round(_LARGEST_CHANGE * layout.bpm / _BPM_STEP)
    others = (round(layout.bpm + step * _BPM_STEP, 1) for step in sorted(range(-n_steps, n_steps + 1), key=abs))
    tempos = [layout.bpm, *(bpm for bpm in others if MIN_BPM <= bpm <= MAX_BPM)]
    beat_at_one_bpm_s = layout.bpm * (beat_length_s(layout) or 0)
    bpm = min(tempos, key=lambda each: max(_SMALL_BEND, _worst_bend(lengths_s, beat_at_one_bpm_s / each)))

    sections = tuple(each for run in runs for each in _on_beats(layout, run, beat_at_one_bpm_s / bpm))
    old = _worst_bend([each.duration_s for each in layout.sections], beat_at_one_bpm_s / layout.bpm)
    new = _worst_bend([each.duration_s for each in sections], beat_at_one_bpm_s / bpm)
    return replace(layout, bpm=bpm, sections=sections) if new < old - _SMALL_BEND else layout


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
