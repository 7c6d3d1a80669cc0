"""Recordings in the formats that people have."""

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

from musiclayout.audio.files import read_attachment, read_audio
from musiclayout.audio.recording import LISTENING_RATE, read_for_listening
from musiclayout.audio.resampling import resample
from musiclayout.errors import MusicLayoutError
from tests.media import write_media

RATE = 48_000
TIMES = np.arange(6 * RATE) / RATE
SWEEPS = 0.4 * np.stack([signal.chirp(TIMES, 100, 6, 4000), signal.chirp(TIMES, 3000, 6, 200)]).astype(np.float32)


def lags_s(samples, part=slice(None)):
    """How late each channel is."""
    wanted = np.zeros_like(SWEEPS)
    wanted[:, part] = SWEEPS[:, part]
    peaks = [signal.correlate(*pair).argmax() for pair in zip(samples, wanted, strict=True)]
    return [(peak + 1 - len(TIMES)) / RATE for peak in peaks]


@pytest.mark.parametrize(
    ("name", "codec", "pictures_s", "sound_from_s"),
    [
        ("a.mp3", "libmp3lame", 0, 0),
        ("a.opus", "libopus", 0, 0),
        ("a.m4a", "aac", 0, 0),
        ("a.m4a", "alac", 0, 0),
        ("a.mp4", "aac", 6, 0),
        ("a.mov", "pcm_s24le", 6, 0),
        ("a.mkv", "aac", 6, 0),
        ("a.webm", "libopus", 6, 0),
        ("late.mp4", "aac", 8, 1.5),
        ("late.mkv", "flac", 8, 1.5),
        ("late.mts", "ac3", 8, 1.5),
    ],
)
def test_sound_keeps_its_time(tmp_path, name, codec, pictures_s, sound_from_s):
    path = write_media(tmp_path / name, SWEEPS, RATE, codec, pictures_s=pictures_s, sound_from_s=sound_from_s)
    samples, rate = read_audio(path)
    assert rate == RATE and lags_s(samples) == pytest.approx([sound_from_s] * 2, abs=0.001)
    assert samples.shape[1] / RATE == pytest.approx(6 + sound_from_s, abs=0.04)
    assert samples.std() == pytest.approx(SWEEPS.std() * (6 / (6 + sound_from_s)) ** 0.5, rel=0.1)
    assert read_attachment(path) is None


@pytest.mark.parametrize("kind", ["MP3", "OGG", "AIFF", "RF64", "W64", "CAF"])
def test_another_programs_file_keeps_every_sample_under_a_wrong_name(tmp_path, kind):
    soundfile.write(path := tmp_path / "a.wav", SWEEPS.T, RATE, format=kind)
    samples, _ = read_audio(path)
    assert samples.shape == SWEEPS.shape and lags_s(samples) == [0, 0]


def test_an_mp3_plays_on_in_time_after_a_bad_frame_and_up_to_a_tag(tmp_path):
    data = bytearray(write_media(path := tmp_path / "a.mp3", SWEEPS, RATE, "libmp3lame", title="café").read_bytes())
    frame = data.index(b"\xff\xfb\x94", 20_000)
    data[frame + 4 : frame + 36] = b"\xff" * 32
    path.write_bytes(data.replace("é".encode(), b"\xe9\xe9") + b"APETAGEX" + bytes(range(200)))
    assert lags_s(read_audio(path)[0], slice(4 * RATE, None)) == [0, 0]


def test_joined_files_of_different_rates_play_one_after_the_other(tmp_path):
    parts = [write_media(tmp_path / f"{rate}.aac", SWEEPS[:, : 2 * rate], rate, "aac") for rate in (RATE, 32_000)]
    (path := tmp_path / "both.aac").write_bytes(b"".join(part.read_bytes() for part in parts))
    samples, rate = read_audio(path)
    assert samples.shape[1] / rate == pytest.approx(4, abs=0.15)


def cut(path, share):
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])


def scramble(path):
    data = np.fromfile(path, np.uint8)
    data[10_000:60_000] = np.random.default_rng(0).integers(0, 256, 50_000)
    data.tofile(path)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.mp4", lambda path: write_media(path, None, RATE, "", pictures_s=1), "has no sound track"),
        ("a.mp3", lambda path: path.write_bytes(b""), "is no recording"),
        ("a.mp3", lambda path: path.write_text("<html>Not found</html>"), "is no recording"),
        ("a.m4a", lambda path: cut(write_media(path, SWEEPS, RATE, "aac"), 0.5), "is damaged"),
        ("a.m4a", lambda path: cut(write_media(path, SWEEPS, RATE, "aac", movflags="faststart"), 0.5), "incomplete"),
        ("a.m4a", lambda path: scramble(write_media(path, SWEEPS, RATE, "aac")), "is damaged"),
        ("a.mp3", lambda path: scramble(write_media(path, SWEEPS, RATE, "libmp3lame")), "is damaged"),
        ("a.flac", lambda path: cut(write_media(path, SWEEPS, RATE, "flac"), 0.5), "is damaged"),
        ("a.mkv", lambda path: write_media(path, SWEEPS, RATE, "aac", pictures_s=1, sound_from_s=4000), "an hour"),
    ],
)
def test_an_unreadable_file_gives_the_reason(tmp_path, name, make, message):
    make(tmp_path / name)
    with pytest.raises(MusicLayoutError, match=f"{name} as audio: .*{message}"):
        read_audio(tmp_path / name)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_media(tmp_path / "private.mp3", SWEEPS, RATE, "libmp3lame")
    (path := tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp3\n")
    with pytest.raises(MusicLayoutError, match="is no recording"):
        read_audio(path)


@pytest.mark.parametrize("n_samples", [0, 100, 50 * 44_100 + 7])
def test_reading_for_listening_in_blocks_leaves_no_seam(tmp_path, n_samples):
    noise = torch.rand(2, n_samples, generator=torch.Generator().manual_seed(0)) - 0.5
    soundfile.write(path := tmp_path / "a.wav", noise.T, 44_100, "FLOAT")
    whole = resample(noise.mean(0, keepdim=True), 44_100, LISTENING_RATE)
    torch.testing.assert_close(read_for_listening(path), whole)
