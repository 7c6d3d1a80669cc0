"""Does conforming put section starts on time? Other people's recordings get layouts that are 0.1 to 0.5 s off.

Run it as `python -m musiclayout.evaluation.experiments.conforming`. It takes the folders that `ears` takes. The ears
take no part in any measure: a true start is followed through the time map, and then looked for in the result.
"""

import random
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from scipy import ndimage, signal
from tqdm import tqdm

from ...audio.analysis.networks import Ears
from ...audio.editing.conforming import ConformedAudio, conform_audio
from ...audio.editing.conforming.settings import ConformSettings
from ...generation.conforming import AFTER_RENDER
from ...layout import Layout
from .checking import true_layout
from .ears import main
from .references import Reference
from .tables import Table, Value

N_LAYOUTS = 3
_ERRORS_S, _ON_TIME_S = (0.1, 0.5), 0.04
_CLEAR_DB, _OCTAVES_HZ = 3.0, 62.5 * 2.0 ** np.arange(8)
_HOP_S, _WINDOW_S, _COMPARED_S, _SEARCHED_S = 0.002, 0.008, 1.0, 0.1
_CLICK_DB, _CLICK_REACH_S, _AUDIBLE_DB = 6, 0.03, 50
_ATTACK_DB, _ATTACK_S = 12, 0.012
_NOT_KNOWN = ("levels", "silences")  # the truth has neither energies nor rests


def run(sources: Iterable[tuple[str, Iterable[Reference]]], _: Ears) -> list[Table]:
    starts, sound = Table(f"Starts within {1000 * _ON_TIME_S:.0f} ms"), Table("The sound")
    for source, pieces in sources:
        for piece in tqdm([each for each in pieces if each.starts_s is not None], source, mininterval=10):
            for table, values in zip((starts, sound), trials(piece), strict=True):
                table.add(source, values)
                table.add("all", values)
    return [starts, sound]


def trials(piece: Reference, n_layouts: int = N_LAYOUTS) -> tuple[dict[str, Value], dict[str, Value]]:
    truth, rng, rate = true_layout(piece), random.Random(piece.name), piece.sample_rate
    true_s = np.array([section.start_s for section in truth.sections[1:]])
    waveform, source = torch.from_numpy(piece.samples)[None], Envelopes(piece.samples, rate)
    is_clear = np.array([source.is_clear(each, float(np.median(np.diff(piece.bar_lines_s)))) for each in true_s], bool)
    settings = ConformSettings(skip=_NOT_KNOWN)
    starts: dict[str, list[bool]] = {name: [] for name in ("clear", "all", "clear, as after a render", "made worse")}
    exact, n_clicks, lags_s, losses_db = [], 0, [], []
    for layout in (shifted(truth, rng) for _ in range(n_layouts)):
        planned_s = np.array([section.start_s for section in layout.sections[1:]])
        result = conform_audio(waveform, rate, layout, settings)
        made = Envelopes(result.waveform[0].numpy(), rate)
        own_lags_s = [made.lag_s(source, result, each) for each in true_s]
        errors_s = np.abs(_mapped_s(result, true_s) + own_lags_s - planned_s)
        starts["clear"] += (errors_s[is_clear] <= _ON_TIME_S).tolist()
        starts["all"] += (errors_s <= _ON_TIME_S).tolist()
        starts["made worse"] += (errors_s > np.abs(true_s - planned_s) + _ON_TIME_S).tolist()
        gentle = conform_audio(waveform, rate, layout, replace(AFTER_RENDER, skip=_NOT_KNOWN))
        starts["clear, as after a render"] += (np.abs(_mapped_s(gentle, true_s) - planned_s) <= _ON_TIME_S)[
            is_clear
        ].tolist()
        exact.append(result.waveform.shape[1] == round(layout.duration_s * rate))
        n_clicks += made.n_clicks(source, result)
        lags_s += own_lags_s
        losses_db += made.attack_losses_db(source, result)
    kept = conform_audio(waveform, rate, truth, settings)
    starts["moved by the true layout"] = (np.abs(_mapped_s(kept, true_s) - true_s) > _ON_TIME_S).tolist()
    return {**starts, "share that is clear": is_clear.tolist()}, {
        "exact length": exact,
        "clicks a minute": 60 * n_clicks / n_layouts / truth.duration_s,
        "within 10 ms of the map": [abs(each) <= 0.01 for each in lags_s],
        "attacks lose, dB": float(np.mean(losses_db)) if losses_db else None,
    }


def shifted(layout: Layout, rng: random.Random) -> Layout:
    """Each boundary and the end are early or late on their own, so neighbours may be a second further apart."""
    ends_s = [each.end_s + rng.choice((-1, 1)) * rng.uniform(*_ERRORS_S) for each in layout.sections]
    spans = zip(layout.sections, pairwise([0.0, *ends_s]), strict=True)
    return replace(layout, sections=tuple(replace(each, start_s=start, end_s=end) for each, (start, end) in spans))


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

    def lag_s(self, source: "Envelopes", result: ConformedAudio, true_s: float) -> float:
        """How much later than the map says the source's second on each side of `true_s` is found here."""
        n_compared, n_searched = round(_COMPARED_S / _HOP_S), round(_SEARCHED_S / _HOP_S)
        frames = round(float(_mapped_s(result, true_s)) / _HOP_S) + np.arange(-n_compared, n_compared)
        expected = source.levels_db[_source_frames(result, frames, source)]
        lags = np.arange(-n_searched, n_searched + 1)
        found = (self.levels_db[(frames + lag).clip(0, len(self.power) - 1)] for lag in lags)
        return float(lags[np.argmax([_correlation(expected, each) for each in found])] * _HOP_S)

    def n_clicks(self, source: "Envelopes", result: ConformedAudio) -> int:
        """Moments at which the top two octaves are 6 dB over anything that the source has within 30 ms."""
        loudest_db = ndimage.maximum_filter1d(source.levels_db[:, -2:], 2 * round(_CLICK_REACH_S / _HOP_S) + 1, 0)
        allowed_db = loudest_db[_source_frames(result, np.arange(len(self.power)), source)] + _CLICK_DB
        return ndimage.label((self.levels_db[:, -2:] > allowed_db).all(1))[1]

    def attack_losses_db(self, source: "Envelopes", result: ConformedAudio) -> list[float]:
        """For each rise of 12 dB in 12 ms in the source's top octaves, by how much the steepest one here is less."""
        before, after = source._rises_db(), self._rises_db()
        attacks = signal.find_peaks(before, _ATTACK_DB, distance=round(0.05 / _HOP_S))[0]
        frames = np.rint(_mapped_s(result, attacks * _HOP_S) / _HOP_S).astype(int)
        is_kept = (frames > 0) & (frames < len(after) - 4 / _HOP_S)  # a fade at the end may hide some
        return (before[attacks[is_kept]] - ndimage.maximum_filter1d(after, 11)[frames[is_kept]]).tolist()

    def _rises_db(self) -> np.ndarray:
        levels_db, n_frames = self.levels_db[:, -3:].mean(1), round(_ATTACK_S / _HOP_S)
        return levels_db - np.roll(levels_db, n_frames)


def _mapped_s(result: ConformedAudio, source_s: np.ndarray | float) -> np.ndarray:
    sources_s, targets_s = np.array(result.time_map).T
    return source_s + np.interp(source_s, sources_s, targets_s - sources_s)


def _source_frames(result: ConformedAudio, frames: np.ndarray, source: Envelopes) -> np.ndarray:
    sources_s, targets_s = np.array(result.time_map).T
    return np.rint(np.interp(frames * _HOP_S, targets_s, sources_s) / _HOP_S).astype(int).clip(0, len(source.power) - 1)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(0), second - second.mean(0)
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


if __name__ == "__main__":
    main(run=run)
