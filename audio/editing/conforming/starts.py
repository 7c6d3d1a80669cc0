"""Where in a recording each of a layout's sections is heard to start."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....layout import Layout, Section, bar_seconds
from ....layout.time import COMMON_TIME
from ...analysis import Hearing

MOST_MOVE_S = 1.0
ON_TIME_S = 0.03  # the ears place a beat within about 20 ms
_ON_TIME_WITHOUT_BEAT_S = 0.1
_USUAL_ERROR_S = 0.6
# A bar line counts, since a change of harmony alone is mostly not heard as a start. Any real change outweighs it.
_BAR_LINE_EVIDENCE, _LEAST_EVIDENCE, _CLEAR_CHANCE = 0.3, 0.15, 0.5
_JUMP_EVIDENCE, _LEAST_JUMP_DB, _STEP_BEATS, _HEARD_RANGE_DB = 0.2, 3.0, 4, 60  # a plain jump in the spectrum
_LEAST_LEAD = 1.2  # over the next likeliest place


@dataclass(frozen=True)
class HeardStart:
    section: Section
    time_s: float  # the planned time itself, if it is on time
    evidence: float
    is_change: bool  # or else only a bar line

    @property
    def late_s(self) -> float:
        return self.time_s - self.section.start_s


def heard_starts(hearing: Hearing, layout: Layout) -> dict[Section, HeardStart | None]:
    """For each section that does not start at 0:00. None is a start that is not heard with confidence."""
    evidence = _evidence(hearing)
    found = {section: _likeliest(hearing, evidence, layout, section) for section in layout.sections if section.start_s}
    heard = [each for each in found.values() if each]
    is_mostly_right = 2 * sum(not each.late_s for each in heard) > len(heard)
    for section, start in found.items():
        # The layout may be right and the ears a beat out, as they are at a pickup. Three signs of that are enough.
        doubts = is_mostly_right + _is_on_own_bar_line(layout, section) + (not (start and start.is_change))
        if doubts + is_on_beat(hearing.beats_s, section.start_s) >= 3:
            found[section] = HeardStart(section, section.start_s, _LEAST_EVIDENCE, is_change=False)
    return found


def is_on_beat(beats_s: np.ndarray | tuple[float, ...], time_s: float) -> bool:
    return bool((np.abs(np.array(beats_s) - time_s) <= ON_TIME_S).any())


def _evidence(hearing: Hearing) -> np.ndarray:
    """For each step, that a section which is known to start near it starts on it."""
    steps, times_s = hearing.steps, hearing.steps.edges_s[:-1]
    lines = np.zeros(len(times_s))
    lines[np.searchsorted(times_s, [bar.start_s for bar in hearing.bars])] = [bar.confidence for bar in hearing.bars]
    mels_db = steps.mels_db.clip(steps.mels_db.max() - _HEARD_RANGE_DB)
    means_db = sliding_window_view(np.pad(mels_db, ((_STEP_BEATS,) * 2, (0, 0)), "edge"), _STEP_BEATS, 0).mean(2)
    jumps_db = np.abs(means_db[_STEP_BEATS:-1] - means_db[: -_STEP_BEATS - 1]).mean(1)
    is_jump = jumps_db >= sliding_window_view(np.pad(jumps_db, 2), 5).max(1).clip(_LEAST_JUMP_DB)
    return steps.start_chances + _BAR_LINE_EVIDENCE * lines + _JUMP_EVIDENCE * is_jump


def _likeliest(hearing: Hearing, evidence: np.ndarray, layout: Layout, section: Section) -> HeardStart | None:
    steps, index = hearing.steps, layout.index_of(section)
    times_s = steps.edges_s[:-1]
    errors_s = times_s - section.start_s
    # What is nearer to another boundary belongs to that one.
    earliest_s = (layout.sections[index - 1].start_s - section.start_s) / 2 if index else -MOST_MOVE_S
    is_near = (np.abs(errors_s) <= MOST_MOVE_S) & (errors_s > earliest_s) & (errors_s < section.duration_s / 2)
    evidence = evidence * is_near * np.exp(-0.5 * (errors_s / _USUAL_ERROR_S) ** 2)
    step = int(evidence.argmax())
    if evidence[step] < max(_LEAST_EVIDENCE, _LEAST_LEAD * np.delete(evidence, step).max(initial=0)):
        return None
    is_on_time = abs(errors_s[step]) <= (ON_TIME_S if steps.is_beat[step] else _ON_TIME_WITHOUT_BEAT_S)
    time_s = section.start_s if is_on_time else float(times_s[step])
    return HeardStart(section, time_s, float(evidence[step]), bool(steps.start_chances[step] > _CLEAR_CHANCE))


def _is_on_own_bar_line(layout: Layout, section: Section) -> bool:
    if not layout.bpm:
        return False
    bar_s = bar_seconds(layout.bpm, layout.time_signature or COMMON_TIME)
    return abs(section.start_s - round(section.start_s / bar_s) * bar_s) <= ON_TIME_S
