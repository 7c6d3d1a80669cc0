"""Reading any recording, and writing 24-bit WAV and FLAC files that carry markers and a block of our own data."""

import io
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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
_OUR_ID = b"mlay"  # names our RIFF chunk and our FLAC application block
_FLAC_APPLICATION, _FLAC_COMMENTS, _FLAC_LAST_BLOCK = 2, 4, 0x80
_ID3_HEADER_BYTES, _ID3_HAS_FOOTER = 10, 0x10


@dataclass(frozen=True)
class Marker:
    name: str
    first_sample: int
    n_samples: int


def encode_audio(
    waveform: np.ndarray, sample_rate: int, suffix: str, attachment: bytes, markers: Sequence[Marker], loop: bool
) -> bytes:
    """The file for `waveform` [channels, samples]. Only WAV has a standard place for markers."""
    if suffix.lower() not in SUFFIXES:
        raise MusicLayoutError(f"Unknown audio format {suffix!r}. Accepted: {', '.join(SUFFIXES)}.")
    # Quantised here, so that samples read from such a file are written back unchanged.
    samples = np.rint(waveform.T * 2**23).clip(-(2**23), 2**23 - 1).astype(np.int32) << 8
    file = io.BytesIO()
    soundfile.write(file, samples, sample_rate, subtype="PCM_24", format=suffix[1:])
    plain = file.getvalue()
    if suffix.lower() == ".flac":
        # Game engines, such as RPG Maker, read a loop from these tags, in samples.
        tags = ["LOOPSTART=0", f"LOOPLENGTH={len(samples)}"] if loop else []
        return _flac_with(plain, _OUR_ID + attachment, tags)
    loop_chunk = _loop_chunk(len(samples), sample_rate) if loop else b""
    return _chunk(b"RIFF", plain[8:] + _marker_chunks(markers) + loop_chunk + _chunk(_OUR_ID, attachment))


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
    try:
        with path.open("rb") as file:
            opened = _lossless(untagged) if (untagged := _untagged_lossless(file)) else decode(file)
            with opened as sound:
                if sound.n_samples > MAX_DURATION_S * sound.sample_rate:
                    raise UnreadableError("its header gives no length within the limit of an hour.")
                yield sound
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


def read_attachment(path: Path) -> bytes | None:
    with path.open("rb") as tagged:
        if not (file := _untagged_lossless(tagged)):
            return None
        if file.read(4) == b"fLaC":
            blocks = (body for kind, body in _flac_blocks(file) if kind == _FLAC_APPLICATION)
            return next((body[len(_OUR_ID) :] for body in blocks if body.startswith(_OUR_ID)), None)
        # Mapped, so that a long recording's samples are passed over and not read.
        data = file.getbuffer() if isinstance(file, io.BytesIO) else np.memmap(file, mode="r").data
        return next((bytes(body) for name, body in riff_chunks(data[12:]) if name == _OUR_ID), None)


def riff_chunks(data: bytes | memoryview) -> Iterator[tuple[bytes, bytes | memoryview]]:
    place = 0
    while place + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, place)
        yield name, data[place + 8 : place + 8 + size]
        place += 8 + size + size % 2


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def _marker_chunks(markers: Sequence[Marker]) -> bytes:
    """A cue point for each marker, with its name and its length, which editors show as a region."""
    cues, names, lengths = struct.pack("<I", len(markers)), b"", b""
    for number, marker in enumerate(markers, 1):
        cues += struct.pack("<II4sIII", number, marker.first_sample, b"data", 0, 0, marker.first_sample)
        names += _chunk(b"labl", struct.pack("<I", number) + marker.name.encode() + b"\0")
        lengths += _chunk(b"ltxt", struct.pack("<II4s4H", number, marker.n_samples, b"rgn ", 0, 0, 0, 0))
    # libsndfile stops at the first length, so all the names come before it.
    return _chunk(b"cue ", cues) + _chunk(b"LIST", b"adtl" + names + lengths)


def _loop_chunk(n_samples: int, sample_rate: int) -> bytes:
    """One endless forward loop over the whole file. Its end is the last sample played."""
    middle_c, n_loops = 60, 1
    header = struct.pack("<9I", 0, 0, round(1e9 / sample_rate), middle_c, 0, 0, 0, n_loops, 0)
    return _chunk(b"smpl", header + struct.pack("<6I", 0, 0, 0, n_samples - 1, 0, 0))


def _flac_blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """From just after the file's signature up to its audio."""
    kind = 0
    while not kind & _FLAC_LAST_BLOCK and len(header := file.read(4)) == 4:
        kind = header[0]
        yield kind & ~_FLAC_LAST_BLOCK, file.read(int.from_bytes(header[1:], "big"))


def _flac_with(flac: bytes, application: bytes, tags: Sequence[str]) -> bytes:
    """libFLAC's file with an application block and these tags. The stream's description must stay first."""
    description, *others = _flac_blocks(file := io.BytesIO(flac[4:]))
    frames = file.read()
    comments = dict(others)[_FLAC_COMMENTS]
    vendor = comments[: 4 + int.from_bytes(comments[:4], "little")]
    comments = vendor + struct.pack("<I", len(tags)) + b"".join(struct.pack("<I", len(t)) + t.encode() for t in tags)
    blocks = [description, (_FLAC_APPLICATION, application), (_FLAC_COMMENTS | _FLAC_LAST_BLOCK, comments)]
    return b"fLaC" + b"".join(bytes([kind]) + len(body).to_bytes(3, "big") + body for kind, body in blocks) + frames
