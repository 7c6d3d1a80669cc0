import random
from dataclasses import replace

import numpy as np

from musiclayout.audio.analysis.networks import load_ears
from musiclayout.evaluation.experiments import checking
from musiclayout.evaluation.experiments.references import Reference

from .music import RATE, quiet_then_full

LINES_S = np.arange(0, 21, 2.0)
PIECE = Reference(
    "song",
    quiet_then_full(8, 20)[0][0].numpy(),
    RATE,
    np.arange(0, 20, 0.5),
    LINES_S,
    np.array([8.0]),
    {"drums": np.array([0, 0, np.nan, 0, 1, 1, 1, 1, 1, 0])},
)


def test_wrong_layouts_differ_from_the_true_one_only_as_named():
    layout = checking.true_layout(PIECE)
    assert (layout.bpm, layout.time_signature, layout.duration_s) == (120, "4/4", 20)
    drums = [["drums" in str(each.roles) for each in one.sections] for one in (layout, checking.drums_reversed(layout))]
    assert drums == [[False, True], [True, False]]
    moved = [checking.moved(layout, LINES_S, random.Random(seed)).sections for seed in range(30)]
    assert {(first.end_s, second.start_s) for first, second in moved} == {(4, 4), (6, 6), (10, 10), (12, 12)}


def test_right_labels_win_and_wrong_ones_lose():
    mislabelled = replace(PIECE, playing={"drums": 1 - PIECE.playing["drums"]})
    wins, verdicts = (
        table.as_data()["rows"] for table in checking.run([("right", [PIECE]), ("wrong", [mislabelled])], load_ears())
    )
    assert [wins[row]["drums reversed"]["mean"] for row in ("right", "wrong")] == [1, 0]
    assert wins["right"]["boundaries moved"]["mean"] == 1
    assert verdicts["right"]["true layout"]["mean"] == 0 < verdicts["wrong"]["true layout"]["mean"]
