"""Finished files, as other people's meters and readers find them."""

import io
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from musiclayout.audio.encoding import encode_audio
from musiclayout.audio.marked_files import read_marked
from musiclayout.audio.metadata import MarkedAudio, Marker, Metadata
from musiclayout.cli import main
from musiclayout.generation import ExportSettings, export, load_take, midi_of, mix_under, save_take
from musiclayout.layout import Marker as Hit

from ..media import write_media
from ..meters import ffmpeg_lufs, ffmpeg_metadata, level_db, lufs, true_peak_db

RATE = 48_000
SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")


@pytest.fixture
def folder(take, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_take(take, "take.wav")
    return tmp_path


def run(command):
    return main(command.split())


def tone(duration_s, hertz=220, amplitude=0.1):
    return (amplitude * np.sin(2 * np.pi * hertz * np.arange(round(duration_s * RATE)) / RATE)).astype(np.float32)


def marked(samples, **metadata):
    return MarkedAudio(torch.from_numpy(np.stack([samples, samples])).float(), RATE, Metadata(**metadata))


def talk(duration_s=12, level=0.1):
    """Words with short pauses from 3 s to 6 s, and a click at 9 s, over a room's noise."""
    times_s = np.arange(duration_s * RATE) / RATE
    is_word = (times_s > 3) & (times_s < 6) & ((times_s - 3) % 0.65 < 0.4)
    noise = np.random.default_rng(0).standard_normal(len(times_s)) * level * (0.03 + 3 * (abs(times_s - 9) < 0.002))
    return (tone(duration_s, 1000, level) * is_word + noise).astype(np.float32)


@pytest.mark.parametrize(
    ("suffix", "target", "rate"),
    [(".wav", -11, 48_000), (".flac", -23, 44_100), (".ogg", -14, 44_100), (".mp3", -14, 48_000)],
)
def test_the_target_is_met_under_the_ceiling_and_sections_keep_their_contrast(take, folder, suffix, target, rate):
    assert run(f"export take.wav --lufs {target} --sample-rate {rate} -o out{suffix}") == 0
    samples, own_rate = soundfile.read(path := folder / f"out{suffix}")
    assert (own_rate, len(samples)) == (rate, 30 * rate)
    assert (lufs(samples, rate), ffmpeg_lufs(path)) == pytest.approx((target, target), abs=0.2)
    assert true_peak_db(samples, rate) <= -1
    gains = [
        lufs(samples[round(each.start_s * rate) : round(each.end_s * rate)], rate)
        - lufs(take.waveform.T[round(each.start_s * RATE) : round(each.end_s * RATE)].numpy(), RATE)
        for each in take.layout.sections
    ]
    assert np.ptp(gains) < 1


def test_a_take_is_levelled_by_default_and_another_recording_is_left_as_it_is(folder):
    assert run("export take.wav -o out.wav") == 0 and run("export out.wav -o again.flac") == 0
    assert lufs(*soundfile.read("out.wav")) == pytest.approx(-16, abs=0.2)
    soundfile.write("quiet.wav", soundfile.read("out.wav")[0] / 8, RATE, "PCM_24")
    assert run("export quiet.wav -o quiet.flac") == 0
    assert np.array_equal(soundfile.read("quiet.wav")[0], soundfile.read("quiet.flac")[0])
    assert b"upbeat pop" in (folder / "take.wav").read_bytes() and b"upbeat" not in (folder / "out.wav").read_bytes()


def test_a_peak_between_samples_is_limited(tmp_path):
    samples = tone(3, amplitude=0.1)
    samples[RATE : RATE + 400] += 0.7 * np.sin(np.pi / 2 * np.arange(400) + np.pi / 4) * np.hanning(400)
    export(marked(samples), tmp_path / "a.wav", ExportSettings(-14))
    assert -1.5 < true_peak_db(*soundfile.read(tmp_path / "a.wav")) <= -1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_markers_hits_and_tags_are_read_by_ffmpeg_and_libsndfile_and_survive_another_export(take, tmp_path, suffix):
    layout = replace(take.layout, hits=(Hit(7.5, "door"),))
    tags = {"title": "Café 曲", "artist": "A=B", "comment": "two\nlines"}
    export(
        replace(take, codes=replace(take.codes, layout=layout)),
        path := tmp_path / f"a{suffix}",
        ExportSettings(tags=tags),
    )
    export(path, again := tmp_path / "again.flac")
    for each in (path, again):
        found, chapters = ffmpeg_metadata(each)
        assert (found["title"], found["artist"]) == (tags["title"], tags["artist"])
        assert chapters[1:4] == [("s1 chorus", 4), ("door", 7.5), ("s2 verse", 12)] and len(chapters) == 6
        with soundfile.SoundFile(each) as sound:
            assert sound.copy_metadata().items() >= tags.items()
    assert (found["bpm"], found["initialkey"]) == ("120", "Am")


def test_an_ogg_whose_comments_fill_several_pages_opens():
    markers = tuple(Marker(f"marker {number} " + "x" * 90, number / 1000) for number in range(999))
    data = encode_audio(tone(1)[None], RATE, ".ogg", Metadata(markers, tags={"title": "long"}))
    with soundfile.SoundFile(io.BytesIO(data)) as sound:
        assert (sound.title, len(sound.read())) == ("long", RATE)


def periodic(n_samples):
    """Low partials, and a level that needs the limiter just before the end and not at the start."""
    turns = 2 * np.pi * np.arange(n_samples) / n_samples
    swell = 0.2 + np.exp(-(((turns + 0.05 + np.pi) % (2 * np.pi) - np.pi) ** 2) / 0.001)
    return swell * (0.4 * np.sin(331 * turns + 1) + 0.3 * np.sin(1320 * turns + 2))


@pytest.mark.parametrize(
    ("suffix", "intro_s", "most_db"), [(".wav", 0, -66), (".flac", 1.01, -66), (".ogg", 0, -46), (".mp3", 0, -46)]
)
def test_a_loop_has_no_click_after_resampling_ducking_and_limiting(tmp_path, suffix, intro_s, most_db):
    loop, n_intro = periodic(3 * RATE + 17), round(intro_s * RATE)
    samples = np.concatenate([loop[len(loop) - n_intro :] / 4, loop, loop[:n_intro]])
    song = marked(samples, loop_s=(n_intro / RATE, (n_intro + len(loop)) / RATE))
    export(song, path := tmp_path / f"a{suffix}", ExportSettings(-12, 44_100, duck_at=f"0-{intro_s + 0.3}", duck_db=6))
    found = read_marked(path)
    assert abs(found.loop.start - intro_s * 44_100) <= 0.5 and abs(len(found.loop) - len(loop) * 44_100 / RATE) <= 1
    assert intro_s or len(found.loop) == soundfile.info(path).frames == found.waveform.shape[1]
    twice = np.tile(found.waveform[0, found.loop.start : found.loop.stop], 2)
    treble = signal.sosfilt(signal.butter(8, 5000, "highpass", fs=44_100, output="sos"), twice)
    assert 20 * np.log10(np.abs(treble[len(found.loop) - 500 : len(found.loop) + 500]).max()) < most_db


@pytest.mark.parametrize("duck", ["voice.wav", "quiet.wav", "0:03-0:06", "00:00:03:00-00:00:06:00 --fps 25"])
def test_music_is_down_from_the_first_word_to_the_last(tmp_path, monkeypatch, duck):
    monkeypatch.chdir(tmp_path)
    for name, samples in {"music": tone(12), "voice": talk(), "quiet": talk(level=0.01)}.items():
        soundfile.write(f"{name}.wav", samples, RATE, "FLOAT")
    assert run(f"export music.wav --duck {duck} -o out.wav") == 0
    changes = [level_db("out.wav", at_s, at_s + 0.1) + 23.01 for at_s in (2.4, 3, 3.5, 5.9, 7, 9)]
    assert changes == pytest.approx([0, -12, -12, -12, 0, 0], abs=0.3)


def test_ducking_keeps_an_asked_target_and_is_not_undone_by_the_default(folder):
    for options, name in (("", "plain"), ("--duck 0-28", "ducked"), ("--duck chorus --lufs -20", "asked")):
        assert run(f"export take.wav {options} -o {name}.wav") == 0
    assert level_db("ducked.wav", 4, 12) - level_db("plain.wav", 4, 12) == pytest.approx(-12, abs=0.1)
    assert lufs(*soundfile.read("asked.wav")) == pytest.approx(-20, abs=0.2)


def test_a_mix_leaves_the_voice_as_it_is_and_keeps_the_music_under_it():
    for level in (0.3, 0.04):
        mix = mix_under(marked(tone(12)), sound=MarkedAudio(torch.from_numpy(talk(level=level))[None], RATE))
        music = (mix.waveform - torch.from_numpy(talk(level=level))).T.numpy()
        assert level_db(music, 3, 6) < level_db(talk(level=level), 3, 6) - 10
        assert level_db(music, 0, 2) - level_db(music, 3, 6) == pytest.approx(12, abs=0.3)


@pytest.mark.parametrize("has_sound", [True, False])
def test_a_video_keeps_its_pictures_and_gets_the_mix_for_its_whole_length(folder, has_sound, caplog):
    write_media(folder / "clip.mp4", np.stack([talk(8)] * 2) if has_sound else None, RATE, "aac", pictures_s=8)
    assert run("export take.wav --under clip.mp4 --music-lufs -20 -o out.mp4") == 0 and "cut it" in caplog.text

    def pictures(name):
        with av.open(name) as container:
            return [(packet.pts, bytes(packet)) for packet in container.demux(video=0)]

    assert pictures("out.mp4") == pictures("clip.mp4")
    mix = read_marked(folder / "out.mp4").waveform.T.numpy()
    assert len(mix) == pytest.approx(8 * RATE, abs=1024) and level_db(mix, 6.8, 7) > -30
    if has_sound:
        first_word = np.correlate(mix[:, 0][round(2.9 * RATE) : round(3.5 * RATE)], tone(0.4, 1000), "valid").argmax()
        assert first_word == pytest.approx(0.1 * RATE, abs=96)


def test_stems_add_up_to_the_take_or_to_its_export(take, folder):
    finishing = "--lufs -12 --sample-rate 44100 --duck verse"
    assert (
        run("export take.wav --stems -o plain")
        == run(f"export take.wav --stems {finishing} --format flac -o loud")
        == 0
    )
    assert run(f"export take.wav {finishing} -o loud.wav") == 0
    assert {path.stem for path in folder.glob("plain/*.wav")} == {
        role.instrument for section in take.layout.sections for role in section.roles
    }
    for name, whole, most_db in (("plain", "take.wav", -60), ("loud", "loud.wav", -40)):
        total, mix = sum(soundfile.read(path)[0] for path in folder.glob(f"{name}/*")), soundfile.read(whole)[0]
        assert 20 * np.log10((total - mix).std() / mix.std()) < most_db
    assert lufs(total, 44_100) == pytest.approx(-12, abs=0.2) and true_peak_db(total, 44_100) <= -1


def test_a_saved_take_gives_its_midi(mini, take, folder):
    assert run("export take.wav -o out.mid") == 0 and (folder / "out.mid").read_bytes() == midi_of(mini, take)


def test_generate_writes_finished_files_and_tagged_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        run("generate piano --duration 6 -o a.mp3") == run("generate piano --duration 6 --title Theme -o a.flac") == 0
    )
    assert lufs(*soundfile.read("a.mp3")) == pytest.approx(-16, abs=0.3)
    assert load_take("a.flac") and ffmpeg_metadata("a.flac")[0]["title"] == "Theme"


def test_silence_and_surround_sound_are_written(tmp_path):
    assert export(marked(np.zeros(RATE)), tmp_path / "a.ogg", ExportSettings(-14)) == "silent"
    export(MarkedAudio(torch.from_numpy(tone(2)).repeat(6, 1), RATE), tmp_path / "a.flac", ExportSettings(-23))
    assert ffmpeg_lufs(tmp_path / "a.flac") == pytest.approx(-23, abs=0.1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export take.wav -o take.wav", "this command's song file"),
        ("redo take.wav --sections s1 --lufs -14 -o take.wav", "this command's song file"),
        ("export take.wav -o a.aac", "must end in"),
        ("export take.wav --lufs loud -o a.wav", "Accepted: LUFS"),
        ("export take.wav --lufs 0 -o a.wav", "Accepted: -60 to -5"),
        ("export take.wav --sample-rate 96000 -o a.wav", "44100 or 48000"),
        ("export take.wav --duck gone.wav -o a.wav", "Cannot read gone.wav"),
        ("export take.wav --duck 0:40-0:50 -o a.wav", "starts after the song"),
        ("export take.wav --duck 9-3 -o a.wav", "must end after"),
        ("export take.wav --duck 00:00:01:00-00:00:02:00 -o a.wav", "needs a frame rate"),
        ("export take.wav --tag mood=sad -o a.wav", "tag"),
        ("export take.wav --lufs -14 -o a.mid", "no loudness"),
        ("export take.wav --stems -o a.wav", "names a folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(folder, capsys, command, message):
    assert run(command) == 1 and message in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["take.wav"]
