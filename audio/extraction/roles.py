"""What plays in each section of a recording. Only drums and bass are named: the ears confuse the other families."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from ...layout import ENERGIES, Role
from ...midi.extraction.form import Span
from ...midi.extraction.roles import REGISTER_PITCHES, density_of, step_of
from ..analysis.bands import FRAME_S, LOWEST_PITCH, N_BANDS, N_MELS
from ..analysis.hearing import Family, Hearing

_MID, _HIGH = (N_MELS + pitch - LOWEST_PITCH for pitch in REGISTER_PITCHES)
# The bands in which each role's attacks are counted. The highest mel bands hold little but drums.
_BANDS = {
    ("drums", "low"): slice(3 * N_MELS // 4, N_MELS),
    ("bass", "low"): slice(N_MELS, _MID),
    ("other", "mid"): slice(_MID, N_BANDS),
    ("other", "high"): slice(_HIGH, N_BANDS),
}
_LEAST_ATTACK, _ATTACK_FRAMES = 0.1, 4
_LEAST_LAYERS = {"mid": 0.3, "high": 1.5}  # families that play besides drums and bass
_ENERGY_STEPS_DB = (-4.0, 1.5)  # from the role's usual level in the song


def find_roles(hearing: Hearing, bands: np.ndarray, spans: Sequence[Span]) -> dict[Span, tuple[Role, ...]]:
    heard = {span: _levels_db(hearing.families(*span), bands, span) for span in spans}
    roles: dict[Span, tuple[Role, ...]] = dict.fromkeys(spans, ())
    for (instrument, register), columns in _BANDS.items():
        levels_db = {span: each[instrument, register] for span, each in heard.items() if (instrument, register) in each}
        if not levels_db:
            continue
        usual_db = np.average(list(levels_db.values()), weights=[end_s - start_s for start_s, end_s in levels_db])
        attacks_s = _attacks_s(bands[:, columns])
        for (start_s, end_s), level_db in levels_db.items():
            attacks_per_s = np.count_nonzero((start_s <= attacks_s) & (attacks_s < end_s)) / (end_s - start_s)
            energy = step_of(level_db - usual_db, _ENERGY_STEPS_DB, ENERGIES)
            roles[start_s, end_s] += (Role(instrument, register, density_of(instrument, attacks_per_s), energy),)
    return roles


def _levels_db(families: dict[str, Family], bands: np.ndarray, span: Span) -> dict[tuple[str, str], float]:
    """The level of each role that plays in the span. There is always one."""
    levels_db = {
        (name, "low"): each.level_db for name, each in families.items() if (name, "low") in _BANDS and each.plays
    }
    n_layers = sum(each.chance for name, each in families.items() if (name, "low") not in _BANDS)
    frames = bands[int(span[0] / FRAME_S) : int(span[1] / FRAME_S) + 1]
    for register, least in _LEAST_LAYERS.items():
        if n_layers >= least or not levels_db:
            levels_db["other", register] = 10 * np.log10(frames[:, _BANDS["other", register]].mean() + 1e-14)
    return levels_db


def _attacks_s(power: np.ndarray) -> np.ndarray:
    loudness = power**0.25
    rises = (loudness[2:] - loudness[:-2]).clip(0).sum(1)
    least = _LEAST_ATTACK * loudness.sum(1).mean()
    return (signal.find_peaks(rises, prominence=least, distance=_ATTACK_FRAMES)[0] + 1) * FRAME_S
