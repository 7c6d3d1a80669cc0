"""A video with another sound track. Its picture is copied, and not coded again."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MusicLayoutError
from ..files import atomic_write
from ..layout.time import MAX_DURATION_S
from .decoding import UnreadableError, open_recording, picture_of
from .files import read_errors_named
from .metadata import MarkedAudio

if TYPE_CHECKING:
    from av import AudioStream, Packet, VideoStream
    from av.container import InputContainer

VIDEO_OUTPUT_SUFFIXES = (".mp4", ".mov", ".mkv")
_MP4_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg4")
_BITS_PER_CHANNEL_S = 160_000
_BLOCK_SAMPLES = 2**15


@dataclass(frozen=True)
class Clip:
    path: Path
    has_sound: bool
    picture_s: float | None = None  # how long its picture lasts, if it has one
    suffix: str = ""  # of a kind of file that can hold that picture


def probe_clip(path: Path) -> Clip:
    with read_errors_named(path), path.open("rb") as file, open_recording(file) as container:
        has_sound = bool(container.streams.audio)
        if not (picture := picture_of(container)):
            return Clip(path, has_sound)
        # Matroska gives no length for a stream, and the file's own covers its sound too.
        ends = ((each.pts or each.dts or 0) + (each.duration or 0) for each in _packets(container, picture))
        picture_s = float(max(ends, default=0) * (picture.time_base or 0))
        if not 0 < picture_s <= MAX_DURATION_S:
            raise UnreadableError("its picture has no length within the limit of an hour.")
        fits_mp4 = picture.codec_context and picture.codec_context.codec.canonical_name in _MP4_CODECS
        return Clip(
            path, has_sound, picture_s, ".mp4" if fits_mp4 else ".mov" if "mov" in container.format.name else ".mkv"
        )


def write_with_sound(clip: Clip, sound: MarkedAudio, path: Path) -> None:
    """The sound starts with the first picture, and is coded as AAC."""
    import av  # slow to import

    with clip.path.open("rb") as file, open_recording(file) as source, atomic_write(path) as temporary:
        if not (picture := picture_of(source)):
            raise MusicLayoutError(f"Cannot write {path}: {clip.path} has no picture.")
        try:
            with av.open(str(temporary.absolute()), "w") as result:
                copy, n_channels = result.add_stream_from_template(picture, opaque=True), len(sound.waveform)
                bit_rate = _BITS_PER_CHANNEL_S * n_channels
                track = result.add_stream("aac", sound.sample_rate, layout=f"{n_channels}c", bit_rate=bit_rate)
                both = _packets(source, picture), _coded(sound, track)
                for packet in heapq.merge(*both, key=lambda each: (each.dts or 0) * each.time_base):
                    if packet.stream is picture:
                        packet.stream = copy
                    result.mux(packet)
        except ValueError as error:
            advice = "" if clip.suffix == path.suffix.lower() else f" Write a {clip.suffix} file."
            raise MusicLayoutError(f"The picture of {clip.path} cannot be copied into {path}.{advice}") from error


def _packets(container: "InputContainer", picture: "VideoStream") -> Iterator["Packet"]:
    """With times from the first picture."""
    from av import FFmpegError

    start = picture.start_time or 0
    try:
        for packet in container.demux(picture):
            if packet.size:
                packet.pts, packet.dts = (None if time is None else time - start for time in (packet.pts, packet.dts))
                yield packet
    except FFmpegError as error:
        raise UnreadableError(f"it is damaged. {error.strerror}.") from error


def _coded(sound: MarkedAudio, track: "AudioStream") -> Iterator["Packet"]:
    from av import AudioFrame

    for number, block in enumerate(sound.waveform.split(_BLOCK_SAMPLES, 1)):
        frame = AudioFrame.from_ndarray(block.contiguous().numpy(), "fltp", f"{len(block)}c")
        frame.rate, frame.time_base = sound.sample_rate, Fraction(1, sound.sample_rate)
        frame.pts = number * _BLOCK_SAMPLES
        yield from track.encode(frame)
    yield from track.encode()
