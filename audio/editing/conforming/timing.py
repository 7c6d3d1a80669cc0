"""Stretching a recording so that its section starts, and its end or its loop, fall on their planned times."""

import math

import numpy as np
from torch.nn import functional

from ...analysis.bands import FRAME_S
from ...analysis.check import longest_silence_s
from ..loop import CROSSFADE_S, close_loop
from ..stretch import stretch
from .draft import Draft
from .starts import MOST_MOVE_S, ON_TIME_S, HeardStart, heard_starts, is_on_beat
from .time_map import Pin, TimeMap

_AUDIBLE_TAIL_DB = 15  # over silence. A fainter tail is cut rather than making room for it
_SEAM_S = 0.01
_WHOLE_BARS, _OPENING_LINES = 0.1, 7


def map_times(draft: Draft, has_overhang: bool = False) -> list[Pin]:
    """The corners of the time map, from the layout's start to its end.

    With `has_overhang`, the recording goes on past the loop's end with the music of its start.
    """
    layout, sounding_s = draft.layout, draft.sounding_s()
    rest_s, lead_s = layout.sections[0].start_s, max(0.0, float(sounding_s[0]) - FRAME_S) if len(sounding_s) else 0.0
    time_map = TimeMap(layout, draft.most_stretch, (-rest_s, max(rest_s, lead_s)))
    if draft.settings.loop:
        _open_on_bar_line(draft, time_map, lead_s)
    starts = heard_starts(draft.hearing, layout) if draft.may("starts") else {}
    # What is on time is pinned first, so that no correction moves it.
    heard = sorted(filter(None, starts.values()), key=lambda each: (bool(each.late_s), -each.evidence))
    refused = _pin_starts(time_map, heard)
    if draft.settings.loop:
        _pin_loop_end(draft, time_map, has_overhang)
    else:
        _pin_first_sound(draft, time_map, lead_s)
        _pin_ending(draft, time_map)
    for section, start in starts.items():
        if not start:
            draft.left("starts", section, "Its start is not heard clearly enough to be moved.")
        elif start in refused:
            draft.left("starts", section, f"It starts {_lateness(start.late_s)}. {_over_limit(draft, refused[start])}")
        elif start.late_s:
            what = "It started" if start.is_change else "Its first bar line came"
            how = _stretched(time_map, section.start_s)
            draft.made("starts", section, f"{what} {_lateness(start.late_s)}, and is now on time{how}.")
    return time_map.points(layout.duration_s)


def _pin_starts(time_map: TimeMap, starts: list[HeardStart]) -> dict[HeardStart, float]:
    """Returns those that would need too much stretch, with how much."""
    needs = {start: time_map.pin(start.time_s, start.section.start_s) for start in starts}
    return {start: needed for start, needed in needs.items() if needed}


def _pin_first_sound(draft: Draft, time_map: TimeMap, lead_s: float) -> None:
    first = draft.layout.sections[0]
    silent_s = lead_s - first.start_s - time_map.pins[0].source_s
    if draft.may("silences") and silent_s > longest_silence_s(first):
        if needed := time_map.pin(lead_s - first.start_s, 0):
            draft.left("silences", first, f"It opens with {silent_s:.1f} s of silence. {_over_limit(draft, needed)}")
        else:
            draft.made("silences", first, f"It opened with {silent_s:.1f} s of silence, which is cut.")


def _pin_ending(draft: Draft, time_map: TimeMap) -> None:
    """Music that would end a little late, or that the file's end would stop a little early, ends on time."""
    layout, recorded_s = draft.layout, draft.hearing.duration_s
    reached_s = layout.duration_s + time_map.pins[-1].late_s
    end_s = float(draft.sounding_s(_AUDIBLE_TAIL_DB).max(initial=0))
    runs_out = end_s > recorded_s - 2 * FRAME_S
    end_s = recorded_s if runs_out else end_s
    is_off = end_s - reached_s > ON_TIME_S or (runs_out and draft.samples(reached_s) > draft.waveform.shape[1])
    is_near = min(abs(end_s - layout.duration_s), abs(end_s - reached_s)) <= MOST_MOVE_S
    if draft.may("ending") and is_off and is_near and not time_map.pin(end_s, layout.duration_s):
        how = _stretched(time_map, layout.duration_s)
        draft.made(
            "ending", layout.sections[-1], f"It would have ended {_lateness(end_s - reached_s)}, and ends on time{how}."
        )


def _open_on_bar_line(draft: Draft, time_map: TimeMap, lead_s: float) -> None:
    """What comes before the first bar line is dropped, if it is silent or the recording has it again at the end."""
    lines_s, spare_s = draft.bar_lines_s(), draft.hearing.duration_s - draft.layout.duration_s
    if len(lines_s) and not draft.layout.sections[0].start_s:
        first_s = float(lines_s[0])
        if first_s > ON_TIME_S and first_s <= max(lead_s + 2 * ON_TIME_S, min(MOST_MOVE_S, spare_s)):
            time_map.pin(first_s - _SEAM_S, 0)
            draft.made("loop", None, f"The loop opens on the first bar line, which came {_lateness(first_s)}.")


def _pin_loop_end(draft: Draft, time_map: TimeMap, has_overhang: bool) -> None:
    """A whole number of heard bars after its start, wherever in the bar that is."""
    hearing, length_s, lines_s = draft.hearing, draft.layout.duration_s, draft.bar_lines_s()
    if len(lines_s) < 2:
        draft.left("loop", None, "No bar lines are heard, so the loop is closed at the planned time.")
        return
    opening_s, bar_s = time_map.pins[0].source_s, float(np.median(np.diff(lines_s)))
    # From several lines, since the ears often misplace the first one or two.
    phases_s = np.unwrap((lines_s[:_OPENING_LINES] - opening_s) % bar_s, period=bar_s)
    phase_s = (float(np.median(phases_s)) + bar_s / 2) % bar_s - bar_s / 2
    # The bars go on as they did, since the line that ends the last one is not heard.
    ends_s = np.append(lines_s, lines_s[-1] + bar_s * np.arange(1, 4)) - phase_s
    ends_s = ends_s[ends_s <= hearing.duration_s + ON_TIME_S]
    reached_s = length_s + time_map.pins[-1].late_s
    end_s = float(ends_s[np.abs(ends_s - reached_s).argmin()])
    n_bars = (reached_s - opening_s) / bar_s
    is_whole = abs(n_bars - round(n_bars)) < _WHOLE_BARS and is_on_beat(hearing.beats_s, reached_s + phase_s)
    if (is_whole or abs(end_s - reached_s) <= ON_TIME_S) and draft.samples(reached_s) <= draft.waveform.shape[1]:
        return
    if end_s > hearing.duration_s - ON_TIME_S and not has_overhang:
        end_s = hearing.duration_s  # it is a loop already, and its seam is kept
    came = f"The loop's last bar line came {_lateness(end_s - reached_s)}"
    if needed := time_map.pin(end_s, length_s):
        draft.left("loop", None, f"{came}. {_over_limit(draft, needed)}")
    else:
        draft.made("loop", None, f"{came}, and is now at its end{_stretched(time_map, length_s)}.")


def retime(draft: Draft, points: list[Pin], has_overhang: bool) -> None:
    """Brings it to the layout's length by the map. A loop is closed."""
    length_s, n_recorded = draft.layout.duration_s, draft.waveform.shape[1]
    n_samples = draft.samples(length_s)
    first, stop = draft.samples(points[0].source_s), draft.samples(points[-1].source_s)
    if (first, stop, n_samples) == (0, n_recorded, n_recorded) and not any(
        draft.samples(each.late_s) for each in points
    ):
        return
    if n_recorded != n_samples and not has_overhang:
        draft.made("length", None, f"It lasted {n_recorded / draft.sample_rate:.3f} s, and now lasts {length_s:.3f} s.")
    n_after = max(0, n_recorded - stop) if draft.settings.loop else 0
    # Rounding each shift once keeps the samples of a span whose two ends move alike.
    anchors = [(draft.samples(each.target_s), draft.samples(each.late_s) - first) for each in points]
    source = functional.pad(draft.waveform, (-first, first + sum(anchors[-1]) + n_after - n_recorded))
    waveform = stretch(source, draft.sample_rate, n_samples + n_after, [(at + shift, at) for at, shift in anchors])
    if draft.settings.loop:
        # Other music than the loop's own start is faded across at once, so that the first downbeat is not lost.
        waveform = close_loop(waveform, n_samples, draft.sample_rate, CROSSFADE_S if has_overhang else _SEAM_S)
    draft.waveform = waveform


def _lateness(late_s: float) -> str:
    return f"{abs(late_s):.2f} s {'late' if late_s > 0 else 'early'}"


def _stretched(time_map: TimeMap, target_s: float) -> str:
    change = time_map.stretch_before(target_s)
    if abs(change) < 5e-4:
        return ""
    return f". The music before is {abs(change):.1%} {'longer' if change > 0 else 'shorter'}"


def _over_limit(draft: Draft, needed: float) -> str:
    amount = f"a stretch of {needed:.1%}" if math.isfinite(needed) else "more music than there is"
    return f"Mending that needs {amount}, and the limit is {draft.settings.stretch_percent:g}%."
