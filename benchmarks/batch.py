"""Times a list of 10 s songs on `mini` through the command line, the Python API and the nodes. Linux only."""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.features import PROMPT, CommandLine, Nodes, row, seconds
from musiclayout.cli.batch import make_batch
from tests.comfyui.graphs import node, song_graph
from tests.comfyui.server import start_comfy
from tests.comfyui_host import find_comfyui_host

_numbers = itertools.count()  # so that no cache and no earlier run answers


def table(n_rows):
    return "\n".join(["prompt,seed", *(f'"{PROMPT}, 10 seconds",{next(_numbers)}' for _ in range(n_rows))])


def time_list(comfy, n_rows, repeats):
    folder, seed = comfy.base_directory, {"seed": ["list", 2]}
    (songs := folder / "songs.csv").write_text(table(n_rows))
    command = partial(CommandLine(folder).run, "batch", songs, "-o")
    graph = song_graph("mini", ["list", 0], plan=seed, codes=seed)
    made = []

    def new_folder():
        made.append(folder / f"batch-{next(_numbers)}")
        return made[-1]

    works = (
        lambda: command(new_folder()),
        lambda: make_batch(songs, new_folder()),
        lambda: Nodes(comfy).run(graph | {"list": node("Prompts", prompts=table(n_rows))}),
        lambda: command(made[0]),
        lambda: command(new_folder(), "--check"),
    )
    row(f"{n_rows} rows", *(seconds(work, repeats) for work in works))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[2, 50], help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=1, help="the median is given")
    arguments = parser.parse_args()
    print("| Seconds | Command line | Python | Nodes | Command, run again | --check |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, start_comfy(find_comfyui_host(), Path(scratch)) as server:
        for count in arguments.rows:
            time_list(server, count, arguments.repeats)
