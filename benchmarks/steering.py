"""How much each steering step helps an LM that never saw a layout: `mini`'s base LM, measured on its own codes.

The codes are read straight from the codebooks. The renderer, which knows layouts, and playback take no part.
"""

import argparse

import numpy as np
import torch
from layouts import random_layout
from scores import lanes_as_asked, shared_onsets
from tqdm import tqdm

from musiclayout.generation import ComposeSettings, Steering, compose, load_model

CONDITIONS = {
    "unsteered": Steering(tags=False, captions=False, reuse=False),
    "1: tags": Steering(tags=True, captions=False, reuse=False),
    "2: captions": Steering(tags=False, captions=True, reuse=False),
    "3: reuse": Steering(tags=False, captions=False, reuse=True),
    "1 and 2": Steering(tags=True, captions=True, reuse=False),
    "1, 2 and 3": Steering(),
}


def measure(model, steering, seed):
    prompt, layout = random_layout(seed)
    (codes,) = compose(model, prompt, layout, seed=seed, settings=ComposeSettings(steering=steering))
    _, *patterns = model.folder.codec.patterns()
    notes = torch.stack([lane[column] for lane, column in zip(patterns, codes.indices.T[1:], strict=True)], 1).numpy()
    lanes = lanes_as_asked(notes, layout)
    return lanes.mean(), lanes[:, -1].mean(), shared_onsets(notes, layout, layout.sections[0], layout.sections[-2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", type=int, default=50)
    n_layouts = parser.parse_args().layouts
    base, trained = load_model("mini-base"), load_model("mini")
    runs = {name: (base, steering) for name, steering in CONDITIONS.items()} | {
        "trained on layouts": (trained, Steering())
    }
    print("| LM | Lanes as asked | Drums as asked | Notes a repeat shares with its source |\n|---|---|---|---|")
    for name, (model, steering) in runs.items():
        results = np.array([measure(model, steering, seed) for seed in tqdm(range(n_layouts), name, leave=False)])
        margins = 1.96 * results.std(0, ddof=1) / np.sqrt(n_layouts)
        print(
            f"| {name} |",
            *(f"{mean:.0%} ± {100 * margin:.0f} |" for mean, margin in zip(results.mean(0), margins, strict=True)),
        )


if __name__ == "__main__":
    main()
