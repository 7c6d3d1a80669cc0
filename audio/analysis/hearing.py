"""What is heard in a recording: beats, bars, section starts and instruments. Nothing here sees a layout."""

from collections import Counter
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ...errors import MusicLayoutError
from .bands import FRAME_S, N_MELS, Spectrogram, total_power
from .changes import chroma_of, sharpest_change_s, span_means
from .families import FAMILIES
from .networks import SHARE_UNIT_DB, STRIDE, Ears, FrameOutputs, load_ears
from .pulse import FREE_STEP_S, find_downbeats, is_compound, track_beats, usual_bpm

SILENCE_DB = -80
LEAST_START_CHANCE = 0.3
_OFF_BAR_FACTOR = 0.7  # what is left of a start's chance inside a bar
_SHORTEST_SECTION_S, _EDGE_S = 3.0, 1.5
_LONGEST_BEAT_S, _SHORTEST_STEP_S, _FREE_BAR_STEPS = 1.2, 0.1, 4


@dataclass(frozen=True)
class Family:
    chance: float  # that it plays, from 0 to 1
    level_db: float  # how hard, if it does: its own level, relative to full scale

    @property
    def plays(self) -> bool:
        return self.chance > 0.5


@dataclass(frozen=True)
class Bar:
    start_s: float
    end_s: float
    n_beats: int  # 0 where there is no pulse, and the "bar" is only about 2 s of sound
    confidence: float  # that it starts on a downbeat


@dataclass(frozen=True)
class SectionStart:
    time_s: float  # always the start of a bar
    confidence: float


@dataclass(frozen=True, eq=False)
class Steps:
    """Read-only arrays with a row for each beat or, where there is no pulse, for about every half second."""

    edges_s: np.ndarray  # [steps + 1]
    is_beat: np.ndarray
    level_db: np.ndarray
    chroma: np.ndarray  # [steps, 12] from C, of length 1 or, in silence, 0
    mels_db: np.ndarray  # [steps, mel bands] up to 8 kHz
    start_chances: np.ndarray  # that a section starts on the step
    family_chances: np.ndarray  # [steps, families], in the order of FAMILIES
    family_levels_db: np.ndarray  # [steps, families]

    def __post_init__(self) -> None:
        for field in fields(self):
            getattr(self, field.name).setflags(write=False)

    def between(self, start_s: float, end_s: float) -> slice:
        """The steps whose middles lie in the span, and at least one."""
        first, stop = np.searchsorted((self.edges_s[:-1] + self.edges_s[1:]) / 2, (start_s, end_s)).tolist()
        first = min(first, len(self.is_beat) - 1)
        return slice(first, max(stop, first + 1))


@dataclass(frozen=True, eq=False)
class Hearing:
    """Times are seconds from the first sample. Without a pulse there are no beats, and no tempo or metre."""

    duration_s: float
    beats_s: tuple[float, ...]
    beat_confidence: float  # the beats' mean chance, or 0
    bpm: float | None  # in felt beats, so dotted quarters in 6/8; it may be half or twice what a musician would count
    time_signature: str | None  # the commonest
    bars: tuple[Bar, ...]  # with no gaps between them
    starts: tuple[SectionStart, ...]  # of every section but the first
    steps: Steps
    frame_levels_db: np.ndarray  # every FRAME_S, for what is shorter than a beat

    @property
    def downbeats_s(self) -> tuple[float, ...]:
        return tuple(bar.start_s for bar in self.bars if bar.n_beats and bar.confidence)

    @property
    def starts_s(self) -> tuple[float, ...]:
        return tuple(start.time_s for start in self.starts)

    def level_db(self, start_s: float, end_s: float) -> float:
        return float(_mean_db(self.steps.level_db[self.steps.between(start_s, end_s)]))

    def families(self, start_s: float, end_s: float) -> dict[str, Family]:
        """Each of FAMILIES over a span, such as a bar or a section. A chance is the mean over the span."""
        span = self.steps.between(start_s, end_s)
        chances = self.steps.family_chances[span]
        levels_db = _mean_db(self.steps.family_levels_db[span], chances + 1e-6)
        return dict(zip(FAMILIES, map(Family, chances.mean(0).tolist(), levels_db.tolist()), strict=True))


def hear(waveform: Tensor, sample_rate: int, ears: Ears | None = None) -> Hearing:
    """Analyse [channels, samples] on the CPU. Gain makes no difference, down to SILENCE_DB."""
    return hear_spectrogram(Spectrogram.of(waveform, sample_rate), ears)


@torch.no_grad()
def hear_spectrogram(spectrogram: Spectrogram, ears: Ears | None = None) -> Hearing:
    ears, bands, duration_s = ears or load_ears(), spectrogram.bands, spectrogram.duration_s
    if not bands.sum().isfinite():
        raise MusicLayoutError("The recording has samples that are not finite numbers.")
    frames = ears.frames.listen(bands)
    beat_logits = frames.pulse[: len(bands), 0].numpy()
    levels_db = _decibels(total_power(bands)).numpy()
    edges_s, is_beat = _step_edges(_while_sounding(track_beats(beat_logits), levels_db) * FRAME_S, duration_s)
    edges = torch.from_numpy(edges_s / FRAME_S).float()
    start_logits, downbeat_logits = ears.sections(frames.changes(bands, edges)[None])[0].T
    start_chances = start_logits.sigmoid().numpy() * bool(levels_db.max() > SILENCE_DB)
    is_line = _bar_lines(is_beat, downbeat_logits.numpy(), start_chances)
    starts = _section_starts(edges_s, start_chances * np.where(is_line | ~is_beat, 1, _OFF_BAR_FACTOR))
    for step in starts:
        if not is_beat[step]:
            edges_s[step] = sharpest_change_s(bands, edges_s[step - 1], edges_s[step + 1])
    steps = _steps(bands, frames, edges_s, is_beat, start_chances)
    bars = _bars(steps, is_line, starts, downbeat_logits.sigmoid().numpy())
    beats = edges[:-1][is_beat.tolist()]
    return Hearing(
        duration_s,
        tuple(edges_s[:-1][is_beat].tolist()),
        float(frames.pulse_at(beats)[:, 0].mean()) if len(beats) else 0.0,
        _bpm(steps),
        _time_signature(bars, bands, beats),
        bars,
        tuple(SectionStart(float(edges_s[step]), float(steps.start_chances[step])) for step in starts),
        steps,
        levels_db,
    )


def _while_sounding(beats: np.ndarray, levels_db: np.ndarray) -> np.ndarray:
    """A steady pulse would otherwise run on into the silence before and after the music."""
    sounding = np.flatnonzero(levels_db > SILENCE_DB)
    return beats[(beats > sounding.min(initial=len(levels_db)) - 2) & (beats <= sounding.max(initial=0))]


def _step_edges(beats_s: np.ndarray, duration_s: float) -> tuple[np.ndarray, np.ndarray]:
    beats_s = beats_s[beats_s < duration_s - _SHORTEST_STEP_S]
    lead_in = [] if len(beats_s) and beats_s[0] < _SHORTEST_STEP_S else [0.0]
    edges_s = []
    for start_s, end_s in pairwise([*lead_in, *beats_s, duration_s]):
        n_steps = round((end_s - start_s) / FREE_STEP_S) if end_s - start_s > _LONGEST_BEAT_S else 1
        edges_s += np.linspace(start_s, end_s, n_steps, endpoint=False).tolist()
    return np.array([*edges_s, duration_s]), np.isin(edges_s, beats_s)


def _steps(bands: Tensor, frames: FrameOutputs, edges_s: np.ndarray, is_beat: np.ndarray, starts: np.ndarray) -> Steps:
    edges = torch.from_numpy(edges_s / FRAME_S)
    power = span_means(bands, edges - 1)  # the frame before a beat already holds its attack
    level_db = _decibels(total_power(power))
    sounds = (level_db > SILENCE_DB)[:, None]
    columns = (
        level_db,
        chroma_of(power) * sounds,
        _decibels(power[:, :N_MELS]),
        torch.from_numpy(starts),
        span_means(frames.playing.sigmoid(), edges / STRIDE) * sounds,
        level_db[:, None] + SHARE_UNIT_DB * span_means(frames.shares, edges / STRIDE).clamp(max=0),
    )
    return Steps(edges_s, is_beat, *(each.numpy() for each in columns))


def _bar_lines(is_beat: np.ndarray, downbeat_logits: np.ndarray, start_chances: np.ndarray) -> np.ndarray:
    is_line = np.zeros(len(is_beat), bool)
    for run in np.split(np.arange(len(is_line)), np.nonzero(np.diff(is_beat))[0] + 1):
        if is_beat[run[0]]:
            is_line[run] = find_downbeats(downbeat_logits[run], start_chances[run])
        else:
            is_line[run[::_FREE_BAR_STEPS]] = True
    return is_line


def _section_starts(edges_s: np.ndarray, chances: np.ndarray) -> list[int]:
    times_s = edges_s[:-1]
    is_free = (times_s > _EDGE_S) & (times_s < edges_s[-1] - _EDGE_S) & (chances > LEAST_START_CHANCE)
    starts = []
    for step in np.argsort(-chances).tolist():
        if is_free[step]:
            starts.append(step)
            is_free &= np.abs(times_s - times_s[step]) > _SHORTEST_SECTION_S
    return sorted(starts)


def _bars(steps: Steps, is_line: np.ndarray, starts: list[int], chances: np.ndarray) -> tuple[Bar, ...]:
    """Beats before the first downbeat of a pulse, a pickup, are a short bar whose confidence is 0."""
    changes = np.nonzero(np.diff(steps.is_beat))[0] + 1
    lines = sorted({0, len(is_line), *starts, *changes.tolist(), *np.nonzero(is_line)[0].tolist()})
    return tuple(
        Bar(
            float(steps.edges_s[first]),
            float(steps.edges_s[stop]),
            int(steps.is_beat[first:stop].sum()),
            float(chances[first]) if steps.is_beat[first] and (is_line[first] or first in starts) else 0.0,
        )
        for first, stop in pairwise(lines)
    )


def _bpm(steps: Steps) -> float | None:
    lengths_s = np.diff(steps.edges_s[:-1])[steps.is_beat[:-1] & steps.is_beat[1:]]
    return usual_bpm(lengths_s) if len(lengths_s) else None


def _time_signature(bars: tuple[Bar, ...], bands: Tensor, beats: Tensor) -> str | None:
    if not len(beats):
        return None
    counts = Counter(bar.n_beats for bar in bars for _ in range(bar.n_beats))
    count = counts.most_common(1)[0][0]
    attacks = bands[:, :N_MELS].pow(0.25).diff(dim=0, prepend=bands[:1, :N_MELS]).relu().sum(1)
    return f"{3 * count}/8" if count <= 4 and is_compound(attacks.numpy(), beats.numpy()) else f"{count}/4"


def _decibels(power: Tensor) -> Tensor:
    return 10 * power.clamp(min=1e-14).log10()


def _mean_db(levels_db: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return 10 * np.log10(np.average(10 ** (levels_db / 10), 0, weights))
