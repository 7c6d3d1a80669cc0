"""Which of the arranger's pieces each stage sees. No piece is seen twice, and held-out pieces by no stage."""

from collections.abc import Iterator

from ..arranger.piece import Piece, draft_piece

EDITED_SHARE = 0.35
"""How many pieces get a freely rewritten layout, so that the networks follow layouts that no style would draft."""


def pieces(stage: str, step: int, count: int, edited_share: float = EDITED_SHARE) -> Iterator[Piece]:
    return (draft_piece(f"{stage} {step} {index}", edited_share) for index in range(count))


def held_out(count: int, edited_share: float = EDITED_SHARE) -> Iterator[Piece]:
    return pieces("held out", 0, count, edited_share)
