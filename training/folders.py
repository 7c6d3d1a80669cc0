"""The record by which a training run is resumed in its folder."""

from pathlib import Path
from typing import Any

from ..errors import MusicLayoutError
from ..files import check_format_version, read_json

RECORD_FILE, RECORD_VERSION = "training.json", 1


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
