"""Times each feature on `mini` through the command line, the Python API and the nodes. Linux only."""

import argparse
import itertools
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from musiclayout import generation
from musiclayout.evaluation.experiments.edited_clips import drawn_shot, random_edit, write_video
from musiclayout.layout import Layout, Role, Section, to_json
from tests.comfyui.browser import Editor, open_studio, start_chromium
from tests.comfyui.clips import write_clip
from tests.comfyui.graphs import node, song_graph
from tests.comfyui.server import PACK_FOLDER, start_comfy
from tests.comfyui_host import find_comfyui_host

PROGRAM = Path(sys.executable).with_name("musiclayout")
PROMPT = "funk"
SONGS = ((10, 3, 1), (10, 3, 16), (240, 12, 1), (600, 60, 1), (120, 6, 16))  # seconds, sections, takes
PLANS_S = (10, 600)
VIDEOS = ((5, 832, 480), (60, 1920, 1080))  # seconds, width, height
REDONE = (240, 12)  # one of its sections lasts 20 s
_BANDS = {
    "verse": "electric_piano:mid:med:med bass:low:med:med drums:low:med:med",
    "chorus": "electric_guitar:mid:dense:high brass:mid:med:high organ:mid:sparse:med bass:low:dense:high "
    "drums:low:dense:high",
    "bridge": "strings:mid:sparse:low sax:mid:med:med bass:low:sparse:low",
}
_seeds = itertools.count(1)  # so that ComfyUI's cache never answers


def even_layout(duration_s, n_sections):
    length_s, labels = duration_s / n_sections, itertools.cycle(_BANDS)
    sections = (
        Section(f"s{n}", n * length_s, (n + 1) * length_s, label, tuple(map(Role.parse, _BANDS[label].split())))
        for n, label in zip(range(n_sections), labels, strict=False)
    )
    return Layout(tuple(sections), 120, "A minor", "4/4")


class CommandLine:
    """A whole process each time, from start-up on."""

    def __init__(self, folder):
        self.folder, self.peak_gb = folder, 0

    def run(self, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(subprocess.Popen([PROGRAM, *map(str, arguments)], cwd=self.folder, **quiet).pid, 0)
        assert status == 0, arguments
        self.peak_gb = usage.ru_maxrss * 1024 / 1e9

    def plan(self, duration_s):
        self.run("plan", PROMPT, "--duration", duration_s, "-o", "plan.json")

    def plan_video(self, path):
        self.run("plan", PROMPT, "--video", path, "-o", "plan.json")

    def song(self, layout, takes):
        (self.folder / "layout.json").write_text(to_json(layout))
        self.run("generate", PROMPT, "--layout", "layout.json", "--takes", takes, "-o", "song.wav")

    def redo(self):
        self.run("redo", "song.wav", "--sections", "s4", "-o", "new.wav")


class Api:
    def __init__(self, folder):
        self.path, self.model = folder / "api.wav", generation.load_model("mini")

    def plan(self, duration_s):
        generation.plan(self.model, PROMPT, duration_s=duration_s)

    def plan_video(self, path):
        generation.plan(self.model, PROMPT, video=path)

    def song(self, layout, takes):
        for codes in generation.compose(self.model, PROMPT, layout, takes=takes):
            self.take = self._finished(generation.render(self.model, codes))

    def redo(self):
        self._finished(*generation.redo(self.model, self.take, sections="s4"))

    def _finished(self, take):
        generation.save_take(take, self.path)
        generation.check(take)
        return take


class Nodes:
    """Up to a preview, which checks each take and writes it as FLAC."""

    def __init__(self, comfy):
        self.comfy = comfy

    def run(self, graph):
        assert not (error := self.comfy.run(graph).error), error

    def plan(self, duration_s):
        graph = song_graph("mini", PROMPT, plan={"duration": duration_s, "seed": next(_seeds)})
        self.run({name: graph[name] for name in ("model", "plan")} | {"edit": _editor(layout=["plan", 0])})

    def plan_video(self, path):
        os.link(path, fresh := path.with_stem(f"clip{next(_seeds)}"))
        graph = song_graph("mini", PROMPT, plan={"footage": ["read", 0]})
        graph = {name: graph[name] for name in ("model", "plan")} | {"edit": _editor(layout=["plan", 0])}
        load = {"class_type": "LoadVideo", "inputs": {"file": fresh.name}}
        self.run(graph | {"load": load, "read": node("ReadVideo", video=["load", 0])})

    def song(self, layout, takes):
        self.graph = song_graph("mini", PROMPT, codes={"takes": takes, "seed": next(_seeds)})
        self.graph["plan"] = _editor(timeline=to_json(layout), hold=True)
        self.run(self.graph)

    def redo(self):
        redo = node("Redo", model=["model", 0], take=["render", 0], sections="s4", seed=next(_seeds), takes=1)
        self.run(self.graph | {"redo": redo, "preview": node("Preview", takes=["redo", 0])})


def _editor(**inputs):
    return node("Edit", **{"timeline": "", "hold": False} | inputs)


def seconds(work, repeats):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


def row(*cells):
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def time_whole_commands(command_line, repeats):
    def timed(name, *arguments):
        row(name, seconds(partial(command_line.run, *arguments), repeats), command_line.peak_gb)

    print("\n| Command | Seconds | Peak GB |\n|---|---|---|")
    for prompt, takes in (("upbeat pop", 1), ("epic orchestral", 1), ("upbeat pop", 8)):
        timed(
            f"{prompt}, 180 s, takes: {takes}", "generate", prompt, "--duration", 180, "--takes", takes, "-o", "a.wav"
        )
    (command_line.folder / "long.json").write_text(to_json(even_layout(600, 60)))
    timed("check, 60 sections", "check", "long.json")
    timed("convert to a picture, 60 sections", "convert", "long.json", "-o", "long.png")
    timed("--help", "--help")


def time_fronts(fronts, repeats):
    def timed(name, method, *arguments):
        times = [seconds(partial(getattr(front, method), *arguments), repeats) for front in fronts]
        row(name, *times, fronts[0].peak_gb)

    for front in fronts:  # loads the weights
        front.song(even_layout(10, 3), 1)
    print("\n| Seconds | Command line | Python | Nodes | Command's peak GB |\n|---|---|---|---|---|")
    for duration_s in PLANS_S:
        timed(f"Plan {duration_s} s", "plan", duration_s)
    for duration_s, n_sections, takes in SONGS:
        timed(
            f"{duration_s} s, {n_sections} sections, takes: {takes}", "song", even_layout(duration_s, n_sections), takes
        )
        if (duration_s, n_sections) == REDONE:
            timed("Redo 20 s of it", "redo")


def time_videos(fronts, folder, repeats):
    edit = random_edit(random.Random(0), drawn_shot, 10)
    print("\n| Seconds | Command line | Python | Nodes | Command's peak GB |\n|---|---|---|---|---|")
    for duration_s, width, height in VIDEOS:
        small = itertools.islice(itertools.cycle(edit.frames), 30 * duration_s)
        frames = (np.asarray(Image.fromarray(each).resize((width, height))) for each in small)
        path = write_video(folder / f"{height}p.mp4", frames, 30)
        times = [seconds(partial(front.plan_video, path), repeats) for front in fronts]
        row(f"Plan to {duration_s} s of {height}p at 30 fps", *times, fronts[0].peak_gb)


_TIME_MOVES = """() => {
  window.moves = [];
  addEventListener("pointermove", () => { window.moveBegan = performance.now(); }, true);
  const panel = document.querySelector(".ml-editor");
  new MutationObserver(() => {
    panel.getBoundingClientRect();  // forces the layout
    if (window.moveBegan) moves.push(performance.now() - moveBegan);
    window.moveBegan = 0;
  }).observe(panel, {subtree: true, childList: true, attributes: true});
}"""


def time_drag(comfy):
    """From a move of the pointer to the timeline's new layout. Painting it is left to the browser."""
    with start_chromium() as browser, open_studio(browser, comfy) as studio:
        for n_sections in (3, 60):
            timeline = to_json(replace(even_layout(10 * n_sections, n_sections), bpm=None))
            studio.build({"edit": {"type": "MusicLayoutEdit", "pos": [100, 160], "values": {"timeline": timeline}}})
            editor, mouse = Editor(studio), studio.page.mouse
            start, end = editor.point(10), editor.point(18)
            mouse.move(*start)
            mouse.down()
            studio.page.evaluate(_TIME_MOVES)
            mouse.move(*end, steps=40)
            moves_ms = studio.page.evaluate("moves")
            mouse.up()
            assert editor.spans()[0][2] > 15
            print(f"Dragging a boundary, {n_sections} sections: {statistics.median(moves_ms):.1f} ms a move")


def time_film(comfy):
    """Until the editor can show a clip that it has not seen before."""
    for length_s, size in ((10, (360, 640)), (60, (1080, 1920))):
        write_clip(comfy.base_directory / "input" / f"{length_s}.mp4", length_s, size=size)
        taken_s = seconds(partial(comfy.json, "/api/musiclayout/film", f"{length_s}.mp4".encode()), 1)
        print(f"The editor's copy of {length_s} s at {size[0]}p: {taken_s:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["commands", "fronts", "video", "editor"], help="default: %(default)s"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the median is given")
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as scratch, start_comfy(find_comfyui_host(), Path(scratch)) as comfy:
        folder = comfy.base_directory
        import_s = re.search(rf"([\d.]+) seconds: .*{PACK_FOLDER}", (folder / "comfyui.log").read_text())[1]
        print(f"Importing the pack, by ComfyUI's log: {import_s} s")
        if "commands" in arguments.parts:
            time_whole_commands(CommandLine(folder), arguments.repeats)
        if "fronts" in arguments.parts:
            time_fronts([CommandLine(folder), Api(folder), Nodes(comfy)], arguments.repeats)
        if "video" in arguments.parts:
            time_videos([CommandLine(folder), Api(folder), Nodes(comfy)], folder / "input", arguments.repeats)
        if "editor" in arguments.parts:
            time_drag(comfy)
            time_film(comfy)


if __name__ == "__main__":
    main()
