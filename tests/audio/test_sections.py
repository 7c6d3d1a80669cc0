from dataclasses import replace

import pytest
import torch

from musiclayout.audio.analysis.features import analyse
from musiclayout.audio.analysis.sections import find_boundaries
from musiclayout.training.arranger.piece import draft_piece
from musiclayout.training.boundaries import record, train_detector

from ..songs import GROOVE, SONG, section, song

RATE = 48_000


def played(mini, layout):
    return mini.play(replace(draft_piece("unheard"), layout=layout).score, layout)


def test_it_hears_each_section_start_at_any_gain(mini):
    waveform = played(mini, SONG)
    found_s = find_boundaries(analyse(waveform, RATE))
    assert found_s == pytest.approx([4, 12, 18, 26], abs=0.06)
    assert find_boundaries(analyse(waveform / 30, RATE)) == found_s


def test_it_hears_none_in_one_section_in_silence_or_in_a_moment(mini):
    one_section = played(mini, song(section("a", 0, 20, "verse", GROOVE)))[:, : 15 * RATE]
    for waveform in (one_section, torch.zeros(2, 5 * RATE), one_section[:, :500]):
        assert find_boundaries(analyse(waveform, RATE)) == []


def test_training_learns_the_boundaries_of_what_it_is_given(mini, tmp_path):
    piece = replace(draft_piece("unheard"), layout=SONG)
    network = train_detector([record(piece)], 60, tmp_path / "checkpoint")
    assert find_boundaries(analyse(played(mini, SONG), RATE), network) == pytest.approx([4, 12, 18, 26], abs=0.5)
