from dataclasses import replace
from itertools import pairwise

import pytest
import torch

from musiclayout.evaluation.played_notes import notes_by_instrument
from musiclayout.generation import (
    ComposeSettings,
    compose,
    layers,
    load_take,
    redo,
    render,
    save_take,
    stems_of,
    stingers,
    with_intro_and_outro,
)
from musiclayout.generation.score_cutting import cut_score, downbeats_s
from musiclayout.layout.edits import change_roles
from musiclayout.layout.intensity import intensities
from musiclayout.layout.region import Region

from ..songs import FULL, GROOVE, section, song
from .test_rearranging import between
from .test_redo import RATE, identical, level_db, moved, samples
from .test_stems import error_db

THEME = song(section("a", 0, 4, "verse", GROOVE), section("b", 4, 12, "chorus", FULL), key="D major")


@pytest.fixture(scope="module")
def loop(mini):
    return render(mini, *compose(mini, "playful game music", THEME, settings=ComposeSettings(loop=True)))


@pytest.fixture(scope="module")
def framed(mini, loop):
    return with_intro_and_outro(mini, loop, 2)


def assert_seamless(waveform, start_s, end_s, tolerance=1e-4):
    start, stop = round(start_s * RATE), round(end_s * RATE)
    assert torch.allclose(waveform[:, start - 1], waveform[:, stop - 1], atol=tolerance)
    assert torch.allclose(waveform[:, start], waveform[:, stop], atol=tolerance)


def test_an_intro_and_an_outro_stand_around_the_loop(mini, loop, framed, tmp_path):
    save_take(framed, tmp_path / "theme.wav")
    assert load_take(tmp_path / "theme.wav").loop_s == (4, 16)
    assert [each.label for each in framed.layout.sections] == ["intro", "verse", "chorus", "outro"]
    assert identical(loop, framed, 1, 11.9, moved_s=4)
    assert error_db(samples(framed, 4, 4.1), samples(loop, 0, 0.1)) < -20  # the last bar rings over the first
    assert_seamless(framed.waveform, 4, 16)
    assert (
        level_db(framed, 0, 4) < level_db(framed, 12, 16) - 3
        and level_db(framed, 23.8, 24) < level_db(framed, 16, 20) - 20
    )


def test_the_seam_survives_a_redo_and_stems(mini, framed):
    (new,) = redo(mini, framed, sections="b")
    assert_seamless(new.waveform, *new.loop_s)
    stems = stems_of(mini, new)
    assert error_db(sum(stems.values()), new.waveform) < -45
    for stem in stems.values():
        assert_seamless(stem, *new.loop_s, tolerance=1e-3)  # each has a share of the crossfades


def test_the_region_follows_a_split_and_a_deletion(mini, framed):
    (split,) = redo(mini, framed, change_roles(framed.layout, "remove", "drums", Region(start=12)))
    intro, _, *rest = framed.layout.sections
    (shorter,) = redo(mini, framed, replace(framed.layout, sections=(intro, *moved(rest, -4))))
    assert (split.loop_s, shorter.loop_s) == ((4, 16), (4, 12))
    assert_seamless(shorter.waveform, 4, 12)


def test_a_song_keeps_its_own_intro_and_outro(mini, take):
    framed = with_intro_and_outro(mini, take)
    assert framed.layout == take.layout and framed.loop_s == (4, 26) and identical(take, framed, 5, 25.9)
    assert_seamless(framed.waveform, 4, 26)


def test_a_section_named_loop_is_the_region(mini):
    layout = song(*(section(name, 2 * n, 2 * n + 2, "verse", GROOVE) for n, name in enumerate(("a", "loop", "b"))))
    take = render(mini, *compose(mini, "pop", layout))
    assert take.loop_s == (2, 4)
    assert_seamless(take.waveform, 2, 4)


def test_layers_rise_and_share_length_chords_tune_and_loop_points(mini, framed):
    made = layers(mini, framed, 4)
    assert len({(each.waveform.shape, each.loop_s, each.gain) for each in made}) == 1
    assert all(torch.equal(each.codes.indices[:, :2], framed.codes.indices[:, :2]) for each in made)
    assert all(level_db(lower, 4, 16) + 1 < level_db(upper, 4, 16) for lower, upper in pairwise(made))
    assert "drums" not in notes_by_instrument(mini, made[1]) and max(each.waveform.abs().max() for each in made) < 0.9
    for layer in made:
        assert_seamless(layer.waveform, 4, 16)


@pytest.mark.parametrize("roles", [("synth_pad:mid:sparse:low",), ("drums:low:dense:high",), FULL])
def test_any_band_has_five_different_intensities(roles):
    assert len(set(intensities(song(section("a", 0, 8, "verse", roles)), 5))) == 5


def test_stingers_quote_the_theme_and_close_on_its_tonic(mini, loop):
    theme = notes_by_instrument(mini, loop)
    for stinger, start_s in zip(stingers(mini, loop, 2), (10, 4), strict=True):
        notes = notes_by_instrument(mini, stinger)
        assert stinger.layout.duration_s == 4 and stinger.loop_s is None
        assert between(notes, 0, 2) == between(theme, start_s, start_s + 2)
        assert {pitch % 12 for name, _, pitch in between(notes, 2, 4) if name == "bass"} == {2}


def test_the_set_can_be_made_on_ace_step(ace_step):
    layout = song(section("a", 0, 4, "verse", GROOVE))
    loop = render(ace_step, *compose(ace_step, "pop", layout, settings=ComposeSettings(loop=True)))
    framed = with_intro_and_outro(ace_step, loop, 1)
    assert_seamless(framed.waveform, 2, 6)
    calm, own = layers(ace_step, framed, 2)
    assert torch.equal(calm.codes.indices, own.codes.indices) and not torch.equal(calm.latents, own.latents)
    assert torch.equal(stingers(ace_step, loop, 1)[0].codes.indices[:10], loop.codes.indices[:10])


def test_appended_sections_return_before_the_outro(mini, take):
    (new,) = redo(mini, take, append="Verse, bridge 2, chorus, outro")
    spans = [(each.label, each.start_s, each.end_s) for each in new.layout.sections[4:]]
    assert spans == [("verse", 26, 32), ("bridge", 32, 36), ("chorus", 36, 44), ("outro", 44, 48)]
    before, after = notes_by_instrument(mini, take), notes_by_instrument(mini, new)
    assert between(after, 26, 32) == between(before, 12, 18) and between(after, 36, 44) == between(before, 4, 12)
    assert identical(take, new, 0, 25.9) and identical(take, new, 26.5, 30, moved_s=18)


def test_a_cut_score_plays_the_chosen_bars(mini, take):
    assert downbeats_s(mini, take) == list(range(0, 31, 2))
    _, chorus, *_, outro = take.layout.sections
    shorter = song(replace(chorus, start_s=0, end_s=3.9), replace(outro, start_s=3.9, end_s=7.8), bpm=120 / 0.975)
    cut = cut_score(mini, take, [(4, 6), (10, 12), (26, 30)], shorter)
    before, after = notes_by_instrument(mini, take), notes_by_instrument(mini, cut)
    assert cut.waveform.shape[1] == 7.8 * RATE
    assert between(after, 0, 2) == between(before, 4, 6) and between(after, 2, 4) >= between(before, 10, 12)
    assert between(after, 4, 6) == between(before, 26, 28)


def test_a_cut_loop_is_a_loop(mini, loop):
    cut = cut_score(mini, loop, [(4, 8)], song(section("b", 0, 4, "chorus", FULL), key="D major"))
    assert cut.loop_s == (0, 4) and torch.equal(cut.latents[8:], cut.latents[:8])
    assert (cut.waveform[:, 0] - cut.waveform[:, -1]).abs().max() < cut.waveform.diff().abs().quantile(0.99)
