"""Edited videos whose cuts are known: shots that are drawn, or taken from real footage, and joined at random."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = (320, 180)
RATES = (Fraction(24), Fraction(25), Fraction(30), Fraction(30000, 1001), Fraction(24000, 1001), Fraction(16))
_FLASHES: list[list[float]] = [[1], [1, 1], [0.5, 0.5, 0.5], [0.9, 0.6, 0.35, 0.15, 0.05], [0.7, 0, 0.7, 0, 0.7]]
Shot = Callable[[random.Random, int], Iterator[np.ndarray]]
"""Gives that many frames, as float [height, width, 3] from 0 to 255."""


@dataclass
class Edit:
    fps: Fraction
    frames: list[np.ndarray]
    cuts: list[int]  # the first frame of each shot after a hard cut


def write_video(path: Path, frames: Iterable[np.ndarray], fps: Fraction | int, ticks: Iterable[int] = ()) -> Path:
    """As H.264. `ticks` are the frames' times in units of 1 / `fps`, for a variable rate."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"preset": "veryfast"})
        for index, (pixels, tick) in enumerate(zip(frames, ticks or count(), strict=False)):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            if not index:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def random_edit(rng: random.Random, shot: Shot, n_shots: int, lengths_s: tuple[float, float] = (0.4, 3)) -> Edit:
    """Of the joins, one in eight is a dissolve and one in eight a fade through black. A shot in three has a flash."""
    edit = Edit(rng.choice(RATES), [], [])
    for _ in range(n_shots):
        frames = list(shot(rng, round(rng.uniform(*lengths_s) * edit.fps)))
        if len(frames) > edit.fps and rng.random() < 1 / 3:
            _add_flash(rng, frames)
        join = rng.choice(["dissolve", "fade", *["cut"] * 6]) if edit.frames else "start"
        since_cut = len(edit.frames) - max(edit.cuts, default=0)
        n_joined = min(rng.randint(6, 20), len(frames) - 2, since_cut - 2)
        if join == "cut" or (edit.frames and n_joined < 6):
            edit.cuts.append(len(edit.frames))
        elif edit.frames:
            for index, share in enumerate(np.linspace(0, 1, n_joined + 1)[1:]):
                old = edit.frames[index - n_joined] * (1 - share)
                new = frames[index] * (share if join == "dissolve" else index / n_joined)
                edit.frames[index - n_joined] = _bytes(old + new if join == "dissolve" else old)
                frames[index] = new
            frames = frames[n_joined:] if join == "dissolve" else frames
        edit.frames += map(_bytes, frames)
    return edit


def drawn_shot(rng: random.Random, n_frames: int) -> Iterator[np.ndarray]:
    """Still, panning by up to a tenth of the picture a frame, zooming or shaking, with things that move in front."""
    hue, level = np.array([rng.uniform(0.5, 1) for _ in range(3)]), rng.choice([0.25, 0.6, 1, 1])
    scene, (width, height) = _scene(rng, hue), SIZE
    speed, heading = rng.choice([0, 0, 1, 3, 8, 16, 32]), rng.uniform(0, 2 * math.pi)
    zoom, shake, held = rng.choice([0, 0, 0.004, -0.01]), rng.choice([0, 0, 1, 4]), rng.choice([1, 1, 1, 1, 2])
    movers = [
        (rng.uniform(0, width), rng.uniform(0, height), rng.uniform(-12, 12), _colour(rng, hue)) for _ in range(3)
    ]
    movers = movers[: rng.randint(0, 3)]
    grain = np.random.default_rng(rng.getrandbits(32))
    for index in range(n_frames):
        if not index % held:
            swing = 300 * math.sin(index * speed / 300)  # the camera turns back before the scene ends
            x, y = (
                scene.width / 2 + swing * math.cos(heading) + rng.gauss(0, shake),
                scene.height / 2 + swing * math.sin(heading) / 2 + rng.gauss(0, shake),
            )
            across, down = (n / 2 * min(1.4, (1 + zoom) ** index) for n in SIZE)
            view = scene.resize(SIZE, Image.Resampling.BILINEAR, (x - across, y - down, x + across, y + down))
            for left, top, pace, colour in movers:
                left = (left + pace * index) % (width + 60) - 60
                ImageDraw.Draw(view).ellipse((left, top - 40, left + 60, top + 40), colour)
        yield np.asarray(view, np.float32) * level + 2 * grain.standard_normal((height, width, 1), np.float32)


def _scene(rng: random.Random, hue: np.ndarray) -> Image.Image:
    """Shapes of all sizes that cover one another, which have the statistics of natural pictures."""
    scene = Image.new("RGB", (1100, 620), _colour(rng, hue))
    draw = ImageDraw.Draw(scene)
    for radius in sorted((4 / rng.uniform(0.0005, 1) ** 0.55 for _ in range(rng.choice([600, 3000]))), reverse=True):
        x, y = rng.uniform(0, scene.width), rng.uniform(0, scene.height)
        shape = rng.choice([draw.ellipse, draw.rectangle])
        shape((x - 2 * radius, y - radius, x + 2 * radius, y + radius), _colour(rng, hue))
    return scene.filter(ImageFilter.BoxBlur(rng.choice([0.5, 1, 4])))


def _colour(rng: random.Random, hue: np.ndarray) -> tuple[int, ...]:
    level = rng.uniform(20, 230)
    return tuple(int(part * level * rng.uniform(0.8, 1.1)) for part in hue)


def _add_flash(rng: random.Random, frames: list[np.ndarray]) -> None:
    """White frames, a burst that dies away, or a strobe."""
    for index, share in enumerate(rng.choice(_FLASHES), rng.randint(5, len(frames) - 10)):
        frames[index] = frames[index] * (1 + share) + 255 * share**2


def _bytes(frame: np.ndarray) -> np.ndarray:
    return frame.clip(0, 255).astype(np.uint8)
