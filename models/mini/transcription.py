"""Transcribing a MIDI song into `mini`'s score: the inverse of playback."""

from dataclasses import replace

import numpy as np
from einops import rearrange

from ...errors import MusicLayoutError
from ...layout import INSTRUMENTS, Layout, Role, parse_key
from ...layout.time import COMMON_TIME
from ...midi.extraction.roles import note_levels
from ...midi.instruments import instrument_indices, is_pitched
from ...midi.reading import Song
from .grid import BeatGrid, Span
from .lanes import assign_lanes
from .score import (
    CHORDS,
    HELD,
    KIT,
    LANES,
    LOWEST_PITCH,
    N_SLOTS,
    ONSET,
    STEPS_PER_BEAT,
    SWINGS,
    TIMBRES,
    TRIADS,
    Score,
    Sketch,
)
from .voices import transposition

_DRUM_KEYS = {
    "kick": (35, 36),
    "snare": (38, 40),
    "rim": (37, 56, 75, 76, 77),
    "clap": (39,),
    "hat": (42, 44, 54, 69, 70, 82),
    "open": (46,),
    "ride": (51, 53, 59),
    "crash": (49, 52, 55, 57),
    "tom_high": (48, 50, 60, 62, 65),
    "tom_mid": (45, 47, 61, 63, 66),
    "tom_low": (41, 43, 64),
}
_DRUM_SLOTS = {key: KIT.index(piece) for piece, keys in _DRUM_KEYS.items() for key in keys}
_TIMBRE_PROGRAMS = {"driven": (29, 30), "electronic": (38, 39, 50, 51, *range(80, 104)), "symphonic": range(40, 80)}
_TIMBRE_SHARES = {"driven": 0.15, "electronic": 0.3, "symphonic": 0.5}
_RESTING_VELOCITY = 0.6


def transcribe(song: Song, layout: Layout) -> tuple[Layout, Sketch, Score]:
    """The layout at a steady tempo, and the notes on its grid. The sketch has every note: no ornament is told apart."""
    if layout.bpm is None:
        raise MusicLayoutError("its layout has no bpm, which mini needs")
    layout = replace(layout, key=layout.key or "C major", time_signature=layout.time_signature or COMMON_TIME)
    beat_s = BeatGrid(layout).beat_s
    # The layout's tempo may be twice or half the file's.
    per_quarter = 2.0 ** round(np.log2(song.duration_s / song.notes["end_beat"].max() / beat_s))

    def steady_s(seconds: float) -> float:
        return round(float(song.tempo_map.beats(seconds)) * per_quarter) * beat_s

    times = [(each, steady_s(each.start_s), steady_s(each.end_s)) for each in layout.sections]
    sections = tuple(replace(each, start_s=start, end_s=end) for each, start, end in times if end > start)
    grid = BeatGrid(replace(layout, sections=sections))
    roll = _Roll(song, grid, per_quarter * STEPS_PER_BEAT)
    for span in grid.spans:
        roll.write(span)

    def by_beat(steps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(rearrange(steps, "(beat step) lane ... -> beat lane step ...", step=STEPS_PER_BEAT))

    notes = by_beat(roll.notes)
    timbre = np.eye(len(TIMBRES))[[TIMBRES.index(_timbre(song.notes))] * grid.n_beats]
    score = Score(notes, by_beat(roll.velocity), roll.gate, timbre, np.zeros((grid.n_beats, len(SWINGS))))
    return grid.layout, Sketch(_chords(notes), notes), score


class _Roll:
    def __init__(self, song: Song, grid: BeatGrid, steps_per_quarter: float) -> None:
        key = parse_key(grid.layout.key)
        self.notes = np.zeros((grid.n_beats * STEPS_PER_BEAT, len(LANES), N_SLOTS), np.uint8)
        self.velocity = np.full(self.notes.shape[:2], _RESTING_VELOCITY)
        self.gate = np.ones((grid.n_beats, len(LANES)))
        self._key_shift = key.tonic - 9 * key.minor
        self._played, self._instruments = song.notes, instrument_indices(song.notes)
        self._starts = np.rint(song.notes["start_beat"] * steps_per_quarter).astype(int)
        self._lengths = (song.notes["end_beat"] - song.notes["start_beat"]) * steps_per_quarter
        self._ends = self._starts + np.maximum(np.rint(self._lengths).astype(int), 1)
        self._levels = note_levels(song.notes).clip(0.2, 1)

    def write(self, span: Span) -> None:
        first, stop = (STEPS_PER_BEAT * beat for beat in (span.beats.start, span.beats.stop))
        inside = (self._starts >= first) & (self._starts < stop)
        tune = np.zeros(0, int)
        for lane, roles in assign_lanes(span.section).items() if span.section else ():
            own = [np.flatnonzero(inside & (self._instruments == INSTRUMENTS.index(r.instrument))) for r in roles]
            own = [np.setdiff1d(each, tune) for each in own]  # an instrument that carries the tune has two lanes
            chosen = np.concatenate(own)
            slots = np.concatenate([self._slots(each, role, lane) for each, role in zip(own, roles, strict=True)])
            # By time, and then with the tune's highest note or the bass's lowest first.
            order = np.lexsort((self._played["pitch"][chosen] * (1 if lane == "bass" else -1), self._starts[chosen]))
            if lane in ("lead", "bass"):
                order = order[np.unique(self._starts[chosen[order]], return_index=True)[1]]
            order = order[slots[order] >= 0]
            if lane == "lead":
                tune = chosen[order]
            if len(order):
                self._write_lane(lane, chosen[order], slots[order], first, stop)

    def _slots(self, chosen: np.ndarray, role: Role, lane: str) -> np.ndarray:
        """-1 for a drum that the kit lacks."""
        played = self._played[chosen]
        if lane == "drums":
            slots = np.array([_DRUM_SLOTS.get(key, -1) for key in played["pitch"].tolist()], int)
            return np.where(played["is_drum"], slots, KIT.index("tom_mid"))
        slots = played["pitch"] - LOWEST_PITCH[lane] - transposition(role, lane, self._key_shift)
        octaves = (slots + 12 * shift for shift in (0, -1, 1, -2, 2, -3, 3))
        slots = max(octaves, key=lambda moved: np.count_nonzero((moved >= 0) & (moved < N_SLOTS)))
        return np.where(slots < 0, slots % 12, np.where(slots >= N_SLOTS, 12 + slots % 12, slots))

    def _write_lane(self, lane: str, chosen: np.ndarray, slots: np.ndarray, first: int, stop: int) -> None:
        index, starts = LANES.index(lane), self._starts[chosen]
        ends = starts + 1 if lane == "drums" else np.minimum(self._ends[chosen], stop)
        if lane in ("lead", "bass"):
            ends = np.minimum(ends, np.append(starts[1:], stop))
        for start, end, slot in zip(starts.tolist(), ends.tolist(), slots.tolist(), strict=True):
            self.notes[start:end, index, slot] = HELD
        self.notes[starts, index, slots] = ONSET
        self.velocity[first:stop, index] = np.interp(np.arange(first, stop), starts, self._levels[chosen])
        if lane != "drums":
            gates = 1 - (ends - starts - self._lengths[chosen]) / np.minimum(ends - starts, STEPS_PER_BEAT)
            self.gate[first // STEPS_PER_BEAT : stop // STEPS_PER_BEAT, index] = np.median(gates).clip(0.25, 1)


def _chords(notes: np.ndarray) -> np.ndarray:
    """For each beat, the triad that covers most of what sounds in it and beside it, with the bass as its root."""
    chroma = {
        lane: np.roll((notes[:, LANES.index(lane)] > 0).sum(1).reshape(-1, 2, 12).sum(1), lowest, 1)
        for lane, lowest in LOWEST_PITCH.items()
    }
    heard = np.sum(list(chroma.values()), 0)
    triads = np.array(CHORDS[1:][: 12 * len(TRIADS)])
    fits = heard[:, triads].sum(2) + 0.1 * heard[:, triads[:, 0]] + chroma["bass"][:, triads[:, 0]]
    padded = np.pad(fits, ((1, 1), (0, 0)))
    return np.where(heard.any(1), 1 + (fits + 0.3 * (padded[:-2] + padded[2:])).argmax(1), 0)


def _timbre(notes: np.ndarray) -> str:
    programs = notes["program"][is_pitched(notes)]
    for name, share in _TIMBRE_SHARES.items():
        if np.isin(programs, _TIMBRE_PROGRAMS[name]).sum() > share * len(programs):
            return name
    return "natural"
