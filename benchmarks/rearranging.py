"""Times edits of a take on `mini`, beside making it, through the command line, the Python API and the nodes."""

import argparse
import itertools
import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.features import PROMPT, CommandLine, row, seconds
from musiclayout import generation
from musiclayout.layout import to_json
from musiclayout.layout.edits import change_roles
from musiclayout.layout.region import Region
from tests.comfyui.graphs import node, song_graph
from tests.comfyui.server import start_comfy
from tests.comfyui_host import find_comfyui_host

DURATIONS_S = (20, 180)
_seeds = itertools.count(1)  # so that ComfyUI's cache never answers


def edits(layout):
    fullest = max(layout.sections, key=lambda section: len(section.roles))
    added = "mallet_bell:high:med:med"
    return {
        "an instrument removed from one section": change_roles(layout, "remove", "bass", Region(fullest.id)),
        "an instrument removed throughout": change_roles(layout, "remove", "bass"),
        "an instrument added to one section": change_roles(layout, "add", added, Region(fullest.id)),
        "an instrument added throughout": change_roles(layout, "add", added),
    }


def time_all(comfy, duration_s, repeats):
    folder, model = comfy.base_directory, generation.load_model("mini")
    command = CommandLine(folder).run

    def timed(name, *fronts):
        row(f"{duration_s} s: {name}", *(seconds(front, repeats) for front in fronts))

    def make():
        layout = generation.plan(model, PROMPT, duration_s=duration_s)
        return generation.render(model, *generation.compose(model, PROMPT, layout))

    def run(kind, **inputs):
        """Up to the node's result, which is shown as text so that it has to be made."""
        graph = song_graph("mini", PROMPT, plan={"duration": duration_s, "seed": next(_seeds) * 2**32})
        del graph["preview"]
        if kind:
            graph = {"model": graph["model"], "load": node("LoadTake", file="song.wav")}
            if "timeline" in inputs:
                graph["edit"] = node("Edit", timeline=inputs.pop("timeline"), hold=True)
            seed = {} if kind == "Stems" else {"seed": next(_seeds)}
            graph["render"] = node(kind, model=["model", 0], take=["load", 0], **seed, **inputs)
        graph["end"] = {"class_type": "PreviewAny", "inputs": {"source": ["render", 1]}}
        assert not (error := comfy.run(graph).error), error

    timed(
        "making it",
        partial(command, "generate", PROMPT, "--duration", duration_s, "-o", "song.wav"),
        make,
        partial(run, ""),
    )
    take = generation.load_take(shutil.copy(folder / "song.wav", folder / "input"))
    for name, layout in edits(take.layout).items():
        (folder / "edited.json").write_text(to_json(layout))
        timed(
            name,
            partial(command, "redo", "song.wav", "--layout", "edited.json", "-o", "new.wav"),
            partial(generation.redo, model, take, layout),
            partial(run, "Redo", timeline=to_json(layout), layout=["edit", 0], sections="", takes=1),
        )
    timed(
        "three layers",
        lambda: command("game", "song.wav", "--intro-bars", 0, "--stingers", 0, "-o", f"set{next(_seeds)}"),
        partial(generation.layers, model, take),
        partial(run, "Layers", count=3),
    )
    stems = (
        lambda: command("export", "song.wav", "--stems", "-o", f"stems{next(_seeds)}"),
        partial(generation.stems_of, model, take),
        partial(run, "Stems"),
    )
    row(f"{duration_s} s: stems", *(seconds(front, 1) for front in stems))  # ComfyUI would not run the node twice


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the median is given")
    parser.add_argument("--durations", type=int, nargs="+", default=DURATIONS_S, metavar="S")
    arguments = parser.parse_args()
    print("| Seconds | Command line | Python | Nodes |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, start_comfy(find_comfyui_host(), Path(scratch)) as comfy:
        for duration_s in arguments.durations:
            time_all(comfy, duration_s, arguments.repeats)


if __name__ == "__main__":
    main()
