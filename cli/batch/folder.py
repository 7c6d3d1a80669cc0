"""A batch's output folder, which remembers what it holds so that a run can stop at any moment.

In `.batch`, a song is made in `KEY.making`. Renaming that to `KEY.made` is the one step at which it counts as done.
Its files then move up into the folder, and its record to `KEY.json`. A run that was killed meanwhile is finished by the
next.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ...errors import MusicLayoutError
from ...files import check_format_version, locked, make_folder, read_json, write_json
from ...generation.song_names import name_key
from .songs import Song

FORMAT_VERSION = 1
MANIFEST = "manifest.csv"
_RECORD = ".record.json"  # no song's name begins with a dot


class SavedTake(BaseModel):
    file: str = Field(pattern=r"^[^./\\][^/\\:]*$")  # a bare name, since it may be moved
    seed: int
    score: float | None
    faults: list[str]


class Record(BaseModel):
    """A song that has been made."""

    version: int = FORMAT_VERSION
    name: str
    recipe: str
    prompt: str
    model: str
    duration_s: float
    bpm: float
    key: str
    takes: list[SavedTake]
    notes: list[str]


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._own = path, path / ".batch"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """For the length of a run, by its main process."""
        if (self.path / MANIFEST).exists() and not self._own.is_dir():
            raise MusicLayoutError(
                f"{self.path / MANIFEST} would be replaced, and no batch wrote it. Choose another folder."
            )
        make_folder(self._own)
        with locked(self._own / "lock") as is_ours:
            if not is_ours:
                raise MusicLayoutError(f"Another batch is writing to {self.path}. Wait, or choose another folder.")
            for unfinished in self._own.glob("*.making"):
                shutil.rmtree(unfinished)
            for made in self._own.glob("*.made"):
                self._publish(made)
            yield

    def records(self) -> dict[str, Record]:
        """By `name_key`, of the songs that still have a file. Deleting the worse takes does not undo a song."""
        stored = (_read_record(path) for path in sorted(self._own.glob("*.json")))
        return {
            name_key(record.name): record
            for record in stored
            if any((self.path / take.file).exists() for take in record.takes)
        }

    def require_room(self, song: Song, earlier: Record | None) -> None:
        own = {name_key(take.file) for take in earlier.takes} if earlier else set()
        for file in song.files:
            if name_key(file) not in own and (self.path / file).exists():
                raise MusicLayoutError(f"{self.path / file} exists, and is not this row's. Rename the row or the file.")

    @contextmanager
    def making(self, song: Song) -> Iterator[Path]:
        """Yields an empty folder for the song's files. What `keep` has not taken from it is removed."""
        folder = self._own / f"{hashlib.sha256(name_key(song.name).encode()).hexdigest()[:16]}.making"
        make_folder(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def keep(self, making: Path, record: Record) -> None:
        write_json(making / _RECORD, record.model_dump())
        self._publish(making.rename(making.with_suffix(".made")))

    def _publish(self, made: Path) -> None:
        """It can be repeated from any point."""
        record = made.with_suffix(".json")
        if (made / _RECORD).exists():
            new = {take.file for take in _read_record(made / _RECORD).takes}
            for take in _read_record(record).takes if record.exists() else ():
                if name_key(take.file) not in map(name_key, new):
                    self._set_aside(self.path / take.file)
            for file in sorted(made.glob("[!.]*")):
                self._set_aside(self.path / file.name)
                file.rename(self.path / file.name)
            (made / _RECORD).replace(record)
        shutil.rmtree(made)

    def _set_aside(self, file: Path) -> None:
        """No song is ever deleted."""
        if file.exists():
            make_folder(folder := self.path / "replaced")
            names = (folder / f"{file.stem} ({number}){file.suffix}" for number in count(1))
            file.rename(next(name for name in names if not name.exists()))


def _read_record(path: Path) -> Record:
    stored = read_json(path)
    check_format_version(path, stored.get("version"), FORMAT_VERSION)
    try:
        return Record.model_validate(stored)
    except ValidationError as error:
        raise MusicLayoutError(f"{path} is damaged. Delete it and its song to make that again.") from error
