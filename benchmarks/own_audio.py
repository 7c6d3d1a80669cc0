"""Times a redo of a recording: `python -m benchmarks.own_audio`.

The checkpoint is small and random, so the figures are those of our own work and say nothing of the published networks.
"""

import tempfile
from functools import partial
from pathlib import Path

import soundfile

from musiclayout import generation
from tests.comfyui.graphs import node
from tests.comfyui.server import start_comfy
from tests.comfyui_host import find_comfyui_host
from tests.random_checkpoints import write_checkpoints

from .features import PROMPT, CommandLine, Nodes, even_layout, row, seconds

MODEL = "ace-step-1.5-turbo"
SONGS = ((30, 3), (240, 12))  # seconds, sections


def by_api(model, recording):
    generation.redo(model, generation.take_from_audio(model, recording, PROMPT), sections="s0")


def by_nodes(nodes, name):
    nodes.run(
        {
            "model": node("LoadModel", model=MODEL),
            "audio": {"class_type": "LoadAudio", "inputs": {"audio": name}},
            "take": node("AudioToTake", model=["model", 0], audio=["audio", 0], prompt=PROMPT),
            "redo": node("Redo", model=["model", 0], take=["take", 0], sections="s0", seed=0, takes=1),
            "preview": node("Preview", takes=["redo", 0]),
        }
    )


def main():
    mini = generation.load_model("mini")
    with tempfile.TemporaryDirectory() as scratch:
        models = Path(scratch, "models")
        write_checkpoints(models, "split")
        model = generation.load_model(MODEL, search_folders=[models], download=False)
        with start_comfy(find_comfyui_host(), Path(scratch)) as comfy:
            command_line, nodes = CommandLine(Path(scratch, "input")), Nodes(comfy)
            print("| Seconds | Command line | Python | Nodes | Command's peak GB |\n|---|---|---|---|---|")
            for duration_s, n_sections in SONGS:
                take = generation.render(mini, *generation.compose(mini, PROMPT, even_layout(duration_s, n_sections)))
                name = f"{duration_s}.wav"
                soundfile.write(command_line.folder / name, take.waveform.T, take.sample_rate)
                options = ("--sections", "s0", "--model", MODEL, "--models", models, "-o", "new.wav")
                fronts = (
                    partial(command_line.run, "redo", name, *options),
                    partial(by_api, model, generation.Recording(name, take.waveform, take.sample_rate)),
                    partial(by_nodes, nodes, name),
                )
                row(f"Redo a section of {duration_s} s", *[seconds(each, 1) for each in fronts], command_line.peak_gb)


if __name__ == "__main__":
    main()
