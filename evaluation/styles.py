"""A style classifier for scores. Its features are the notes alone, without instruments, tempo, swing or words."""

from collections import Counter

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ..models.mini.grid import BeatGrid
from ..models.mini.score import LANES, ONSET
from ..training.mini.corpus import pieces

N_TRAINING_PIECES = 1200


class StyleClassifier:
    """Logistic regression, fitted to the arranger's pieces. It has never seen a take."""

    def __init__(self, n_pieces: int) -> None:
        corpus = pieces("style classifier", 0, n_pieces)
        counts, styles = zip(*((_count(piece.score.notes, piece.grid), piece.style) for piece in corpus), strict=True)
        steps = DictVectorizer(), TfidfTransformer(sublinear_tf=True), LogisticRegression(C=30, max_iter=300)
        self._pipeline = make_pipeline(*steps).fit(counts, styles)

    def name(self, notes: np.ndarray, grid: BeatGrid) -> str:
        return str(self._pipeline.predict([_count(notes, grid)])[0])


def _count(notes: np.ndarray, grid: BeatGrid) -> Counter[str]:
    """How often each lane has each texture on each beat of the bar: the notes struck and sounding at every step.

    For the drums, a texture also says which pieces are struck.
    """
    in_bar = np.concatenate([np.arange(span.n_beats) % grid.bar_beats for span in grid.spans])
    textures = np.concatenate([(notes == ONSET).sum(3), (notes > 0).sum(3)], 2).astype(np.uint8)
    counts: Counter[str] = Counter()
    for index, lane in enumerate(LANES):
        described = np.packbits(notes[:, index] > 0, -1) if lane == "drums" else textures[:, index]
        counts.update(
            f"{lane} {place} {beat.tobytes().hex()}"
            for place, beat in zip(in_bar, described, strict=True)
            if beat.any()
        )
    return counts
