"""Do hits land on time, does the ranker know a take's own layout, and is a loop's seam smooth? On `mini`."""

import random
from dataclasses import replace

import numpy as np
from torch import Tensor

from ...audio.analysis.bands import FRAME_S, N_MELS, read_bands
from ...audio.analysis.report import Report
from ...generation import ComposeSettings, check, compose, plan, render
from ...layout import Layout, Role, Section
from ...models.mini.model import MiniModel
from .config import ExperimentConfig, numbered
from .random_layouts import PROMPTS
from .tables import Table

N_PIECES = 40  # for ranking, with half as many hits and a fifth as many loops
_LOOP_BARS = 16
_QUIET = (Role.parse("strings:mid:sparse:low"),)
_LOUD = tuple(map(Role.parse, ("drums:low:dense:high", "bass:low:med:high", "acoustic_piano:mid:med:high")))


def run(config: ExperimentConfig) -> list[Table]:
    model, seeds, table = config.model, config.seeds, Table("Timing")
    errors_ms = [1000 * abs(_hit_error_s(model, seed)) for _, seed in numbered(seeds[: len(seeds) // 2], "hits")]
    jumps = [_seam_jump(model, seed) for _, seed in numbered(seeds[: max(1, len(seeds) // 5)], "loops")]
    for row, values, limit in (("hits within 50 ms", errors_ms, 50), ("seams no rougher than a downbeat", jumps, 1)):
        for value in values:
            table.count(row, [value <= limit])
        table.put(row, {"worst": max(values)})
    for _, seed in numbered(seeds, "ranks"):
        own, control = _own_and_shuffled(model, seed)
        table.count("own layout scores above a shuffled one", [(own.score or 0) > (control.score or 0)])
        starts = [each.findings["start"] for each in own.sections]
        errors_s = [start.values["error_s"] for start in starts if start.score is not None]
        for limit_s in (0.06, 0.5):
            heard = [error is not None and abs(error) <= limit_s for error in errors_s]
            table.count(f"boundaries heard within {limit_s} s", heard)
    return [table]


def _hit_error_s(model: MiniModel, seed: int) -> float:
    """When the waveform first rises clearly above the quiet section before the hit."""
    rng = random.Random(seed)
    hit_s = rng.uniform(3, 12)
    sections = (Section("a", 0, hit_s, "intro", _QUIET), Section("b", hit_s, hit_s + 4, "chorus", _LOUD))
    take = render(model, compose(model, rng.choice(PROMPTS), Layout(sections, rng.randint(70, 170)), seed=seed)[0])
    envelope = take.waveform.abs().amax(0)
    above = envelope > 1.5 * envelope[: round((hit_s - 0.5) * take.sample_rate)].max()
    return int(above.nonzero()[0]) / take.sample_rate - hit_s


def _reordered(layout: Layout, rng: random.Random) -> Layout:
    """The same sections in another order, so that tempo, instruments and length give nothing away."""
    order = list(layout.sections)
    while order == list(layout.sections):
        rng.shuffle(order)
    ends = np.cumsum([section.duration_s for section in order]).tolist()
    moved = (replace(each, start_s=start, end_s=end) for each, start, end in zip(order, [0, *ends], ends, strict=False))
    return replace(layout, sections=tuple(moved))


def _own_and_shuffled(model: MiniModel, seed: int) -> tuple[Report, Report]:
    rng = random.Random(seed)
    prompt = rng.choice(PROMPTS)
    layout = plan(model, prompt, seed=seed, duration_s=60, sections="verse, chorus")
    take = render(model, compose(model, prompt, layout, seed=seed)[0])
    return check(take), check(take, _reordered(layout, rng))


def spectral_jumps(waveform: Tensor, sample_rate: int) -> Tensor:
    """[frames]: how much the mel bands rise into each frame."""
    levels = read_bands(waveform, sample_rate)[:, :N_MELS].pow(0.25)
    return levels.diff(dim=0, prepend=levels[:1]).relu().sum(1)


def _seam_jump(model: MiniModel, seed: int) -> float:
    """The spectral jump at the seam, over the largest at the loop's other downbeats."""
    prompt = random.Random(seed).choice(PROMPTS)
    layout = plan(model, f"{prompt}, {_LOOP_BARS} bars, no intro, no outro", seed=seed)
    take = render(model, compose(model, prompt, layout, seed=seed, settings=ComposeSettings(loop=True))[0])
    jumps = spectral_jumps(take.waveform.repeat(1, 2), take.sample_rate)
    bar_frames = take.layout.duration_s / _LOOP_BARS / FRAME_S
    *others, seam = (jumps[round(bar * bar_frames) - 3 :][:7].max() for bar in range(1, _LOOP_BARS + 1))
    return float(seam / max(others))
