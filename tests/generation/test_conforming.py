import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from musiclayout.audio.analysis import hear
from musiclayout.audio.editing.level import peak, rms
from musiclayout.audio.editing.stretch import stretch
from musiclayout.audio.metadata import MarkedAudio
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import (
    ComposeSettings,
    ConformSettings,
    RenderSettings,
    check,
    compose,
    conform,
    load_take,
    midi_of,
    redo,
    render,
    save_take,
    stems_of,
)
from musiclayout.layout import Marker
from musiclayout.models.mini.model import MiniModel

from ..songs import FULL, GROOVE, QUIET, SONG, section, song

RATE = 48_000


def timed(layout, *edges_s):
    spans = zip(layout.sections, pairwise(edges_s), strict=True)
    return replace(layout, sections=tuple(replace(each, start_s=a, end_s=b) for each, (a, b) in spans))


def between(waveform, start_s, end_s):
    return waveform[:, round(start_s * RATE) : round(end_s * RATE)]


def conformed(waveform, layout, **settings):
    result = conform(MarkedAudio(waveform, RATE), layout, ConformSettings(**settings))
    assert result.song.waveform.shape == (2, round(layout.duration_s * RATE))
    assert peak(result.song.waveform) <= max(peak(waveform), 10 ** (-1 / 20))
    return result.song.waveform, result


def made(result):
    return [(each.kind, each.section) for each in result.corrections if each.is_made]


def found_s(source, at_s, result, near_s):
    """Where the source's 0.4 s around a time are in the result, by their loudness in the treble. No ears are used."""

    def envelope(waveform):
        return waveform[0].diff().square().unfold(0, 240, 48).mean(1).add(1e-9).log().numpy()

    wanted, around = (
        envelope(between(source, at_s - 0.1, at_s + 0.3)),
        envelope(between(result, near_s - 0.3, near_s + 0.5)),
    )
    windows = np.lib.stride_tricks.sliding_window_view(around, len(wanted))
    return near_s - 0.2 + int((windows - wanted).std(1).argmin()) / 1000


def test_a_take_that_is_right_comes_back_as_it_is(take):
    result = conform(take)
    assert result.song is take and result.as_text() == "Nothing was changed."


@pytest.mark.parametrize("edges_s", [(0, 4.2, 11.7, 18.3, 26.4, 30.2), (0, 4, 12.5, 18.5, 26.3, 30.3)])
def test_starts_land_on_time_even_from_a_whole_beat_away(take, edges_s):
    waveform, result = conformed(take.waveform, timed(SONG, *edges_s), stretch_percent=14)
    for old, new_s in zip(SONG.sections[1:4], edges_s[1:4], strict=True):
        assert found_s(take.waveform, old.start_s, waveform, new_s) == pytest.approx(new_s, abs=0.025)
    assert "s2: It started 0." in result.as_text()


def test_sections_that_are_right_keep_their_samples(take):
    waveform, result = conformed(take.waveform, timed(SONG, 0, 4, 12.3, 18, 26, 30))
    assert made(result) == [("starts", "s2")]
    assert torch.equal(between(waveform, 0, 3.8), between(take.waveform, 0, 3.8))
    assert torch.equal(between(waveform, 18.2, 30), between(take.waveform, 18.2, 30))


def test_a_start_beyond_the_limit_is_left_and_reported(take):
    waveform, result = conformed(take.waveform, timed(SONG, 0, 4, 12.4, 18, 26, 30), stretch_percent=4)
    assert torch.equal(waveform, take.waveform)
    assert "Left s2: It starts 0." in result.as_text() and "the limit is 4%" in result.as_text()


def test_silence_at_the_start_is_cut_rather_than_the_music_stretched(take):
    waveform, _ = conformed(torch.nn.functional.pad(take.waveform, (round(0.4 * RATE), 0)), SONG)
    assert found_s(take.waveform, 4, waveform, 4) == pytest.approx(4, abs=0.025)
    assert rms(between(waveform, 0, 0.2)) > rms(between(take.waveform, 0, 0.2)) / 2


def test_a_rest_is_made_silent_but_for_a_hit_in_it(take):
    layout = replace(SONG, sections=(SONG.sections[0], replace(SONG.sections[1], end_s=9), *SONG.sections[2:]))
    waveform, result = conformed(take.waveform, layout)
    assert made(result) == [("rests", "s2")]
    assert not between(waveform, 9.31, 11.97).any()
    assert torch.equal(between(waveform, 12, 30), between(take.waveform, 12, 30))
    waveform, _ = conformed(take.waveform, replace(layout, hits=(Marker(9),)), skip=("hits",))
    assert torch.equal(between(waveform, 0, 11), between(take.waveform, 0, 11))
    assert not between(waveform, 11.31, 11.97).any()


def test_levels_in_the_wrong_order_are_ridden_within_limits(take):
    wrong = take.waveform.clone()
    chorus, verse = between(wrong, 4, 12), between(wrong, 12, 18)
    chorus *= rms(verse) / rms(chorus) * 10 ** (-3.5 / 20)
    waveform, result = conformed(wrong, SONG)
    assert {kind for kind, _ in made(result)} == {"levels"}
    assert rms(between(waveform, 4, 12)) > rms(between(waveform, 12, 18))
    chorus *= 0.3
    waveform, result = conformed(wrong, SONG)
    assert rms(between(waveform, 4, 11)) / rms(between(wrong, 4, 11)) == pytest.approx(10 ** (3 / 20), rel=0.01)
    assert "Left s1: It is still quieter" in result.as_text()


def test_music_that_is_cut_off_gets_an_ending_once(take):
    layout, cut_off = replace(SONG, sections=SONG.sections[:3]), between(take.waveform, 0, 18)
    waveform, result = conformed(cut_off, layout)
    assert made(result) == [("ending", "s2")]
    assert rms(between(waveform, 17.7, 18)) < 0.05 * rms(between(cut_off, 17.7, 18))
    assert torch.equal(between(waveform, 0, 15.9), between(cut_off, 0, 15.9))
    assert not made(conformed(waveform, layout)[1])


@pytest.fixture(scope="module")
def groove(mini):
    layout = song(section("s0", 0, 4, "intro", QUIET), section("s1", 4, 24, "verse", GROOVE))
    return render(mini, *compose(mini, "funk", layout, seed=2))


def test_music_that_stops_early_repeats_bars_and_keeps_its_ending(groove):
    layout = timed(groove.layout, 0, 4, 32)
    early = torch.nn.functional.pad(groove.waveform, (0, 8 * RATE))
    assert check(replace(groove, waveform=early), layout).sections[1].findings["silence"].fails
    waveform, result = conformed(early, layout)
    assert made(result) == [("silences", "s1")]
    assert not check(replace(groove, waveform=waveform), layout).failing
    assert np.abs(np.diff(hear(between(waveform, 4, 28), RATE).beats_s) - 0.5).max() < 0.02
    assert found_s(groove.waveform, 22, waveform, 30) == pytest.approx(30, abs=0.025)
    sung = replace(layout, sections=(layout.sections[0], replace(layout.sections[1], lyrics="la la")))
    waveform, result = conformed(early, sung)
    assert torch.equal(waveform, early) and "sung bars are not repeated" in result.as_text()


def test_a_repeat_that_is_none_is_made_from_its_prototype(mini, take):
    (other,) = compose(mini, "upbeat pop", replace(SONG, key="Eb minor"), seed=5)
    wrong = take.waveform.clone()
    between(wrong, 18, 26).copy_(between(render(mini, other).waveform, 18, 26))
    waveform, result = conformed(wrong, SONG, copy_repeats=True)
    assert ("repeats", "s3") in made(result)
    assert check(replace(take, waveform=waveform)).sections[3].findings["likeness"].values["likeness"] > 0.9
    assert torch.equal(between(waveform, 26.1, 30), between(wrong, 26.1, 30))
    assert torch.equal(conformed(wrong, SONG)[0], wrong)
    assert ("repeats", "s3") in made(conform(replace(take, waveform=wrong)))
    assert not made(conform(replace(take, waveform=wrong), settings=ConformSettings(skip=("repeats",))))


def test_a_length_that_is_only_rounded_is_no_correction(take):
    result = conform(MarkedAudio(take.waveform[:, :-20], RATE), SONG)
    assert not result.corrections and torch.equal(result.song.waveform, take.waveform[:, :-20])


def test_a_recording_is_closed_as_a_loop_on_its_bar_lines(groove):
    layout = song(section("s0", 0, 12.4, "verse", GROOVE))
    waveform, result = conformed(between(groove.waveform, 5.7, 20), layout, loop=True)
    assert result.song.metadata.loop_s == (0, 12.4)
    beats_s = np.array(hear(waveform.repeat(1, 2), RATE).beats_s)
    assert np.abs(np.diff(beats_s) - 12.4 / 24).max() < 0.02
    assert (waveform[:, 0] - waveform[:, -1]).abs().max() < 3 * waveform.diff().abs().quantile(0.9)
    assert not made(conformed(waveform, layout, loop=True)[1])


def test_noise_and_silence_only_get_their_length():
    for waveform in (
        torch.zeros(2, 29 * RATE),
        torch.randn(2, 31 * RATE, generator=torch.Generator().manual_seed(0)) / 9,
    ):
        result, report = conformed(waveform, SONG)
        assert torch.equal(between(result, 0, 28), between(waveform, 0, 28)) and "No music is heard" in report.as_text()


def test_a_conformed_take_is_saved_redone_and_taken_apart(mini, take, tmp_path):
    layout = timed(SONG, 0, 4, 12.4, 18.2, 26, 30)
    save_take(conform(take, layout).song, tmp_path / "take.flac")
    loaded = load_take(tmp_path / "take.flac")
    assert loaded.layout == layout and loaded.codes.layout == SONG
    assert torch.equal(render(mini, loaded.codes).waveform, take.waveform)
    (redone,) = redo(mini, loaded, sections=["s2"])
    assert redone.layout == layout and not check(redone).failing
    assert torch.equal(between(redone.waveform, 0, 12.2), between(loaded.waveform, 0, 12.2))
    assert torch.equal(between(redone.waveform, 18.8, 30), between(loaded.waveform, 18.8, 30))
    assert midi_of(mini, loaded).startswith(b"MThd")
    assert rms(sum(stems_of(mini, loaded).values()) - loaded.waveform) < 0.01 * rms(loaded.waveform)


def test_a_model_that_encodes_audio_redoes_from_the_conformed_audio(ace_step, take):
    rendered = render(ace_step, *compose(ace_step, "pop", SONG), RenderSettings(steps=1))
    song_take = conform(
        replace(rendered, waveform=take.waveform, gain=1.0), timed(SONG, 0, 4, 12.4, 18.2, 26, 30.4)
    ).song
    (redone,) = redo(ace_step, song_take, sections=["s4"])
    encoded = ace_step.latents_of(song_take.waveform, RATE, song_take.layout, lambda *_: None)
    assert redone.latents.shape == encoded.shape and torch.equal(redone.latents[:500], encoded[:500])
    assert torch.equal(between(redone.waveform, 0, 25), between(song_take.waveform, 0, 25))


class Dragging(MiniModel):
    """It plays 2% too slowly, as a model that makes audio directly may."""

    keeps_time = False

    def decode(self, latents, layout, progress):
        waveform = super().decode(latents, layout, progress)
        return stretch(waveform, RATE, round(1.02 * waveform.shape[1]))[:, : waveform.shape[1]]


def test_a_render_is_conformed_unless_that_is_turned_off(mini, take, caplog):
    model = Dragging(mini.name, mini.folder.path)
    late, on_time = (render(model, take.codes, RenderSettings(conform=each)) for each in (False, True))
    assert found_s(take.waveform, 18, late.waveform, 18.36) == pytest.approx(18.36, abs=0.025)
    assert found_s(take.waveform, 18, on_time.waveform, 18) == pytest.approx(18, abs=0.025)
    assert on_time.waveform.shape == take.waveform.shape and re.search(
        r"s3: .* 0\.3\d s late, and is now on time", caplog.text
    )
    assert check(on_time).score > check(late).score


def test_a_rendered_loop_is_closed_on_its_heard_bar_line(mini):
    model, layout = Dragging(mini.name, mini.folder.path), song(section("s0", 0, 12, "chorus", FULL))
    (codes,) = compose(model, "funk", layout, settings=ComposeSettings(loop=True))
    loop = render(model, codes)
    assert np.abs(np.diff(hear(loop.waveform.repeat(1, 2), RATE).beats_s) - 0.5).max() < 0.02
    assert conform(loop).song is loop


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda take: conform(MarkedAudio(take.waveform, RATE)), "holds no layout"),
        (lambda take: conform(take, settings=ConformSettings(loop=True)), "not made as a loop"),
        (lambda _: ConformSettings(skip=("level",)), "Accepted: starts"),
        (lambda _: ConformSettings(float("nan")), "Accepted: 0 to 25"),
    ],
)
def test_mistakes_are_named(take, call, message):
    with pytest.raises(MusicLayoutError, match=message):
        call(take)


def test_hits_and_a_sting_are_made_in_music_that_does_not_play_them(take):
    sting_s = take.layout.duration_s - 3.7
    layout = replace(take.layout, hits=(Marker(7.3), Marker(14.15)), sting_s=sting_s)
    waveform, result = conformed(take.waveform, layout)
    assert made(result) == [("hits", "")] * 4
    for time_s in (7.3, 14.15, sting_s):
        strike = rms(between(waveform, time_s, time_s + 0.2))
        assert strike > 1.41 * rms(between(waveform, time_s - 1, time_s))
        assert strike > 4 * rms(between(waveform, time_s - 0.15, time_s - 0.02))
    assert rms(between(waveform, sting_s + 1.2, layout.duration_s)) < strike / 10
    assert torch.equal(between(waveform, 8.1, 13.1), between(take.waveform, 8.1, 13.1))
    assert not [each for each in made(conformed(waveform, layout)[1]) if each[0] == "hits"]
