"""Where a command writes. It replaces only the file that was named, and never an input of another kind."""

import re
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import check_writable, read_json, write_bytes, write_new


def add_output(parser: ArgumentParser, kinds: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=kinds)


def add_output_folder(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help=summary)


@dataclass(frozen=True)
class Output:
    """The named file, or with a `number`, a new one beside it: cue.wav gives cue-01.wav."""

    named: Path
    number: int | None = None

    def write(self, data: bytes) -> Path:
        """Returns where. A number that another run has taken meanwhile is passed over."""
        if self.number is None:
            write_bytes(self.named, data)
            return self.named
        return next(path for number in count(self.number) if write_new(path := _numbered(self.named, number), data))


def checked_outputs(arguments: Namespace, n_files: int, replaces: str = "") -> list[Output]:
    """Several files are numbered on from those that are there already."""
    path = arguments.output
    if n_files == 1:
        check_writable(path)
        protect_inputs(arguments, replaces)
        return [Output(path)]
    check_writable(_numbered(path, 0))
    name = re.compile(rf"{re.escape(path.stem)}-([0-9]{{2,4}}){re.escape(path.suffix)}", re.IGNORECASE)
    last = max((int(match[1]) for each in path.parent.iterdir() if (match := name.fullmatch(each.name))), default=0)
    return [Output(path, number) for number in range(last + 1, last + 1 + n_files)]


def protect_inputs(arguments: Namespace, replaces: str = "") -> None:
    """Call it before any work. Every path argument is an input; `replaces` names one of the output's own kind."""
    path = arguments.output
    for name, value in vars(arguments).items():
        if name not in ("output", replaces) and isinstance(value, Path) and _is_same_file(path, value):
            raise MusicLayoutError(f"Cannot write {path}: it is this command's {name} file. Choose another name.")


def check_own_record(path: Path, own_key: str) -> None:
    """For a JSON file that a command keeps in its output folder: only an earlier run's, known by a key, is replaced."""
    if path.is_file():
        with suppress(MusicLayoutError):
            if own_key in read_json(path):
                return
        raise MusicLayoutError(f"{path} would be replaced, and this command did not write it. Choose another folder.")


def _numbered(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number:02}")


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return False
