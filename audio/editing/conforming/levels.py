"""Corrections that only change the gain: a missing ending, the order of loudness, and rests."""

import math
from statistics import median

import numpy as np
import torch

from ....layout.hits import RING_S, accents
from ...analysis.check import planned_order, silence_level_db
from ..gain_curves import BLOCK, ramped, with_gain
from ..level import CEILING, decibels, fade_out, peak, rms
from .draft import Draft

_LAST_MOMENT_S, _USUAL_OVER_S, _CUT_OFF_DB = 0.3, 6, -6
_ENDING_S, _SHORTEST_ENDING_S, _LONGEST_ENDING_S, _CLOSING_S = 2.0, 1.2, 4.0, 0.02
_WRONG_DB, _WANTED_DB, _MOST_UP_DB, _MOST_DOWN_DB, _LEAST_RIDE_DB = 2.0, 1.0, 3.0, 4.0, 0.3
_RIDE_S, _N_PASSES = 0.3, 50
_SHORTEST_REST_S, _RELEASE_S, _BEFORE_ATTACK_S = 0.2, 0.3, 0.02
_DIED_AWAY_DB, _FALLING_DB = -20, -6
_LIMITER_DB_PER_S = (400, 40)


def mend_ending(draft: Draft, end_s: float, was_cut: bool) -> None:
    """Music that is still at its usual level at `end_s` is faded out, from its last bar line if one is heard."""
    last, stop = draft.layout.sections[-1], draft.samples(end_s)
    fade_s = _CLOSING_S * was_cut
    if draft.may("ending") and _is_cut_off(draft, stop):
        bars_s = [each for each in end_s - draft.bar_lines_s() if _SHORTEST_ENDING_S <= each <= _LONGEST_ENDING_S]
        # A last section, and a last hit, are heard at their full level before the fade begins.
        begun_s = [last.start_s, *(accent.time_s for accent in accents(draft.layout))]
        room_s = (end_s - max((each for each in begun_s if each < end_s), default=0)) * 0.75
        fade_s = min(min(bars_s, default=_ENDING_S), room_s)
        draft.made("ending", last, f"It had no ending, so its last {fade_s:.1f} s fade out.")
    if fade_s:
        draft.change_gain(draft.waveform.clone())
        fade_out(draft.waveform[:, :stop], min(draft.samples(fade_s), stop))


def _is_cut_off(draft: Draft, stop: int) -> bool:
    backwards = draft.waveform[:, max(0, stop - draft.samples(_USUAL_OVER_S)) : stop].flip(1)
    final_db, *earlier_db = (decibels(rms(each)) for each in backwards.split(draft.samples(_LAST_MOMENT_S), 1))
    return bool(earlier_db) and final_db > max(median(earlier_db) + _CUT_OFF_DB, silence_level_db(draft.hearing))


def ride_levels(draft: Draft) -> None:
    """Sections that are clearly in the wrong order of loudness are turned up or down as little as puts them right."""
    hearing, layout = draft.hearing, draft.layout
    heard_db = {section: hearing.level_db(section.start_s, section.end_s) for section in layout.sections}
    sections = [section for section, level_db in heard_db.items() if level_db > silence_level_db(hearing)]
    levels_db = np.array([heard_db[section] for section in sections])
    is_louder = np.array([[planned_order(a, b) > 0 for b in sections] for a in sections], bool)
    margins_db = levels_db[:, None] - levels_db
    if not (sections and (is_wrong := is_louder & (margins_db < -_WRONG_DB)).any()):
        return
    wanted_db = np.where(is_wrong, _WANTED_DB, margins_db.clip(max=_WANTED_DB))
    ceiling_db = decibels(max(CEILING, peak(draft.waveform)))
    peaks_db = [
        decibels(peak(draft.waveform[:, draft.samples(each.start_s) : draft.samples(each.end_s)])) for each in sections
    ]
    highest_db, gains_db = (ceiling_db - np.array(peaks_db)).clip(0, _MOST_UP_DB), np.zeros(len(sections))
    for _ in range(_N_PASSES):
        short_db = (wanted_db - margins_db - gains_db[:, None] + gains_db).clip(0) * is_louder
        gains_db = (gains_db + (short_db.max(1) - short_db.max(0)) / 2).clip(-_MOST_DOWN_DB, highest_db)
    gains_db *= np.abs(gains_db) >= _LEAST_RIDE_DB
    still_wrong = is_louder & (margins_db + gains_db[:, None] - gains_db < -_WRONG_DB)
    for section, gain_db, quieter_than in zip(sections, gains_db, still_wrong, strict=True):
        if gain_db:
            way = "up" if gain_db > 0 else "down"
            draft.made(
                "levels", section, f"It is turned {way} by {abs(gain_db):.1f} dB, for the planned order of loudness."
            )
        if quieter_than.any():
            other = sections[int(quieter_than.argmax())]
            draft.left(
                "levels", section, f"It is still quieter than {other.id}, which gain cannot mend within its limits."
            )
    # A loop ends at the gain with which it starts.
    starts_s = [*(each.start_s for each in sections[1:]), layout.duration_s]
    gains_db = np.append(gains_db, gains_db[0 if draft.settings.loop else -1])
    lengths_s = np.minimum(_RIDE_S, np.diff([0, *starts_s]) / 2)
    corners_s = np.stack([starts_s - lengths_s, starts_s], 1).ravel()
    times_s = np.arange(0, draft.waveform.shape[1], BLOCK) / draft.sample_rate
    draft.change_gain(with_gain(draft.waveform, np.interp(times_s, corners_s, gains_db.repeat(2)[1:-1])))


def silence_rests(draft: Draft) -> None:
    """A rest in which the last notes only die away is left as it is. So is the sound of a hit in one."""
    layout, waveform, silent_db = draft.layout, draft.waveform, silence_level_db(draft.hearing)
    for before, after in zip((None, *layout.sections), layout.sections, strict=False):
        start_s = before.end_s if before else 0
        hits_s = [each.time_s + RING_S for each in accents(layout) if start_s <= each.time_s < after.start_s]
        start_s = max([start_s, *hits_s])
        if after.start_s - start_s < _SHORTEST_REST_S:
            continue
        first, stop = draft.samples(start_s), draft.samples(after.start_s - _BEFORE_ATTACK_S)
        quarters_db = [decibels(rms(each)) for each in waveform[:, first:stop].tensor_split(4, 1)]
        late_db = max(quarters_db[2:])
        played_db = draft.hearing.level_db(before.start_s, before.end_s) if before else -math.inf
        if late_db < silent_db or late_db < min(played_db + _DIED_AWAY_DB, quarters_db[0] + _FALLING_DB):
            continue
        n_release, n_opening = min(draft.samples(_RELEASE_S), (stop - first) // 2), draft.samples(_BEFORE_ATTACK_S / 2)
        gains = torch.zeros(stop + n_opening - first)
        gains[:n_release] = torch.linspace(1, 0, n_release).square() * bool(first or draft.settings.loop)
        gains[-n_opening:] = torch.linspace(0, 1, n_opening)
        waveform = waveform.clone() if waveform is draft.waveform else waveform
        waveform[:, first : stop + n_opening] *= gains
        draft.made("rests", after, f"The rest of {after.start_s - start_s:.1f} s before it is made silent.")
    draft.waveform = waveform


def limit_peaks(draft: Draft, ceiling: float) -> None:
    """Stretching and fading across shift phases, which can raise a peak by a decibel or two."""
    if peak(draft.waveform) > ceiling:
        heights = torch.nn.functional.max_pool1d(draft.waveform.abs().amax(0)[None], 2 * BLOCK, BLOCK, BLOCK)[0]
        curve_db = 20 * np.log10(ceiling / heights.double().numpy().clip(ceiling))
        limited = with_gain(draft.waveform, ramped(curve_db, draft.sample_rate, *_LIMITER_DB_PER_S))
        draft.waveform = limited.clamp_(-ceiling, ceiling)
