"""Collecting the warnings of some work, to show them beside its result."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def notices(quietly: bool = False) -> Iterator[list[str]]:
    """Few users read the console. With `quietly` the warnings do not reach it at all."""
    messages: list[str] = []
    own_thread = threading.get_ident()  # the editor may be playing another song meanwhile

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == own_thread and record.getMessage() not in messages:
                messages.append(record.getMessage())

    pack, collector = logging.getLogger(__name__.rsplit(".", 2)[0]), Collector(logging.WARNING)
    pack.addHandler(collector)
    propagated, pack.propagate = pack.propagate, pack.propagate and not quietly
    try:
        yield messages
    finally:
        pack.removeHandler(collector)
        pack.propagate = propagated
