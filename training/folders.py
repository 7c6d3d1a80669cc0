"""The folders that datasets and trained models are written to."""

import json
from pathlib import Path
from typing import Any

from ..errors import MusicLayoutError
from ..files import check_format_version, read_json, temporary_beside, write_bytes

RECORD_FILE, RECORD_VERSION = "training.json", 1


def make_folder(path: Path) -> None:
    """One that is there already is tried too, so that no work is done that could not be saved."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with temporary_beside(path / RECORD_FILE) as temporary:
            temporary.touch()
    except OSError as error:
        raise MusicLayoutError(f"Cannot write to the folder {path}: {error.strerror}.") from error


def write_json(path: Path, content: object) -> None:
    write_bytes(path, f"{json.dumps(content, indent=1)}\n".encode())


def resumed_record(folder: Path, recipe: dict[str, Any]) -> dict[str, Any]:
    """The record of the run in `folder`, or a new one. `recipe` is all that decides the result, and cannot change."""
    path = folder / RECORD_FILE
    if not path.is_file():
        if any(folder.glob("[!.]*")):
            raise MusicLayoutError(f"{folder} has other files in it. Train into a new or empty folder.")
        return {"version": RECORD_VERSION, "recipe": recipe}
    record = read_json(path)
    check_format_version(path, record.get("version"), RECORD_VERSION)
    for name, value in recipe.items():
        if (before := record.get("recipe", {}).get(name)) != value:
            raise MusicLayoutError(
                f"{folder} is from a run whose {name} was {before}, not {value}. "
                "Resume with the same settings, or train into another folder."
            )
    return record
