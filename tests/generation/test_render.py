from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.experiments.timing import spectral_jumps
from musiclayout.generation import ComposeSettings, RenderSettings, compose, load_model, render
from musiclayout.generation.looping import in_whole_bars
from musiclayout.layout import INSTRUMENTS
from musiclayout.models.mini.score import LANES, LOWEST_PITCH

from ..songs import FULL, GROOVE, QUIET, SHORT, SONG, section, song

RATE = 48_000


def make(model, layout, prompt="pop", **settings):
    return render(model, *compose(model, prompt, layout, settings=ComposeSettings(**settings)))


def level_db(take, start_s, end_s):
    return float(10 * take.waveform[:, round(start_s * RATE) : round(end_s * RATE)].square().mean().add(1e-14).log10())


@pytest.mark.parametrize("model", ["mini", "ace_step"])
@pytest.mark.parametrize("duration_s", [1, 5.13, 7.111])
def test_any_length_is_exact(request, model, duration_s):
    take = make(request.getfixturevalue(model), song(section("s0", 0, duration_s, "verse", GROOVE), bpm=135))
    assert take.waveform.shape == (2, round(duration_s * RATE))
    assert take.waveform.any()


def test_planned_energy_is_heard(take):
    assert level_db(take, 4, 12) > level_db(take, 0, 4) + 6


def test_the_song_ends_on_its_tonic_and_dies_away(mini, take):
    pad = mini.score(take.latents).notes[-4:, LANES.index("pad")]
    assert {(LOWEST_PITCH["pad"] + slot) % 12 for slot in pad.nonzero()[-1]} == {9, 0, 4}
    assert level_db(take, 29.8, 30) < level_db(take, 28, 29) - 20
    assert not take.waveform[:, -1].any()


def test_a_gap_is_a_rest(mini):
    take = make(mini, song(section("a", 1, 5, "verse", GROOVE), section("b", 9, 13, "chorus", FULL)))
    assert not take.waveform[:, :RATE].any()
    assert level_db(take, 7, 8.9) < -55 < -35 < level_db(take, 9, 10)


@pytest.mark.parametrize("hit_s", [4.237, 6.9, 7.05])
def test_a_hit_lands_at_any_time(mini, hit_s):
    take = make(mini, song(section("a", 0, hit_s, "intro", QUIET), section("b", hit_s, hit_s + 4, "chorus", FULL)))
    envelope = take.waveform.abs().amax(0)
    louder = envelope > 1.5 * envelope[: round((hit_s - 0.5) * RATE)].max()
    assert int(louder.nonzero()[0]) / RATE == pytest.approx(hit_s, abs=0.05)


def test_every_instrument_at_once_stays_under_the_ceiling_by_one_gain(mini):
    take = make(mini, song(section("a", 0, 4, "chorus", [f"{name}:mid:dense:high" for name in INSTRUMENTS])))
    assert take.gain < 1
    assert 0.88 < take.waveform.abs().max() <= 10 ** (-1 / 20)
    unlimited = mini.decode(take.latents, take.layout, lambda *_: None)
    torch.testing.assert_close(take.waveform[:, :RATE], take.gain * unlimited[:, :RATE])


@torch.inference_mode()
def test_values_that_are_not_finite_are_an_error():
    broken = load_model("mini")
    (codes,) = compose(broken, "pop", SHORT)
    broken.folder.renderer.cues.weight[:] = torch.nan
    with pytest.raises(MusicLayoutError, match=r"latents .* not finite"):
        render(broken, codes)
    broken.composer.recall.weight[:] = torch.nan
    with pytest.raises(MusicLayoutError, match=r"LM .* not finite"):
        compose(broken, "pop", SHORT)


def test_fourteen_sections_with_lyrics_stay_finite_on_ace_step(ace_step):
    layout = song(
        *(section(f"s{n}", n / 2, n / 2 + 0.5, "verse", FULL, lyrics=f"line {n}\nand more") for n in range(14))
    )
    assert make(ace_step, layout).waveform.isfinite().all()


def test_another_models_codes_are_refused(ace_step, take):
    with pytest.raises(MusicLayoutError, match="written by mini"):
        render(ace_step, take.codes)


def test_a_take_renders_again_from_its_codes(mini, take):
    assert torch.equal(render(mini, take.codes).waveform, take.waveform)
    assert not torch.equal(render(mini, take.codes, RenderSettings(seed=1, steps=16)).latents, take.latents)


class TestLoop:
    def test_it_is_whole_bars_to_the_sample(self, mini, ace_step, caplog):
        for model in (mini, ace_step):
            assert (
                make(model, song(section("a", 0, 7, "verse", GROOVE), bpm=135), loop=True).waveform.shape[1] == 341_333
            )
        assert "7.111 s, not 7.000 s" in caplog.text

    @pytest.mark.parametrize("prompt", ["upbeat pop", "dark techno", "epic orchestral"])
    def test_it_does_not_fade_and_its_splice_adds_no_jump(self, mini, prompt):
        take = make(
            mini, song(section("a", 0, 8, "verse", GROOVE), section("b", 8, 16, "verse", GROOVE)), prompt, loop=True
        )
        assert level_db(take, 15.5, 16) > level_db(take, 0, 16) - 6
        played_through = take.gain * mini.decode(take.latents, take.codes.played_layout, lambda *_: None)
        looped, unspliced = (
            spectral_jumps(each, RATE)[790:840] for each in (take.waveform.repeat(1, 2), played_through)
        )
        assert looped.max() <= 1.05 * unspliced.max()
        assert (take.waveform[:, 0] - take.waveform[:, -1]).abs().max() < take.waveform.diff().abs().quantile(0.99)

    @pytest.mark.parametrize(
        ("duration_s", "bpm", "looped_s"), [(599.9, 133.5, 598.652), (600, 140, 600), (1, 280, 1.714)]
    )
    def test_it_stays_within_the_limits_of_length(self, duration_s, bpm, looped_s):
        looped = in_whole_bars(song(section("a", 0, duration_s, "verse", GROOVE), bpm=bpm))
        assert looped.duration_s == pytest.approx(looped_s, abs=1e-3) and looped.duration_s <= 600

    def test_its_first_section_may_be_repeated_or_late(self, mini):
        layout = song(replace(SONG.sections[1], start_s=2), replace(SONG.sections[3], start_s=12, end_s=20))
        assert make(mini, layout, loop=True).waveform.shape[1] == 20 * RATE
