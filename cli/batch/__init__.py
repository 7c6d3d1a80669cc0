"""The command that makes a song from each row of a list, and the same as a function."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tqdm import tqdm

from ...errors import MusicLayoutError
from ...generation.processes import Processes, joined
from ...generation.song_list import column_name
from ...models.progress import Progress, no_progress
from ..progress import terminal_progress
from .columns import Columns, add_song_arguments
from .folder import MANIFEST
from .manifest import Entry
from .running import Batch

__all__ = ["Entry", "make_batch"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Each option is also a column, without its dashes. Given here, it fills that column's empty cells."
    actions = add_song_arguments(parser)
    actions["prompt"].metavar, actions["prompt"].help = "LIST", "a CSV file with a column called prompt"
    actions["output"].metavar, actions["output"].help = "FOLDER", f"gets NAME.wav for each row, and {MANIFEST}"
    actions["takes"].help = "of each song: NAME-01.wav, NAME-02.wav, ..."
    parser.add_argument("--check", action="store_true", help="only check the list")


def run(arguments: Namespace) -> None:
    with joined(arguments.device) as processes, terminal_progress() as progress:
        batch = Batch(Path(arguments.prompt), arguments.output, arguments, progress, tqdm.write)
        if arguments.check and processes.is_main:
            batch.check()
        entries = batch.entries() if arguments.check else batch.run(processes)
    if not processes.is_main:
        return
    if not arguments.check:
        print(f"Seeds and scores are in {arguments.output / MANIFEST}.")
    if failed := [str(entry.row) for entry in entries if entry.status == "failed"]:
        raise MusicLayoutError(f"These rows need mending: {', '.join(failed)}. Then run the same command again.")


def make_batch(
    song_list: str | Path, folder: str | Path, *, progress: Progress = no_progress, **options: object
) -> list[Entry]:
    """Make the songs of a CSV file that `folder` does not have yet, and return the lines of its manifest.

    `options` are those of `musiclayout generate`, such as `model="mini"` or `takes=4`. They fill the empty cells.
    A row that fails raises nothing: its entry has the status "failed", and the reason in `notes`.
    """
    columns = Columns(Path())
    cells = {
        column_name(name): ";".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in options.items()
        if value is not None
    }
    columns.require_known(cells)
    shared = columns.arguments(cells, columns.defaults)
    return Batch(Path(song_list), Path(folder), shared, progress, lambda line: None).run(Processes(shared.device))
