"""Lossy audio and the sound of videos, decoded by FFmpeg onto the time axis that a player shows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from ..layout.time import MAX_DURATION_S

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, VideoStream
    from av.container import InputContainer

BLOCK_SAMPLES = 2**18
_FORMATS = "wav,flac,aiff,mp3,aac,ogg,mov,matroska,avi,asf,mpegts,mxf,caf,w64"
_LEAST_GAP_S = 0.01  # Matroska rounds its times to milliseconds
_MOST_LOST_S = 1.0


class UnreadableError(Exception):
    """Says why, for the reader that knows the file's name."""


@dataclass(frozen=True)
class Sound:
    n_channels: int
    n_samples: int  # by the header, or 0
    sample_rate: int
    blocks: Iterator[np.ndarray]  # float32 [channels, samples]


def open_container(file: BinaryIO, formats: str) -> "InputContainer":
    """`formats` must leave out playlists and the like, with which a file could make FFmpeg open other files."""
    import av  # slow to import, and WAV and FLAC do not need it

    # Before version 19, a title that is not in UTF-8 was an error.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    return av.open(file, "r", options={"format_whitelist": formats, "protocol_whitelist": "none"}, **lenient)


def open_recording(file: BinaryIO) -> "InputContainer":
    import av

    try:
        return open_container(file, _FORMATS)
    except (av.FFmpegError, OSError) as error:  # FFmpeg seeks to before the start of a very short file
        raise UnreadableError(
            "it is damaged, or is no recording. Accepted: WAV, FLAC, AIFF, MP3, OGG, M4A, or a video with sound."
        ) from error


@contextmanager
def decode(file: BinaryIO) -> Iterator[Sound]:
    """An encoder's delay is left out, and a video's sound starts with its first picture."""
    import av

    with open_recording(file) as container:
        if not container.streams.audio:
            raise UnreadableError("it has no sound track.")
        stream = max(container.streams.audio, key=lambda each: bool(each.disposition & each.disposition.default))
        try:
            frames = _frames(container, stream)
            if (first := next(frames, None)) is None:
                raise UnreadableError("none of its sound can be decoded.")
            own_s = float((stream.duration or 0) * (stream.time_base or 0))
            stated_s = own_s or (container.duration or 0) / av.time_base
            least_s = own_s - _MOST_LOST_S if _states_its_length(container, stream) else 0
            if not least_s and container.format.name in ("mp3", "aac"):  # guessed from the first frames' bit rate
                stated_s = min(stated_s, MAX_DURATION_S)
            pieces = _placed(_converted(chain([first], frames), first), first, _start_s(container, first), least_s)
            yield Sound(len(first.layout.channels), round(stated_s * first.rate), first.rate, _joined(pieces))
        except av.FFmpegError as error:
            raise UnreadableError(f"it is damaged. {error.strerror}.") from error


def _states_its_length(container: "InputContainer", stream: "AudioStream") -> bool:
    """Other lengths are FFmpeg's guesses. The header that gives an MP3's length also gives its encoder's delay."""
    name = container.format.name
    return name.startswith("mov") or (name == "mp3" and bool(stream.start_time))


def _start_s(container: "InputContainer", first: "AudioFrame") -> float:
    """When the first picture is shown or, without pictures, when the sound starts."""
    if (video := picture_of(container)) and video.start_time is not None and video.time_base:
        return float(video.start_time * video.time_base)
    return max(first.time or 0, 0)


def picture_of(container: "InputContainer") -> "VideoStream | None":
    """Cover art is no picture."""
    pictures = (each for each in container.streams.video if not each.disposition & each.disposition.attached_pic)
    return next(pictures, None)


def _frames(container: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
    """Like a player, this passes over a few bad packets, such as a tag at the end of an MP3 file."""
    from av import FFmpegError

    lost_s = 0.0
    for packet in container.demux(stream):
        with suppress(FFmpegError):
            yield from stream.decode(packet)
            continue
        lost_s += float((packet.duration or 0) * packet.time_base)
        if lost_s > _MOST_LOST_S:
            raise UnreadableError("it is damaged: more than a second of its sound cannot be decoded.")


def _converted(frames: Iterable["AudioFrame"], first: "AudioFrame") -> Iterator["AudioFrame"]:
    """As floats with the first frame's channels and rate, since both may change in files that were joined."""
    from av import AudioResampler

    for _, run in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        resampler = AudioResampler("flt", first.layout, first.rate)
        for frame in chain(run, [None]):
            yield from resampler.resample(frame)


def _placed(
    frames: Iterable["AudioFrame"], first: "AudioFrame", start_s: float, least_s: float
) -> Iterator[np.ndarray]:
    """Each frame's samples, with silence wherever the sound has a gap, and without those before `start_s`."""
    n_channels, rate, place = len(first.layout.channels), first.rate, 0
    for frame in frames:
        samples = frame.to_ndarray().reshape(-1, n_channels).T
        due = place if frame.time is None else round((frame.time - start_s) * rate)
        if max(due, place) > MAX_DURATION_S * rate:
            raise UnreadableError("it is longer than the limit of an hour.")
        if not place and due < 0:
            samples = samples[:, -due:]
        elif due - place > (_LEAST_GAP_S * rate if place else 0):
            yield np.zeros((n_channels, due - place), np.float32)
            place = due
        yield samples
        place += samples.shape[1]
    if (found_s := place / rate + start_s - (first.time or 0)) < least_s:
        raise UnreadableError(f"it is damaged or incomplete: only {found_s:.1f} s of its sound are there.")


def _joined(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held, n_samples = [], 0
    for piece in pieces:
        held.append(piece)
        n_samples += piece.shape[1]
        if n_samples >= BLOCK_SAMPLES:
            yield np.concatenate(held, 1)
            held, n_samples = [], 0
    if held:
        yield np.concatenate(held, 1)
