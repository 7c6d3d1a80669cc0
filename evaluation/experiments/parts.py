"""Which part of `mini` loses most? Musical checks after each, and how much two takes of one layout differ."""

from ...generation import compose
from ...models.mini.cues import CODEBOOKS
from ..musicality import musical_faults, shared_onsets
from ..styles import N_TRAINING_PIECES, StyleClassifier
from .config import ExperimentConfig, as_codes, numbered, rendered_score, true_codes
from .tables import Table

N_PIECES = 48
_LENGTHS_S = (40, 130)


def run(config: ExperimentConfig) -> list[Table]:
    model, codec = config.model, config.model.folder.codec
    classifier = StyleClassifier(config.scaled(N_TRAINING_PIECES))
    faults, variety = Table("After each part"), Table("Beats that differ between two takes")
    for index, piece in numbered(config.held_out(*_LENGTHS_S), "pieces"):
        first, second = compose(model, piece.caption, piece.layout, seed=index, takes=2)
        stages = {
            "the arranger": piece.score,
            "through the VAE": codec.decode(codec.encode(piece.score)),
            "through codes and renderer": rendered_score(model, as_codes(model, piece, true_codes(model, piece))),
            "written by the LM": rendered_score(model, first),
        }
        for row, score in stages.items():
            is_new = row == "written by the LM"
            chords = first.indices[:, 0].numpy() if is_new else piece.sketch.chords
            faults.add(row, musical_faults(score, chords, piece.grid))
            faults.add(row, {"style_named": float(classifier.name(score.notes, piece.grid) == piece.style)})
            if not is_new:
                faults.add(row, {"notes_kept": shared_onsets(score.notes, piece.score.notes)})
        sounding, differs = (first.indices > 0) | (second.indices > 0), first.indices != second.indices
        shares = (differs.sum(0) / sounding.sum(0)).tolist()
        heard = sounding.any(0).tolist()
        variety.add("share", {name: shares[at] if heard[at] else None for at, name in enumerate(CODEBOOKS)})
    return [faults, variety]
