"""A film: a small, silent copy of a clip that any browser can play and seek in."""

import io
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

FILM_WIDTH = 400  # of its longer side
_TICK_S = Fraction(1, 1000)
# More threads cost several times the work at this size. A key frame in 12 makes seeking quick.
_ENCODING = {"deadline": "realtime", "cpu-used": "-8", "threads": "1", "g": "12", "b": "1M", "crf": "12"}
_INTO_FRAME_S = 0.002  # times are rounded to the millisecond, which can put a cut just before its frame


def film_bytes(frames: Iterable[tuple[float, np.ndarray]], fps: float) -> bytes:
    """A WebM file of frames as `Video.frames` gives them. Each keeps its own time."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format="webm", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libvpx", Fraction(fps).limit_denominator(1001), _ENCODING)
        stream.codec_context.time_base = _TICK_S
        tick = -1
        for time_s, pixels in frames:
            if tick < 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = tick = max(tick + 1, round(time_s / _TICK_S))
            frame.time_base = _TICK_S
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def film_shape(path: Path) -> tuple[float, float]:
    """Its seconds, and its width over its height."""
    import av

    with av.open(path, format="webm") as container:
        stream = container.streams.video[0].codec_context
        return (container.duration or 0) / av.time_base, stream.width / stream.height


def still_bytes(path: Path, time_s: float, height: int) -> bytes:
    """The frame that is shown at a time, as a JPEG file."""
    import av

    with av.open(path, format="webm") as container:
        container.seek(round((time_s + _INTO_FRAME_S) * av.time_base))
        frames = container.decode(video=0)
        shown = next(frames)
        for frame in frames:
            if (frame.time or 0) > time_s + _INTO_FRAME_S:
                break
            shown = frame
        picture = shown.to_image()
    picture.thumbnail((FILM_WIDTH, height))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
