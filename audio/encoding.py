"""Writing WAV, FLAC, Ogg Vorbis and MP3. libsndfile codes the samples, and the metadata is added here."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import soundfile

from ..errors import MusicLayoutError
from ..layout import to_json
from .files import FLAC_APPLICATION, FLAC_LAST_BLOCK, LAYOUT_ID, SUFFIXES, TAKE_ID, flac_blocks
from .metadata import TAGS, Marker, Metadata

LOSSY_SUFFIXES = (".ogg", ".mp3")
WRITTEN_SUFFIXES = (*SUFFIXES, *LOSSY_SUFFIXES)
_CODINGS: dict[str, dict[str, Any]] = {
    ".wav": {"subtype": "PCM_24"},
    ".flac": {"subtype": "PCM_24"},
    ".ogg": {"compression_level": 0.3},  # Vorbis quality 7
    ".mp3": {
        "compression_level": 0.0,
        "bitrate_mode": "CONSTANT",
    },  # 320 kbit/s, in which editors seek exactly
}
_BLOCK_SAMPLES = 2**15  # libvorbis puts what it is given on the stack
_MP3_RUN_ON = 1728
_FLAC_COMMENTS = 4
_OGG_HEADER = struct.Struct("<4sBBqIIIB")  # signature, version, flags, position, stream, page, checksum, segments
_OGG_CONTINUED, _OGG_MOST = 1, 255  # the most bytes in a segment, and segments in a page
_VORBIS_COMMENTS = b"\3vorbis"
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_ID3_UTF_8, _ID3_MOST_CHAPTERS = b"\3", 255


def encode_audio(waveform: np.ndarray, sample_rate: int, suffix: str, metadata: Metadata, take: bytes = b"") -> bytes:
    """The file for `waveform` [channels, samples]. Only WAV and FLAC hold a layout or a packed `take`."""
    suffix = suffix.lower()
    if suffix not in WRITTEN_SUFFIXES:
        raise MusicLayoutError(f"Unknown audio format {suffix!r}. Accepted: {', '.join(WRITTEN_SUFFIXES)}.")
    if suffix == ".mp3":
        is_loop = metadata.loop(sample_rate) == range(waveform.shape[1])
        frames = _looping_mp3(waveform, sample_rate) if is_loop else _coded(waveform, sample_rate, suffix)
        return _id3_tag(metadata, sample_rate) + frames
    plain = _coded(waveform, sample_rate, suffix)
    ours = {TAKE_ID: take, LAYOUT_ID: to_json(metadata.layout).encode() if metadata.layout else b""}
    ours = {name: body for name, body in ours.items() if body}
    if suffix == ".wav":
        return _wav_with(plain, metadata, sample_rate, ours)
    comments = _vorbis_comments(metadata, sample_rate)
    return _flac_with(plain, comments, ours) if suffix == ".flac" else _ogg_with(plain, comments)


def _coded(waveform: np.ndarray, sample_rate: int, suffix: str) -> bytes:
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", sample_rate, len(waveform), format=suffix[1:], **_CODINGS[suffix]) as sound:
        for start in range(0, waveform.shape[1], _BLOCK_SAMPLES):
            block = waveform[:, start : start + _BLOCK_SAMPLES].T
            if suffix in SUFFIXES:  # quantised here, so that samples read from such a file are written back unchanged
                block = np.rint(block * 2**23).clip(-(2**23), 2**23 - 1).astype(np.int32) << 8
            sound.write(block)
    return file.getvalue()


def _looping_mp3(waveform: np.ndarray, sample_rate: int) -> bytes:
    """A sound that starts and stops abruptly is coded with a click at each end.

    So the loop runs on a little both ways, and LAME's header has players leave that out with the encoder's delay.
    """
    mp3 = bytearray(_coded(np.pad(waveform, ((0, 0), (_MP3_RUN_ON, _MP3_RUN_ON)), "wrap"), sample_rate, ".mp3"))
    header = mp3.index(b"LAME")
    gaps, end = slice(header + 21, header + 24), header + 34  # 12 bits each of delay and padding; the checksum's place
    mp3[gaps] = (int.from_bytes(mp3[gaps], "big") + (_MP3_RUN_ON << 12 | _MP3_RUN_ON)).to_bytes(3, "big")
    checksum = 0
    for byte in mp3[:end]:  # CRC-16/ARC
        checksum ^= byte
        for _ in range(8):
            checksum = checksum >> 1 ^ 0xA001 * (checksum & 1)
    mp3[end : end + 2] = checksum.to_bytes(2, "big")
    return bytes(mp3)


def _loop_tags(metadata: Metadata, sample_rate: int) -> dict[str, str]:
    """Game engines, such as RPG Maker, read a loop from these, in samples."""
    loop = metadata.loop(sample_rate)
    return {"LOOPSTART": str(loop.start), "LOOPLENGTH": str(len(loop))} if loop else {}


def _wav_with(wav: bytes, metadata: Metadata, sample_rate: int, ours: Mapping[bytes, bytes]) -> bytes:
    chunks = [wav[8:]]
    if metadata.markers:
        chunks.append(_marker_chunks(metadata.markers, sample_rate))
    if loop := metadata.loop(sample_rate):
        chunks.append(_loop_chunk(loop, sample_rate))
    if tags := metadata.tags:
        info = (_chunk(name, text.encode() + b"\0") for tag, text in tags.items() if (name := TAGS[tag].riff))
        # RIFF has no names for the tempo and the key, and Windows reads its text in a code page.
        chunks += [_chunk(b"LIST", b"INFO" + b"".join(info)), _chunk(b"id3 ", _id3_tag(Metadata(tags=tags), 0))]
    return _chunk(b"RIFF", b"".join([*chunks, *(_chunk(name, body) for name, body in ours.items())]))


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def _marker_chunks(markers: tuple[Marker, ...], sample_rate: int) -> bytes:
    """A cue point for each marker, with its name and its length, which editors show as a region."""
    cues, names, lengths = struct.pack("<I", len(markers)), b"", b""
    for number, marker in enumerate(markers, 1):
        start, n_samples = round(marker.start_s * sample_rate), round(marker.duration_s * sample_rate)
        cues += struct.pack("<II4sIII", number, start, b"data", 0, 0, start)
        names += _chunk(b"labl", struct.pack("<I", number) + marker.name.encode() + b"\0")
        if n_samples:
            lengths += _chunk(b"ltxt", struct.pack("<II4s4H", number, n_samples, b"rgn ", 0, 0, 0, 0))
    # libsndfile stops at the first length, so all the names come before it.
    return _chunk(b"cue ", cues) + _chunk(b"LIST", b"adtl" + names + lengths)


def _loop_chunk(loop: range, sample_rate: int) -> bytes:
    """One endless forward loop. Its end is the last sample played."""
    middle_c, n_loops = 60, 1
    header = struct.pack("<9I", 0, 0, round(1e9 / sample_rate), middle_c, 0, 0, 0, n_loops, 0)
    return _chunk(b"smpl", header + struct.pack("<6I", 0, 0, loop.start, loop.stop - 1, 0, 0))


def _vorbis_comments(metadata: Metadata, sample_rate: int) -> bytes:
    """As FLAC and Ogg have them. Markers are chapters."""
    fields = {TAGS[tag].vorbis: text for tag, text in metadata.tags.items()}
    for number, marker in enumerate(metadata.markers):
        minutes, milliseconds = divmod(round(1000 * marker.start_s), 60_000)
        fields[f"CHAPTER{number:03}"] = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        fields[f"CHAPTER{number:03}NAME"] = marker.name
    texts = [f"{name}={text}".encode() for name, text in (fields | _loop_tags(metadata, sample_rate)).items()]
    vendor, *entries = (struct.pack("<I", len(text)) + text for text in (b"MusicLayout", *texts))
    return vendor + struct.pack("<I", len(entries)) + b"".join(entries)


def _flac_with(flac: bytes, comments: bytes, ours: Mapping[bytes, bytes]) -> bytes:
    """The stream's description must stay first."""
    description, *_ = flac_blocks(file := io.BytesIO(flac[4:]))
    applications = [(FLAC_APPLICATION, name + body) for name, body in ours.items()]
    blocks = [description, *applications, (_FLAC_COMMENTS | FLAC_LAST_BLOCK, comments)]
    header = b"".join(bytes([kind]) + len(body).to_bytes(3, "big") + body for kind, body in blocks)
    return b"fLaC" + header + file.read()


def _ogg_with(ogg: bytes, comments: bytes) -> bytes:
    """libvorbis puts its first header on one page, and the comments and its code books on the next."""
    first, (_, _, sizes, body), *audio = _ogg_pages(ogg)
    n_old = next(count for count, size in enumerate(sizes, 1) if size < _OGG_MOST)
    packet = _VORBIS_COMMENTS + comments + b"\1"
    n_full, rest = divmod(len(packet), _OGG_MOST)
    sizes, body = bytes([_OGG_MOST] * n_full + [rest]) + sizes[n_old:], packet + body[sum(sizes[:n_old]) :]
    headers = []
    for start in range(0, len(sizes), _OGG_MOST):
        own, place = sizes[start : start + _OGG_MOST], sum(sizes[:start])
        flags = _OGG_CONTINUED if start and sizes[start - 1] == _OGG_MOST else 0
        headers.append((flags, 0 if min(own) < _OGG_MOST else -1, own, body[place : place + sum(own)]))
    stream = zlib.crc32(b"".join(page[-1] for page in audio))  # libsndfile's is random, so equal files would differ
    return b"".join(_ogg_page(stream, number, *page) for number, page in enumerate([first, *headers, *audio]))


def _ogg_pages(ogg: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Each one's flags, position, sizes of segments, and body."""
    file = io.BytesIO(ogg)
    while header := file.read(_OGG_HEADER.size):
        _, _, flags, position, *_, n_segments = _OGG_HEADER.unpack(header)
        sizes = file.read(n_segments)
        yield flags, position, sizes, file.read(sum(sizes))


def _ogg_page(stream: int, number: int, flags: int, position: int, sizes: bytes, body: bytes) -> bytes:
    def page(checksum: int) -> bytes:
        return _OGG_HEADER.pack(b"OggS", 0, flags, position, stream, number, checksum, len(sizes)) + sizes + body

    # Ogg's checksum is zlib's with the bits in the other order, and without its two inversions.
    mirrored = zlib.crc32(page(0).translate(_BITS_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return page(int(f"{mirrored:032b}"[::-1], 2))


def _id3_tag(metadata: Metadata, sample_rate: int) -> bytes:
    """Version 2.4. Markers are chapters."""
    frames = [_id3_text(TAGS[tag].id3, text) for tag, text in metadata.tags.items()]
    frames += [_id3_text("TXXX", f"{name}\0{text}") for name, text in _loop_tags(metadata, sample_rate).items()]
    chapters = {b"c%d\0" % number: each for number, each in enumerate(metadata.markers)}
    if listed := list(chapters)[:_ID3_MOST_CHAPTERS]:
        top_level_and_ordered = 3
        frames.append(_id3_frame("CTOC", b"toc\0" + bytes([top_level_and_ordered, len(listed)]) + b"".join(listed)))
    for name, marker in chapters.items():
        times_ms = (round(1000 * time_s) for time_s in (marker.start_s, marker.start_s + marker.duration_s))
        span = struct.pack(">IIii", *times_ms, -1, -1)  # the last two would be its place in bytes
        frames.append(_id3_frame("CHAP", name + span + _id3_text("TIT2", marker.name)))
    body = b"".join(frames)
    return b"ID3\4\0\0" + _id3_size(body) + body if body else b""


def _id3_text(name: str, text: str) -> bytes:
    language_and_description = b"eng\0" if name == "COMM" else b""
    return _id3_frame(name, _ID3_UTF_8 + language_and_description + text.encode())


def _id3_frame(name: str, body: bytes) -> bytes:
    return name.encode() + _id3_size(body) + bytes(2) + body


def _id3_size(body: bytes) -> bytes:
    return bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0))
