"""Comparing a conformed recording with its source by their levels in octave bands. The ears take no part."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage, signal

from ...audio.editing.conforming.time_map import Pin

_CLEAR_DB, _OCTAVES_HZ = 3.0, 62.5 * 2.0 ** np.arange(8)
_HOP_S, _WINDOW_S, _COMPARED_S, _SEARCHED_S = 0.002, 0.008, 1.0, 0.1
_CLICK_DB, _CLICK_REACH_S, _AUDIBLE_DB = 6, 0.03, 50
_ATTACK_DB, _ATTACK_S = 12, 0.012


class Envelopes:
    """A mono signal's power in octave bands, every 2 ms."""

    def __init__(self, samples: np.ndarray, sample_rate: int) -> None:
        hop, n_window = round(_HOP_S * sample_rate), round(_WINDOW_S * sample_rate)
        frames = (np.arange(int(len(samples) / sample_rate / _HOP_S)) * _HOP_S * sample_rate).astype(int)
        bands = []
        for low_hz, high_hz in pairwise(np.minimum(_OCTAVES_HZ, 0.49 * sample_rate)):
            band = signal.sosfilt(
                signal.butter(2, (low_hz, high_hz), "bandpass", fs=sample_rate, output="sos"), samples
            )
            bands.append(ndimage.uniform_filter1d(band**2, max(hop, n_window))[frames].clip(0))
        self.power = np.stack(bands, 1)
        self._floor = self.power.sum(1).mean() * 10 ** (-_AUDIBLE_DB / 10)
        self.levels_db = 10 * np.log10(self.power + self._floor)

    def is_clear(self, time_s: float, bar_s: float) -> bool:
        """The bar after it and the bar before it differ by 3 dB, in the mean over the octaves."""
        first, line, stop = (max(0, round((time_s + each) / _HOP_S)) for each in (-bar_s, 0, bar_s))
        before, after = (self.power[each].mean(0) + self._floor for each in (slice(first, line), slice(line, stop)))
        return bool(np.abs(10 * np.log10(after / before)).mean() >= _CLEAR_DB)

    def lag_s(self, source: "Envelopes", pins: Sequence[Pin], true_s: float) -> float:
        """How much later than the map says the source's second on each side of `true_s` is found here."""
        n_compared, n_searched = round(_COMPARED_S / _HOP_S), round(_SEARCHED_S / _HOP_S)
        frames = round(float(mapped_s(pins, true_s)) / _HOP_S) + np.arange(-n_compared, n_compared)
        expected = source.levels_db[_source_frames(pins, frames, source)]
        lags = np.arange(-n_searched, n_searched + 1)
        found = (self.levels_db[(frames + lag).clip(0, len(self.power) - 1)] for lag in lags)
        return float(lags[np.argmax([_correlation(expected, each) for each in found])] * _HOP_S)

    def n_clicks(self, source: "Envelopes", pins: Sequence[Pin]) -> int:
        """Moments at which the top two octaves are 6 dB over anything that the source has within 30 ms."""
        loudest_db = ndimage.maximum_filter1d(source.levels_db[:, -2:], 2 * round(_CLICK_REACH_S / _HOP_S) + 1, 0)
        allowed_db = loudest_db[_source_frames(pins, np.arange(len(self.power)), source)] + _CLICK_DB
        return ndimage.label((self.levels_db[:, -2:] > allowed_db).all(1))[1]

    def attack_losses_db(self, source: "Envelopes", pins: Sequence[Pin]) -> list[float]:
        """For each rise of 12 dB in 12 ms in the source's top octaves, by how much the steepest one here is less."""
        before, after = source._rises_db(), self._rises_db()
        attacks = signal.find_peaks(before, _ATTACK_DB, distance=round(0.05 / _HOP_S))[0]
        frames = np.rint(mapped_s(pins, attacks * _HOP_S) / _HOP_S).astype(int)
        is_kept = (frames > 0) & (frames < len(after) - 4 / _HOP_S)  # a fade at the end may hide some
        return (before[attacks[is_kept]] - ndimage.maximum_filter1d(after, 11)[frames[is_kept]]).tolist()

    def _rises_db(self) -> np.ndarray:
        levels_db, n_frames = self.levels_db[:, -3:].mean(1), round(_ATTACK_S / _HOP_S)
        return levels_db - np.roll(levels_db, n_frames)


def mapped_s(pins: Sequence[Pin], source_s: np.ndarray | float) -> np.ndarray:
    sources_s, targets_s = np.array(pins).T
    return source_s + np.interp(source_s, sources_s, targets_s - sources_s)


def _source_frames(pins: Sequence[Pin], frames: np.ndarray, source: Envelopes) -> np.ndarray:
    sources_s, targets_s = np.array(pins).T
    return np.rint(np.interp(frames * _HOP_S, targets_s, sources_s) / _HOP_S).astype(int).clip(0, len(source.power) - 1)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(0), second - second.mean(0)
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
