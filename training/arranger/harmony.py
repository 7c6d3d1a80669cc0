"""Chord progressions, in C major or A minor."""

import random

from ...models.mini.score import CHORDS, TRIADS
from .styles import Style, common

PHRASE_BARS = 8
_ROOTS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "Bb": 10, "B": 11}
CHORD_INDEX = {
    name + quality: CHORDS.index(tuple((root + step) % 12 for step in triad))
    for name, root in _ROOTS.items()
    for quality, triad in TRIADS.items()
}
TONIC = {"major": "C", "minor": "Am"}
_AWAY_LABELS = {"prechorus", "bridge", "build", "transition"}
_WHITE_KEYS = (0, 2, 4, 5, 7, 9, 11)


def draft_phrase(style: Style, mode: str, label: str, taken: list[list[str]], rng: random.Random) -> list[str]:
    """Eight bars of chords: four and their answer. Its opening differs from those of the phrases in `taken`."""
    source = common().away_progressions if label in _AWAY_LABELS else style.progressions
    candidates = [progression.split() for progression in source[mode]]
    opening = rng.choice([bars for bars in candidates if all(bars != other[:4] for other in taken)] or candidates)
    if rng.random() < 0.25:
        bar = rng.randint(1, 3)
        opening[bar] = rng.choice(common().substitutes.get(opening[bar], [opening[bar]]))
    return opening + (opening if rng.random() < 0.55 else opening[:2] + rng.choice(common().cadences[mode]).split())


def chords_by_beat(bar: str, bar_beats: int) -> list[int]:
    first, _, second = bar.partition("/")
    half = (bar_beats + 1) // 2
    return [CHORD_INDEX[first]] * half + [CHORD_INDEX[second or first]] * (bar_beats - half)


def scale_over(chord: int) -> set[int]:
    """The key's pitch classes, bent to agree with a borrowed chord."""
    bent = {8: 7 if 4 in CHORDS[chord] else 9, 6: 5, 10: 11}
    borrowed = [pitch_class for pitch_class in CHORDS[chord] if pitch_class not in _WHITE_KEYS]
    return (set(_WHITE_KEYS) - {bent[pitch_class] for pitch_class in borrowed}) | set(borrowed)
