"""A shorter or longer version of a recording, from its own bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..analysis.bands import FRAME_S, total_power
from ..analysis.hearing import Hearing
from .joins import BarLines, aligned, join_costs, joined
from .level import CEILING, fade_out, gain_under_ceiling, peak
from .route import Route, best_route
from .stretch import stretch

Span = tuple[float, float]
_JOIN_COST, _MID_PHRASE_START_COST = 1.0, 2.0
_LATE_START_COST, _LATE_START_COST_PER_S = 5.0, 0.07  # the longer a cut, the more it needs the real opening
_FAVOUR, _LOUD_FAVOUR, _LOUD_RANGE_DB = 24.0, 4.0, 12  # what a whole cut from such bars is worth
_LEAST_RUN_S, _LEAST_ENDING_S = 3.5, 4.0
_LEVEL_WINDOW_S, _RUNG_OUT_DB, _INAUDIBLE_DB = 0.2, 30, 55  # under the usual level
_SILENCE_AT_ENDS_S, _END_FADE_S, _CLICK_FADE_S = 0.4, 0.3, 0.01
_KEPT_ENDS_S = 0.2  # are not stretched, so a loop keeps its seam
_LEAST_BAR_S = 0.3


@dataclass(frozen=True)
class Stretching:
    most: float  # as a share of the length
    costs_a_join: float  # the stretch that is as bad as one more join, or one more a minute


OF_AUDIO, OF_SCORE = Stretching(0.08, 0.02), Stretching(0.12, 0.04)


@dataclass(frozen=True)
class Edges:
    """How far the first span may begin before its start, and where the last may end, to meet a length unstretched."""

    lead_in_s: float = 0.0
    early_s: float = 0.0
    late_s: float = 0.0


@dataclass(frozen=True)
class CutPlan:
    spans_s: list[Span]  # of the source, in playing order
    on_beat: list[bool]  # for each join
    edges: Edges
    starts_late: bool


def heard_lines(hearing: Hearing, starts_s: Sequence[float]) -> BarLines:
    bars = hearing.bars
    counts, lengths_s = np.array([(bar.n_beats, bar.end_s - bar.start_s) for bar in bars]).T
    beat_s = np.where(counts, lengths_s / counts.clip(1), 60 / (hearing.bpm or 120))
    usual = np.array([np.median(counts[max(0, index - 4) : index + 5]) for index in range(len(bars))])
    is_whole = (counts == usual) & (counts > 0)
    is_steady = np.abs(np.log(beat_s / np.roll(beat_s, 1))) < 0.03
    confidence = np.array([bar.confidence for bar in bars])
    trust = (counts > 0) * (0.2 + 0.2 * confidence + 0.6 * (is_whole & np.roll(is_whole, 1) & is_steady))
    return bar_lines([bar.start_s for bar in bars], starts_s, trust, beat_s)


def bar_lines(
    times_s: Sequence[float], starts_s: Sequence[float], trust: np.ndarray | float = 1, beat_s: np.ndarray | float = 1
) -> BarLines:
    """`starts_s` are those of the sections."""
    times, numbers = np.array(times_s), np.arange(len(times_s))
    is_start = np.isin(numbers, [np.abs(times - start_s).argmin() for start_s in starts_s])
    places = numbers - np.maximum.accumulate(numbers * is_start)
    return BarLines(times, np.broadcast_to(trust, len(times)), np.broadcast_to(beat_s, len(times)), places)


def plan_cut(
    bands: Tensor,
    lines: BarLines,
    source_s: float,
    duration_s: float,
    favoured_s: Sequence[Span],
    *,
    is_score: bool = False,
    is_loop: bool = False,
) -> CutPlan | None:
    """The real ending is always kept, and the real opening unless that costs too much. None if nothing fits.

    A score or a loop starts and ends on its bar lines. Other audio has some silence and some ringing out to give.
    """
    powers = total_power(bands).numpy()
    first_s, rung_out_s, last_s = (0, source_s, source_s) if is_score or is_loop else _sounding_s(powers, source_s)
    is_inner = (lines.times_s > first_s + _LEAST_BAR_S) & (lines.times_s < rung_out_s - _LEAST_BAR_S)
    times_s = np.array([first_s, *lines.times_s[is_inner], last_s])
    bar_s, is_shorter = float(np.median(np.diff(times_s))), duration_s < last_s - first_s

    costs = np.pad(_JOIN_COST + join_costs(bands, lines)[is_inner][:, is_inner], 1, constant_values=np.inf)
    is_too_late = times_s > rung_out_s - min(_LEAST_ENDING_S, duration_s / 4)
    ahead_s = times_s - times_s[:, None]
    costs[(ahead_s <= 0) if is_shorter else (ahead_s >= 0)] = np.inf
    costs[:, is_too_late] = np.inf
    costs[is_too_late] = np.inf
    bar_costs = _bar_costs(powers, times_s, favoured_s) / duration_s
    stretching = OF_SCORE if is_score else OF_AUDIO

    def cheapest(start_costs: np.ndarray, edges: Edges) -> tuple[Route | None, Edges]:
        def length_cost(lengths_s: np.ndarray) -> np.ndarray:
            nearest_s = np.clip(duration_s, lengths_s - edges.early_s, lengths_s + edges.late_s + edges.lead_in_s)
            shares = np.abs(nearest_s / duration_s - 1)
            n_joins = (shares / stretching.costs_a_join) ** 2 * max(1, duration_s / 60)
            return np.where(shares <= stretching.most, _JOIN_COST * n_joins, np.inf)

        longest_s, n_least = duration_s * (1 + stretching.most) + edges.early_s, max(2, math.ceil(_LEAST_RUN_S / bar_s))
        return best_route(times_s, bar_costs, start_costs, costs, length_cost, longest_s, n_least), edges

    has_slack = not (is_score or is_loop)
    early_s, late_s = last_s - rung_out_s, _SILENCE_AT_ENDS_S * has_slack
    options = [
        cheapest(np.where(times_s > first_s, np.inf, 0), Edges(min(first_s, _SILENCE_AT_ENDS_S), early_s, late_s))
    ]
    if is_shorter and not is_loop:
        places = lines.places[is_inner]
        late = _MID_PHRASE_START_COST / 2 * ((places > 0) * 1 + (places % 4 > 0))
        late += _LATE_START_COST + _LATE_START_COST_PER_S * duration_s
        late = np.where(is_too_late, np.inf, np.pad(late, 1, constant_values=np.inf))
        options.append(cheapest(late, Edges(bar_s * has_slack, early_s, late_s)))
    route, edges = min(options, key=lambda option: option[0].cost if option[0] else np.inf)
    if not route:
        return None
    has_pulse = np.pad(lines.trust[is_inner] > 0, 1)
    spans_s = [(float(times_s[start]), float(times_s[end])) for start, end in route.runs]
    on_beat = [bool(has_pulse[left] or has_pulse[start]) for (_, left), (start, _) in pairwise(route.runs)]
    return CutPlan(spans_s, on_beat, edges, route.runs[0][0] > 0)


def cut_audio(waveform: Tensor, sample_rate: int, plan: CutPlan, duration_s: float) -> tuple[Tensor, list[Span]]:
    """Exactly that long, and the spans as they were played, which were then evenly stretched if need be."""

    def samples(time_s: float) -> int:
        return round(time_s * sample_rate)

    starts, stops = ([samples(span[side]) for span in plan.spans_s] for side in (0, 1))
    for index, left in enumerate(stops[:-1], 1):
        starts[index] = aligned(waveform, sample_rate, left, starts[index])
    n_samples, n_click = samples(duration_s), samples(_CLICK_FADE_S)
    n_lead_in = 2 * n_click * plan.starts_late  # so that the first attack is whole
    n_missing = n_samples - n_lead_in - sum(stops) + sum(starts)
    n_later = int(np.clip(n_missing, -samples(plan.edges.early_s), samples(plan.edges.late_s)))
    n_lead_in += int(np.clip(n_missing - n_later, 0, samples(plan.edges.lead_in_s)))
    starts[0], stops[-1] = starts[0] - n_lead_in, stops[-1] + n_later

    pieces = [range(*ends) for ends in zip(starts, stops, strict=True)]
    result = joined(waveform, sample_rate, pieces, plan.on_beat)
    if result.shape[1] != n_samples:
        n_kept = samples(_KEPT_ENDS_S)
        anchors = (n_kept, n_kept), (result.shape[1] - n_kept, n_samples - n_kept)
        result = stretch(result, sample_rate, n_samples, anchors)
    if starts[0] > 0:
        n_faded = max(n_lead_in - n_click, n_click) if plan.starts_late else n_click
        result[:, :n_faded] *= torch.linspace(0, 1, n_faded)
    if stops[-1] < waveform.shape[1]:
        fade_out(result, min(samples(_END_FADE_S), max(n_click, -n_later), n_samples // 10))
    result *= gain_under_ceiling(result, max(CEILING, peak(waveform)))
    return result, [(piece.start / sample_rate, piece.stop / sample_rate) for piece in pieces]


def _sounding_s(powers: np.ndarray, source_s: float) -> tuple[float, float, float]:
    """When the sound starts, when it has all but rung out, and when it can no longer be heard."""
    n_window = round(_LEVEL_WINDOW_S / FRAME_S)
    levels = np.convolve(powers, np.ones(n_window) / n_window, "same")
    usual = np.quantile(levels[levels >= levels.max() * 1e-4], 0.75)
    audible, ringing = (np.flatnonzero(levels >= usual * 10 ** (-db / 10)) for db in (_INAUDIBLE_DB, _RUNG_OUT_DB))
    last_s = min(source_s, (audible[-1] + 1) * FRAME_S)
    return audible[0] * FRAME_S, min(last_s, ringing[-1] * FRAME_S + _END_FADE_S), last_s


def _bar_costs(powers: np.ndarray, times_s: np.ndarray, favoured_s: Sequence[Span]) -> np.ndarray:
    """Bars that were asked for are worth having. So are loud ones, or a cut might be only an intro and an outro."""
    frames_s, is_favoured = np.arange(len(powers)) * FRAME_S, np.zeros(len(powers), bool)
    for start_s, end_s in favoured_s:
        is_favoured |= (frames_s >= start_s) & (frames_s < end_s)
    lengths_s = np.diff(times_s)
    shares, levels = (
        np.diff(np.interp(times_s, frames_s, each.cumsum(dtype=float))) * FRAME_S / lengths_s
        for each in (is_favoured, powers)
    )
    loudness = (1 + 10 * np.log10(levels / levels.max() + 1e-9) / _LOUD_RANGE_DB).clip(0)
    return -lengths_s * (_FAVOUR * shares + _LOUD_FAVOUR * loudness)
