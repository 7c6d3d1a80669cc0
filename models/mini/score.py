"""The score that `mini`'s latent encodes: six lanes, four steps a beat, always in C major or A minor."""

from dataclasses import dataclass

import numpy as np

from ...layout.arrangement import PART_NAMES

LANES = PART_NAMES
STEPS_PER_BEAT = 4
N_SLOTS = 24
"""Two octaves of semitones, or the pieces of `KIT` in the drum lane."""

OFF, ONSET, HELD = 0, 1, 2

LOWEST_PITCH = {"lead": 60, "bass": 28, "comp": 50, "figure": 55, "pad": 52}
"""The MIDI pitch of each lane's slot 0, before the key and the register move it."""

KIT = ("kick", "snare", "ghost", "rim", "clap", "hat", "open", "ride", "crash", "tom_high", "tom_mid", "tom_low")
TIMBRES = ("natural", "driven", "electronic", "symphonic", "acoustic", "heavy", "beats", "funky")
SWINGS = ("eighths", "sixteenths")

TRIADS = {"": (0, 4, 7), "m": (0, 3, 7), "dim": (0, 3, 6)}
QUALITIES = TRIADS | {"7": (0, 4, 7, 10), "maj7": (0, 4, 7, 11), "m7": (0, 3, 7, 10), "m7b5": (0, 3, 6, 10)}
CHORDS = ((), *(tuple((root + step) % 12 for step in steps) for steps in QUALITIES.values() for root in range(12)))
"""Pitch classes, root first. Chord 0 is silence, and the triads come next."""


@dataclass(frozen=True)
class Sketch:
    """What the codes record: the chords and the plain notes."""

    chords: np.ndarray  # [beats], indices into CHORDS
    notes: np.ndarray  # uint8 [beats, lanes, steps, slots] of OFF, ONSET or HELD


@dataclass(frozen=True)
class Score:
    """What the latents record: the notes with their ornaments, and how they are played."""

    notes: np.ndarray  # uint8 [beats, lanes, steps, slots]
    velocity: np.ndarray  # [beats, lanes, steps], 0 to 1
    gate: np.ndarray  # [beats, lanes]: the share of its written length for which a note sounds
    timbre: np.ndarray  # [beats, timbres]: a vote for each of TIMBRES
    swing: (
        np.ndarray
    )  # [beats, swings]: how late the off-beats of each of SWINGS fall, from straight (0) to triplets (1)
