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
from ...audio.editing.conforming.draft import Draft
from ...audio.editing.conforming.settings import ConformSettings
from ...audio.editing.conforming.timing import map_times
from ...audio.editing.level import fade_out
from ...generation.conforming import AFTER_RENDER
from ...layout import Layout, Role, Section
from .checking import true_layout
from .ears import main
from .envelopes import Envelopes, mapped_s
from .references import Reference
from .tables import Table, Value

N_LAYOUTS, N_EXCERPTS = 10, 2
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


def trials(piece: Reference) -> tuple[dict[str, Value], dict[str, Value]]:
    """Every layout is mapped, and the first is also played."""
    truth, rng, rate = true_layout(piece), random.Random(piece.name), piece.sample_rate
    layouts, true_s = [shifted(truth, rng) for _ in range(N_LAYOUTS)], _starts_s(truth)
    waveform, source = torch.from_numpy(piece.samples)[None], Envelopes(piece.samples, rate)
    bar_s, settings = float(np.median(np.diff(piece.bar_lines_s))), ConformSettings(skip=_NOT_KNOWN)
    is_clear = np.array([source.is_clear(each, bar_s) for each in true_s], bool)
    draft = Draft(waveform, rate, truth, settings)  # which is heard only once

    def errors_s(layout: Layout, settings: ConformSettings) -> np.ndarray:
        draft.layout, draft.settings = layout, settings
        return np.abs(mapped_s(map_times(draft), true_s) - _starts_s(layout))

    asked_s, gentle_s = (np.array([errors_s(layout, each) for layout in layouts]) for each in (settings, AFTER_RENDER))
    before_s = np.abs(true_s - [_starts_s(layout) for layout in layouts])
    result = conform_audio(waveform, rate, layouts[0], settings)
    made, pins = Envelopes(result.waveform[0].numpy(), rate), result.time_map
    lags_s = np.array([made.lag_s(source, pins, each) for each in true_s])
    found_s = np.abs(mapped_s(pins, true_s) + lags_s - _starts_s(layouts[0]))
    starts = {
        "clear": asked_s[:, is_clear] <= _ON_TIME_S,
        "all": asked_s <= _ON_TIME_S,
        "clear, found in the audio": found_s[is_clear] <= _ON_TIME_S,
        "clear, as after a render": gentle_s[:, is_clear] <= _ON_TIME_S,
        "made worse": asked_s > before_s + _ON_TIME_S,
        "moved by the true layout": errors_s(truth, settings) > _ON_TIME_S,
        "share that is clear": is_clear,
    }
    losses_db = made.attack_losses_db(source, pins)
    return {name: outcomes.ravel().tolist() for name, outcomes in starts.items()}, {
        "exact length": [result.waveform.shape[1] == round(layouts[0].duration_s * rate)],
        "clicks a minute": 60 * made.n_clicks(source, pins) / truth.duration_s,
        "within 10 ms of the map": (np.abs(lags_s) <= 0.01).tolist(),
        "attacks lose, dB": float(np.mean(losses_db)) if losses_db else None,
    }


def _starts_s(layout: Layout) -> np.ndarray:
    return np.array([section.start_s for section in layout.sections[1:]])


def shifted(layout: Layout, rng: random.Random) -> Layout:
    """Each boundary and the end are early or late on their own, so neighbours may be a second further apart."""
    ends_s = [each.end_s + _error_s(rng) for each in layout.sections]
    spans = zip(layout.sections, pairwise([0.0, *ends_s]), strict=True)
    return replace(layout, sections=tuple(replace(each, start_s=start, end_s=end) for each, (start, end) in spans))


def bar_trials(piece: Reference) -> dict[str, Value]:
    """Whether a loop, and what is repeated to fill an early silence, are a whole number of the true bars."""
    lines_s, rate, rng = piece.bar_lines_s, piece.sample_rate, random.Random(piece.name)
    outcomes: dict[str, list[bool]] = {"loops": [], "silences filled": [], "filled with whole bars": []}

    def conformed(waveform: Tensor, length_s: float, loop: bool) -> ConformedAudio:
        layout = Layout((Section("s0", 0, length_s, "verse", (Role("other", "mid", "med", "med"),)),))
        return conform_audio(waveform[None], rate, layout, ConformSettings(loop=loop))

    for _ in range(N_EXCERPTS if len(lines_s) > _EXCERPT_BARS else 0):
        first = rng.randrange(len(lines_s) - _EXCERPT_BARS)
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
