"""What a plan needs to know of a video: its length, its cuts and how lively it is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from ...errors import MusicLayoutError
from ...layout.time import MAX_GENERATION_S, MIN_GENERATION_S, parse_fps
from ...models.progress import Progress, no_progress
from .cuts import FRAME_WIDTH, Cut, find_shots
from .frames import VideoSource, open_video


@dataclass(frozen=True)
class Footage:
    duration_s: float
    fps: float
    cuts: tuple[Cut, ...] = ()
    motion: tuple[float, ...] = ()  # for each second
    timecode: str | None = None  # of the first frame, if the file gives one
    name: str = ""

    def __str__(self) -> str:
        cuts = "1 cut" if len(self.cuts) == 1 else f"{len(self.cuts) or 'no'} cuts"
        return f"{round(self.duration_s, 3):g} s of picture at {self.fps:.5g} fps with {cuts}"


def read_video(
    source: VideoSource, start_s: float = 0, duration_s: float | None = None, progress: Progress = no_progress
) -> Footage:
    """The whole of a video, or the part from `start_s` on."""
    with open_video(source, start_s, duration_s) as video:
        _check_not_too_long(video.stated_s)
        shots = find_shots(_watched(video.frames(FRAME_WIDTH), video.stated_s, progress))
    name = Path(source).name if isinstance(source, str | Path) else ""
    return Footage(_length_s(video.duration_s, video.fps), video.fps, *shots, video.timecode, name)


def read_frames(images: Tensor, fps: float | str, progress: Progress = no_progress) -> Footage:
    """`images` is [frames, height, width, channels] from 0 to 1, as ComfyUI has them."""
    fps = parse_fps(fps)
    duration_s = _length_s(len(images) / fps, fps)
    frames = small_frames(images, fps, FRAME_WIDTH)
    return Footage(duration_s, fps, *find_shots(_watched(frames, duration_s, progress)))


def small_frames(images: Tensor, fps: float, width: int) -> Iterator[tuple[float, np.ndarray]]:
    """Images as `Video.frames` gives a video's."""
    down, across = (max(2, round(width * n / max(images.shape[1:3]))) for n in images.shape[1:3])
    for index, image in enumerate(images):
        pooled = adaptive_avg_pool2d(image[..., :3].permute(2, 0, 1).float(), (down, across))
        yield index / fps, pooled.clamp(0, 1).mul(255).round().byte().expand(3, -1, -1).permute(1, 2, 0).cpu().numpy()


def _watched(
    frames: Iterable[tuple[float, np.ndarray]], length_s: float, progress: Progress
) -> Iterator[tuple[float, np.ndarray]]:
    n_steps, reported = max(1, round(length_s)), -1
    for time_s, pixels in frames:
        _check_not_too_long(time_s)
        if int(time_s) > reported:
            progress("video", min(reported := int(time_s), n_steps - 1), n_steps)
        yield time_s, pixels
    progress("video", n_steps, n_steps)


def _length_s(duration_s: float, fps: float) -> float:
    """Matroska rounds its times to milliseconds, so a length that is all but whole frames is whole frames."""
    whole_s = round(duration_s * fps) / fps
    duration_s = round(whole_s if abs(whole_s - duration_s) < 0.002 else duration_s, 6)
    _check_not_too_long(duration_s)
    if duration_s < MIN_GENERATION_S:
        raise MusicLayoutError(f"The video lasts {duration_s:.2f} s. Music needs at least {MIN_GENERATION_S} s.")
    return duration_s


def _check_not_too_long(duration_s: float) -> None:
    if duration_s > MAX_GENERATION_S:
        raise MusicLayoutError(
            f"The video lasts over {MAX_GENERATION_S} s, which is the most that one run makes. Score it in parts."
        )
