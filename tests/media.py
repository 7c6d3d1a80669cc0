"""Lossy recordings and videos, made for tests."""

from fractions import Fraction

import av
import numpy as np


def write_media(path, samples, rate, codec, *, pictures_s=0, sound_from_s=0.0, title="", **options):
    """`samples` is [2, samples], or None for a video without sound."""
    with av.open(str(path), "w", options=options) as container:
        container.metadata["title"] = title
        video = container.add_stream("libvpx" if path.suffix == ".webm" else "mpeg4", 25) if pictures_s else None
        sound = None if samples is None else container.add_stream(codec, rate, layout="stereo", bit_rate=128_000)
        if video:
            video.codec_context.width = video.codec_context.height = 32
            for index in range(round(25 * pictures_s)):
                picture = av.VideoFrame.from_ndarray(np.full((32, 32, 3), index % 256, np.uint8), "rgb24")
                picture.pts = index
                container.mux(video.encode(picture))
            container.mux(video.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", "stereo")
            frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(sound_from_s * rate)
            container.mux([*sound.encode(frame), *sound.encode()])
    return path
