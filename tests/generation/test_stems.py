from dataclasses import replace
from pathlib import Path

import pytest
import torch

from musiclayout.generation import ComposeSettings, compose, load_take, redo, render, save_take, stems_of
from musiclayout.layout.edits import change_roles
from musiclayout.models.progress import no_progress

from ..songs import FULL, GROOVE, QUIET, section, song
from .test_redo import moved

LAYOUT = song(
    section("a", 0, 3.37, "intro", QUIET), section("b", 3.37, 8, "chorus", FULL), section("c", 8, 12, "verse", GROOVE)
)
RELEASED = Path(__file__).parents[1] / "released" / "0.1"


def error_db(found, expected):
    return float(20 * ((found - expected).norm() / expected.norm()).log10())


def assert_clean_stems(model, take, instrument, seconds, version=0):
    """They add up, and not because the difference was shared out: one of them is that instrument played alone."""
    stems = stems_of(model, take)
    assert stems.keys() == {role.instrument for each in take.layout.sections for role in each.roles}
    assert error_db(sum(stems.values()), take.waveform) < -45
    part = slice(*(round(time_s * take.sample_rate) for time_s in seconds))
    alone = list(model.play_stems(take.latents, take.codes.played_layout, no_progress))[version][instrument] * take.gain
    assert min(error_db(stems[instrument][:, part], alone.roll(lag, 1)[:, part]) for lag in (-1, 0, 1)) < -25
    return stems


@pytest.fixture(scope="module")
def take(mini):
    return render(mini, *compose(mini, "pop", LAYOUT))


def test_each_instrument_is_alone_in_its_stem(mini, take):
    stems = assert_clean_stems(mini, take, "bass", (0, 11))
    assert stems["drums"][:, :160_000].abs().max() < 1e-4 and stems["strings"][:, 360_000:].abs().max() < 1e-4


def test_after_redos_that_move_and_rearrange_and_a_change_of_level(mini, take, tmp_path):
    (new,) = redo(mini, take, song(*moved(LAYOUT.sections[1:], -3.37)), "c")
    (new,) = redo(mini, new, change_roles(new.layout, "remove", "synth_lead"))
    save_take(replace(new, waveform=new.waveform / 2, gain=new.gain / 2), tmp_path / "song.flac")
    assert_clean_stems(mini, load_take(tmp_path / "song.flac"), "bass", (0, 8))


def test_a_loops_stems_loop(mini):
    take = render(mini, *compose(mini, "pop", LAYOUT, settings=ComposeSettings(loop=True)))
    (take,) = redo(mini, take, sections="b")
    for stem in assert_clean_stems(mini, take, "acoustic_piano", (1, 12)).values():
        assert (stem[:, 0] - stem[:, -1]).abs().max() <= stem[:, -4800:].diff().abs().max() * 2 + 1e-4


@pytest.mark.parametrize("name", ["take.wav", "loop.flac"])
def test_takes_of_release_0_1(mini, name):
    take = load_take(RELEASED / name)
    assert_clean_stems(mini, take, take.layout.sections[-1].roles[0].instrument, (1, take.layout.duration_s - 0.4), 1)


def test_a_take_with_the_samples_of_release_0_1_after_a_redo(mini, take):
    _, of_release_0_1 = mini.play_stems(take.latents, take.layout, no_progress)
    old = replace(take, waveform=sum(of_release_0_1.values()) * take.gain)
    assert error_db(old.waveform, take.waveform) > -15
    (new,) = redo(mini, old, sections="c")
    assert_clean_stems(mini, new, "synth_lead", (4, 7.5), version=1)
    assert_clean_stems(mini, new, "drums", (9, 11))


def test_audio_that_was_processed_is_still_shared_out_in_full(mini, take):
    driven = replace(take, waveform=torch.tanh(4 * take.waveform))
    stems = stems_of(mini, driven)
    assert error_db(sum(stems.values()), driven.waveform) < -45 and stems["drums"][:, :150_000].abs().max() < 1e-3
