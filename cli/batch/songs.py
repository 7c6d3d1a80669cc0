"""The songs that a list asks for: each row's name and options, and what makes two rows the same song."""

import hashlib
import json
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import MusicLayoutError
from ...generation.settings import take_seeds
from ...generation.song_list import Row
from ...generation.song_names import name_key, song_names
from .columns import FORMATS, Columns

_NOT_HEARD = ("output", "device", "models")  # options that do not change a song
_HASHED_BYTES = 2**24


@dataclass
class Song:
    row: int
    name: str
    prompt: str
    has_own_seed: bool
    arguments: Namespace = field(default_factory=Namespace)
    recipe: str = ""  # a hash of all that decides the song
    problem: str = ""

    @property
    def heading(self) -> str:
        return f"row {self.row}, {self.name}"

    @property
    def files(self) -> list[str]:
        """Numbered as `generate` numbers them."""
        n_takes = self.arguments.takes
        numbers = [f"-{number:02}" for number in range(1, n_takes + 1)] if n_takes > 1 else [""]
        return [f"{self.name}{number}.{self.arguments.format}" for number in numbers]

    def arguments_in(self, folder: Path) -> Namespace:
        """As `generate` would have them, to write into this folder."""
        return Namespace(**vars(self.arguments) | {"output": folder / f"{self.name}.{self.arguments.format}"})


def songs_of(rows: Sequence[Row], columns: Columns, shared: Namespace) -> list[Song]:
    """A row that cannot be read gives a song with a `problem`."""
    columns.require_known(dict.fromkeys(column for row in rows for column in row.cells))
    songs, owners = [], dict[str, int]()
    for row, name in zip(rows, song_names(rows), strict=True):
        stem, _, suffix = name.rpartition(".")
        has_format = bool(stem) and suffix.lower() in FORMATS
        song = Song(row.number, stem if has_format else name, row.cells.get("prompt", ""), "seed" in row.cells)
        songs.append(song)
        try:
            if row.problem:
                raise MusicLayoutError(row.problem)
            song.arguments = columns.arguments(row.cells | ({"format": suffix} if has_format else {}), shared)
            if not (song.prompt or song.arguments.layout):
                raise MusicLayoutError("It has no prompt.")
            take_seeds(song.arguments.seed, song.arguments.takes)
            song.recipe = _recipe(song.arguments, columns.defaults)
            _claim_names(song, owners)
        except (MusicLayoutError, OSError, RuntimeError) as error:  # the last for the home folder of nobody
            song.problem = str(error)
    return songs


def spread_seeds(waiting: Sequence[Song], made: Iterable[tuple[str, int]]) -> None:
    """Rows that say the same and give no seed are meant as different songs. `made` has recipes and their seeds."""
    used = {*made, *((song.recipe, song.arguments.seed) for song in waiting if song.has_own_seed)}
    for song in waiting:
        while not song.has_own_seed and (song.recipe, song.arguments.seed) in used:
            song.arguments.seed += 1
        used.add((song.recipe, song.arguments.seed))


def _claim_names(song: Song, owners: dict[str, int]) -> None:
    keys = list(map(name_key, [song.name, *song.files]))
    if earlier := [owners[key] for key in keys if key in owners]:
        raise MusicLayoutError(f"Its name, or one of its files, is already that of row {earlier[0]}.")
    owners.update(dict.fromkeys(keys, song.row))


def _recipe(arguments: Namespace, defaults: Namespace) -> str:
    """Defaults are left out, so that a release with more options takes the same songs for done."""
    chosen = {
        name: _contents(value)
        for name, value in vars(arguments).items()
        if name not in _NOT_HEARD and value != getattr(defaults, name, value)
    }
    return hashlib.sha256(json.dumps(chosen, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _contents(value: object) -> object:
    """A file counts by its size and its beginning, which is all of a text. So a project's folder can be moved."""
    if isinstance(value, list):
        return list(map(_contents, value))
    if not (isinstance(value, Path) and value.is_file()):
        return value
    with value.open("rb") as file:
        return [value.stat().st_size, hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()]
