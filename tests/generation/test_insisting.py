from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.experiments.config import coded_notes
from musiclayout.evaluation.musicality import bars_as_asked
from musiclayout.generation import RenderSettings, check, compose, insist, insisting, load_take, render, save_take
from musiclayout.models.mini.cues import CODEBOOKS
from musiclayout.models.mini.grid import BeatGrid

from ..songs import SHORT, SONG

RATE = 48_000
VERSE = slice(12 * RATE, 18 * RATE)


@pytest.fixture(scope="module")
def dropout(take):
    waveform = take.waveform.clone()
    waveform[:, VERSE] = 0
    return replace(take, waveform=waveform)


def test_a_take_that_passes_is_left_alone(mini, take):
    result = insist(mini, take)
    assert result.take is take and result.n_redos == 0


def test_a_failing_section_is_made_again_and_the_rest_kept(mini, dropout, tmp_path):
    result = insist(mini, dropout, sections=["s2"])
    assert result.improved == ("s2",) and "No section fails now" in result.as_text()
    assert check(result.take).score == result.after.score > check(dropout).score
    assert torch.equal(result.take.waveform[:, : 11 * RATE], dropout.waveform[:, : 11 * RATE])
    save_take(result.take, tmp_path / "take.wav")
    assert load_take(tmp_path / "take.wav").title == f"seed 1, insist {result.n_rounds}, guidance 1,1,1"


def test_worse_versions_are_dropped_and_the_fault_is_named(mini, dropout, monkeypatch):
    worse = replace(dropout, waveform=dropout.waveform * (torch.arange(30 * RATE) < 12 * RATE))
    monkeypatch.setattr(insisting, "remake", lambda *_: [worse])
    result = insist(mini, dropout, 3, sections=["s2"])
    assert result.take is dropout and result.n_redos == 3
    assert "none was better" in result.as_text() and "Still failing: s2 verse: " in result.as_text()


def test_a_silent_part_is_written_and_the_other_parts_kept(mini):
    (codes,) = compose(mini, "upbeat pop", SONG, seed=1)
    indices, bass = codes.indices.clone(), CODEBOOKS.index("bass")
    indices[24:36, bass] = mini.rest_codes()[bass]
    result = insist(mini, render(mini, replace(codes, indices=indices)))
    asked, sounding = bars_as_asked(coded_notes(mini, result.take.codes.indices), BeatGrid(SONG))
    assert sounding[asked].all()
    assert (result.take.codes.indices != indices).any(0).nonzero().flatten().tolist() == [bass]


def test_a_model_without_parts_is_checked_by_ear_alone(ace_step):
    noise = render(ace_step, *compose(ace_step, "pop", SHORT), RenderSettings(steps=1))
    result = insist(ace_step, noise, 1)
    assert result.n_redos == 2 and result.after.score >= result.before.score and result.still_failing


def test_too_many_rounds_are_refused(mini, take):
    with pytest.raises(MusicLayoutError, match="Accepted: 0 to 16"):
        insist(mini, take, 17)
