"""Progress bars on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..models.progress import Progress


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """One bar, which takes the name of each stage in turn and is gone at the end. Quick work shows none."""
    with tqdm(leave=False, delay=0.5, bar_format="{l_bar}{bar}| {elapsed}") as bar, logging_redirect_tqdm():

        def progress(stage: str, done: int, total: int) -> None:
            if stage != bar.desc or done < bar.n:
                bar.desc, bar.n, bar.last_print_n, bar.miniters = stage, done, done, 0
            bar.total = total
            bar.update(done - bar.n)

        yield progress
