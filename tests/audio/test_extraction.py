"""Layouts from recordings. The music is our own, so these show that the parts fit, and not how well real songs go."""

from dataclasses import replace
from pathlib import Path

import pytest
import soundfile
import torch

from musiclayout.audio import extraction
from musiclayout.audio.analysis.hearing import hear_spectrogram
from musiclayout.audio.extraction import extract_audio
from musiclayout.audio.resampling import resample
from musiclayout.cli import main
from musiclayout.errors import MusicLayoutError
from musiclayout.layout import read_layout
from musiclayout.models.wording import section_tag
from musiclayout.training.arranger.piece import draft_piece

from ..media import write_media
from ..midi.files import midi, note
from ..songs import SONG

RATE = 48_000
STARTS_S = [0, 4, 12, 18, 26]


@pytest.fixture(scope="module")
def waveform(mini):
    return mini.play(replace(draft_piece("unheard"), layout=SONG).score, SONG)


@pytest.fixture(scope="module")
def layout(waveform):
    return extract_audio(waveform, RATE)


def starts_s(layout):
    return [section.start_s for section in layout.sections]


def instruments(section):
    return {role.instrument for role in section.roles}


def test_a_recording_gives_its_form(layout):
    assert (layout.bpm, layout.time_signature, layout.duration_s) == (pytest.approx(120, abs=0.3), "4/4", 30)
    assert layout.key in ("A minor", "C major")
    assert starts_s(layout) == pytest.approx(STARTS_S, abs=0.04)
    assert [section.label for section in layout.sections] == [section.label for section in SONG.sections]
    intro, chorus, verse, repeat, _ = layout.sections
    assert layout.prototype_of(repeat) == chorus and verse.family != chorus.family
    assert instruments(intro) == {"other"} and instruments(chorus) == {"drums", "bass", "other"}
    assert intro.roles[0].energy == "low" and chorus.roles[0].density == "dense"


def test_an_unnamed_instrument_is_no_particular_one(layout):
    assert section_tag(layout.sections[0]) == "[Intro - accompaniment]"
    assert layout.texture_of(layout.sections[0]) not in ("other", "percussive")


def test_a_quiet_mono_telephone_copy_gives_the_same_form(waveform, layout):
    copy = extract_audio(resample(waveform.mean(0, keepdim=True) / 30, RATE, 8000), 8000)
    assert starts_s(copy) == pytest.approx(STARTS_S, abs=0.04)
    assert (copy.bpm, copy.key) == (pytest.approx(120, abs=0.3), layout.key)


def test_silences_become_rests(waveform):
    music, silence = waveform[:, 4 * RATE : 12 * RATE], torch.zeros(2, 6 * RATE)
    found = extract_audio(torch.cat([silence, music, silence, music, silence], 1), RATE)
    edges_s = [time_s for section in found.sections for time_s in (section.start_s, section.end_s)]
    assert edges_s == pytest.approx([6, 14, 20, 28], abs=0.6)


def test_a_stretch_without_any_change_is_cut_into_sections_of_at_most_forty_bars(waveform, monkeypatch):
    monkeypatch.setattr(extraction, "hear_spectrogram", lambda heard: replace(hear_spectrogram(heard), starts=()))
    found = extract_audio(resample(waveform[:1, 4 * RATE : 12 * RATE], RATE, 8000).repeat(1, 12), 8000)
    assert found.duration_s == 96 and all(15.9 < section.duration_s < 80.1 for section in found.sections)


@pytest.mark.parametrize(("felt_bpm", "metre", "bpm"), [(80, "6/8", 120), (80, "3/4", 80), (210, "6/8", 157.5)])
def test_the_tempo_counts_quarter_notes(waveform, monkeypatch, felt_bpm, metre, bpm):
    monkeypatch.setattr(
        extraction,
        "hear_spectrogram",
        lambda heard: replace(hear_spectrogram(heard), bpm=felt_bpm, time_signature=metre),
    )
    assert extract_audio(waveform[:, : 5 * RATE], RATE).bpm == bpm


def test_two_seconds_are_one_section_without_a_tempo(waveform, caplog):
    found = extract_audio(waveform[:, 6 * RATE : 8 * RATE], RATE)
    assert (len(found.sections), found.duration_s, found.bpm) == (1, 2, None) and "No beat is heard" in caplog.text


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (torch.zeros(2, 5 * RATE), "it is silent"),
        (torch.randn(1, 5 * RATE, generator=torch.Generator().manual_seed(0)) / 10, "neither a beat nor any notes"),
        (torch.ones(1, 100), "Accepted: 1 to 3600 seconds"),
        (torch.full((1, 2 * RATE), torch.nan), "not finite"),
    ],
)
def test_what_is_not_music_gets_a_message(samples, message):
    with pytest.raises(MusicLayoutError, match=message):
        extract_audio(samples, RATE)


def test_the_command_takes_a_folder_of_recordings_videos_and_midi(waveform, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    write_media(Path("in/song.mp3"), waveform.numpy(), RATE, "libmp3lame")
    write_media(Path("in/cut 2.MP4"), waveform.numpy(), RATE, "aac", pictures_s=33, sound_from_s=3)
    write_media(Path("in/mute.mov"), None, RATE, "", pictures_s=1)
    Path("in/song.mid").write_bytes(midi(note(0, 2, 60)))
    assert main(["extract", "in", "-o", "out"]) == 1 and "mute.mov as audio: it has no sound track" in caplog.text
    layouts = {path.name: read_layout(path) for path in Path("out").iterdir()}
    assert layouts.keys() == {"song.json", "song.mp3.json", "cut 2.json"} and layouts["song.json"].duration_s == 1
    assert starts_s(layouts["song.mp3.json"]) == pytest.approx(STARTS_S, abs=0.04)
    assert starts_s(layouts["cut 2.json"])[1:] == pytest.approx([7, 15, 21, 29], abs=0.04)


def test_a_take_gives_its_own_layout_unless_it_is_to_be_heard(tmp_path):
    take = Path(__file__).parents[1] / "released" / "0.1" / "take.flac"
    soundfile.write(tmp_path / "plain.wav", *soundfile.read(take), "PCM_24")
    layouts = []
    for arguments in ([take], [take, "--no-markers"], [tmp_path / "plain.wav"]):
        assert main(["extract", *map(str, arguments), "-o", str(tmp_path / "out.json")]) == 0
        layouts.append(read_layout(tmp_path / "out.json"))
    assert layouts[0] != layouts[1] == layouts[2]
