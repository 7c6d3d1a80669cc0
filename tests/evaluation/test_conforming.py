"""The measures of the conforming experiment can fail."""

import numpy as np
import pytest
from scipy import signal

from musiclayout.audio.editing.conforming.time_map import Pin
from musiclayout.evaluation.experiments.envelopes import Envelopes

from .music import RATE, quiet_then_full

SOURCE = quiet_then_full(4, 12)[0][0].numpy()
UNMOVED = (Pin(0, 0), Pin(12, 12))


def test_only_a_change_of_sound_is_clear():
    source = Envelopes(SOURCE, RATE)
    assert source.is_clear(4, 2) and not source.is_clear(2, 1)


def test_audio_that_is_not_where_the_map_says_is_found():
    late = Envelopes(np.roll(SOURCE, round(0.06 * RATE)), RATE)
    assert late.lag_s(Envelopes(SOURCE, RATE), UNMOVED, 4) == pytest.approx(0.06, abs=0.003)


def test_a_bare_cut_is_a_click_and_an_echo_blunts_attacks():
    source, cut = Envelopes(SOURCE, RATE), SOURCE.copy()
    cut[2 * RATE + 24 : 3 * RATE] *= -1
    assert source.n_clicks(source, UNMOVED) == 0 < Envelopes(cut, RATE).n_clicks(source, UNMOVED)
    smeared = signal.fftconvolve(SOURCE, np.random.default_rng(0).standard_normal(1600) * np.hanning(1600) / 25, "same")
    assert np.mean(Envelopes(smeared, RATE).attack_losses_db(source, UNMOVED)) > 3
