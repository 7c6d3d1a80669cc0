"""The rules that hand a decoded score to a layout's instruments. They add no melody or harmony."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from einops import rearrange

from ...layout import DENSITIES, ENERGIES, REGISTERS, Role, parse_key
from ...midi.performance import Notation, Part, Passage, Performance
from .accents import with_accents
from .grid import BeatGrid, Span
from .lanes import arrangement_of, assign_lanes, lane_levels
from .score import HELD, KIT, LANES, LOWEST_PITCH, ONSET, STEPS_PER_BEAT, TIMBRES, Score
from .voices import DRUM_SOUNDS, Voice, transposition, voice_for

_START, _END, _PITCH, _VELOCITY = range(4)
_VELOCITY_PER_ENERGY_STEP = 0.74
_VELOCITY_CURVE = ((0, 0.9), (30, 127))  # a SoundFont squares velocity, which would leave soft sections too faint
_BEATS_BETWEEN_NOTES = {"sparse": 2, "med": 1}
_BEATS_BETWEEN_REPEATS = {"med": 2, "dense": 1}
_RELEASE_S = 0.9  # the last chord is let go this long before the end, so that it dies away inside the song
_SWELL_S = 1.7  # how long General MIDI's reverse cymbal takes to peak at middle C
_LEAST_SWING = 0.2  # less is the renderer's noise, and would only sound loose
_STEPS = np.linspace(0, 1, STEPS_PER_BEAT + 1)
_PITCH_RANGE = (26, 100)


def perform(score: Score, grid: BeatGrid, dies_away: bool = True) -> Performance:
    layout = grid.layout
    key = parse_key(layout.key)
    key_shift = key.tonic - 9 * key.minor
    passages, notes_by_voice = [], defaultdict(list)
    first_beat, reached_s = 0, 0.0
    for span, timbre in zip(grid.spans, span_timbres(score, grid), strict=True):
        if span.start_s - reached_s > 1e-6:  # a gap too short to have a frame still takes its time
            passages.append(Passage("rest", first_beat, span.start_s - reached_s))
            first_beat += 1
        passages.append(Passage(span.section.label if span.section else "rest", first_beat, span.beat_s))
        for lane, roles in assign_lanes(span.section).items() if span.section else ():
            lane_notes = read_notes(score, span, lane)
            if dies_away and span is grid.spans[-1]:
                release = span.n_beats - min(_RELEASE_S / span.beat_s, 0.35 * (grid.n_beats - grid.final_chord_beat))
                lane_notes = lane_notes[lane_notes[:, _START] < release - 0.05]
                lane_notes[:, _END] = np.minimum(lane_notes[:, _END], release)
            for role in roles:
                notes = _play_role(lane_notes, role, lane, span, key_shift, grid.bar_beats)
                notes[:, [_START, _END]] = _swung(notes[:, [_START, _END]], score.swing[span.beats].mean(0))
                notes_by_voice[voice_for(role, lane, TIMBRES[timbre])].append(
                    notes + np.array([first_beat, first_beat, 0, 0])
                )
        first_beat, reached_s = first_beat + span.n_beats, span.end_s
    parts = [_part(voice, np.concatenate(notes)) for voice, notes in notes_by_voice.items()]
    notation = Notation(layout.time_signature, key, round(60 / layout.bpm / grid.beat_s))
    return with_accents(Performance(parts, passages, first_beat, notation), layout)


def span_timbres(score: Score, grid: BeatGrid) -> list[int]:
    """Indices into TIMBRES. Where no arrangement fixes one, all the beats of the song vote."""
    fixed = [arrangement_of(span.section).timbre if span.section else None for span in grid.spans]
    winner = int(score.timbre.mean(0).argmax())
    return [winner if timbre is None else timbre % len(TIMBRES) for timbre in fixed]


def read_notes(score: Score, span: Span, lane: str) -> np.ndarray:
    """[n, 4] by start: start and end in beats from the span's start, slot, and velocity from 0 to 1."""
    index = LANES.index(lane)
    roll = np.pad(rearrange(score.notes[span.beats, index], "beat step slot -> slot (beat step)"), ((0, 0), (1, 1)))
    before, now, after = roll[:, :-2], roll[:, 1:-1], roll[:, 2:]
    slots, starts = np.nonzero((now == ONSET) | ((now == HELD) & (before == 0)))
    lengths = np.nonzero((now > 0) & (after != HELD))[1] + 1 - starts
    # The gate shortens a note's last beat, so a long note stays long however detached the playing is.
    gates = score.gate[span.beats, index][starts // STEPS_PER_BEAT]
    ends = starts + lengths - (1 - gates) * np.minimum(lengths, STEPS_PER_BEAT)
    velocities = score.velocity[span.beats, index].reshape(-1)[starts]
    notes = np.stack([starts / STEPS_PER_BEAT, ends / STEPS_PER_BEAT, slots, velocities], 1)
    return notes[np.argsort(starts, kind="stable")]


def _play_role(notes: np.ndarray, role: Role, lane: str, span: Span, key_shift: int, bar_beats: int) -> np.ndarray:
    """A role that is sparser or busier than its lane was written for plays fewer of the notes, or repeats them."""
    density, energy = lane_levels(span.section)[LANES.index(lane)]
    if DENSITIES.index(role.density) + 1 < density:
        notes = _thin(notes, _BEATS_BETWEEN_NOTES[role.density] / (2 if lane == "drums" else 1))
    elif DENSITIES.index(role.density) + 1 > density:
        notes = _restrike(notes, _BEATS_BETWEEN_REPEATS[role.density])
    notes = notes.copy()
    softer = _VELOCITY_PER_ENERGY_STEP ** (energy - 1 - ENERGIES.index(role.energy))
    notes[:, _VELOCITY] = np.interp(notes[:, _VELOCITY] * softer, *_VELOCITY_CURVE)
    if lane == "drums":
        return _on_drums(notes, role)
    if role.instrument == "reverse_cymbal":
        return _as_swells(notes, role, span, bar_beats)
    pitches = notes[:, _PITCH] + LOWEST_PITCH[lane] + transposition(role, lane, key_shift)
    lowest, highest = _PITCH_RANGE
    notes[:, _PITCH] = pitches + 12 * (
        np.ceil((lowest - pitches) / 12).clip(0) - np.ceil((pitches - highest) / 12).clip(0)
    )
    if role.instrument == "sound_fx":  # a chord of noise is only louder noise
        notes = notes[np.diff(notes[:, _START], append=np.inf) > 0]
    return notes


def _swung(beats: np.ndarray, swing: np.ndarray) -> np.ndarray:
    """The times with each beat's off-beats delayed. The beats themselves stay where they are."""
    eighths, sixteenths = swing * (swing > _LEAST_SWING)
    middle, share = 0.5 + eighths / 6, 0.5 + sixteenths / 6
    return beats // 1 + np.interp(beats % 1, _STEPS, (0, share * middle, middle, middle + share * (1 - middle), 1))


def _thin(notes: np.ndarray, window_beats: float) -> np.ndarray:
    """Keep what is struck first in each window."""
    starts = notes[:, _START]
    return notes[starts == starts[np.searchsorted(starts, starts // window_beats * window_beats)]]


def _restrike(notes: np.ndarray, window_beats: float) -> np.ndarray:
    """Strike a held note again in each window in which it would sound for half a beat."""
    pieces = []
    for start, end, *rest in notes.tolist():
        again = np.arange((start // window_beats + 1) * window_beats, end - 0.5, window_beats)
        pieces += [(*times, *rest) for times in pairwise((start, *again, end))]
    return np.array(sorted(pieces)).reshape(-1, 4)


def _on_drums(notes: np.ndarray, role: Role) -> np.ndarray:
    """Every register keeps the whole kit. Higher ones only lighten the kick."""
    notes = notes[notes[:, _PITCH] < len(KIT)]
    pieces = notes[:, _PITCH].astype(int)
    keys, factors = np.array([DRUM_SOUNDS[role.instrument][piece] for piece in KIT]).T
    factors[KIT.index("kick")] *= 1 - 0.15 * REGISTERS.index(role.register)
    notes[:, _PITCH], notes[:, _VELOCITY] = keys[pieces], notes[:, _VELOCITY] * factors[pieces]
    return notes


def _as_swells(notes: np.ndarray, role: Role, span: Span, bar_beats: int) -> np.ndarray:
    """A reverse cymbal is heard where it ends: at the end of the section, and every few bars before."""
    semitones = 5 * (REGISTERS.index(role.register) - 1)
    swell_beats = _SWELL_S * 2 ** (-semitones / 12) / span.beat_s
    every = max(bar_beats * 2 ** (2 - DENSITIES.index(role.density)), np.ceil(swell_beats))
    ends = np.arange(span.n_beats, 0, -every)
    starts = np.maximum(ends - swell_beats, 0)
    velocity = notes[:, _VELOCITY].max(initial=0)
    return np.stack(np.broadcast_arrays(starts, ends, 60 + semitones, velocity), 1)[: len(notes)]


def _part(voice: Voice, notes: np.ndarray) -> Part:
    notes[:, _VELOCITY] = notes[:, _VELOCITY].round().clip(1, 127)
    return Part(voice.name, voice.program, voice.is_drums, voice.volume, voice.pan, voice.reverb, notes)
