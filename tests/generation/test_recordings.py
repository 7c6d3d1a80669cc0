"""The user's own audio as a take. The weights are random, so these show what is kept and what the DiT is given."""

from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import (
    Recording,
    compose,
    load_model,
    load_take,
    redo,
    render,
    save_take,
    stems_of,
    take_from_audio,
)
from musiclayout.layout import Role
from musiclayout.models.acestep import prompts
from musiclayout.planning import read_request

from ..random_checkpoints import write_checkpoints
from ..songs import GROOVE, SHORT, section, song

RATE = 48_000
AUDIO = 0.1 * torch.randn(2, 9 * RATE + 777, generator=torch.Generator().manual_seed(0))
END_S = AUDIO.shape[1] / RATE
A, B, C = (
    section("a", 0, 2.13, "intro", GROOVE),
    section("b", 2.13, 4, "verse", GROOVE),
    section("c", 4, 9, "chorus", GROOVE),
)


@pytest.fixture(scope="module")
def own(ace_step):
    take = take_from_audio(ace_step, Recording("song", AUDIO, RATE), "warm pop", song(A, B, C))
    return replace(take, settings=replace(take.settings, steps=2))


@pytest.fixture
def told(ace_step, monkeypatch):
    """The caption and the instruction of each pass of the DiT. The LM may not write codes."""
    passes, dit_caption = [], prompts.dit_caption
    monkeypatch.setattr(prompts, "dit_caption", lambda *each: passes.append(each[::2]) or dit_caption(*each))
    monkeypatch.setattr(ace_step, "code_decoder", pytest.fail)
    return passes


def has_own(take, start_s, end_s, moved_s=0.0):
    start, stop, shift = (round(each * RATE) for each in (start_s, end_s, moved_s))
    return take.waveform[:, start + shift : stop + shift].equal(AUDIO[:, start:stop])


def test_the_take_is_the_recording_to_its_last_sample_and_stays_one_in_a_file(own, tmp_path):
    assert own.waveform.equal(AUDIO) and own.layout.duration_s == END_S
    save_take(own, tmp_path / "own.flac")
    assert load_take(tmp_path / "own.flac").codes.conditions == own.codes.conditions
    assert own.codes.conditions.is_recording


def test_mono_at_another_rate_and_over_full_scale_is_saved_unclipped(ace_step, tmp_path, caplog):
    tone = 1.2 * torch.sin(torch.arange(4 * 44_100 + 5) * 0.05)[None]
    take = take_from_audio(ace_step, Recording("song", tone, 44_100), layout=song(A, B))
    save_take(take, tmp_path / "own.wav")
    assert "turned down" in caplog.text and take.waveform.shape == (2, 4 * RATE + 5)
    assert torch.allclose(load_take(tmp_path / "own.wav").waveform, take.waveform, atol=1e-6)


def test_a_few_peaks_over_full_scale_do_not_change_the_level(ace_step):
    loud = AUDIO[:, : 4 * RATE].clone()
    loud[:, ::1000] = 1.3
    assert take_from_audio(ace_step, Recording("song", loud, RATE), layout=song(A, B)).waveform.equal(loud.clamp(max=1))


def test_each_named_span_is_repainted_under_its_own_sentence_and_the_rest_keeps_its_samples(ace_step, own, told):
    first, second = redo(ace_step, own, sections="a,c", takes=2)
    assert has_own(first, 2.7, 3.85) and not has_own(first, 0, 2) and not has_own(first, 4, 9)
    assert first.waveform.shape == AUDIO.shape and not first.waveform.equal(second.waveform)
    assert first.codes.indices[11:20].equal(own.codes.indices[11:20])
    assert [instruction for _, instruction in told[:2]] == [prompts.REPAINT_INSTRUCTION] * 2
    assert [caption.split(" features")[0] for caption, _ in told[:2]] == [
        "warm pop. This intro",
        "warm pop. This main theme",
    ]


def test_a_longer_section_keeps_its_own_samples_and_what_follows_moves_exactly(ace_step, own, told):
    a, b, c = own.layout.sections
    edited = song(
        replace(a, end_s=4.26), replace(b, start_s=4.26, end_s=6.13), replace(c, start_s=6.13, end_s=END_S + 2.13)
    )
    (longer,) = redo(ace_step, own, edited)
    assert has_own(longer, 0, 1.85) and has_own(longer, 2.7, END_S, moved_s=2.13)
    assert [instruction for _, instruction in told] == [prompts.REPAINT_INSTRUCTION]


def test_an_extension_keeps_all_but_the_old_ending(ace_step, own, told):
    (longer,) = redo(ace_step, own, append="verse 1")
    assert longer.waveform.shape[1] == 12 * RATE and longer.waveform[:, -RATE:].any()
    assert has_own(longer, 0, 3.85) and not has_own(longer, 8, 9)
    assert [instruction for _, instruction in told] == [prompts.REPAINT_INSTRUCTION]


def test_other_roles_are_a_cover_of_that_sections_codes(ace_step, own, told):
    a, b, c = own.layout.sections
    (covered,) = redo(ace_step, own, song(a, replace(b, roles=(Role.parse("sax:mid:med:med"),)), c))
    assert has_own(covered, 0, 2) and has_own(covered, 4.55, END_S) and not has_own(covered, 2.2, 4)
    assert covered.codes.indices.equal(own.codes.indices)
    assert told == [("warm pop. This instrumental passage features saxophone.", prompts.CODES_INSTRUCTION)]


def test_a_cover_has_the_new_words_and_a_strength_that_a_later_redo_does_not_inherit(ace_step, own, told, tmp_path):
    save_take(redo(ace_step, own, prompt="cold techno", strength=0.5)[0], tmp_path / "cover.wav")
    assert told == [("cold techno", prompts.CODES_INSTRUCTION), ("cold techno", prompts.TEXT_INSTRUCTION)]
    covered = load_take(tmp_path / "cover.wav")
    assert covered.settings.strength == 0.5 and covered.codes.indices.equal(own.codes.indices)
    assert render(ace_step, covered.codes, covered.settings).latents.equal(covered.latents)
    assert redo(ace_step, covered, sections="b")[0].settings.strength == 1
    assert not has_own(redo(ace_step, own, strength=0.5)[0], 0, 1)


def test_lyrics_reach_the_dit_whole_since_their_times_are_unknown(ace_step, monkeypatch):
    sung, dit_lyrics = [], prompts.dit_lyrics
    monkeypatch.setattr(prompts, "dit_lyrics", lambda text: sung.append(text) or dit_lyrics(text))
    for typed in ("[Bridge]\n[ko] Hold on", "Bridge:\nAm F\nHold on"):
        request = read_request("pop", lyrics=typed)
        take = take_from_audio(ace_step, Recording("song", AUDIO[:, : 4 * RATE], RATE), request, song(A, B))
        redo(ace_step, take, sections="b")
    assert [text.lyrics for text in sung] == ["[Bridge]\n[ko] Hold on", "[Bridge]\nHold on"]
    assert all(text.language != "unknown" and "The piece is instrumental" not in text.caption for text in sung)


def test_another_checkpoint_can_go_on_with_its_own_settings(own, tmp_path):
    sft = load_model(
        write_checkpoints(tmp_path, "split", variant="sft", seed=1), search_folders=[tmp_path], download=False
    )
    sft.defaults = replace(sft.defaults, steps=3)
    (redone,) = redo(sft, own, sections="b")
    assert (redone.settings.steps, redone.settings.guidance, redone.model_name) == (3, (1, 7, 7), "ace-step-1.5-sft")
    assert has_own(redone, 0, 2)


def test_what_cannot_be_done_is_said_plainly(ace_step, mini, own):
    recording = Recording("song", AUDIO, RATE)
    refused = {
        "mini cannot encode audio": lambda: take_from_audio(mini, recording),
        "mini cannot encode audio, so it cannot redo": lambda: redo(mini, own, sections="a"),
        "mini always follows its codes": lambda: redo(mini, render(mini, *compose(mini, "pop", SHORT)), strength=0.5),
        "6 channels": lambda: take_from_audio(ace_step, Recording("song", AUDIO.repeat(3, 1), RATE)),
        "1 to 600 seconds": lambda: take_from_audio(ace_step, Recording("song", torch.zeros(1, 601 * 8000), 8000)),
        "layout lasts 4 s and song 9": lambda: take_from_audio(ace_step, recording, layout=song(A, B)),
        "strength is 2": lambda: redo(ace_step, own, prompt="jazz", strength=2),
        "cannot be redone alone": lambda: redo(ace_step, own, parts="bass"),
        "not trained to extract stems. Use ace-step-1.5-base": lambda: stems_of(ace_step, own),
    }
    for cause, call in refused.items():
        with pytest.raises(MusicLayoutError, match=cause):
            call()
