"""Keeping one tempo through fixed times. A section is a whole number of beats, so one between two beats bends it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..layout import Layout, Section
from ..layout.time import clock
from .constraints import SAME_TIME_S, Cue, Place
from .request import Request
from .script import Script

_AUDIBLE_BEND = 0.02
MOST_BEND = 0.03  # a time that was asked for moves only to avoid more than this


def bend(length_s: float, bpm: float) -> float:
    """By what share the tempo changes if a whole number of beats is to fill the length."""
    n_beats = length_s * bpm / 60
    return abs(max(1, round(n_beats)) / n_beats - 1)


def steadiest(tempi: Sequence[float], spans_s: Sequence[float]) -> list[float]:
    """The tempi that no span bends audibly, or else all."""
    return [bpm for bpm in tempi if all(bend(span_s, bpm) <= _AUDIBLE_BEND for span_s in spans_s)] or list(tempi)


def with_cues_on_beats(request: Request) -> Request:
    """At a given tempo, an entry, an exit or a change of level that would bend it is moved to the nearest beat."""
    if not (bpm := request.bpm):
        return request
    times_s, beat_s = Script(request).times_s, 60 / bpm
    firm_s = Script(replace(request, wishes=tuple(w for w in request.wishes if not isinstance(w[0], Cue)))).times_s
    moved_s: dict[float, float] = {}
    for index, time_s in enumerate(times_s):
        if time_s in firm_s or time_s > (request.duration_s or time_s + 1) - beat_s:
            continue
        neighbours_s = [times_s[index - 1], *(each for each in times_s[index + 1 : index + 2] if each in firm_s)]
        options_s = [time_s, *(round(s + round((time_s - s) / beat_s) * beat_s, 3) for s in neighbours_s)]
        options_s = [each for each in options_s if min(abs(each - s) for s in (*neighbours_s, *firm_s)) > SAME_TIME_S]
        worst = [max(MOST_BEND, *(bend(abs(each - s), bpm) for s in neighbours_s)) for each in options_s]
        if options_s and (best_s := options_s[worst.index(min(worst))]) != time_s:
            moved_s[time_s] = times_s[index] = best_s
    if not moved_s:
        return request

    def moved(place: Place) -> Place:
        start_s, end_s = (s and moved_s.get(round(s, 6), s) for s in (place.start_s, place.end_s))
        return replace(place, start_s=start_s or 0, end_s=end_s)

    wishes = tuple(
        wish._replace(constraint=replace(cue, places=tuple(map(moved, cue.places)))) if isinstance(cue, Cue) else wish
        for wish in request.wishes
        for cue in [wish.constraint]
    )
    moves = ", ".join(f"{clock(old_s)} to {clock(new_s)}" for old_s, new_s in moved_s.items())
    note = f"To keep {bpm:g} bpm steady, these moved to the nearest beat: {moves}. A hit can fall between beats."
    return replace(request, wishes=wishes, notes=(*request.notes, note))


def evened(layout: Layout, fixed_s: Sequence[float], always: bool) -> Layout:
    """Between two fixed times, share out a bend that the last section would bear alone, or with `always` any bend."""
    bpm = layout.settled().bpm
    moved_s: dict[float, float] = {}
    for start_s, end_s in pairwise(fixed_s):
        inside = [each for each in layout.sections if start_s - SAME_TIME_S < each.start_s < end_s - SAME_TIME_S]
        if len(inside) > 1 and (always or bend(inside[-1].duration_s, bpm) > _AUDIBLE_BEND):
            scale = (end_s - start_s) / (round((end_s - start_s) * bpm / 60) * 60 / bpm)
            moved_s |= {each.start_s: round(start_s + (each.start_s - start_s) * scale, 3) for each in inside[1:]}

    def moved(section: Section) -> Section:
        start_s, end_s = (moved_s.get(time_s, time_s) for time_s in (section.start_s, section.end_s))
        return replace(section, start_s=start_s, end_s=end_s)

    return replace(layout, sections=tuple(map(moved, layout.sections)))


def bent_sections(layout: Layout) -> list[str]:
    """A note on each section that has to leave the tempo, but for the last, whose end is only the length."""
    bpm = layout.settled().bpm
    return [
        f"The times at {clock(each.start_s)} and {clock(each.end_s)} are not whole beats apart at {bpm:g} bpm, "
        f"so the tempo between them is off by {bend(each.duration_s, bpm):.0%}. A hit can fall between beats."
        for each in layout.sections[:-1]
        if bend(each.duration_s, bpm) > MOST_BEND + 0.002
    ]
