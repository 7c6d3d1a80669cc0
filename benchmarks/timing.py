"""Do hits land on time, does the ranker know a take's own layout, and is a loop's seam smooth? On `mini`."""

import argparse
import random
from dataclasses import replace

import numpy as np
from tqdm import trange

from musiclayout.audio.analysis.check import compare
from musiclayout.audio.analysis.features import FRAME_S, analyse
from musiclayout.generation import ComposeSettings, compose, load_model, plan, render
from musiclayout.layout import Layout, Role, Section, bar_seconds

from .layouts import PROMPTS

QUIET = (Role.parse("strings:mid:sparse:low"),)
LOUD = tuple(map(Role.parse, ("drums:low:dense:high", "bass:low:med:high", "acoustic_piano:mid:med:high")))


def hit_error_s(model, seed):
    """When the waveform first rises clearly above the quiet section before the hit."""
    rng = random.Random(seed)
    hit_s = rng.uniform(3, 12)
    sections = (Section("a", 0, hit_s, "intro", QUIET), Section("b", hit_s, hit_s + 4, "chorus", LOUD))
    take = render(model, *compose(model, rng.choice(PROMPTS), Layout(sections, rng.randint(70, 170)), seed=seed))
    envelope = take.waveform.abs().amax(0)
    above = envelope > 1.5 * envelope[: round((hit_s - 0.5) * take.sample_rate)].max()
    return int(above.nonzero()[0]) / take.sample_rate - hit_s


def shuffled(layout, rng):
    """The same sections in another order, so that tempo, instruments and length give nothing away."""
    order = list(layout.sections)
    while order == list(layout.sections):
        rng.shuffle(order)
    ends = np.cumsum([section.duration_s for section in order]).tolist()
    moved = (replace(each, start_s=start, end_s=end) for each, start, end in zip(order, [0, *ends], ends, strict=False))
    return replace(layout, sections=tuple(moved))


def ranking_trial(model, seed):
    rng = random.Random(seed)
    prompt = rng.choice(PROMPTS)
    layout = plan(model, prompt, seed=seed, duration_s=60, sections="verse, chorus")
    take = render(model, *compose(model, prompt, layout, seed=seed))
    analysis = analyse(take.waveform, take.sample_rate)
    own = compare(analysis, layout)
    return own.score > compare(analysis, shuffled(layout, rng)).score, own


def seam_trial(model, seed):
    """The spectral jump at the seam, over the largest at the loop's other downbeats."""
    prompt = random.Random(seed).choice(PROMPTS)
    layout = plan(model, f"{prompt}, 16 bars, no intro, no outro", seed=seed)
    take = render(model, *compose(model, prompt, layout, seed=seed, settings=ComposeSettings(loop=True)))
    onsets = analyse(take.waveform.repeat(1, 2), take.sample_rate).onsets()
    bar_frames = bar_seconds(layout.bpm, layout.time_signature) / FRAME_S
    *others, seam = (onsets[round(bar * bar_frames) - 3 :][:7].max() for bar in range(1, 17))
    return float(seam / max(others))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mini")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    model, n_trials = load_model(arguments.model), arguments.trials

    errors_ms = np.abs([1000 * hit_error_s(model, seed) for seed in trange(n_trials // 2, desc="hits", leave=False)])
    print(f"hits within 50 ms: {(errors_ms <= 50).sum()} of {len(errors_ms)}; largest error {errors_ms.max():.0f} ms")
    ratios = np.array([seam_trial(model, seed) for seed in trange(n_trials // 5, desc="loops", leave=False)])
    print(f"seams no rougher than another downbeat: {(ratios <= 1).sum()} of {len(ratios)}; worst {ratios.max():.2f}")
    wins, reports = zip(
        *(ranking_trial(model, seed) for seed in trange(n_trials, desc="ranks", leave=False)), strict=True
    )
    print(f"own layout scores above a shuffled one: {sum(wins)} of {n_trials}")
    found = np.abs(
        [np.inf if error is None else error for each in reports for error in each.boundary_errors_s.values()]
    )
    print(f"boundaries heard within 0.06 s: {(found <= 0.06).mean():.0%}; 0.5 s: {(found <= 0.5).mean():.0%}")
    print(f"takes with a warning: {sum(bool(each.warnings()) for each in reports)} of {n_trials}")


if __name__ == "__main__":
    main()
