"""The folders that datasets and trained models are written to."""

import json
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import atomic_write


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MusicLayoutError(f"Cannot make the folder {path}: {error.strerror}.") from error


def write_json(path: Path, content: object) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def check_version(path: Path, version: object, readable: int) -> None:
    if str(version) != str(readable):
        raise MusicLayoutError(f"{path} has format version {version}; this release reads version {readable}.")
