"""Fetching one component from the Hugging Face Hub. Weights and their descriptions are fetched, and never code."""

import io
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm import tqdm

from ...errors import MusicLayoutError
from ..progress import Progress
from .catalog import Component
from .discovery import is_complete

_WEIGHT_FILES = ("*.safetensors", "*.safetensors.index.json", "config.json", "silence_latent.pt")
_TOKENIZER_FILES = ("vocab.json", "merges.txt", "tokenizer.json")
_REPORT_INTERVAL_S = 0.1
_STOPPING_S = 2


def fetch(component: Component, folder: Path | None, progress: Progress) -> Path:
    """Download into `folder`, or into the hub's cache. Files that an earlier attempt finished are kept."""
    subfolder = f"{component.folder}/" if component.in_main_repository else ""
    names = _TOKENIZER_FILES if component.kind == "tokenizer" else _WEIGHT_FILES
    wanted = f"the {component.kind} from huggingface.co/{component.repository}"
    download = _Download(
        component.repository,
        allow_patterns=[subfolder + name for name in names],
        local_dir=None if folder is None else folder / component.repository.partition("/")[2],
    )
    download.follow(f"downloading the {component.kind}", progress)
    try:
        root = download.outcome.result()
    except Exception as error:  # the hub's errors have no common base across its versions and HTTP clients
        raise MusicLayoutError(f"Could not download {wanted}: {error}") from error
    path = Path(root, subfolder)
    if not is_complete(path, component):  # when it cannot connect, the hub returns what it has
        raise MusicLayoutError(f"Could not download {wanted}: {path} is incomplete. Check the connection and retry.")
    return path


class _Download:
    """`snapshot_download` in a thread of its own, so that the caller's thread is free to report and to cancel.

    Its progress bars cannot do that: Xet's threads ignore what a bar raises, and a stalled download moves none.
    """

    def __init__(self, repository: str, **options: Any) -> None:
        self.outcome: Future[str] = Future()
        self._bars: list[tqdm] = []
        self._cancelled = threading.Event()
        options["tqdm_class"] = _silent_bar(self._bars, self._cancelled)
        threading.Thread(target=self._run, args=(repository,), kwargs=options, daemon=True).start()

    def follow(self, stage: str, progress: Progress) -> None:
        """Report until it ends. The hub has a bar of files and, if it is new enough, bars of bytes, which win."""
        try:
            while True:
                has_ended = wait([self.outcome], _REPORT_INTERVAL_S).done
                furthest = max(self._bars, key=lambda bar: bar.n, default=None)
                done, total = (0, 0) if furthest is None else (furthest.n, furthest.total or 0)
                progress(stage, int(done), int(total))
                if has_ended:
                    return
        except BaseException:
            self._cancel()
            raise

    def _run(self, repository: str, **options: Any) -> None:
        try:
            self.outcome.set_result(snapshot_download(repository, **options))
        except BaseException as error:
            self.outcome.set_exception(error)

    def _cancel(self) -> None:
        self._cancelled.set()
        with suppress(ImportError):  # older versions cannot stop a file, and finish it in the background
            from huggingface_hub.utils._xet import abort_xet_session

            abort_xet_session()
        wait([self.outcome], _STOPPING_S)


def _silent_bar(bars: list[tqdm], cancelled: threading.Event) -> Any:
    """A tqdm class whose instances join `bars`, and end a plain HTTP download once it is cancelled."""

    class SilentBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})
            bars.append(self)

        def display(self, *_: Any, **__: Any) -> None:
            pass

        def update(self, n: Any = 1) -> None:
            if cancelled.is_set():
                raise KeyboardInterrupt  # the hub stops its own transfers for this one, and does not retry
            super().update(n)

        def __iter__(self) -> Any:
            for item in self.iterable:
                yield item
                self.update()

    return SilentBar
