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
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from ...audio.analysis.networks import Ears
from ...audio.editing.conforming import ConformedAudio, conform_audio
from ...audio.editing.conforming.settings import ConformSettings
from ...audio.editing.level import fade_out
from ...generation.conforming import AFTER_RENDER
from ...layout import Layout, Role
from .checking import true_layout
from .ears import main
from .envelopes import Envelopes, mapped_s
from .references import Reference
from .tables import Table, Value

N_LAYOUTS = 3
_ERRORS_S, _ON_TIME_S = (0.1, 0.5), 0.04
_EXCERPT_BARS, _LOOP_BARS, _SILENT_S = 16, 8, 8
_NOT_KNOWN = ("levels", "silences")  # the truth has neither energies nor rests


def run(sources: Iterable[tuple[str, Iterable[Reference]]], _: Ears) -> list[Table]:
    tables = [Table(f"Starts within {1000 * _ON_TIME_S:.0f} ms"), Table("The sound"), Table("Bars")]
    for source, pieces in sources:
        for piece in tqdm([each for each in pieces if each.starts_s is not None], source, mininterval=10):
            for table, values in zip(tables, (*trials(piece), bar_trials(piece)), strict=True):
                table.add(source, values)
                table.add("all", values)
    return tables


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
        errors_s = np.abs(mapped_s(result, true_s) + own_lags_s - planned_s)
        starts["clear"] += (errors_s[is_clear] <= _ON_TIME_S).tolist()
        starts["all"] += (errors_s <= _ON_TIME_S).tolist()
        starts["made worse"] += (errors_s > np.abs(true_s - planned_s) + _ON_TIME_S).tolist()
        gentle = conform_audio(waveform, rate, layout, replace(AFTER_RENDER, skip=_NOT_KNOWN))
        starts["clear, as after a render"] += (np.abs(mapped_s(gentle, true_s) - planned_s) <= _ON_TIME_S)[
            is_clear
        ].tolist()
        exact.append(result.waveform.shape[1] == round(layout.duration_s * rate))
        n_clicks += made.n_clicks(source, result)
        lags_s += own_lags_s
        losses_db += made.attack_losses_db(source, result)
    kept = conform_audio(waveform, rate, truth, settings)
    starts["moved by the true layout"] = (np.abs(mapped_s(kept, true_s) - true_s) > _ON_TIME_S).tolist()
    return {**starts, "share that is clear": is_clear.tolist()}, {
        "exact length": exact,
        "clicks a minute": 60 * n_clicks / n_layouts / truth.duration_s,
        "within 10 ms of the map": [abs(each) <= 0.01 for each in lags_s],
        "attacks lose, dB": float(np.mean(losses_db)) if losses_db else None,
    }


def shifted(layout: Layout, rng: random.Random) -> Layout:
    """Each boundary and the end are early or late on their own, so neighbours may be a second further apart."""
    ends_s = [each.end_s + _error_s(rng) for each in layout.sections]
    spans = zip(layout.sections, pairwise([0.0, *ends_s]), strict=True)
    return replace(layout, sections=tuple(replace(each, start_s=start, end_s=end) for each, (start, end) in spans))


def bar_trials(piece: Reference) -> dict[str, Value]:
    """Whether a loop, and what is repeated to fill an early silence, are a whole number of the true bars."""
    lines_s, rate, rng = piece.bar_lines_s, piece.sample_rate, random.Random(piece.name)
    whole, only = (
        true_layout(piece),
        replace(true_layout(piece).sections[0], roles=(Role("other", "mid", "med", "med"),)),
    )
    outcomes: dict[str, list[bool]] = {"loops": [], "silences filled": [], "filled with whole bars": []}

    def conformed(waveform: Tensor, length_s: float, loop: bool) -> ConformedAudio:
        layout = replace(whole, sections=(replace(only, end_s=length_s),))
        return conform_audio(waveform[None], rate, layout, ConformSettings(loop=loop))

    for first in (
        rng.randrange(len(lines_s) - _EXCERPT_BARS) for _ in range(N_LAYOUTS * (len(lines_s) > _EXCERPT_BARS))
    ):
        own_s = lines_s[first : first + _EXCERPT_BARS + 1] - lines_s[first]
        excerpt = torch.from_numpy(piece.samples[round(lines_s[first] * rate) :][: round(own_s[-1] * rate)])
        first_pin, *_, last_pin = conformed(excerpt, own_s[_LOOP_BARS] + _error_s(rng), loop=True).time_map
        outcomes["loops"].append(bool(abs(last_pin.source_s - first_pin.source_s - own_s[_LOOP_BARS]) <= _ON_TIME_S))
        ended = fade_out(excerpt.clone()[None], 2 * rate)[0]
        result = conformed(functional.pad(ended, (0, _SILENT_S * rate)), own_s[-1] + _SILENT_S, loop=False)
        moved_s = float(result.waveform[0].nonzero()[-1] - ended.nonzero()[-1]) / rate
        outcomes["silences filled"].append(moved_s > 1)
        if moved_s > 1:
            outcomes["filled with whole bars"].append(
                bool(np.abs(own_s[:, None] - own_s - moved_s).min() <= _ON_TIME_S)
            )
    return dict(outcomes)


def _error_s(rng: random.Random) -> float:
    return rng.choice((-1, 1)) * rng.uniform(*_ERRORS_S)


if __name__ == "__main__":
    main(run=run)
