"""Finding a picture's hard cuts, and how much it moves between them.

A cut is a change from one frame to the next that neither motion nor light explains, that stands out from the changes
around it, and that is not taken back a moment later. Pans fail the first test, fades the second and flashes the third.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FRAME_WIDTH = 64
_BLOCK, _SEARCH = 8, 2  # pixels: each block may have moved this far against the whole picture
_LEAST_CHANGE, _LEAST_FLASH = 3.0, 20.0  # of 255, in the mean
_LEAST_CHANGE_OF_CONTRAST = 0.18
_LEAST_RATIO = 2.0  # to the changes around it
_AROUND_S = 0.26
_GLITCH_S, _FLASH_S = 0.13, 0.6  # how long anything, and anything that only brightens, can interrupt a shot
_TAKEN_BACK = 0.45
_SAME_PATTERN, _SAME_SHOT = 0.85, 0.45  # correlations


class Cut(NamedTuple):
    time_s: float  # of the new shot's first frame
    strength: float = 0.2  # how much the picture changes, from 0 to 1


class Shots(NamedTuple):
    cuts: tuple[Cut, ...]
    motion: tuple[float, ...]  # for each second, the picture's change in units of its contrast


@dataclass
class _Step:
    """From one frame to the next."""

    time_s: float
    difference: float
    change: float  # what is left of the difference once motion is allowed for
    motion: float
    is_candidate: bool
    is_flash: bool = False


def find_shots(frames: Iterable[tuple[float, np.ndarray]]) -> Shots:
    """`frames` are times with uint8 [height, width, 3] of about FRAME_WIDTH. Only the last few are held."""
    steps = _steps(frames)
    times_s = np.array([step.time_s for step in steps])
    # A flash must not hide a cut beside it. A camera that shakes also comes back, and that does count.
    changes = np.array([0 if step.is_flash and step.change > _LEAST_FLASH else step.change for step in steps])
    cuts: list[Cut] = []
    motion = np.zeros(int(times_s.max(initial=0)) + 1)
    for index, step in enumerate(steps):
        if step.is_flash:
            continue
        if not (step.is_candidate and step.change > _LEAST_RATIO * _change_around(index, times_s, changes)):
            motion[int(step.time_s)] += step.motion
        elif step.time_s > (cuts[-1].time_s if cuts else 0) + _GLITCH_S:  # a white frame between two shots is no shot
            cuts.append(Cut(round(step.time_s, 6), step.difference / 255))
    return Shots(tuple(cuts), tuple(motion.tolist()))


def _steps(frames: Iterable[tuple[float, np.ndarray]]) -> list[_Step]:
    steps: list[_Step] = []
    # The sudden changes that may yet be taken back: until when, the step's index and the frame before it.
    doubts: deque[tuple[float, int, np.ndarray]] = deque(maxlen=4)
    before = None
    for time_s, pixels in frames:
        now = pixels.astype(np.float32)
        if before is not None:
            steps.append(step := _step(time_s, before, now))
            if step.is_candidate and len(steps) > 1 and steps[-2].is_flash and now.mean() < before.mean():
                step.is_flash = _correlation(before, now) > _SAME_SHOT  # it is still dying away
            for doubt in [each for each in doubts if time_s <= each[0] or len(steps) == each[1] + 2]:
                _, index, earlier = doubt
                if step.change > 0 and _is_back(_aligned(earlier, now), now, steps[max(0, index - 1)], steps[index]):
                    for each in steps[index:]:
                        each.is_flash = True
                    doubts = deque((each for each in doubts if each[1] < index), doubts.maxlen)
                    break
            is_sudden = step.change > _LEAST_RATIO * min((each.change for each in steps[-3:-1]), default=0)
            if is_sudden and step.change > _LEAST_CHANGE and not step.is_flash:
                only_brightens = (now.mean(2) > before.mean(2) - 3).mean() > 0.95
                doubts.append((time_s + (_FLASH_S if only_brightens else _GLITCH_S), len(steps) - 1, before))
        before = now
    return steps


def _step(time_s: float, before: np.ndarray, now: np.ndarray) -> _Step:
    difference = float(np.abs(now - before).mean())
    contrast = (_contrast(before) + _contrast(now)) / 2
    motion = _contrast(now - before) / (contrast + 8)
    if difference < _LEAST_CHANGE / _LEAST_RATIO:
        return _Step(time_s, difference, difference, motion, is_candidate=False)
    moved = _aligned(before, now)
    change = _change(moved, now)
    is_large = change > max(_LEAST_CHANGE, _LEAST_CHANGE_OF_CONTRAST * contrast)
    return _Step(time_s, difference, change, motion, is_large and not _is_relit(moved, now, change))


def _contrast(frame: np.ndarray) -> float:
    return float(np.abs(frame - frame.mean((0, 1))).mean())


def _aligned(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """`before` moved as the camera did, which phase correlation finds. Its edge is continued."""
    size = before.shape[:2]
    window = np.outer(*map(np.hanning, size))
    first, second = (np.fft.rfft2((each.mean(2) - each.mean()) * window) for each in (before, now))
    cross = second * first.conj()
    peak = np.unravel_index(np.fft.irfft2(cross / (np.abs(cross) + 1e-3) ** 0.8, size).argmax(), size)
    rows, columns = (
        (np.arange(n) - ((at + n // 2) % n - n // 2)).clip(0, n - 1) for at, n in zip(peak, size, strict=True)
    )
    return min(before, before[rows][:, columns], key=lambda each: np.abs(each - now).mean())


def _change(before: np.ndarray, now: np.ndarray) -> float:
    """The mean difference, with each block compared where it fits best."""
    height, width = (n // min(n, _BLOCK) * min(n, _BLOCK) for n in now.shape[:2])
    padded = np.pad(before[:height, :width], ((_SEARCH, _SEARCH), (_SEARCH, _SEARCH), (0, 0)), "edge")
    shifted = sliding_window_view(padded.reshape(len(padded), -1), (height, 3 * width))[:, ::3]
    errors = np.abs(shifted - now[:height, :width].reshape(height, -1))
    n_down, n_across = height // min(height, _BLOCK), width // min(width, _BLOCK)
    blocks = (
        errors.reshape(-1, n_down, height // n_down, 3 * width)
        .sum(2)
        .reshape(-1, n_down, n_across, 3 * width // n_across)
    )
    return float(blocks.sum(3).min(0).sum() / (3 * height * width))


def _correlation(before: np.ndarray, now: np.ndarray) -> float:
    """Of the brightness. It is 0 if either frame is flat."""
    first, second = (each.mean(2) - each.mean() for each in (before, now))
    return float((first * second).mean() / (first.std() * second.std() + 0.1))


def _is_back(earlier: np.ndarray, now: np.ndarray, usual: _Step, sudden: _Step) -> bool:
    """Whether the shot goes on after a sudden change. It may have moved on as far as a few usual steps take it."""
    change = _change(earlier, now)
    is_the_same = change < max(_LEAST_CHANGE, 4 * usual.change) or _correlation(earlier, now) > _SAME_SHOT
    return is_the_same and change < _TAKEN_BACK * sudden.change


def _is_relit(before: np.ndarray, now: np.ndarray, change: float) -> bool:
    """Whether it is the same pattern, only brighter or darker."""
    if _correlation(before, now) < _SAME_PATTERN:
        return False
    relit = (before - before.mean()) * (now.mean(2).std() / before.mean(2).std()) + now.mean()
    return _change(relit, now) < 0.6 * change


def _change_around(index: int, times_s: np.ndarray, changes: np.ndarray) -> float:
    """On the livelier side. Its second largest counts, which passes over repeated frames and one other cut."""
    first, last = np.searchsorted(times_s, times_s[index] + np.array([-_AROUND_S, _AROUND_S]))
    sides = changes[max(0, min(first, index - 2)) : index], changes[index + 1 : max(last, index + 3)]
    return max(np.sort(side)[-2:].min() if len(side) else 0 for side in sides)
