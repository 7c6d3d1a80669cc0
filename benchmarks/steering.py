"""How much each steering step helps an LM that never saw a layout: `mini`'s base LM, measured on its own codes.

The codes are read straight from the codebooks. The renderer, which knows layouts, and playback take no part.
"""

import argparse
from functools import partial
from itertools import count

import numpy as np
from tqdm import tqdm

from musiclayout.evaluation.experiments.config import coded_notes
from musiclayout.evaluation.musicality import bars_as_asked, shared_onsets
from musiclayout.generation import ComposeSettings, Steering, compose, load_model, plan
from musiclayout.models.mini.grid import BeatGrid

from .layouts import PROMPTS, random_layout

CONDITIONS = {
    "unsteered": Steering(tags=False, captions=False, reuse=False),
    "1: tags": Steering(tags=True, captions=False, reuse=False),
    "2: captions": Steering(tags=False, captions=True, reuse=False),
    "3: reuse": Steering(tags=False, captions=False, reuse=True),
    "2 and 3": Steering(tags=False),
    "1, 2 and 3": Steering(),
}


def planned_layout(planner, seed):
    """The first plan from this seed on that has a `same` repeat."""
    prompt = PROMPTS[seed % len(PROMPTS)]
    plans = (plan(planner, prompt, seed=1000 * seed + attempt, duration_s=60) for attempt in count())
    return prompt, next(layout for layout in plans if plain_repeats(layout))


def plain_repeats(layout):
    return [each for each in layout.sections if layout.prototype_of(each) and layout.variation_of(each) == "same"]


def measure(model, steering, prompt, layout, seed):
    (codes,) = compose(model, prompt, layout, seed=seed, settings=ComposeSettings(steering=steering))
    notes, grid, repeat = coded_notes(model, codes.indices), BeatGrid(layout), plain_repeats(layout)[0]
    lanes, by_section = np.equal(*bars_as_asked(notes, grid)), {span.section: notes[span.beats] for span in grid.spans}
    return lanes.mean(), lanes[:, -1].mean(), shared_onsets(by_section[layout.prototype_of(repeat)], by_section[repeat])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", type=int, default=30)
    n_layouts = parser.parse_args().layouts
    base, trained = load_model("mini-base"), load_model("mini")
    runs = {name: (base, steering) for name, steering in CONDITIONS.items()} | {
        "trained on layouts": (trained, Steering())
    }
    kinds = {"Planned": partial(planned_layout, trained), "Random": random_layout}
    for kind, draw in kinds.items():
        songs = [draw(seed) for seed in range(n_layouts)]
        print(f"\n| {kind} layouts | Lanes as asked | Drums as asked | Notes shared by a repeat |\n|---|---|---|---|")
        for name, (model, steering) in runs.items():
            shown = tqdm(songs, name, leave=False)
            results = np.array([measure(model, steering, *song, seed) for seed, song in enumerate(shown)])
            margins = 1.96 * results.std(0, ddof=1) / np.sqrt(n_layouts)
            cells = (
                f"{mean:.0%} ± {100 * margin:.0f} |" for mean, margin in zip(results.mean(0), margins, strict=True)
            )
            print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
