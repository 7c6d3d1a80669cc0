"""Reading any recording, and the blocks of our own data that WAV and FLAC files may carry."""

import io
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from ..errors import MusicLayoutError
from ..layout.time import MAX_DURATION_S
from .decoding import BLOCK_SAMPLES, Sound, UnreadableError, decode

SUFFIXES = (".wav", ".flac")
AUDIO_SUFFIXES = (*SUFFIXES, ".aif", ".aiff", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma", ".caf", ".mka")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mts", ".mxf")
RECORDING_SUFFIXES = (*AUDIO_SUFFIXES, *VIDEO_SUFFIXES)  # what is looked for in a folder
TAKE_ID, LAYOUT_ID = b"mlay", b"mlyt"  # name our RIFF chunks and our FLAC application blocks
FLAC_APPLICATION, FLAC_LAST_BLOCK = 2, 0x80
_ID3_HEADER_BYTES, _ID3_HAS_FOOTER = 10, 0x10


def read_audio(path: Path) -> tuple[np.ndarray, int]:
    """Any recording, or a video's sound: float32 [channels, samples], and the sample rate."""
    with open_audio(path) as sound:
        blocks = deque(sound.blocks)
    # Each block is freed as it is copied, so the recording is never in memory twice.
    samples, place = np.empty((sound.n_channels, sum(block.shape[1] for block in blocks)), np.float32), 0
    while blocks:
        block = blocks.popleft()
        samples[:, place : place + block.shape[1]] = block
        place += block.shape[1]
    return samples, sound.sample_rate


def read_audio_size(path: Path) -> tuple[int, int, int]:
    """Channels, samples and the sample rate, from the header alone. A lossy file's length is only an estimate."""
    with open_audio(path) as sound:
        return sound.n_channels, sound.n_samples, sound.sample_rate


@contextmanager
def open_audio(path: Path) -> Iterator[Sound]:
    """The file's content decides how it is read, and not its name."""
    with read_errors_named(path), path.open("rb") as file:
        opened = _lossless(untagged) if (untagged := _untagged_lossless(file)) else decode(file)
        with opened as sound:
            if sound.n_samples > MAX_DURATION_S * sound.sample_rate:
                raise UnreadableError("its header gives no length within the limit of an hour.")
            yield sound


@contextmanager
def read_errors_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error.strerror}.") from error
    except UnreadableError as error:
        raise MusicLayoutError(f"Cannot read {path} as audio: {error}") from error


@contextmanager
def _lossless(file: BinaryIO) -> Iterator[Sound]:
    """libsndfile gives every sample exactly or fails, where FFmpeg would play on past damage."""
    try:
        with soundfile.SoundFile(file) as sound:
            blocks = (sound.read(BLOCK_SAMPLES, "float32", True).T for _ in range(0, sound.frames, BLOCK_SAMPLES))
            yield Sound(sound.channels, sound.frames, sound.samplerate, blocks)
    except soundfile.LibsndfileError as error:
        raise UnreadableError(f"it is damaged or of an unusual kind. {error.error_string}") from error


def _untagged_lossless(file: BinaryIO) -> BinaryIO | None:
    """A WAV, AIFF or FLAC file without its ID3v2 tags, or None for any other kind."""
    start = _after_id3_tags(file)
    file.seek(start)
    header = file.read(12)
    is_lossless = header.startswith(b"fLaC") or header[8:] in (b"WAVE", b"AIFF", b"AIFC")
    file.seek(start if is_lossless else 0)
    if not is_lossless:
        return None
    return io.BytesIO(file.read()) if start else file


def _after_id3_tags(file: BinaryIO) -> int:
    """Some music libraries put these tags in front of any format."""
    start = 0
    while len(header := file.read(_ID3_HEADER_BYTES)) == _ID3_HEADER_BYTES and header.startswith(b"ID3"):
        size = sum(byte << shift for byte, shift in zip(header[6:], (21, 14, 7, 0), strict=True))
        start = file.seek(size + (_ID3_HEADER_BYTES if header[5] & _ID3_HAS_FOOTER else 0), io.SEEK_CUR)
    return start


def read_attachment(path: Path, name: bytes = TAKE_ID) -> bytes | None:
    return next(iter(read_chunks(path, name)), None)


def read_chunks(path: Path, name: bytes) -> list[bytes]:
    """A WAV file's chunks of that name, or a FLAC file's application blocks."""
    with path.open("rb") as tagged:
        if not (file := _untagged_lossless(tagged)):
            return []
        if file.read(4) == b"fLaC":
            blocks = (body for kind, body in flac_blocks(file) if kind == FLAC_APPLICATION)
            return [body[len(name) :] for body in blocks if body.startswith(name)]
        # Mapped, so that a long recording's samples are passed over and not read.
        data = file.getbuffer() if isinstance(file, io.BytesIO) else np.memmap(file, mode="r").data
        return [bytes(body) for each, body in riff_chunks(data[12:]) if each == name]


def riff_chunks(data: bytes | memoryview) -> Iterator[tuple[bytes, bytes | memoryview]]:
    place = 0
    while place + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, place)
        yield name, data[place + 8 : place + 8 + size]
        place += 8 + size + size % 2


def flac_blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """From just after the file's signature up to its audio."""
    kind = 0
    while not kind & FLAC_LAST_BLOCK and len(header := file.read(4)) == 4:
        kind = header[0]
        yield kind & ~FLAC_LAST_BLOCK, file.read(int.from_bytes(header[1:], "big"))
