import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import compose, load_model, redo, render
from musiclayout.layout import INSTRUMENTS, LABELS, REGISTERS
from musiclayout.models.interface import Text
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.models.mini.lanes import assign_lanes, lane_levels
from musiclayout.models.mini.playback import perform
from musiclayout.models.mini.storage import BUILT_IN_FOLDER
from musiclayout.training.mini.corpus import held_out

from ...songs import FULL, GROOVE, SONG, section, song


def test_the_weights_are_under_25_mb():
    assert sum(path.stat().st_size for path in BUILT_IN_FOLDER.iterdir()) <= 25e6


def test_the_vae_gives_back_held_out_scores(mini):
    codec = mini.folder.codec
    for piece in held_out(5):
        decoded = codec.decode(codec.encode(piece.score))
        assert (decoded.notes == piece.score.notes).all((2, 3)).mean() > 0.995
        np.testing.assert_allclose(decoded.gate, piece.score.gate, atol=1e-5)


@torch.no_grad()
def test_cached_decoding_equals_teacher_forcing_past_the_window(mini):
    """Since the decoder cannot see ahead, this also shows that training does not."""
    layout = song(*(section(f"s{n}", 20 * n, 20 * n + 20, "verse", FULL, family="a") for n in range(7)))
    grid, composer, text = BeatGrid(layout), mini.composer, Text("sad pop")
    codes = torch.randint(30, (grid.n_beats, 7), generator=torch.Generator().manual_seed(0))
    _, expected = composer(torch.tensor(composer.prefix(text, grid)), codes, composer.frames(text.caption, grid))
    with mini.code_decoder(layout, 1, guided=True) as decoder:
        decoder.prompt(text)
        for frame in (0, 1, 2, 100, 101, 278, 279):
            decoder.advance(codes[None, :frame])
            for codebook, logits in enumerate(expected):
                torch.testing.assert_close(
                    decoder.logits(codes[None, frame, :codebook])[0, 0], logits[frame], atol=2e-3, rtol=1e-3
                )


def test_lanes_sound_as_asked_before_playback(mini):
    notes = mini.score(render(mini, *compose(mini, "rock", SONG)).latents).notes
    for span in BeatGrid(SONG).spans:
        assert notes[span.beats].any((0, 2, 3)).tolist() == [density > 0 for density, _ in lane_levels(span.section)]


@pytest.mark.parametrize("label", LABELS)
def test_no_role_is_dropped_and_their_order_does_not_matter(label):
    roles = [f"{instrument}:{register}:med:med" for instrument in INSTRUMENTS for register in REGISTERS]
    forward, backward = (section("a", 0, 8, label, each) for each in (roles, roles[::-1]))
    assert {role for lane in assign_lanes(forward).values() for role in lane} == set(forward.roles)
    assert assign_lanes(forward) == assign_lanes(backward)


def test_each_instrument_can_be_heard_alone(mini):
    layout = song(
        *(section(name, 4 * n, 4 * n + 4, "verse", [f"{name}:mid:med:med"]) for n, name in enumerate(INSTRUMENTS))
    )
    waveform = render(mini, *compose(mini, "", layout)).waveform.unflatten(1, (len(INSTRUMENTS), -1))
    levels = dict(zip(INSTRUMENTS, (10 * waveform[..., 48_000:].square().mean((0, 2)).log10()).tolist(), strict=True))
    assert {name: level for name, level in levels.items() if level < -45} == {}


def test_roles_that_share_a_lane_keep_their_register_density_and_energy(mini):
    layout = song(section("a", 0, 16, "verse", ["sax:high:dense:high", "sax:low:sparse:low"]))
    parts = perform(mini.score(render(mini, *compose(mini, "pop", layout)).latents), BeatGrid(layout)).parts
    high, low = (next(part.notes for part in parts if register in part.name) for register in ("high", "low"))
    assert len(high) > 2 * len(low) > 0
    assert high[:, 2].mean() > low[:, 2].mean() + 18 and high[:, 3].mean() > low[:, 3].mean() + 20


@pytest.mark.parametrize(
    ("metre", "bar_beats", "n_beats"), [("3/4", 3, 24), ("6/8", 3, 24), ("7/8", 7, 48), ("9/4", 3, 24)]
)
def test_metres(mini, metre, bar_beats, n_beats):
    layout = song(section("a", 0, 12, "verse", GROOVE), time_signature=metre)
    assert (BeatGrid(layout).bar_beats, len(compose(mini, "pop", layout)[0].indices)) == (bar_beats, n_beats)


@pytest.mark.parametrize(("prompt", "off_beat"), [("swing jazz", 0.65), ("rock", 0.5)])
def test_the_caption_decides_whether_eighth_notes_swing(mini, prompt, off_beat):
    layout = song(section("a", 0, 16, "verse", ["acoustic_piano:mid:dense:med", "drums:low:dense:med"]))
    parts = perform(mini.score(render(mini, *compose(mini, prompt, layout)).latents), BeatGrid(layout)).parts
    in_beat = np.concatenate([part.notes[:, 0] % 1 for part in parts])
    assert np.median(in_beat[(in_beat > 0.45) & (in_beat < 0.7)]) == pytest.approx(off_beat, abs=0.02)


def test_words_are_found_in_any_spelling_and_through_synonyms(mini):
    lexicon = mini.folder.lexicon
    found = [lexicon.phrases[index] for index in lexicon.ids("A SCARY Lo-Fi song for the cello, Electric  Guitar")]
    assert found == ["horror", "lofi", "strings", "electricguitar"]


def test_a_prompt_without_a_known_word_is_pointed_out(mini, caplog):
    compose(mini, "静かなピアノ", song(section("a", 0, 2, "verse", GROOVE)))
    assert "knows none of the words" in caplog.text


def test_a_damaged_folder_is_named(tmp_path):
    folder = shutil.copytree(BUILT_IN_FOLDER, tmp_path / "mine")
    (folder / "lm.safetensors").write_bytes((folder / "lm.safetensors").read_bytes()[:-9])
    with pytest.raises(MusicLayoutError, match=r"lm\.safetensors"):
        compose(load_model(folder), "pop", SONG)


def test_a_take_is_redone_only_through_its_own_soundfont(mini, tmp_path):
    font = mini.soundfont.read_bytes()
    for name, content in (("copy", font), ("same size", font.replace(b"TimGM", b"TimgM")), ("longer", font + bytes(2))):
        (tmp_path / name).write_bytes(content)
    copy, same_size, longer = (
        load_model("mini", soundfont=tmp_path / name) for name in ("copy", "same size", "longer")
    )
    take = render(mini, *compose(mini, "pop", song(section("a", 0, 2, "verse", GROOVE))))
    assert redo(copy, take, sections="a")
    with pytest.raises(MusicLayoutError, match="SoundFont as then"):
        redo(same_size, take, sections="a")

    weights = mini.folder.digest("codec", "lm", "renderer")
    by_release_0_1 = replace(take, fingerprint=f"{weights}-sf{len(font) + 2}")
    assert redo(longer, by_release_0_1, sections="a")[0].fingerprint == longer.fingerprint
    assert same_size.has_fingerprint(weights) and not mini.has_fingerprint(by_release_0_1.fingerprint)


@pytest.mark.parametrize("content", [None, b"not a SoundFont"])
def test_a_bad_soundfont_is_named(tmp_path, content):
    if content:
        (tmp_path / "font.sf2").write_bytes(content)
    model = load_model("mini", soundfont=tmp_path / "font.sf2")
    with pytest.raises(MusicLayoutError, match=r"font\.sf2"):
        render(model, *compose(model, "pop", song(section("a", 0, 2, "verse", GROOVE))))
