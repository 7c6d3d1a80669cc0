"""Standard output and standard error while a command runs."""

import errno
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Unix, Windows


@contextmanager
def console() -> Iterator[None]:
    """Shows warnings as notes, and lets the command save its files even if its messages cannot be written.

    A reader that has left, as `head` does, is no error. Any other failure to print ends in exit status 1.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows pipes have a code page, which lacks most scripts
    output, messages = _TolerantStream(sys.stdout), _TolerantStream(sys.stderr)
    notes = logging.StreamHandler(messages)
    logging.basicConfig(format="note: %(message)s", level=logging.WARNING, handlers=[notes])
    try:
        with redirect_stdout(output), redirect_stderr(messages):
            yield
    finally:
        logging.root.removeHandler(notes)
        output.flush()
        if output.error and output.error.errno not in _CLOSED_PIPE:
            print(f"error: Cannot write to standard output: {output.error.strerror}.", file=messages)
            raise SystemExit(1)


class _TolerantStream:
    """A text stream that keeps the first error of the one it wraps, and from then on discards what is written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()  # Python has None for a stream that was closed before it started
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._tolerating():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._tolerating():
            self._stream.flush()

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # Python flushes the stream again as it exits
