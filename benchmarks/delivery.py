"""Times cut and export through the command line, the Python API and the nodes. Linux only."""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

from musiclayout import generation
from tests.comfyui.graphs import node
from tests.comfyui.server import start_comfy
from tests.comfyui_host import find_comfyui_host

from .features import PROMPT, CommandLine, Nodes, even_layout, row, seconds

SONGS = ((30, 3, 15), (240, 12, 30), (240, 12, 180))  # seconds, sections, and the seconds of its cut
_runs = itertools.count(1)  # so that ComfyUI's cache never answers


class Fronts:
    """Each method gives the same work for the command line, Python and the nodes."""

    def __init__(self, comfy, model):
        self.folder, self.model, self.nodes = comfy.base_directory / "input", model, Nodes(comfy)
        self.command_line = CommandLine(self.folder)

    def cut(self, name, duration_s):
        def in_python():
            generation.export(
                generation.cut(self.folder / name, duration_s, model=self.model).song, self.folder / "a.wav"
            )

        def in_nodes():
            source = {"take": ["load", 0], "model": ["model", 0]} if name.endswith(".wav") else {"audio": ["load", 0]}
            graph = {
                "load": node("LoadTake", file=name)
                if "take" in source
                else {"class_type": "LoadAudio", "inputs": {"audio": name}},
                "model": node("LoadModel", model="mini"),
                "cut": node("Cut", duration=duration_s + next(_runs) / 1000, sections="", **source),
                "save": node("ExportAudio", audio=["cut", 0], filename_prefix="a", format="wav"),
            }
            self.nodes.run(graph)

        return partial(self.command_line.run, "cut", name, "--duration", duration_s, "-o", "a.wav"), in_python, in_nodes

    def export(self, name, kind):
        def in_nodes():
            save = node("SaveTake", take=["load", 0], filename_prefix=f"a{next(_runs)}", format=kind, loudness=-14)
            self.nodes.run({"load": node("LoadTake", file=name), "save": save})

        return (
            partial(self.command_line.run, "export", name, "--lufs", -14, "-o", f"a.{kind}"),
            partial(generation.export, self.folder / name, self.folder / f"a.{kind}", generation.ExportSettings(-14)),
            in_nodes,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the median is given")
    repeats, model = parser.parse_args().repeats, generation.load_model("mini")
    with tempfile.TemporaryDirectory() as scratch, start_comfy(find_comfyui_host(), Path(scratch)) as comfy:
        fronts = Fronts(comfy, model)

        def timed(title, works):
            row(title, *(seconds(work, repeats) for work in works), fronts.command_line.peak_gb)

        print("| Seconds | Command line | Python | Nodes | Command's peak GB |\n|---|---|---|---|---|")
        for duration_s, n_sections, cut_s in SONGS:
            take_name, mp3_name = f"{duration_s}.wav", f"{duration_s}.mp3"
            if not (fronts.folder / take_name).exists():
                take = generation.render(model, *generation.compose(model, PROMPT, even_layout(duration_s, n_sections)))
                generation.save_take(take, fronts.folder / take_name)
                generation.export(take, fronts.folder / mp3_name)
                for kind in ("wav", "ogg", "mp3"):
                    timed(f"Export {duration_s} s as {kind}", fronts.export(take_name, kind))
            timed(f"Cut an MP3 of {duration_s} s to {cut_s} s", fronts.cut(mp3_name, cut_s))
            timed(f"Cut a take of {duration_s} s to {cut_s} s", fronts.cut(take_name, cut_s))


if __name__ == "__main__":
    main()
