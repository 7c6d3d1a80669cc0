"""What became of each row: a line for each take, as a table for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from ...files import write_bytes
from ...generation.song_names import name_key
from .folder import Record
from .songs import Song

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms


@dataclass(frozen=True)
class Entry:
    row: int | None  # None for a song of an earlier list
    name: str
    status: Literal["done", "waiting", "failed"]
    file: str = ""
    seed: int | None = None  # with it and one take, `generate` makes this take again
    score: float | None = None
    duration: float | None = None
    bpm: float | None = None
    key: str = ""
    model: str = ""
    prompt: str = ""
    notes: str = ""


def entries_of(songs: Iterable[Song], records: Mapping[str, Record]) -> list[Entry]:
    entries: list[Entry] = []
    others = dict(records)
    for song in songs:
        record = records.get(name_key(song.name))
        if record and record.recipe == song.recipe and not song.problem:
            entries += _takes(song.row, others.pop(name_key(song.name)))
        else:
            status: Literal["failed", "waiting"] = "failed" if song.problem else "waiting"
            entries.append(Entry(song.row, song.name, status, prompt=song.prompt, notes=song.problem))
    return entries + [entry for record in others.values() for entry in _takes(None, record)]


def write_manifest(path: Path, entries: Iterable[Entry]) -> None:
    text = io.StringIO()
    # With every text in quotes, it stays one cell in a spreadsheet that also splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in fields(Entry))
    writer.writerows(map(_as_text, astuple(entry)) for entry in entries)
    write_bytes(path, text.getvalue().encode("utf-8-sig", "replace"))  # Excel knows UTF-8 only by its mark


def _takes(row: int | None, record: Record) -> Iterator[Entry]:
    facts = (round(record.duration_s, 3), round(record.bpm, 3), record.key, record.model, record.prompt)
    for take in record.takes:
        score = None if take.score is None else round(take.score, 2)
        notes = " | ".join([*record.notes, *take.faults])
        yield Entry(row, record.name, "done", take.file, take.seed, score, *facts, notes)


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
