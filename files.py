"""Reading text and JSON files, and writing any file so that it appears whole or not at all."""

import hashlib
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from .errors import MusicLayoutError, WriteError

if sys.platform != "win32":
    import fcntl

MAX_TEXT_BYTES = 1_000_000


def check_writable(path: str | Path) -> None:
    """Refuse a path that cannot become a file, by writing beside it. Call it before long work."""
    with _write_errors_named(Path(path)), temporary_beside(Path(path)) as temporary:
        temporary.write_bytes(b"\0")


def make_folder(path: Path) -> None:
    """One that is there already is tried too, so that no work is done that could not be saved."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with temporary_beside(path / "probe") as temporary:
            temporary.touch()
    except OSError as error:
        raise MusicLayoutError(f"Cannot write to the folder {path}: {error.strerror}.") from error


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, with its suffix. It replaces `path` on success and is removed otherwise."""
    with _write_errors_named(Path(path)), temporary_beside(Path(path)) as temporary:
        yield temporary
        temporary.replace(path)


def write_bytes(path: str | Path, data: bytes) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(data)


def write_json(path: Path, content: object) -> None:
    write_bytes(path, f"{json.dumps(content, indent=1)}\n".encode())


def write_new(path: Path, data: bytes) -> bool:
    """Write a file unless its name is taken, even by a writer that has only just finished. Returns whether it did."""
    if os.path.lexists(path):
        return False
    with _write_errors_named(path), temporary_beside(path) as temporary:
        temporary.write_bytes(data)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        temporary.replace(path)
    return True


def read_text(path: str | Path) -> str:
    """A UTF-8 file of at most MAX_TEXT_BYTES."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise MusicLayoutError(f"Cannot read {path}: it is over the limit of 1 MB.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MusicLayoutError(f"Cannot read {path}: line {line} is not UTF-8 text. Save it as UTF-8.") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MusicLayoutError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(content, dict):
        raise MusicLayoutError(f"{path} should hold a JSON object.")
    return content


def check_format_version(path: Path, version: object, readable: int | str) -> None:
    if str(version) != str(readable):
        raise MusicLayoutError(f"{path} has format version {version}; this release reads version {readable}.")


@contextmanager
def _write_errors_named(path: Path) -> Iterator[None]:
    try:
        yield
    except MusicLayoutError:
        raise
    except Exception as error:
        # torch and safetensors wrap a full disk in errors of their own.
        cause = error if isinstance(error, OSError) else error.__context__ or error
        if isinstance(cause, OSError) or re.search("os error|IoError", str(cause)):
            raise WriteError(f"Cannot write {path}: {getattr(cause, 'strerror', None) or cause}.") from error
        raise


@contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    """A name for a file or folder that no other writer has. What is left under it is removed afterwards.

    It is the first of the slots named after `path` whose lock is free. The system frees a killed process's lock, so
    the next writer takes that slot and clears it.
    """
    if not path.parent.is_dir():
        raise MusicLayoutError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(path.stat().st_mode):  # unlike is_dir, this raises for a name that is too long
            raise MusicLayoutError(f"Cannot write {path}: it is a folder.")
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]
    for slot in count():
        with locked(path.parent / f".partial-{digest}-{slot}-lock") as is_ours:
            if is_ours:
                temporary = path.parent / f".partial-{digest}-{slot}{path.suffix}"
                try:
                    _remove(temporary)
                    yield temporary
                finally:
                    with suppress(OSError):
                        _remove(temporary)
                return


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(lock: Path) -> Iterator[bool]:
    """Whether the lock could be had without waiting. Its file exists only while it is held, or after a kill."""
    descriptor, is_ours = None, False
    try:
        try:
            # Windows deletes an O_TEMPORARY file when its process ends, so there the file itself is the lock.
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_TEMPORARY", 0), 0o666)
            is_ours = True
        except FileExistsError:
            with suppress(OSError):
                descriptor = os.open(lock, os.O_RDWR)
        if sys.platform != "win32" and descriptor is not None:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_ours = os.path.samestat(os.fstat(descriptor), lock.stat())  # its last holder may have removed it
            except (BlockingIOError, FileNotFoundError):
                is_ours = False
            except OSError:
                pass  # on a file system without locks, it belongs to whoever made the file
        yield is_ours
    finally:
        if is_ours:
            with suppress(OSError):
                lock.unlink()
        if descriptor is not None:
            os.close(descriptor)
