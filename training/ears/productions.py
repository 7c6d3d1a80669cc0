"""Loops as a producer programs them, with what fools a beat tracker: off-beat basses, timed echoes and pumping."""

from collections.abc import Iterator

import numpy as np
import torch

from ...audio.analysis.bands import RATE
from ...audio.analysis.families import FAMILIES
from ...midi.reading import NOTE
from .multitrack import BASS, DRUMS, SYNTH, Grid, Track
from .scores import Studio, played
from .sounds import filtered

_BARS, _STEPS = 16, 16  # steps to a bar
_EVERY_BEAT, _BACKBEAT, _OFF_BEATS = "x...x...x...x...", "....x.......x...", "..x...x...x...x."
_EIGHTHS, _SIXTEENTHS = "x." * 8, "x" * 16
# In a rhythm, x is struck, - is held, and ? is struck in some pieces.
_GROOVES = (  # (share, tempi, kicks, snares)
    (0.42, (112, 165), (_EVERY_BEAT,), (_BACKBEAT, _BACKBEAT, "....x..?....x..?", "...x..x....x..x.")),
    (0.22, (72, 150), ("x..?..?.x.?...?.", "x.?....?..x..?..", "x..x..x...?...?."), (_BACKBEAT, "....x..?.?..x..?")),
    (0.11, (150, 182), ("x.?.......x..?..",), (_BACKBEAT, "....x..?.?..x..?")),
    (0.08, (128, 152), ("x..?..?...?...?.",), ("........x.......",)),
    (0.17, (135, 195), (_EIGHTHS, _SIXTEENTHS, "x.?.?.?.x.x.?.?.", "x.xx" * 4), (_BACKBEAT, _BACKBEAT, _OFF_BEATS)),
)
_HATS = (_OFF_BEATS, _OFF_BEATS, _EIGHTHS, _SIXTEENTHS, "x?x?" * 4, _EVERY_BEAT)
_BASSES = (_OFF_BEATS, "..x-" * 4, ".xxx" * 4, "..xx" * 4, _EIGHTHS, "x-" * 8, "x" + "-" * 15, "x-?x-?x-?-x-?-?.")
_STABS = (_OFF_BEATS, _BACKBEAT, "x-.x-.x-.x-.x-?.", "x-" * 8, "x.?x.?x.?.x.?.?.", "x-xx" * 4, _SIXTEENTHS)
_TUNES = ("x-?-?-x-?-?-x-?-", "x--x--x-?-?-?-?-", "x-------?---?---", "..?-x-?-?-x---..", "x?x?x??x?x?x?x??")
_PROGRAMS = {"keys": (0, 4, 11, 16), "guitar": (25, 27, 29, 30, 30), "strings": (48, 45, 49), "winds": (61, 65, 73)}
_Note = tuple[int, int, int]  # step, length in steps, pitch


def play_production(studio: Studio, rng: np.random.Generator) -> tuple[Grid, list[Track]]:
    """All of its tracks play throughout: the mixer arranges them."""
    _, tempi, kicks, snares = _GROOVES[rng.choice(len(_GROOVES), p=[groove[0] for groove in _GROOVES])]
    beat_s, swing = 60 / rng.uniform(*tempi), rng.choice([0, 0, 0, 0, 0.15, 0.3])
    beats_s = np.arange(4 * _BARS + 1) * beat_s
    cast, pumping = studio.casting(rng, (0, 0.7, 1, 1)), rng.choice([0, 0, 0.6, 0.95])
    parts = [(each, DRUMS, 0) for each in _drum_parts(rng.choice(kicks), rng.choice(snares), rng)]
    tracks = []
    for part, family, program in [*parts, *_pitched_parts(rng)]:
        steps, lengths, pitches = np.array(sorted(part)).T
        notes = np.zeros(len(part), NOTE)
        notes["start_s"] = (steps + swing * (steps % 2)) * beat_s / 4
        notes["end_s"] = notes["start_s"] + lengths * beat_s / 4 * rng.uniform(0.6, 1)
        notes["velocity"] = rng.uniform(rng.choice([70, 110]), 120, _STEPS)[steps % _STEPS]
        notes["pitch"], notes["program"], notes["is_drum"], notes["gain"] = pitches, program, family == DRUMS, 1
        sound, family = cast(notes, family)
        samples = played(notes, sound, round(beats_s[-1] * RATE)) * 10 ** rng.normal(0, 0.15)
        samples = samples if family == DRUMS else _processed(samples, beat_s, pumping, rng)
        tracks.append(Track(samples.astype(np.float32), family))
    return Grid(torch.from_numpy(beats_s), torch.arange(0, len(beats_s), 4), torch.zeros(0)), tracks


def _rhythm(pattern: str, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Steps and their lengths through all the bars. What is left to chance is drawn for two bars, which go round."""
    marks = "".join(rng.choice(["x", "-"], p=[0.35, 0.65]) if each == "?" else each for each in 2 * pattern)
    marks *= _BARS // 2
    after = [marks[step + 1 :] for step in range(len(marks))]
    return [(step, 1 + len(rest) - len(rest.lstrip("-"))) for step, rest in enumerate(after) if marks[step] == "x"]


def _drum_parts(kicks: str, snares: str, rng: np.random.Generator) -> Iterator[list[_Note]]:
    voices = [(kicks, 36), (snares, rng.choice([38, 39])), (rng.choice(_HATS), rng.choice([42, 46, 51]))]
    extras = [(rng.choice(_HATS), 70), ("???x" * 4, rng.integers(60, 78)), (_BACKBEAT, 40)]
    for pattern, pitch in voices + [each for each in extras if rng.random() < 0.3]:
        yield [(step, 1, pitch) for step, _ in _rhythm(pattern, rng)]
    if rng.random() < 0.7:  # a fill leads to a crash
        lines = range(0, _BARS * _STEPS, rng.choice([4, 8]) * _STEPS)
        fill = [(-step, rng.choice([38, 45, 48])) for step in range(1, rng.choice([1, 5, 9, 17]))]
        yield [((line + step) % lines.stop, 1, pitch) for line in lines for step, pitch in [(0, 49), *fill]]


def _pitched_parts(rng: np.random.Generator) -> Iterator[tuple[list[_Note], int, int]]:
    """Each with its family and its General MIDI program."""
    scale, tonic = np.array([0, 2, 3, 5, 7, 8, 10]), rng.integers(28, 40)
    roots = np.resize(np.repeat([0, *rng.choice([0, 2, 3, 4, 5, 6], 3)], rng.choice([1, 1, 2])), _BARS)
    roots *= rng.random() < 0.8

    def part(pattern: str, octave: np.integer | int, figure: np.ndarray) -> list[_Note]:
        """`figure` [steps, voices] goes round, in degrees of the scale above the bar's root."""
        return [
            (step, length, tonic + 12 * (octave + degree // 7) + scale[degree % 7])
            for step, length in _rhythm(pattern, rng)
            for degree in roots[step // _STEPS] + figure[step % len(figure)]
        ]

    for _ in range(rng.choice([1, 1, 2])):
        yield part(rng.choice(_BASSES), 0, rng.choice([0, 0, 0, 0, 7, 4], (rng.choice([1, 4, 16]), 1))), BASS, 34
    triad = np.array([[0, 2, 4]])
    for kind in rng.choice(["pad", "stab", "arpeggio", "tune"], rng.integers(3, 8)):
        if kind in ("pad", "stab"):
            notes = part("x" + "-" * 15 if kind == "pad" else rng.choice(_STABS), rng.integers(1, 4), triad)
        elif kind == "arpeggio":
            figure = rng.choice([0, 2, 4, 7, 9], (rng.choice([4, 6, 8, 16]), 1))
            notes = part(rng.choice([_SIXTEENTHS, _EIGHTHS, "x?xx?x?x" * 2]), rng.integers(1, 4), figure)
        else:
            notes = part(rng.choice(_TUNES), rng.integers(2, 4), rng.integers(-1, 2, (64, 1)).cumsum(0) % 9)
        name = rng.choice(list(_PROGRAMS))
        is_synth = rng.random() < 0.2
        family = SYNTH if is_synth else list(FAMILIES).index(name)
        yield notes, family, int(rng.integers(80, 96) if is_synth else rng.choice(_PROGRAMS[name]))


def _processed(samples: np.ndarray, beat_s: float, pumping: float, rng: np.random.Generator) -> np.ndarray:
    """A filter that sweeps or wobbles, an echo in time, and ducking under every beat, each by chance."""
    beats = np.arange(len(samples), dtype=np.float32) / np.float32(beat_s * RATE)
    if rng.random() < 0.3:
        dull = filtered(samples, rng.uniform(120, 900), "low")
        period = rng.choice([0.5, 1, rng.uniform(3, 12), 16, 32, 64])
        samples = dull + (samples - dull) * np.sin(np.pi * beats / period) ** 4
    if rng.random() < 0.35:
        delay, feedback = round(rng.choice([0.5, 0.75, 0.75, 1]) * beat_s * RATE), rng.uniform(0.2, 0.6)
        samples = np.sum([feedback**repeat * np.roll(samples, repeat * delay) for repeat in range(4)], 0)
    if rng.random() < 0.8:
        samples = samples * (1 - pumping * np.cos(np.pi / 2 * (beats % 1 / rng.uniform(0.4, 0.8)).clip(max=1)) ** 2)
    return samples
