"""The measures of the experiment on cutting tell good joins from bad ones."""

import numpy as np

from musiclayout.evaluation.experiments.cutting import beat_scores, jump_scores
from musiclayout.evaluation.experiments.references import Reference

RATE = 16_000


def test_joins_off_the_beat_and_into_other_sound_fail():
    times_s = np.arange(20 * RATE) / RATE
    tone = np.sin(2 * np.pi * 220 * times_s) * np.exp(-4 * (times_s % 0.5))
    piece = Reference("pulse", tone, RATE, np.arange(0, 20, 0.5), np.arange(0, 21, 2.0))
    assert beat_scores(piece, [(2, 8), (2, 8.5), (2.25, 8.25), (2, 8.2)]) == {
        "on the beat": [True, True, False, False],
        "in time": [True, True, True, False],
        "on bar lines": [True, False, False, False],
    }
    into_noise = np.concatenate([tone[:RATE], np.random.default_rng(0).standard_normal(RATE)])
    scores = jump_scores(piece, [0.5 * tone[: 2 * RATE], into_noise])
    assert scores["50 ms: within its largest"] == scores["0.5 s: within its largest"] == [True, False]
