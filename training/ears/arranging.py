"""New arrangements of a multitrack, and the rule that says where an arrangement's sections start."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...audio.analysis.bands import FRAME_S, N_MELS
from .multitrack import DRUMS, Multitrack

EARLY_FRAMES = 2  # an attack shows in the frames before it, so bars are cut this much ahead of their lines
_RESTING = 10 ** (-15 / 10)  # of a track's power in its louder bars
_PHRASE_BARS = (2, 4, 4, 4, 6, 8, 8, 8, 8, 8, 12, 16, 16)
_COMPARED_BARS = 4
SECTION_CHANGE = 0.3


@dataclass(frozen=True)
class Bars:
    """A multitrack, with what each of its tracks does in each bar."""

    multitrack: Multitrack
    lines: np.ndarray  # [bars + 1], frames
    mels: np.ndarray  # [bars, tracks, mel bands], mean power
    playing: np.ndarray  # [bars, tracks]

    @classmethod
    def of(cls, multitrack: Multitrack) -> "Bars":
        lines = np.rint(multitrack.beats_s[multitrack.downbeats].numpy() / FRAME_S).astype(int) - EARLY_FRAMES
        lines = lines.clip(0)
        mels = multitrack.bands[..., :N_MELS].float().numpy()
        power = mels.sum(2)
        spans = [(start, max(stop, start + 1)) for start, stop in pairwise(lines)]
        means = np.stack([mels[start:stop].mean(0) for start, stop in spans])
        least = _RESTING * np.quantile(means.sum(2), 0.95, axis=0) + 1e-6 * power.sum(1).mean()
        # What only dies away from the bar before does not count as playing.
        holds = np.stack([power[(3 * start + stop) // 4 : stop].mean(0) for start, stop in spans]) > least
        strikes = np.stack([power[start:stop].max(0) > 2 * power[start - 1] * (start > 0) for start, stop in spans])
        return cls(multitrack, lines, means, holds | (strikes & (means.sum(2) > least)))


@dataclass(frozen=True)
class Arrangement:
    order: np.ndarray  # [bars]: which of the multitrack's each one is
    unmuted: np.ndarray  # [bars, tracks]


def as_played(bars: Bars, n_frames: int, rng: np.random.Generator) -> Arrangement:
    """A stretch of about `n_frames`, with extra weight on the piece's start and end."""
    latest = max(0, bars.lines[-1] - n_frames)
    start = np.clip(rng.uniform(-0.15, 1.1), 0, 1) * latest
    order = np.nonzero((bars.lines[1:] > start) & (bars.lines[:-1] < start + n_frames))[0]
    return Arrangement(order, np.ones_like(bars.playing[order]))


def rearranged(bars: Bars, n_frames: int, rng: np.random.Generator) -> Arrangement:
    """Phrases that loop or go on, with tracks coming and going between them, as in a producer's project."""
    n_bars, n_tracks = bars.playing.shape
    is_drums = bars.multitrack.families.numpy() == DRUMS
    lengths, loop = np.diff(bars.lines), rng.choice([2, 4, 4, 8, 16, 16, 16])
    order: list[int] = []
    unmuted: list[np.ndarray] = []
    first = 4 * rng.integers((n_bars + 3) // 4)
    on: np.ndarray = np.less(rng.random(n_tracks), rng.uniform(0.3, 1.2))
    while lengths[order].sum() < n_frames:
        n_phrase = rng.choice(_PHRASE_BARS) + (rng.random() < 0.08)
        phrase = (first + np.arange(n_phrase) % loop) % n_bars
        if not (heard := bars.playing[phrase].any(0))[on].any():
            on = on | (heard & (rng.random(n_tracks) < 0.6))
        order += phrase.tolist()
        unmuted += [on] * n_phrase
        if n_phrase > 4 and rng.random() < 0.15:  # a break before the next phrase
            unmuted[-1] = on & (rng.random(n_tracks) < 0.5)
        if rng.random() < 0.6:
            first = (
                (first + min(loop, n_phrase)) % n_bars if rng.random() < 0.7 else 4 * rng.integers((n_bars + 3) // 4)
            )
        on = np.where(rng.random(n_tracks) < rng.choice([0, 0.2, 0.4, 0.9]), rng.random(n_tracks) < 0.7, on)
        if rng.random() < 0.25:
            on = np.where(is_drums, not on[is_drums].any(), on)
    ends = lengths[order].cumsum()
    skipped = rng.integers(1 + np.searchsorted(ends, ends[-1] - n_frames))
    return Arrangement(np.array(order[skipped:]), np.stack(unmuted[skipped:]))


def track_changes(playing: np.ndarray) -> np.ndarray:
    """For each bar of [bars, tracks], the share of the playing tracks that start or stop on it, where that peaks."""
    changes = np.zeros(len(playing))
    for bar in range(2, len(playing) - 1):
        before, after = playing[max(0, bar - _COMPARED_BARS) : bar].mean(0), playing[bar : bar + _COMPARED_BARS].mean(0)
        changes[bar] = np.abs(after - before).sum() / max(np.maximum(before, after).sum(), 1)
    at_once = np.append(0, (playing[1:] != playing[:-1]).mean(1))
    peaks = np.zeros(len(playing))
    for bar in np.argsort(-(changes + 0.1 * at_once), kind="stable"):
        if at_once[bar] and not peaks[max(0, bar - _COMPARED_BARS + 1) : bar + _COMPARED_BARS].any():
            peaks[bar] = changes[bar]
    return peaks
