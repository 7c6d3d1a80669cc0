"""Times conforming a song whose every section is off, and four rounds of insisting on `mini-base`."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from musiclayout import generation
from musiclayout.layout import write_layout
from tests.comfyui.graphs import node
from tests.comfyui.server import start_comfy
from tests.comfyui_host import find_comfyui_host

from .features import PROMPT, CommandLine, Nodes, even_layout, row, seconds

SONGS = ((30, 3), (240, 12))  # seconds, sections


def off(layout):
    """Every other boundary is 0.3 s later."""
    late_s = [0.3 * (index % 2) for index in range(len(layout.sections))] + [0]
    moved = zip(layout.sections, late_s, late_s[1:], strict=False)
    sections = tuple(replace(each, start_s=each.start_s + a, end_s=each.end_s + b) for each, a, b in moved)
    return replace(layout, sections=sections)


def by_nodes(nodes, name, work):
    loaded = {
        "model": node("LoadModel", model="mini-base"),
        "take": node("LoadTake", file=f"{name}.wav"),
        "layout": node("LoadLayout", file=f"{name}.json"),
    }
    nodes.run(loaded | {"work": work, "preview": node("Preview", takes=["work", 0])})


def main():
    model = generation.load_model("mini-base")
    with tempfile.TemporaryDirectory() as scratch, start_comfy(find_comfyui_host(), Path(scratch)) as comfy:
        folder, nodes = Path(scratch, "input"), Nodes(comfy)
        command_line = CommandLine(folder)
        print("| Work | Command line | Python | Nodes | Command's peak GB |\n|---|---|---|---|---|")
        for name, n_sections in SONGS:
            take = generation.render(model, *generation.compose(model, PROMPT, even_layout(name, n_sections)))
            generation.save_take(take, folder / f"{name}.wav")
            write_layout(off(take.layout), folder / f"{name}.json")
            works = {
                "conform": (
                    ("conform", f"{name}.wav", "--layout", f"{name}.json"),
                    partial(generation.conform, take, off(take.layout)),
                    node("Conform", song=["take", 0], layout=["layout", 0]),
                ),
                "insist": (
                    ("redo", f"{name}.wav", "--insist", 4),
                    partial(generation.insist, model, take),
                    node("Insist", model=["model", 0], take=["take", 0], rounds=4),
                ),
            }
            for work, (arguments, by_api, own_node) in works.items():
                fronts = (
                    partial(command_line.run, *arguments, "-o", "new.wav"),
                    by_api,
                    partial(by_nodes, nodes, name, own_node),
                )
                row(f"{work}, {name} s", *(seconds(front, 1) for front in fronts), command_line.peak_gb)


if __name__ == "__main__":
    main()
