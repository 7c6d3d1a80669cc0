"""The progress callback that long calls take."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total). It cancels the work by raising."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass
