"""Loudness and true peaks by ITU-R BS.1770, and the gain curve that meets a target for both."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .gain_curves import BLOCK, level_at_seam, n_blocks_in, ramped, smoothed

log = logging.getLogger(__name__)
CEILING_DBTP = -1.0
_METERS_DIFFER_DB = 0.15  # in their filters, and in where their points between samples lie
_SURROUND_WEIGHTS = (1, 1, 1, 0, 1.41, 1.41)  # of 5.1
_GATE_S, _GATE_HOP_S, _ABSOLUTE_GATE_LUFS, _RELATIVE_GATE = 0.4, 0.1, -70, 0.1
_OVERSAMPLING, _FILTER_REACH = 4, 16
_SAMPLES_AT_ONCE = BLOCK * 2**13
_MAKE_UP_WINDOW_S, _MOST_MAKE_UP_DB, _KEPT_WITHIN_DB = 3.0, 8, 0.5
_MOST_ROUNDS, _NEAR_ENOUGH_LU = 16, 0.02


class _Limiter(NamedTuple):
    attack_s: float
    release_db_per_s: float


# The first holds its gain for a low note's whole cycle. The later ones are louder, and distort more.
_LIMITERS = (_Limiter(0.008, 80), _Limiter(0.003, 400), _Limiter(0.001, 4000))


@dataclass(frozen=True, eq=False)
class Levels:
    """For each block of a recording. Whatever a gain curve would do is worked out on these, without its samples."""

    powers: np.ndarray  # K-weighted, and summed over the channels
    peaks_db: np.ndarray
    sample_rate: int

    @property
    def peak_dbtp(self) -> float:
        return float(self.peaks_db.max())

    @property
    def lufs(self) -> float:
        """Integrated and gated. It is -inf for silence."""
        n_gate = min(n_blocks_in(_GATE_S, self.sample_rate), len(self.powers))
        starts = np.arange(0, len(self.powers) - n_gate + 1, _GATE_HOP_S * self.sample_rate / BLOCK).astype(int)
        sums = np.append(0, self.powers.cumsum())
        powers = (sums[starts + n_gate] - sums[starts]) / n_gate * 10 ** (-0.691 / 10)
        powers = powers[powers > 10 ** (_ABSOLUTE_GATE_LUFS / 10)]
        return 10 * math.log10(powers[powers > _RELATIVE_GATE * powers.mean()].mean()) if len(powers) else -math.inf

    def after(self, curve_db: np.ndarray | float) -> "Levels":
        return replace(self, powers=self.powers * 10 ** (curve_db / 10), peaks_db=self.peaks_db + curve_db)


def measure(waveform: Tensor, sample_rate: int, parts: Sequence[Tensor] = ()) -> Levels:
    """Of [channels, samples]. The peaks cover its `parts` too, since one may be higher than their sum."""
    peaks = torch.stack([_true_peaks(each) for each in (waveform, *parts)]).amax(0).double().numpy()
    return Levels(_weighted_powers(waveform, sample_rate), 20 * np.log10(peaks.clip(1e-10)), sample_rate)


def curve_to_target(levels: Levels, lufs: float, loop: range | None, ceiling_dbtp: float = CEILING_DBTP) -> np.ndarray:
    """One gain if that keeps the peaks under the ceiling, or else the gentlest limiter. Silence stays as it is."""
    if levels.lufs == -math.inf:
        return np.zeros(len(levels.powers))
    gain_db = lufs - levels.lufs
    for limiter in _LIMITERS:
        drive_db, keeps_dynamics = _drive(levels, gain_db, limiter, ceiling_dbtp)
        if keeps_dynamics:
            break
    else:
        log.warning("At %.0f LUFS the loudest passages lose some of their lead over the rest. Ask for less.", lufs)
    for _ in range(_MOST_ROUNDS):
        curve_db = limited(levels, drive_db, loop, ceiling_dbtp, limiter)
        if abs(missing_lu := lufs - levels.after(curve_db).lufs) < _NEAR_ENOUGH_LU:
            break
        drive_db = (drive_db + missing_lu).clip(max=gain_db + 2 * _MOST_MAKE_UP_DB)
    return curve_db


def limited(
    levels: Levels,
    curve_db: np.ndarray | float,
    loop: range | None,
    ceiling_dbtp: float = CEILING_DBTP,
    limiter: _Limiter = _LIMITERS[0],
) -> np.ndarray:
    """The curve, lowered around each peak that it would take over the ceiling."""
    from scipy.ndimage import minimum_filter1d  # slow to import

    rate = levels.sample_rate
    n_ramp = n_blocks_in(limiter.attack_s / 2, rate)
    room_db = (ceiling_dbtp - _METERS_DIFFER_DB - levels.peaks_db - curve_db).clip(max=0)
    held_db = minimum_filter1d(room_db, 4 * n_ramp + 3)  # for longer than it is smoothed
    reduction_db = smoothed(ramped(held_db, rate, 1e5, limiter.release_db_per_s), n_ramp)
    return level_at_seam(curve_db + reduction_db, loop, rate, limiter.release_db_per_s)


def _drive(levels: Levels, gain_db: float, limiter: _Limiter, ceiling_dbtp: float) -> tuple[np.ndarray, bool]:
    """The gain before the limiter with which every passage ends up `gain_db` louder, and whether there is one.

    A limiter takes most from the loudest passages, which would flatten the music. So what a passage loses is made up
    in that passage.
    """

    def nearby_db(powers: np.ndarray) -> np.ndarray:
        n_ramp = n_blocks_in(_MAKE_UP_WINDOW_S / 4, levels.sample_rate)
        return 10 * np.log10(smoothed(powers, n_ramp).clip(0) + 1e-6 * levels.powers.mean())

    planned_db, make_up_db = nearby_db(levels.powers), np.zeros(len(levels.powers))
    for _ in range(_MOST_ROUNDS):
        curve_db = limited(levels, gain_db + make_up_db, None, ceiling_dbtp, limiter)
        lost_db = planned_db - nearby_db(levels.after(curve_db - gain_db).powers)
        if lost_db[make_up_db < _MOST_MAKE_UP_DB].max(initial=0) < _KEPT_WITHIN_DB / 5:
            break
        make_up_db = (make_up_db + lost_db).clip(0, _MOST_MAKE_UP_DB)
    return gain_db + make_up_db, bool(np.quantile(lost_db, 0.98) < _KEPT_WITHIN_DB)


def _weighted_powers(waveform: Tensor, sample_rate: int) -> np.ndarray:
    from scipy.signal import sosfilt

    weights = np.array(_SURROUND_WEIGHTS) if len(waveform) == len(_SURROUND_WEIGHTS) else np.ones(len(waveform))
    sections, state, powers = _k_weighting(sample_rate), np.zeros((2, len(waveform), 2)), []
    for part in waveform.split(_SAMPLES_AT_ONCE, 1):
        # The offset keeps the filter's state out of the denormal numbers, which are very slow, in digital silence.
        filtered, state = sosfilt(
            sections, functional.pad(part, (0, -part.shape[1] % BLOCK)).double() + 1e-12, 1, state
        )
        blocks = filtered.reshape(len(waveform), -1, BLOCK)
        powers.append(weights @ np.einsum("cbs,cbs->cb", blocks, blocks) / BLOCK)
    return np.concatenate(powers)


def _k_weighting(sample_rate: int) -> np.ndarray:
    """A high shelf and a high-pass filter, from the analogue forms of those that the standard gives for 48 kHz."""

    def poles(hertz: float, q: float) -> tuple[float, np.ndarray]:
        k = math.tan(math.pi * hertz / sample_rate)
        return k, np.array([1 + k / q + k * k, 2 * (k * k - 1), 1 - k / q + k * k])

    high, shelf_q = 10 ** (3.99984 / 20), 0.707175
    (k, shelf), (_, high_pass) = poles(1681.974, shelf_q), poles(38.13547, 0.500327)
    middle = high**0.499667 * k / shelf_q
    zeros = np.array([high + middle + k * k, 2 * (k * k - high), high - middle + k * k])
    return np.array([[*zeros / shelf[0], *shelf / shelf[0]], [1, -2, 1, *high_pass / high_pass[0]]])


def _true_peaks(waveform: Tensor) -> Tensor:
    """Of each block, over the channels."""
    offsets = (
        torch.arange(BLOCK * _OVERSAMPLING) / _OVERSAMPLING
        - torch.arange(-_FILTER_REACH, BLOCK + _FILTER_REACH)[:, None]
    )
    taps = offsets.sinc() * (torch.pi / 2 * (offsets / _FILTER_REACH).clamp(-1, 1)).cos().square()
    peaks = []
    for channel in waveform:
        padded = functional.pad(channel, (_FILTER_REACH, _FILTER_REACH + -len(channel) % BLOCK))
        blocks = padded.unfold(0, len(taps), BLOCK).split(_SAMPLES_AT_ONCE // BLOCK // _OVERSAMPLING)
        peaks.append(torch.cat([(each @ taps).abs_().amax(1) for each in blocks]))
    return torch.stack(peaks).amax(0)
