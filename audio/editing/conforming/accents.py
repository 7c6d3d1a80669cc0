"""Hits and a sting made with gain alone, in music that does not play them."""

import numpy as np

from ....layout.hits import accents
from ....layout.time import clock
from ...analysis.check import silence_level_db
from ..gain_curves import BLOCK, with_gain
from .draft import Draft

_STRIKE_S, _LEAD_S, _BREATH_S, _DECAY_S = 0.2, 1.0, 0.22, 0.5
_FALL_S, _ATTACK_S = 0.06, 0.012
_STANDS_OUT_DB, _LEAD_DB, _BREATH_DB, _STRIKE_DB, _MOST_UP_DB = 2.0, -8.0, -18.0, 3.0, 12.0
_RINGS_S, _RUNG_OUT_DB, _RING_DB_PER_S = 1.0, -6.0, -25.0


def strike_accents(draft: Draft) -> None:
    """The music draws back, takes a breath and comes in louder. After a sting it dies away."""
    times_s, end_s = np.arange(0, draft.waveform.shape[1], BLOCK) / draft.sample_rate, draft.layout.duration_s
    curve_db, free_s = np.zeros(len(times_s)), 0.0
    for time_s, _, is_sting in accents(draft.layout):
        strike_db, at = draft.level_db(time_s, time_s + _STRIKE_S), clock(time_s)
        lead_s, free_s = max(free_s, time_s - _LEAD_S), time_s + _STRIKE_S
        if strike_db <= silence_level_db(draft.hearing):
            draft.left("hits", None, f"There is no music at {at} to make an accent of.")
            continue
        # An accent at the very start, or hard upon another, has nothing to stand out from.
        if time_s - lead_s > 2 * _FALL_S and (rise_db := strike_db - draft.level_db(lead_s, time_s)) < _STANDS_OUT_DB:
            up_db = np.clip(_STRIKE_DB - rise_db, _STRIKE_DB, _MOST_UP_DB)  # more for a hit between two notes
            breath_s = max(time_s - _BREATH_S, lead_s + _FALL_S)
            corners = (
                (lead_s, 0),
                (lead_s + (breath_s - lead_s) / 4, _LEAD_DB),
                (breath_s - _FALL_S / 2, _LEAD_DB),
                (breath_s, _BREATH_DB),
                (time_s - _ATTACK_S, _BREATH_DB),
                (time_s, up_db),
                (free_s, up_db),
                (free_s + _FALL_S, _STRIKE_DB),
                (free_s + _DECAY_S, 0),
            )
            curve_db += np.interp(times_s, *np.transpose(corners))
            draft.made("hits", None, f"The music takes a breath before {at}, and comes in louder there.")
        rings_out = is_sting and not draft.settings.loop and time_s + _RINGS_S + _STRIKE_S < end_s
        if rings_out and draft.level_db(time_s + _RINGS_S, end_s) > strike_db + _RUNG_OUT_DB:
            curve_db += _RING_DB_PER_S * (times_s - free_s).clip(0)
            draft.made("hits", None, f"The music played on after the sting at {at}, so it dies away.")
    if curve_db.any():
        if draft.settings.loop:  # it ends at the gain with which it starts
            curve_db *= ((end_s - times_s) / _FALL_S).clip(0, 1)
        draft.change_gain(with_gain(draft.waveform, curve_db))
