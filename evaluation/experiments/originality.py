"""Are `mini`'s plans valid, and are its takes copies of the pieces that it was trained on?"""

import random
from collections.abc import Iterator

import numpy as np
import torch

from ...errors import MusicLayoutError
from ...generation import compose, plan
from ...layout import parse_layout, to_json
from ...models.mini.cues import CODEBOOKS
from ...models.mini.grid import BeatGrid
from ...training.arranger.piece import caption_phrases
from ...training.arranger.styles import styles
from ...training.mini import lm
from ...training.mini.corpus import pieces
from ...training.mini.recipe import STEPS
from .config import ExperimentConfig, numbered
from .tables import Table

N_PIECES = 48
_N_PLANS, _TAKES_A_PROMPT, _DURATION_S = 200, 4, 90
_Passage = tuple[bytes, bool]  # the codes of eight bars, and whether they have a tune


@torch.no_grad()
def run(config: ExperimentConfig) -> list[Table]:
    return [_plans(config), _copies(config)]


def _plans(config: ExperimentConfig) -> Table:
    table, n_plans = Table("Sampled plans"), config.scaled(_N_PLANS)
    for _, seed in numbered(range(config.seed * n_plans, (config.seed + 1) * n_plans), "plans"):
        prompt = " ".join(random.Random(seed).sample(caption_phrases(), seed % 4))
        try:
            parse_layout(to_json(plan(config.model, prompt, seed=seed)))
            is_valid = True
        except MusicLayoutError:
            is_valid = False
        table.count("valid", [is_valid])
    return table


def _copies(config: ExperimentConfig) -> Table:
    takes = list(_passages_of_takes(config))
    wanted, copied = {passage for take in takes for passage in take}, set()
    codec = config.model.folder.codec
    vectors = codec.vectors()
    stages = (("base", STEPS["base_lm"], lm.BASE_PIECES), ("stage 2", STEPS["lm"], lm.STAGE_2_PIECES))
    batches = [(stage, step, count) for stage, n_steps, count in stages for step in range(config.scaled(n_steps))]
    for _, batch in numbered(batches, "training steps"):
        for piece in pieces(*batch):
            copied |= wanted & set(eight_bar_passages(codec.tokenize(piece.sketch, vectors).numpy(), piece.grid))
    table = Table(f"Eight-bar passages that equal one in {sum(count for *_, count in batches):,} training pieces")
    for take in takes:
        for row, has_tune in (("with a tune", True), ("without a tune", False)):
            table.count(row, [passage in copied for passage in take if passage[1] == has_tune])
    return table


def _passages_of_takes(config: ExperimentConfig) -> Iterator[list[_Passage]]:
    model, prompts = config.model, [style.words[0] for style in styles().values()]
    for index, first in numbered(range(0, config.n_pieces, _TAKES_A_PROMPT), "prompts"):
        prompt, n_takes = prompts[index % len(prompts)], min(_TAKES_A_PROMPT, config.n_pieces - first)
        seed = config.seeds[index // len(prompts)]  # another each time round the prompts
        layout = plan(model, prompt, seed=seed, duration_s=_DURATION_S)
        for codes in compose(model, prompt, layout, seed=seed, takes=n_takes):
            yield list(eight_bar_passages(codes.indices.numpy(), BeatGrid(codes.layout)))


def eight_bar_passages(codes: np.ndarray, grid: BeatGrid) -> Iterator[_Passage]:
    """Those that start on a downbeat."""
    length = 8 * grid.bar_beats
    for span in grid.spans:
        for start in range(span.beats.start, min(span.beats.stop, len(codes) - length + 1), grid.bar_beats):
            window = codes[start : start + length]
            yield window.astype(np.int16).tobytes(), bool(window[:, list(CODEBOOKS).index("lead")].any())
