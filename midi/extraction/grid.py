"""The bars that a song is really played in, with its tempo and metre.

Many files declare bars that their notes ignore: they were recorded without a click, converted from another format, or
begin a fraction of a beat late.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...layout import MAX_BPM, MIN_BPM
from ..instruments import is_pitched
from ..reading import Song
from ..timing import Metre, TempoMap

_GRID_TOLERANCE_BEATS = 0.03  # notes at random times come this near a sixteenth or a triplet 36% of the time
_LEAST_ON_GRID = 0.6
_LEAST_DOWNBEAT_ACCENT = 0.45  # as a share of the accent on the strongest place in the bar
_LEAST_PULSE = 0.12
_FEWEST_ATTACKS = 32
_FRAME_S = 0.01
_BEAT_RANGE_S, _USUAL_BEAT_S = (0.3, 1.0), 0.5
_MAX_BEATS = 20_000  # an hour at the highest tempo
_KICKS = (35, 36)


@dataclass(frozen=True, eq=False)
class Grid:
    bar_starts_s: np.ndarray
    bpm: float
    time_signature: str


def find_grid(song: Song) -> Grid:
    metre = _main_metre(song)
    attacks = np.unique(song.notes["start_beat"])
    if len(attacks) < _FEWEST_ATTACKS or attacks[-1] > _MAX_BEATS or _keeps_its_bars(song, metre):
        return Grid(song.bar_starts_s, _main_bpm(song.tempo_map, song), _signature(metre))
    keeps_its_beat = max(abs(np.exp(2j * np.pi * parts * attacks).mean()) for parts in (1, 2, 4)) >= _LEAST_PULSE
    clock = song.tempo_map if keeps_its_beat else _steady_clock(song)
    beats = _beats(song, clock)
    changes = _harmonic_changes(song, clock.seconds(beats))
    # 4/4 is only the default, and 1/4 and 2/4 are what converters write when they know the beats alone.
    if not (keeps_its_beat and metre.unit == 4 and metre.count in (3, 5, 6, 7)):
        metre = Metre(0, 3 if _periodicity(changes, 3) > 1.5 * _periodicity(changes, 4) else 4, 4)
    first = int(np.argmax([changes[phase :: metre.count].sum() for phase in range(metre.count)]))
    starts_s = clock.seconds(beats[first :: metre.count])
    return Grid(np.append(0, starts_s[starts_s > 0]), _main_bpm(clock, song), _signature(metre))


def _main_metre(song: Song) -> Metre:
    end = song.notes["end_beat"].max()
    lengths = np.diff(np.minimum([*(metre.start_beat for metre in song.metres), end], end))
    totals: Counter[Metre] = Counter()
    for metre, length in zip(song.metres, lengths.tolist(), strict=True):
        totals[Metre(0, metre.count, metre.unit)] += length
    return totals.most_common(1)[0][0]


def _signature(metre: Metre) -> str:
    return f"{metre.count}/{metre.unit}" if metre.count <= 32 and metre.unit <= 32 else "4/4"


def _main_bpm(clock: TempoMap, song: Song) -> float:
    """The median over time."""
    moments = np.linspace(song.notes["start_s"][0], song.duration_s, 501)
    return accepted_bpm(60 / np.median(clock.beat_s[np.searchsorted(clock.starts_s[1:], moments)]))


def accepted_bpm(bpm: float) -> float:
    """Halved or doubled into the range that a layout accepts."""
    while round(bpm, 2) > MAX_BPM:
        bpm /= 2
    while round(bpm, 2) < MIN_BPM:
        bpm *= 2
    return round(float(bpm), 2)


def _accents(notes: np.ndarray) -> np.ndarray:
    """Loud, long and low notes mark the beat."""
    lengths = np.where(notes["is_drum"], 0.25, notes["end_s"] - notes["start_s"]).clip(0.1, 1)
    is_low = np.where(notes["is_drum"], np.isin(notes["pitch"], _KICKS), notes["pitch"] < 52)
    return notes["velocity"] * lengths * (1 + 2 * is_low)


def _keeps_its_bars(song: Song, metre: Metre) -> bool:
    if metre.bar_beats < 1.5 or not len(song.bar_starts_beat):
        return False
    starts = song.notes["start_beat"]
    places = starts - song.bar_starts_beat[np.searchsorted(song.bar_starts_beat[1:], starts + 0.125)]
    misses = np.minimum(*(abs(places - np.rint(places * parts) / parts) for parts in (4, 3)))
    accents = np.bincount(np.rint(4 * places).astype(int).clip(0), _accents(song.notes))
    is_on_grid = np.mean(misses <= _GRID_TOLERANCE_BEATS) >= _LEAST_ON_GRID
    return bool(is_on_grid and accents[0] >= _LEAST_DOWNBEAT_ACCENT * accents.max())


def _steady_clock(song: Song) -> TempoMap:
    """The one tempo at whose multiples the attacks recur most."""
    frames = np.rint(song.notes["start_s"] / _FRAME_S).astype(int)
    envelope = np.convolve(np.sqrt(np.bincount(frames, _accents(song.notes))), [1, 2, 3, 2, 1])
    size = 1 << max(17, (4 * len(envelope)).bit_length())
    power = abs(np.fft.rfft(envelope - envelope.mean(), size)) ** 2
    echoes = np.fft.irfft(power)[: len(envelope)]
    periods_s = np.geomspace(*_BEAT_RANGE_S, 1200)
    lags = np.outer(periods_s / _FRAME_S, (0.5, 1, 2, 4, 8, 16))
    strengths = np.interp(lags, np.arange(len(echoes)), echoes, right=0).sum(1)
    beat_s = periods_s[np.argmax(strengths * np.exp(-0.5 * np.log2(periods_s / _USUAL_BEAT_S) ** 2))]
    # An error of one part in a thousand is half a beat by the song's end, so the spectrum gives the last digits.
    periods_s = beat_s * np.linspace(0.997, 1.003, 601)
    bins = np.outer(size * _FRAME_S / periods_s, (1, 2, 3, 4))
    beat_s = periods_s[np.interp(bins, np.arange(len(power)), power).sum(1).argmax()]
    return TempoMap(np.zeros(1), np.zeros(1), np.array([beat_s]))


def _beats(song: Song, clock: TempoMap) -> np.ndarray:
    """Where on the clock the song's beats fall, from just before its start."""
    n_phases = 48
    phases = np.rint(clock.beats(song.notes["start_s"]) * n_phases).astype(int) % n_phases
    accents = np.bincount(phases, _accents(song.notes), n_phases)
    phase = np.argmax(sum((3 - abs(shift)) * np.roll(accents, shift) for shift in range(-2, 3))) / n_phases
    return np.arange(phase - 1, min(float(clock.beats(song.duration_s)), _MAX_BEATS))


def _harmonic_changes(song: Song, beats_s: np.ndarray) -> np.ndarray:
    """How much each beat is like a downbeat: the chord changes, and it is accented."""
    notes, n_beats = song.notes, len(beats_s)
    beats = np.rint(np.interp(notes["start_s"], beats_s, np.arange(n_beats)) - 0.3).astype(int)
    weights = _accents(notes)
    chroma = np.bincount(12 * beats + notes["pitch"] % 12, weights * is_pitched(notes), 12 * n_beats).reshape(-1, 12)
    padded = np.pad(chroma, ((2, 1), (0, 0)))
    pairs = padded[:-1] + padded[1:]
    pairs = pairs / (np.linalg.norm(pairs, axis=1, keepdims=True) + 1e-9)
    accents = np.bincount(beats, weights, n_beats)
    return np.linalg.norm(pairs[2:] - pairs[:-2], axis=1) + 0.3 * accents / accents.mean()


def _periodicity(values: np.ndarray, period: int) -> float:
    centred = values - values.mean()
    return max(0, sum(float(centred[lag:] @ centred[:-lag]) for lag in (period, 2 * period)))
