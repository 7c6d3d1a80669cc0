import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from musiclayout.audio.resampling import resample
from musiclayout.cli import main
from musiclayout.generation import check, compose, render, save_take
from musiclayout.layout import write_layout

from ..songs import SHORT


@pytest.fixture(scope="module")
def take(mini):
    return render(mini, *compose(mini, "upbeat pop", SHORT, seed=1))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, take):
    monkeypatch.chdir(tmp_path)
    write_layout(SHORT, "short.json")
    save_take(take, "take.wav")


def report_of(capsys, *arguments):
    assert main(["check", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_take_is_checked_against_its_own_layout_or_a_given_one(capsys, take):
    report = report_of(capsys, "take.wav")
    assert report["score"] == pytest.approx(check(take).score, abs=0.01)
    assert [(each["id"], each["verdict"]) for each in report["sections"]] == [("s0", "pass"), ("s1", "pass")]
    assert list(report["sections"][1]["measures"]) == ["start", "instruments", "level", "likeness", "tempo", "silence"]
    write_layout(replace(SHORT, bpm=96), "slow.json")
    assert main(["check", "take.wav", "--layout", "slow.json"]) == 0
    assert "FAIL  120 bpm, not the planned 96" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "rate"), [("song.mp3", 44_100), ("phone.wav", 8000), ("song.OGG", 22_050)])
def test_a_mono_copy_in_another_format_passes_too(capsys, take, name, rate):
    soundfile.write(name, resample(take.waveform.mean(0), take.sample_rate, rate).numpy(), rate)
    report = report_of(capsys, name, "--layout", "take.wav")
    assert report["score"] > 0.7 and not any(each["faults"] for each in report["sections"])


@pytest.mark.parametrize("n_samples", [0, 400, 96_000])
def test_a_short_clip_fails_for_its_length(capsys, take, n_samples):
    soundfile.write("clip.wav", take.waveform[0, :n_samples].numpy(), take.sample_rate)
    report = report_of(capsys, "clip.wav", "--layout", "short.json")
    assert report["score"] < 0.3 and "the recording ends at" in report["sections"][1]["faults"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("plain.wav", "holds no layout"),
        ("absent.mp3", "No such file"),
        ("nan.wav --layout short.json", "not finite"),
        ("short.json --json", "is a layout"),
        ("short.json --layout take.wav", "is a layout"),
    ],
)
def test_what_cannot_be_checked_gets_a_message(capsys, arguments, cause):
    for name, samples in {"plain": np.zeros(8000), "nan": np.full(8000, np.nan)}.items():
        soundfile.write(f"{name}.wav", samples, 8000, "FLOAT")
    assert main(["check", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
