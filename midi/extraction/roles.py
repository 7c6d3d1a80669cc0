"""What each instrument does in a span of a song (Algorithm 1, lines 20 and 43)."""

import numpy as np

from ...layout import DENSITIES, ENERGIES, INSTRUMENTS, REGISTERS, Role
from ..instruments import instrument_indices

REGISTER_PITCHES = (50, 70)  # D3 and B flat 4
_DENSITY_ATTACKS_PER_S = (1.25, 3.5)
_DRUM_DENSITY_ATTACKS_PER_S = (2.0, 4.5)
_ENERGY_LEVELS = (0.52, 0.72)
_CHORD_SPREAD_S = 0.04
_LEAST_PRESENCE = 0.1
_ACCENTS = (INSTRUMENTS.index("reverse_cymbal"), INSTRUMENTS.index("sound_fx"))
_DRUM_RING_S = 0.25
_KICKS_AND_SNARES, _TOMS = (35, 36, 38, 40), (41, 43, 45, 47, 48, 50)


def sounding_ends_s(notes: np.ndarray) -> np.ndarray:
    """A drum rings for the same time, however long its note is written."""
    return np.where(
        notes["is_drum"], notes["start_s"] + _DRUM_RING_S, np.maximum(notes["end_s"], notes["start_s"] + 0.05)
    )


def note_levels(notes: np.ndarray) -> np.ndarray:
    """From 0 to 1: the velocity, scaled by the channel's volume and expression."""
    # A note that starts silent is usually faded in, so the gain counts for half at most.
    return notes["velocity"] / 127 * (0.5 + 0.5 * notes["gain"])


def roles_between(notes: np.ndarray, start_s: float, end_s: float) -> tuple[Role, ...]:
    """The roles from the most present to the least, or none if nothing sounds."""
    notes = notes[(notes["start_s"] < end_s) & (sounding_ends_s(notes) > start_s)]
    instruments = instrument_indices(notes)
    played = {index: notes[instruments == index] for index in np.unique(instruments).tolist()}
    presence = {index: _presence(own, start_s, end_s) for index, own in played.items()}
    # A pickup or a note's tail from the next or last section is no role. Effects are brief by nature.
    least = min(_LEAST_PRESENCE, max(presence.values(), default=0))
    kept = [
        index
        for index in sorted(played, key=lambda index: -presence[index])
        if presence[index] >= least or (index in _ACCENTS and played[index]["start_s"][-1] >= start_s)
    ]
    return tuple(_role(INSTRUMENTS[index], played[index], end_s - start_s) for index in kept)


def _presence(notes: np.ndarray, start_s: float, end_s: float) -> float:
    """The share of the span in which the instrument sounds, or has been struck within a second."""
    starts = notes["start_s"].clip(start_s, end_s)
    reach = np.where(notes["start_s"] >= start_s, notes["start_s"] + 1, 0)
    ends = np.maximum.accumulate(np.maximum(sounding_ends_s(notes), reach).clip(start_s, end_s))
    return float((ends - np.maximum(starts, np.append(start_s, ends[:-1]))).sum() / (end_s - start_s))


def _role(instrument: str, notes: np.ndarray, duration_s: float) -> Role:
    attacks_per_s = (1 + np.count_nonzero(np.diff(notes["start_s"]) > _CHORD_SPREAD_S)) / duration_s
    if instrument == "drums":  # their pitches only name the pieces of the kit
        has_kit, has_toms = (np.isin(notes["pitch"], keys).any() for keys in (_KICKS_AND_SNARES, _TOMS))
        register = "low" if has_kit else "mid" if has_toms else "high"
    else:
        register = step_of(notes["pitch"].mean(), REGISTER_PITCHES, REGISTERS)
    energy = step_of(note_levels(notes).mean(), _ENERGY_LEVELS, ENERGIES)
    return Role(instrument, register, density_of(instrument, attacks_per_s), energy)


def density_of(instrument: str, attacks_per_s: float) -> str:
    limits = _DRUM_DENSITY_ATTACKS_PER_S if instrument == "drums" else _DENSITY_ATTACKS_PER_S
    return step_of(attacks_per_s, limits, DENSITIES)


def step_of(value: float, limits: tuple[float, float], names: tuple[str, ...]) -> str:
    return names[sum(value >= limit for limit in limits)]
