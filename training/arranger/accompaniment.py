"""Turns a lane's pattern and a bar's chords into notes."""

from functools import cache, lru_cache

import numpy as np

from ...models.mini.score import CHORDS, HELD, KIT, LOWEST_PITCH, N_SLOTS, ONSET, STEPS_PER_BEAT
from .harmony import scale_over
from .styles import fit_to_bar


@lru_cache(maxsize=65536)
def play_pattern(lane: str, pattern: str, chords: tuple[int, ...], next_chord: int) -> np.ndarray:
    """One bar [steps, slots], with a chord for each beat. A held note is struck again when the chord changes."""
    steps = fit_to_bar(pattern, len(chords))
    bar = np.zeros((len(steps), N_SLOTS), dtype=np.uint8)
    sounding, struck_on = ".", None
    for step, symbol in enumerate(steps):
        chord = chords[step // STEPS_PER_BEAT]
        sounding = sounding if symbol == "-" else symbol
        if sounding != ".":
            slots = _bass_slots(sounding, chord, next_chord) if lane == "bass" else _chord_slots(lane, sounding, chord)
            bar[step, slots] = HELD if symbol == "-" and chord == struck_on else ONSET
            struck_on = chord
    return bar


@cache
def play_drums(pattern: str, bar_beats: int) -> np.ndarray:
    bar = np.zeros((bar_beats * STEPS_PER_BEAT, N_SLOTS), dtype=np.uint8)
    for part in pattern.split():
        piece, steps = part.split("=")
        bar[:, KIT.index(piece)] = [ONSET * (symbol == "x") for symbol in fit_to_bar(steps, bar_beats)]
    return bar


def _slots_of(lane: str, pitch_classes: tuple[int, ...] | set[int]) -> list[int]:
    return [slot for slot in range(N_SLOTS) if (LOWEST_PITCH[lane] + slot) % 12 in pitch_classes]


@cache
def _bass_slots(symbol: str, chord: int, next_chord: int) -> list[int]:
    """ "1", "3", "5" and "8" count from the root; "a" approaches the next bar's root by step."""
    root_class, third_class, fifth_class = CHORDS[chord]
    if symbol == "a" and next_chord != chord:
        (goal,), (start,) = _bass_slots("1", next_chord, next_chord), _bass_slots("1", chord, chord)
        steps = (slot for slot in _slots_of("bass", scale_over(chord)) if slot != goal)
        return [min(steps, key=lambda slot: (abs(slot - goal) > 2, abs(slot - start)))]
    root = _slots_of("bass", (root_class,))[0]
    above = {"1": 0, "3": (third_class - root_class) % 12, "8": 12}.get(symbol, (fifth_class - root_class) % 12)
    return [root + above]


@cache
def _chord_slots(lane: str, symbol: str, chord: int) -> list[int]:
    """ "C" is the chord, "U" its upper two notes, "L" its root, "P" a power chord; digits count its notes upward.

    Every chord is voiced in the same octave, so each voice moves to the nearest note of the next one.
    """
    tones = _slots_of(lane, CHORDS[chord])
    root = _slots_of(lane, CHORDS[chord][:1])[0]
    if symbol.isdigit():
        return [tones[int(symbol) - 1]]
    close = [slot for slot in tones if 5 <= slot < 17]
    full = sorted({root, *close}) if lane == "pad" else close
    return {"C": full, "U": close[1:], "L": [root], "P": [root, root + 7, root + 12]}[symbol]
