"""Keeping the files that would be refused out of the loaders' lists.

ComfyUI's folders hold the checkpoints and LoRAs of every other model too.
"""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import MusicLayoutError
from ..models.acestep.vetting import check_checkpoint
from ..models.mini.family import MINI

log = logging.getLogger(__name__)
Check = Callable[[Path], None]
_MEANT_FOR_US = re.compile(r"ace.?(step.?v?)?1[._]?5|\.sf2$", re.IGNORECASE)


def usable(files: Mapping[str, Path], check: Check) -> list[str]:
    """The names of those that pass. A file is read again only when it has changed."""
    names = []
    for name, path in files.items():
        with suppress(OSError):  # a broken link, or a file that has just gone
            statuses = (each.stat() for each in (sorted(path.iterdir()) if path.is_dir() else [path]))
            if _passes(check, name, path, tuple((each.st_mtime_ns, each.st_size) for each in statuses)):
                names.append(name)
    return names


@cache
def _passes(check: Check, name: str, path: Path, stamps: tuple) -> bool:
    try:
        check(path)
    except Exception as error:  # no file may keep the nodes from loading
        log.log(logging.INFO if _MEANT_FOR_US.search(name) else logging.DEBUG, "%s is not listed. %s", name, error)
        return False
    return True


def check_model(path: Path) -> None:
    if MINI.holds(path):
        _ = MINI.load(path).fingerprint  # it reads every part
    else:
        check_checkpoint(path, "DiT")


def check_lm(path: Path) -> None:
    check_checkpoint(path, "LM")


def check_soundfont(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(12)
    n_bytes = 8 + int.from_bytes(header[4:8], "little")
    if (header[:4], header[8:]) != (b"RIFF", b"sfbk") or n_bytes > path.stat().st_size:
        raise MusicLayoutError("It is truncated, or is not an SF2 file.")
