"""Shorter and longer versions, judged by the beat grid that the music was written on."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from musiclayout.audio.editing.route import best_route
from musiclayout.audio.marked_files import read_marked
from musiclayout.audio.metadata import MarkedAudio, Marker, Metadata
from musiclayout.cli import main
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings, compose, cut, export, load_take, render, save_take
from musiclayout.layout import Marker as Hit
from musiclayout.layout.cut_down import EditList, cut_layout

from ..songs import FULL, GROOVE, SONG, section, song

RATE, BAR_S = 48_000, 2.0


@pytest.fixture(scope="module")
def recording(take):
    """It starts late and ends in silence, as recordings do."""
    return MarkedAudio(torch.nn.functional.pad(take.waveform, (round(0.7 * RATE), RATE)), RATE)


@pytest.mark.parametrize("duration_s", [15, 21.37, 47])
def test_a_recording_is_joined_on_its_bar_lines_and_keeps_its_ending(recording, duration_s):
    result = cut(recording, duration_s)
    waveform, spans_s = result.song.waveform, result.edits.spans_s
    assert waveform.shape == (2, round(duration_s * RATE)) and result.layout.duration_s == duration_s
    assert len(spans_s) > 1 and abs(result.edits.stretch - 1) < 0.04
    for (_, left_s), (taken_up_s, _) in pairwise(spans_s):
        bars = (np.array([left_s, taken_up_s]) - 0.7) / BAR_S
        assert np.abs(bars - bars.round()).max() * BAR_S < 0.03
    envelope, own = (each[0].abs().unfold(0, 960, 960).mean(1).numpy() for each in (waveform, recording.waveform))
    ending = own[round(27.2 * 50) : round(30.2 * 50)]
    best = max(
        np.corrcoef(ending, envelope[start : start + 150])[0, 1]
        for start in range(len(envelope) - 220, len(envelope) - 150)
    )
    assert best > 0.85 and waveform[:, -50:].abs().max() < 1e-3


def test_a_length_that_the_bars_fill_is_not_stretched(recording):
    result = cut(recording, 22.1)
    start, stop = (round(time_s * RATE) for time_s in result.edits.spans_s[0])
    assert result.edits.stretch == pytest.approx(1)
    assert torch.equal(
        result.song.waveform[:, RATE : stop - start - RATE], recording.waveform[:, start + RATE : stop - RATE]
    )


@pytest.mark.parametrize(("sections", "start_s", "end_s"), [("verse", 12, 18), ("s1", 4, 12), ("0:18-0:26", 18, 26)])
def test_what_is_named_is_kept(take, sections, start_s, end_s):
    parts = cut(take, 14, sections).edits.parts_of(start_s, end_s)
    assert sum(to_s - from_s for (from_s, to_s), _ in parts) > 5.9


@pytest.mark.parametrize("duration_s", [15, 45])
def test_a_score_is_cut_and_stays_a_take(mini, take, tmp_path, duration_s):
    save_take(take, tmp_path / "take.wav")
    assert (
        main(["cut", str(tmp_path / "take.wav"), "--duration", f"0:{duration_s}", "-o", str(tmp_path / "a.wav")]) == 0
    )
    new = load_take(tmp_path / "a.wav")
    assert new.waveform.shape[1] == duration_s * RATE and new.layout.bpm == pytest.approx(120, rel=0.07)
    assert (new.layout.sections[0].id, new.layout.sections[-1].label) == ("s0", "outro")
    old_beats = {beat.numpy().tobytes() for beat in take.latents}
    assert all(beat.numpy().tobytes() in old_beats for beat in new.latents)
    assert torch.equal(new.latents[-8:], take.latents[-8:])


def test_a_loop_stays_a_loop_as_a_score_and_as_audio(mini):
    layout = song(section("a", 0, 8, "verse", GROOVE), section("b", 8, 16, "chorus", FULL))
    take = render(mini, *compose(mini, "pop", layout, settings=ComposeSettings(loop=True)))
    assert cut(take, 12.3, model=mini).song.loop_s == (0, 12.3)
    audio = cut(take, 24.3).song
    assert audio.loop == range(round(24.3 * RATE))
    for ends in (slice(200), slice(-200, None)):
        gain = audio.waveform[:, ends].norm() / take.waveform[:, ends].norm()
        assert torch.allclose(audio.waveform[:, ends], gain * take.waveform[:, ends], atol=1e-4) and gain > 0.85


def test_a_files_own_markers_and_tags_follow_and_its_layout_is_kept(recording, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    metadata = Metadata((Marker("first", 1), Marker("last", 29)), tags={"title": "Theme"})
    export(replace(recording, metadata=metadata), "song.mp3")
    assert main(["cut", "song.mp3", "--duration", "450 frames", "--fps", "25", "-o", "cut.flac"]) == 0
    found = read_marked(tmp_path / "cut.flac")
    assert found.duration_s == found.metadata.layout.duration_s == 18 and found.metadata.tags["title"] == "Theme"
    first, last = found.metadata.markers
    assert (first.name, last.name) == ("first", "last") and first.start_s <= 1 and 15.8 < last.start_s < 16.8
    assert main(["check", "cut.flac"]) == 0 and "score" in capsys.readouterr().out


def test_sound_without_a_beat_is_joined_without_a_dip(caplog):
    noise = signal.lfilter([0.03], [1, -0.9], np.random.default_rng(0).standard_normal((1, 30 * 16_000)))
    waveform = cut(MarkedAudio(torch.from_numpy(noise).float(), 16_000), 50).song.waveform
    levels_db = 20 * waveform[0, 8000:-16_000].unfold(0, 4000, 1000).std(1).log10()
    assert waveform.shape[1] == 50 * 16_000 and np.ptp(levels_db.numpy()) < 2.6 and "No beat" in caplog.text


def test_the_layout_follows_with_its_lyrics_and_hits():
    sections = [replace(each, lyrics="a\nb\nc\nd") if each.id == "s1" else each for each in SONG.sections]
    layout = replace(SONG, sections=sections, hits=(Hit(5, "kept"), Hit(10, "lost")), sting_s=28, cuts_s=(3,))
    new = cut_layout(layout, EditList([(0, 8.02), (4, 6), (25.97, 30)], 14.05 * 1.02))
    assert [(each.id, each.lyrics) for each in new.sections] == [("s0", ""), ("s1", "a\nb\na"), ("s4", "")]
    assert [each.start_s for each in new.sections] == pytest.approx([0, 4 * 1.02, 10.02 * 1.02])
    assert [(hit.name, round(hit.time_s / 1.02, 2)) for hit in new.hits] == [("kept", 5), ("kept", 9.02)]
    assert (new.sting_s, new.bpm, new.cuts_s) == (pytest.approx(12.05 * 1.02), pytest.approx(120 / 1.02, abs=0.001), ())
    again = cut_layout(layout, EditList([(0, 18), (4, 30)], 44))
    assert [each.id for each in again.sections] == ["s0", "s1", "s2", "s5", "s6", "s3", "s4"]


def test_the_route_is_the_cheapest_of_all():
    generator, n_lines = np.random.default_rng(0), 12
    joins, bars = generator.uniform(1, 5, (n_lines, n_lines)), generator.uniform(-0.5, 0, n_lines - 1)
    joins[:, -1] = np.inf

    def cheapest(line, n_left):
        direct = bars[line:].sum() if n_lines - 1 - line == n_left else np.inf
        runs = ((end, to) for end in range(line + 2, min(n_lines, line + n_left)) for to in range(n_lines - 1))
        return min(
            [direct, *(bars[line:end].sum() + joins[end, to] + cheapest(to, n_left - end + line) for end, to in runs)]
        )

    starts = np.append(0, np.full(n_lines - 1, np.inf))
    route = best_route(
        2.0 * np.arange(n_lines), bars, starts, joins, lambda s: np.where(abs(s - 14) < 0.1, 0, np.inf), 15, 2
    )
    assert route.cost == pytest.approx(cheapest(0, 7), abs=1e-4) and sum(end - start for start, end in route.runs) == 7


@pytest.mark.parametrize(
    ("n_seconds", "level", "duration", "sections", "message"),
    [
        (10, 0, 5, "", "silent"),
        (10, 0.1, 1, "", "Accepted: 3 to 1200"),
        (10, 0.1, "soon", "", "time .soon."),
        (10, 0.1, 5, "chorus", "not a range of time"),
        (2, 0.1, 30, "", "cannot fill"),
    ],
)
def test_a_mistake_is_named(tmp_path, n_seconds, level, duration, sections, message):
    soundfile.write(tmp_path / "a.wav", level * np.random.default_rng(0).standard_normal(n_seconds * 8000), 8000)
    with pytest.raises(MusicLayoutError, match=message):
        cut(tmp_path / "a.wav", duration, sections)


def test_peaks_over_full_scale_are_not_clipped(recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("hot.wav", 1.5 * recording.waveform.T / recording.waveform.abs().max(), RATE, "FLOAT")
    assert main(["cut", "hot.wav", "--duration", "22", "-o", "a.wav"]) == 0
    assert (np.abs(soundfile.read("a.wav")[0]) > 0.9999).sum() <= 2
