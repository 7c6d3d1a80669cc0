import json
from dataclasses import replace

import pytest
import safetensors.torch
import torch

from musiclayout.audio.encoding import encode_audio
from musiclayout.audio.metadata import Metadata
from musiclayout.generation import ComposeSettings, compose, load_take, redo, render, save_take, take_file
from musiclayout.models.acestep import prompts
from musiclayout.planning import read_request

from ..songs import GROOVE, section, song

TWO = song(section("a", 0, 2, "verse", GROOVE), section("b", 2, 5, "chorus", GROOVE))


def test_every_stage_gets_the_requests_caption_and_language_even_from_a_file(ace_step, tmp_path, monkeypatch):
    given, checked = [], prompts.checked
    monkeypatch.setattr(prompts, "checked", lambda text, vocabulary: given.append(text) or checked(text, vocabulary))
    request = replace(read_request("warm pop with a banjo"), caption="warm pop")
    (codes,) = compose(ace_step, request, TWO, settings=ComposeSettings(language="de"))
    save_take(render(ace_step, codes), tmp_path / "song.wav")
    take = load_take(tmp_path / "song.wav")
    (_,) = redo(ace_step, take, sections="a")
    assert take.codes.conditions == codes.conditions and take.codes.prompt == "warm pop with a banjo"
    assert len(given) >= 4
    assert all(
        each.caption.startswith("warm pop. The piece is instrumental.") and each.language == "de" for each in given
    )


def test_the_timbre_stays_with_the_codes(ace_step, tmp_path):
    (codes,) = compose(ace_step, "pop", TWO)
    take = render(ace_step, codes, timbre=ace_step.encode_timbre(torch.randn(1, 48_000), 48_000))
    save_take(take, tmp_path / "song.wav")
    assert torch.equal(render(ace_step, load_take(tmp_path / "song.wav").codes).latents, take.latents)
    assert not torch.equal(render(ace_step, codes).latents, take.latents)


def test_a_requests_lyrics_fill_a_layout_that_has_none(mini):
    request = read_request("pop", lyrics="[Chorus]\nHold on")
    (codes,) = compose(mini, request, TWO)
    assert [each.lyrics for each in codes.layout.sections] == ["", "Hold on"]
    edited = song(TWO.sections[0], replace(TWO.sections[1], lyrics="Let go"))
    assert compose(mini, request, edited)[0].layout == edited
    assert redo(mini, render(mini, codes), TWO, "a")[0].layout == codes.layout


@pytest.mark.parametrize(
    ("prompt", "caption"), [("upbeat pop, no drums", "upbeat pop"), ("a" * 50_001,) * 2], ids=["banning", "refused"]
)
def test_a_take_of_version_1_gains_its_caption(take, tmp_path, prompt, caption):
    tensors = safetensors.torch.load(take_file._pack(take)[:-4])
    record = json.loads(tensors["record"].numpy().tobytes()) | {"version": 1, "prompt": prompt}
    record["compose"]["language"] = "ja"
    for name in ("caption", "lyrics", "language"):
        del record[name]
    packed = safetensors.torch.save(
        tensors | {"record": torch.tensor(list(json.dumps(record).encode()), dtype=torch.uint8)}
    )
    packed += take_file._checksum(packed)
    (tmp_path / "old.wav").write_bytes(encode_audio(take.waveform.numpy(), 48_000, ".wav", Metadata(), packed))
    conditions = load_take(tmp_path / "old.wav").codes.conditions
    assert (conditions.prompt, conditions.caption, conditions.language) == (prompt, caption, "ja")
