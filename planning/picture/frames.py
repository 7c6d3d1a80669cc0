"""A video as a stream of small upright frames, on the time axis that a player shows."""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ...audio.decoding import open_container, picture_of
from ...errors import MusicLayoutError
from ...layout.time import MAX_FPS, MIN_FPS, names_a_timecode

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VideoSource = str | Path | BinaryIO
_FORMATS = "mov,matroska,avi,asf,mpegts,mpeg,mxf,ogg,flv,gif,apng"
_USUAL_FPS = 25
_MOST_REORDERED = 16  # frames
_MOST_LOST_S = 1.0
_OVERSAMPLING = 4
_MOST_POINTS = 800  # across a frame, so that a large one is oversampled less


class Video:
    """`stated_s` is the length by the header, or 0. `duration_s` is exact once all the frames have been read."""

    def __init__(
        self, container: "InputContainer", stream: "VideoStream", name: str, start_s: float, most_s: float | None
    ) -> None:
        self._container, self._stream, self._name = container, stream, name
        self._start_s, self._most_s = start_s, most_s or np.inf
        rates = (float(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate)
        self.fps = next((rate for rate in rates if MIN_FPS <= rate <= MAX_FPS), _USUAL_FPS)
        self._own_s = float((stream.duration or 0) * (stream.time_base or 0))
        self.stated_s = min(max(0, (self._own_s or (container.duration or 0) / 1e6) - start_s), self._most_s)
        self.duration_s = 0.0
        tags = (each.get("timecode") for each in (*(track.metadata for track in container.streams), container.metadata))
        self.timecode = None if start_s else next(filter(names_a_timecode, tags), None)

    def frames(self, width: int) -> Iterator[tuple[float, np.ndarray]]:
        """Each frame's time from the first, and its pixels as uint8 [height, width, 3]. The longer side has `width`."""
        origin_s = first_s = None
        reached_s = 0.0
        for stamp_s, length_s, pixels in self._in_order(width):
            origin_s = stamp_s if origin_s is None else origin_s
            if (reached_s := stamp_s - origin_s) < self._start_s - 1e-4:
                continue
            if reached_s >= self._start_s + self._most_s - 1e-4:
                return
            first_s = stamp_s if first_s is None else first_s
            self.duration_s = stamp_s - first_s + length_s
            yield stamp_s - first_s, pixels
        if first_s is None:
            raise _unreadable(self._name, "none of its frames can be decoded.")
        if self._container.format.name.startswith("mov") and self.duration_s < self.stated_s - _MOST_LOST_S:
            raise _unreadable(self._name, f"it is damaged or incomplete: it stops at {reached_s:.1f} s.")

    def _in_order(self, width: int) -> Iterator[tuple[float, float, np.ndarray]]:
        """A decoder gives the frames in order, but AVI files and their copies have the times in another."""
        from av.video.reformatter import VideoReformatter

        stamps_s: list[float] = []
        waiting: deque[tuple[float, np.ndarray]] = deque()
        scaler, next_s = VideoReformatter(), 0.0
        factor = max(1, min(_OVERSAMPLING, _MOST_POINTS // width))
        for frame in self._decoded():
            length_s = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 1 / self.fps
            heapq.heappush(stamps_s, stamp_s := next_s if frame.time is None else frame.time)
            next_s = stamp_s + length_s
            across, down = self._small_size(frame, width)
            # Picking points and then averaging them is several times faster than averaging every pixel.
            points = scaler.reformat(frame, factor * across, factor * down, "rgb24", interpolation="POINT")
            pixels = np.asarray(points.to_image().reduce(factor))
            waiting.append((length_s, np.rot90(pixels, round(frame.rotation / 90))))
            if len(waiting) > _MOST_REORDERED:
                yield heapq.heappop(stamps_s), *waiting.popleft()
        yield from ((heapq.heappop(stamps_s), *each) for each in waiting)

    def _small_size(self, frame: "VideoFrame", longer: int) -> tuple[int, int]:
        aspect = frame.width * float(self._stream.sample_aspect_ratio or 1) / frame.height
        shorter = max(2, 2 * round(longer * min(aspect, 1 / aspect) / 2))
        return (longer, shorter) if aspect >= 1 else (shorter, longer)

    def _decoded(self) -> Iterator["VideoFrame"]:
        """Like a player, this passes over bad packets."""
        from av import FFmpegError

        self._stream.codec_context.thread_type = "AUTO"
        try:
            for packet in self._container.demux(self._stream):
                with suppress(FFmpegError):
                    yield from self._stream.decode(packet)
        except FFmpegError as error:
            raise _unreadable(self._name, f"it is damaged. {error.strerror}.") from error


@contextmanager
def open_video(source: VideoSource, start_s: float = 0, duration_s: float | None = None) -> Iterator[Video]:
    """The part from `start_s` on, and of `duration_s` if one is given."""
    import av

    name = str(source) if isinstance(source, str | Path) else "the video"
    with ExitStack() as stack:
        try:
            file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | Path) else source
        except OSError as error:
            raise _unreadable(name, f"{error.strerror}.") from error
        try:
            container = stack.enter_context(open_container(file, _FORMATS))
        except (av.FFmpegError, OSError) as error:
            reason = "it is damaged, or is no video. Accepted: MP4, MOV, MKV, WebM, AVI, MXF, MPEG, GIF."
            raise _unreadable(name, reason) from error
        if not (picture := picture_of(container)):
            raise _unreadable(name, "it has no picture.")
        yield Video(container, picture, name, start_s, duration_s)


def _unreadable(name: str, reason: str) -> MusicLayoutError:
    return MusicLayoutError(f"Cannot read {name}: {reason}")
