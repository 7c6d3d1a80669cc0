"""A row's cells as the options of `generate`. The columns come from its parser, so a new option is a new column."""

import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, _AppendAction
from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import NoReturn

from ...errors import MusicLayoutError
from ...generation.song_list import is_lyrics_file, whole_number, yes_or_no
from ...layout.errors import unknown
from ...models import MODEL_NAMES
from .. import generate
from ..model_choice import add_model_arguments

FORMATS = ("wav", "flac", "ogg", "mp3", "mid")


def add_song_arguments(parser: ArgumentParser) -> dict[str, Action]:
    """Those of `generate`, and --format. Returns them by their place in the parsed arguments."""
    generate.add_arguments(parser)
    parser.add_argument("--format", choices=FORMATS, default="wav", type=str.lower, help="of the songs (default: wav)")
    return {action.dest: action for action in parser._actions}


class _RowParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MusicLayoutError(f"{message.removeprefix('argument --')}.")


class Columns:
    """`folder` is the list's. A file that a cell names is looked for there."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._parser = folder, _RowParser(add_help=False, allow_abbrev=False)
        add_song_arguments(self._parser)
        self._options = {
            option.removeprefix("--"): action
            for action in self._parser._actions
            for option in action.option_strings
            if option.startswith("--") and action.dest != "output"
        }
        self.defaults = self._parser.parse_args(["", "--output=."])
        model_parser = ArgumentParser()
        add_model_arguments(model_parser, None)
        self.model_options = list(vars(model_parser.parse_args([])))

    def require_known(self, columns: Iterable[str]) -> None:
        """A misspelt column would otherwise cost a night's songs their option."""
        options = (name for name, action in self._options.items() if action.help != SUPPRESS)
        accepted = ["prompt", "name", "notes", *options]
        for column in columns:
            if column not in (*accepted, *self._options):
                reason = unknown("column", column, accepted)
                raise MusicLayoutError(f"The list has an {reason} Begin a heading with # to have its column ignored.")

    def arguments(self, cells: Mapping[str, str], shared: Namespace) -> Namespace:
        """`shared` with the cells' values in place of its own."""
        arguments, words = copy(shared), []
        for column, cell in cells.items():
            action = self._options.get(column)
            if action is None:
                continue
            if column == "lyrics" and not is_lyrics_file(cell):
                arguments.lyrics = cell
            elif action.nargs == 0 and not yes_or_no(column, cell):
                setattr(arguments, action.dest, action.default)
            else:
                words += self._words(column, cell, action)
        return self._parser.parse_args([*words, "--output=.", "--", cells.get("prompt", "")], arguments)

    def _words(self, column: str, cell: str, action: Action) -> list[str]:
        if action.nargs == 0:
            return [f"--{column}"]
        if action.nargs not in (None, "?"):
            return [f"--{column}", *cell.split()]
        values = re.split(r"\s*[;\n]\s*", cell) if isinstance(action, _AppendAction) else [cell]
        return [f"--{column}={self._value(column, value, action)}" for value in values]

    def _value(self, column: str, cell: str, action: Action) -> object:
        if action.type is int:
            return whole_number(column, cell)
        path = self._folder / Path(cell.strip('"').replace("\\", "/")).expanduser()  # Windows copies a path in quotes
        if action.type is Path:
            return path
        # A model is a name or a path, and a LoRA's path may be followed by its strength.
        is_model = action.dest in self.model_options and action.dest not in ("device", "variant")
        return path if is_model and cell not in MODEL_NAMES and Path(str(path).split("=")[0]).exists() else cell
