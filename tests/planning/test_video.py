"""Reading a video: its length and its cuts."""

import io
import math
import struct
from fractions import Fraction

import numpy as np
import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.experiments.edited_clips import write_video
from musiclayout.planning import read_frames, read_video
from musiclayout.planning.picture.frames import open_video

from ..media import write_media
from .clips import scene, shots

A, B, WIDE = scene(1), scene(2), scene(3, 900)
WHITE, BLACK = np.full_like(A, 255), np.zeros_like(A)


def mixed(first, second, n_frames):
    return [first * (1 - share) + second * share for share in np.linspace(0, 1, n_frames)]


@pytest.mark.parametrize(
    ("middle", "after", "cuts"),
    [
        pytest.param([], B, [15], id="cut"),
        pytest.param([BLACK] * 12, B, [15, 27], id="cuts to and from black"),
        pytest.param([B] * 8, A, [15, 23], id="a short insert"),
        pytest.param([WHITE], B, [15], id="a white frame at a cut"),
        pytest.param([WHITE] * 2, A, [], id="flash"),
        pytest.param(mixed(WHITE, A, 8), A, [], id="a flash that dies away"),
        pytest.param([WHITE, A] * 4, A, [], id="strobe"),
        pytest.param([], A * 0.5, [], id="the light goes down"),
        pytest.param(mixed(A, B, 10), B, [], id="dissolve"),
        pytest.param(mixed(A, BLACK, 6) + mixed(BLACK, B, 6), B, [], id="fades"),
        pytest.param([WIDE[:, x : x + 96] for x in range(0, 600, 20)], B, [15, 45], id="a whip pan between cuts"),
    ],
)
def test_only_hard_cuts_are_found(middle, after, cuts):
    frames = np.stack([*[A] * 15, *middle, *[after] * 15])
    assert [round(cut.time_s * 24) for cut in read_frames(torch.tensor(frames / 255), 24).cuts] == cuts


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
def test_length_and_cuts_are_exact_in_any_container(tmp_path, suffix):
    footage = read_video(write_video(tmp_path / f"a{suffix}", shots(31, 40, 30), Fraction(30000, 1001)))
    assert footage.duration_s == pytest.approx(101 * 1.001 / 30, abs=1e-6)
    assert [cut.time_s for cut in footage.cuts] == pytest.approx([31 * 1.001 / 30, 71 * 1.001 / 30], abs=1e-3)


def test_a_variable_rate_gives_the_times_that_a_player_shows(tmp_path):
    ticks = [*range(0, 120, 4), *range(120, 150), *range(150, 180)]
    footage = read_video(write_video(tmp_path / "a.mp4", shots(30, 30, 30), 60, ticks))
    assert (footage.duration_s, [cut.time_s for cut in footage.cuts]) == (3, [2, 2.5])


def test_a_turned_phone_video_is_upright(tmp_path):
    marked = BLACK.copy()
    marked[:20, :20] = 255
    data = write_video(tmp_path / "a.mp4", [marked] * 3, 25).read_bytes()
    at = data.index(b"tkhd") + 44  # the track's matrix, here a quarter turn clockwise
    data = data[:at] + struct.pack(">9i", 0, 2**16, 0, -(2**16), 0, 0, 0, 0, 2**30) + data[at + 36 :]
    with open_video(io.BytesIO(data)) as video:
        _, pixels = next(video.frames(48))
    assert pixels.shape == (48, 32, 3) and pixels[2, -2, 0] > 200 > pixels[2, 2, 0]


def test_what_is_no_whole_video_is_refused(tmp_path):
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    write_video(tmp_path / "a.mp4", shots(10), 25)
    write_video(tmp_path / "long.mp4", shots(3), 1, [0, 300, 601])
    write_media(tmp_path / "sound.m4a", np.zeros((2, 4800)), 48000, "aac")
    messages = {"list.mp4": "is no video", "a.mp4": "at least 1 s", "long.mp4": "over 600 s", "sound.m4a": "no picture"}
    for name, message in (*messages.items(), ("absent.mp4", "No such file")):
        with pytest.raises(MusicLayoutError, match=message):
            read_video(tmp_path / name)


def test_motion_is_measured_without_the_cuts():
    pan = [WIDE[:, x : x + 96] for x in range(0, 144, 3)]
    still, cut, moving, _ = read_frames(torch.tensor(np.stack([*[A] * 36, *[B] * 12, *pan]) / 255), 24).motion
    assert math.isclose(still, cut, abs_tol=0.01) and moving > 3
