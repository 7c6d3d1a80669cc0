import json
from dataclasses import replace

import pytest
import soundfile

from musiclayout.cli import main
from musiclayout.generation import compose, load_take, render, save_take
from musiclayout.layout import write_layout

from ..songs import SHORT

INTRO, CHORUS = SHORT.sections


@pytest.fixture(scope="module")
def take(mini):
    return render(mini, *compose(mini, "upbeat pop", SHORT, seed=1))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, take):
    monkeypatch.chdir(tmp_path)
    late = (replace(INTRO, end_s=4.3), replace(CHORUS, start_s=4.3, end_s=10.25))
    write_layout(replace(SHORT, sections=late), "late.json")
    save_take(take, "take.wav")


def test_any_recording_is_conformed_and_then_holds_its_layout(take, capsys):
    soundfile.write("mix.mp3", take.waveform[0], take.sample_rate)
    assert main(["conform", "mix.mp3", "--layout", "late.json", "-o", "out.flac"]) == 0
    assert "is now on time" in capsys.readouterr().out
    assert soundfile.read("out.flac")[0].shape == (492_000,)
    assert main(["check", "out.flac", "--json"]) == 0
    assert abs(json.loads(capsys.readouterr().out)["sections"][1]["measures"]["start"]["error_s"]) < 0.04
    assert main(["conform", "mix.mp3", "-o", "out.flac"]) == 1
    assert "holds no layout" in capsys.readouterr().err


def test_a_right_take_is_the_same_file_and_a_conformed_one_is_redone(tmp_path):
    assert main(["conform", "take.wav", "-o", "same.wav"]) == 0
    assert (tmp_path / "same.wav").read_bytes() == (tmp_path / "take.wav").read_bytes()
    assert main(["conform", "take.wav", "--layout", "late.json", "-o", "out.wav"]) == 0
    assert main(["redo", "out.wav", "--sections", "s0", "-o", "redone.wav"]) == 0
    assert load_take("redone.wav").layout.sections[1].start_s == 4.3


def test_a_saved_take_is_insisted_on(take, caplog):
    silenced = take.waveform.clone()
    silenced[:, 6 * take.sample_rate :] = 0
    save_take(replace(take, waveform=silenced), "take.wav")
    assert main(["redo", "take.wav", "--insist", "2", "-o", "out.wav"]) == 0
    assert "kept new versions of s1" in caplog.text and load_take("out.wav").insisted
    assert main(["generate", "pop", "--insist", "99", "-o", "out.wav"]) == 1
