"""Our audio files as other programs read and change them."""

import struct

import numpy as np
import pytest
import soundfile

from musiclayout.audio.encoding import encode_audio
from musiclayout.audio.files import read_attachment, read_audio
from musiclayout.audio.metadata import Marker, Metadata

WAVEFORM = np.random.default_rng(0).integers(-(2**22), 2**22, (2, 9000)).astype(np.float32) / 2**23
MARKERS = (Marker("s0 intro", 0, 0.05), Marker("s1 verse!", 0.05, 0.05), Marker("s2 chorus", 0.1, 0.0875))


def encoded(suffix, loop=False):
    return encode_audio(WAVEFORM, 48_000, suffix, Metadata(MARKERS, (0, 0.1875) if loop else None), b"the take")


def test_libsndfile_reads_every_markers_name(tmp_path):
    (tmp_path / "a.wav").write_bytes(encoded(".wav"))
    get_cue, cue = 0x10CE, struct.Struct("=6I256s")  # SFC_GET_CUE and SF_CUE_POINT, which soundfile does not wrap
    answer = bytearray(4 + 100 * cue.size)
    with soundfile.SoundFile(tmp_path / "a.wav") as sound:
        assert soundfile._snd.sf_command(sound._file, get_cue, soundfile._ffi.from_buffer(answer), len(answer))
    found = [(name.split(b"\0")[0].decode(), start) for *_, start, name in cue.iter_unpack(answer[4:])]
    assert found[: answer[0]] == [(marker.name, round(marker.start_s * 48_000)) for marker in MARKERS]


@pytest.mark.parametrize(
    ("loop", "comments"), [(True, b"\x0b\0\0\0LOOPSTART=0\x0f\0\0\0LOOPLENGTH=9000"), (False, b"NAME=s2 chorus")]
)
def test_a_flac_loop_has_loop_tags(tmp_path, loop, comments):
    (path := tmp_path / "a.flac").write_bytes(data := encoded(".flac", loop))
    first_frame = b"\xff\xf8"
    assert comments + first_frame in data and (b"LOOPSTART" in data) == loop
    assert np.array_equal(read_audio(path)[0], WAVEFORM) and read_attachment(path) == b"the take"


ID3 = b"ID3\x03\0\0\0\0\x02\x01" + b"TIT2\0\0\0\x05\0\0\0fLaC".ljust(257, b"\0")
ID3_WITH_FOOTER = b"ID3\x04\0\x10\0\0\0\0" + b"3DI\x04\0\x10\0\0\0\0"


@pytest.mark.parametrize("suffix", [".flac", ".wav"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ID3, b""),
        (2 * ID3, b""),
        (ID3, b"TAG" + bytes(125)),
        (ID3_WITH_FOOTER, b""),
    ],
    ids=["one", "two", "also at the end", "with a footer"],
)
def test_id3_tags_hide_neither_the_take_nor_the_audio(tmp_path, suffix, before, after):
    (path := tmp_path / f"a{suffix}").write_bytes(before + encoded(suffix) + after)
    assert read_attachment(path) == b"the take" and np.array_equal(read_audio(path)[0], WAVEFORM)
