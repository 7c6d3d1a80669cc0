"""Meters and readers that are not ours."""

import av
import numpy as np
import pyloudnorm
import soundfile
import soxr


def lufs(samples, rate):
    """By pyloudnorm, of [samples, channels]."""
    return pyloudnorm.Meter(rate).integrated_loudness(samples)


def true_peak_db(samples, rate):
    return 20 * np.log10(np.abs(soxr.resample(samples, rate, 8 * rate)).max())


def ffmpeg_lufs(path):
    """By its ebur128 filter."""
    with av.open(str(path)) as container:
        graph, stream = av.filter.Graph(), container.streams.audio[0]
        graph.link_nodes(
            graph.add_abuffer(template=stream), graph.add("ebur128", "metadata=1"), graph.add("abuffersink")
        )
        graph.configure()
        for frame in container.decode(stream):
            graph.push(frame)
        graph.push(None)
        found = None
        while True:
            try:
                found = graph.pull().metadata.get("lavfi.r128.I", found)
            except EOFError:
                return float(found)


def ffmpeg_metadata(file):
    """Its tags, and each chapter's name and start."""
    with av.open(file) as container:
        tags = {name.lower(): text for name, text in (container.streams[0].metadata | container.metadata).items()}
        return tags, [
            (each["metadata"]["title"], float(each["start"] * each["time_base"])) for each in container.chapters()
        ]


def level_db(path_or_samples, start_s, end_s, rate=48_000):
    samples, rate = (
        (path_or_samples, rate) if isinstance(path_or_samples, np.ndarray) else soundfile.read(path_or_samples)
    )
    return 10 * np.log10(np.square(samples[round(start_s * rate) : round(end_s * rate)]).mean())
