"""Are `mini`'s plans valid and obedient, and its takes its own?"""

import argparse
import random

import numpy as np
import torch
from tqdm import tqdm, trange

from musiclayout.generation import compose, load_model, plan
from musiclayout.layout import parse_layout, to_json
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.training.arranger.piece import caption_phrases
from musiclayout.training.arranger.styles import styles
from musiclayout.training.mini import lm
from musiclayout.training.mini.corpus import pieces
from musiclayout.training.mini.recipe import STEPS
from tests.planning.outright_requests import OUTRIGHT_REQUESTS

LEAD = 1


def plans(model):
    valid = 0
    for seed in trange(200, desc="plans", leave=False):
        layout = plan(model, " ".join(random.Random(seed).sample(caption_phrases(), seed % 4)), seed=seed)
        valid += len(parse_layout(to_json(layout)).sections) == len(layout.sections)
    obeyed = sum(obeys(plan(model, prompt, seed=100 + seed)) for seed, (prompt, obeys) in enumerate(OUTRIGHT_REQUESTS))
    print(f"valid plans: {valid} of 200; outright requests obeyed: {obeyed} of {len(OUTRIGHT_REQUESTS)}")


def eight_bar_windows(codes, grid):
    """The codes of every eight bars that start on a downbeat, each as bytes, and whether they have a tune."""
    length = 8 * grid.bar_beats
    for span in grid.spans:
        for start in range(span.beats.start, min(span.beats.stop, len(codes) - length + 1), grid.bar_beats):
            window = codes[start : start + length]
            yield window.astype(np.int16).tobytes(), bool(window[:, LEAD].any())


def takes(model):
    prompts = [style.words[0] for style in styles().values()]
    batches = [compose(model, prompt, plan(model, prompt, duration_s=90), takes=4) for prompt in prompts]
    windows = [
        pair
        for batch in batches
        for each in batch
        for pair in eight_bar_windows(each.indices.numpy(), BeatGrid(each.layout))
    ]
    wanted, copied = {window for window, _ in windows}, set()
    codec = model.folder.codec
    vectors = codec.vectors()
    seen = [("base", STEPS["base_lm"], lm.BASE_PIECES), ("stage 2", STEPS["lm"], lm.STAGE_2_PIECES)]
    training = (
        piece for stage, n_steps, count in seen for step in range(n_steps) for piece in pieces(stage, step, count)
    )
    for piece in tqdm(training, "training pieces", sum(n_steps * count for _, n_steps, count in seen), leave=False):
        codes = codec.tokenize(piece.sketch, vectors).numpy()
        copied |= wanted & {window for window, _ in eight_bar_windows(codes, piece.grid)}
    for name, has_tune in (("with", True), ("without", False)):
        chosen = [window for window, tuneful in windows if tuneful == has_tune]
        print(f"8-bar passages {name} a tune, copied: {sum(w in copied for w in chosen)} of {len(chosen)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mini")
    with torch.inference_mode():
        loaded = load_model(parser.parse_args().model)
        plans(loaded)
        takes(loaded)
