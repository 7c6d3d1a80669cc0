"""FullDiT's Table 2 and Figure 2, on the decoded score, against the arranger's own performance of each piece."""

import numpy as np
import torch
from torch import Tensor

from ...generation import compose
from ...models.mini.model import MiniModel
from ...models.mini.score import ONSET, Score
from ...training.arranger.piece import Piece
from ...training.emdc import Corruption
from ...training.mini.lm import Examples
from ..musicality import clashing_share, shared_onsets
from ..notes import written_outcomes
from .config import ExperimentConfig, as_codes, numbered, rendered_score, true_codes
from .controls import lm_errors, renderer_control
from .tables import Table

N_PIECES = 30
GUIDANCE_TUPLES = ((1, 1, 1), (0.5, 1, 1), (2, 1, 1), (1, 0.5, 1), (1, 2, 1), (1, 1, 0.5), (1, 1, 2))
_LENGTHS_S = (40, 130)


def ablate(config: ExperimentConfig) -> list[Table]:
    models = {name: renderer_control(config, name) for name in ("full", "no-emdc", "local", "no-text")}
    corrupt = Corruption(config.model.folder.codec.vectors(), lm_errors(config))
    tables = {kind: Table(f"From {kind} codes") for kind in ("clean", "corrupted", "predicted")}
    for index, piece in numbered(config.held_out(*_LENGTHS_S), "pieces"):
        clean = true_codes(config.model, piece)
        spoilt = corrupt(clean, 1, torch.Generator().manual_seed(index))
        for table, indices in zip(tables.values(), (clean, spoilt, _predicted(config.model, piece)), strict=True):
            for name, model in models.items():
                table.add(name, _against(rendered_score(model, as_codes(model, piece, indices), (1, 1, 1)), piece))
    return [each for table in tables.values() for each in (table, table.differences_from("full"))]


def sweep(config: ExperimentConfig) -> list[Table]:
    model, table = config.model, Table("Guidance")
    for index, piece in numbered(config.held_out(*_LENGTHS_S), "pieces"):
        true = as_codes(model, piece, true_codes(model, piece))
        (written,) = compose(model, piece.caption, piece.layout, seed=index)
        for scales in GUIDANCE_TUPLES:
            free = rendered_score(model, written, scales)
            energy = written_outcomes(free, piece.grid, piece.layout)["energy"]
            table.add(
                ",".join(map(str, scales)),
                _against(rendered_score(model, true, scales), piece)
                | {"lm_clashing": clashing_share(free, written.indices[:, 0].numpy(), piece.grid)}
                | {"lm_energy_order": float(np.mean(energy)) if energy else None},
            )
    return [table, table.differences_from("1,1,1")]


@torch.no_grad()
def _predicted(model: MiniModel, piece: Piece) -> Tensor:
    """The LM's teacher-forced top-1 codes, so the arranger's piece is still the target."""
    example = Examples(model.composer, model.folder.codec).whole(piece)
    _, logits = model.composer(example.prefix, example.codes, example.frames)
    return torch.stack([each.argmax(-1) for each in logits], 1)


def _against(score: Score, piece: Piece) -> dict[str, float | None]:
    target = piece.score
    struck = (target.notes == ONSET).any(3)
    return {
        "notes_right": shared_onsets(score.notes, target.notes),
        "clashing": clashing_share(score, piece.sketch.chords, piece.grid),
        "velocity_error": float(np.abs(score.velocity - target.velocity)[struck].mean()),
        "length_error": float(np.abs(score.gate - target.gate)[struck.any(2)].mean()),
        "swing_error": float(np.abs(score.swing - target.swing).mean()),
        "timbre_right": float((score.timbre.argmax(1) == target.timbre.argmax(1)).mean()),
    }
