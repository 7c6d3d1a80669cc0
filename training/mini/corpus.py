"""Each stage's training pieces. No arranged piece is used twice, and no stage uses a held-out one."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...layout import Layout
from ...models.mini.grid import BeatGrid
from ...models.mini.score import Score, Sketch
from ..arranger.piece import Piece, draft_piece
from ..dataset.store import Dataset, Item

EDITED_SHARE = 0.35
"""How many pieces get a freely rewritten layout, so that the networks follow layouts that no style would draft."""


@dataclass(frozen=True)
class TranscribedPiece:
    """A dataset's piece, with what the stages read of an arranger's."""

    caption: str
    character: str
    layout: Layout
    grid: BeatGrid
    sketch: Sketch
    score: Score

    @classmethod
    def of(cls, item: Item) -> "TranscribedPiece":
        # Not its codes and latents: they are of the codec that made the dataset, and training makes another.
        chords, notes, *expression = (
            item.tensor(name).numpy() for name in ("chords", "notes", "velocity", "gate", "timbre", "swing")
        )
        grid = BeatGrid(item.layout)
        return cls(item.prompt, item.prompt, item.layout, grid, Sketch(chords, notes), Score(notes, *expression))


AnyPiece = Piece | TranscribedPiece
Corpus = Callable[..., Iterator[AnyPiece]]
"""Called as `pieces` is."""


def pieces(stage: str, step: int, count: int, edited_share: float = EDITED_SHARE) -> Iterator[Piece]:
    return (draft_piece(f"{stage} {step} {index}", edited_share) for index in range(count))


def held_out(count: int, edited_share: float = EDITED_SHARE) -> Iterator[Piece]:
    return pieces("held out", 0, count, edited_share)


def mixed_with(dataset: Dataset, share: float) -> Corpus:
    """The arranger's pieces, with `share` of them replaced by pieces of the dataset's training split."""

    def mixed(stage: str, step: int, count: int, edited_share: float = EDITED_SHARE) -> Iterator[AnyPiece]:
        rng = random.Random(f"dataset {stage} {step}")
        for piece in pieces(stage, step, count, edited_share):
            yield TranscribedPiece.of(rng.choice(dataset.training)) if rng.random() < share else piece

    return mixed
