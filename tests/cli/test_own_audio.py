from dataclasses import replace

import pytest
import soundfile
import torch

from musiclayout.cli import main
from musiclayout.generation import compose, load_take, render
from musiclayout.layout import read_layout, write_layout
from musiclayout.models.acestep import model as ace_step

from ..random_checkpoints import write_checkpoints
from ..songs import SONG, song

RATE = 48_000


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ["--model", str(write_checkpoints(tmp_path_factory.mktemp("ace")))]


@pytest.fixture(scope="module")
def take(mini):
    return render(mini, *compose(mini, "pop", song(*SONG.sections[:3])))


@pytest.fixture(autouse=True)
def audio(take, tmp_path, monkeypatch):
    """Music in a plain file, as another program would save it."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("song.wav", take.waveform.T, RATE, "PCM_24")
    return torch.from_numpy(soundfile.read("song.wav", dtype="float32")[0].T)


def test_the_users_own_layout_names_the_sections_and_a_prompt_then_only_describes(model, audio, take):
    write_layout(take.layout, "mine.json")
    first = take.layout.sections[0]
    options = ["--layout", "mine.json", "--sections", first.id, "--prompt", "pop"]
    assert main(["redo", "song.wav", *options, *model, "-o", "new.wav"]) == 0
    new, kept = load_take("new.wav"), round((first.end_s + 0.5) * RATE)
    assert new.waveform[:, kept:].equal(audio[:, kept:]) and not new.waveform[:, :RATE].equal(audio[:, :RATE])
    assert new.codes.prompt == "pop"


def test_an_extracted_layout_with_one_more_section_extends_it(model, audio):
    assert main(["extract", "song.wav", "-o", "heard.json"]) == 0
    heard = read_layout("heard.json")
    last = heard.sections[-1]
    added = replace(last, id="more", start_s=last.end_s, end_s=last.end_s + 2, family=None, variation=None)
    write_layout(replace(heard, sections=(*heard.sections, added)), "longer.json")
    assert main(["redo", "song.wav", "--layout", "longer.json", *model, "-o", "new.wav"]) == 0
    new = load_take("new.wav").waveform
    assert new.shape[1] == round(added.end_s * RATE) and new[:, : 8 * RATE].equal(audio[:, : 8 * RATE])


def test_a_prompt_alone_covers_it(model, audio):
    assert main(["redo", "song.wav", "--prompt", "jazz trio", "--strength", "0.5", *model, "-o", "new.wav"]) == 0
    new = load_take("new.wav")
    assert (new.codes.prompt, new.settings.strength, new.waveform.shape) == ("jazz trio", 0.5, audio.shape)
    assert not new.waveform[:, :RATE].equal(audio[:, :RATE])


def test_the_base_model_gives_its_stems(audio, tmp_path, monkeypatch):
    defaults = ace_step.defaults_for("base")
    monkeypatch.setattr(ace_step, "defaults_for", lambda variant: replace(defaults, steps=1))
    write_checkpoints(tmp_path / "models", "split", variant="base")
    soundfile.write("song.wav", audio[:, : 8 * RATE].T, RATE, "PCM_24")
    assert (
        main(["export", "song.wav", "--stems", "--model", "ace-step-1.5-base", "--models", "models", "-o", "stems"])
        == 0
    )
    stems = {path.stem: soundfile.read(path)[0].T for path in (tmp_path / "stems").iterdir()}
    assert stems.keys() >= {"vocals", "remainder"}
    total, mix = sum(stems.values()), audio[:, : 8 * RATE].numpy()
    assert abs(total * mix.std() / total.std() - mix).max() < 1e-4  # noise from random weights has them all turned down


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o new.wav", "such as --model ace-step-1.5-turbo"),
        ("--model mini -o new.wav", "mini cannot encode audio"),
        ("--model ace-step-1.5-xl-sft -o song.wav", "it is this command's song file"),
        ("--model ace-step-1.5-xl-sft --sections coda -o new.wav", "Unknown section 'coda'"),
    ],
)
def test_mistakes_are_refused_before_a_model_is_loaded(capsys, monkeypatch, options, cause):
    monkeypatch.setattr("musiclayout.cli.model_choice.load_model", pytest.fail)
    assert main(["redo", "song.wav", "--sections", "s0", *options.split()]) != 0
    assert cause in capsys.readouterr().err
