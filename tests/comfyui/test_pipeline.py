"""The generation nodes in a real ComfyUI, through its API."""

import io
import json
import re
from pathlib import Path

import mido
import numpy as np
import pytest

from musiclayout.generation import compose, load_take, plan, render

from ..training.music import run, write_midi
from .graphs import audio_of, node, previewed, song_graph
from .server import PACK

PROMPT = "upbeat pop, 12 seconds at 120 bpm, drums come in at 0:06"


def test_every_node_has_its_place_and_a_help_page(comfy):
    ours = {name: info for name, info in comfy.json("/object_info").items() if "Renamed-pack" in info["python_module"]}
    assert all(
        name.startswith("MusicLayout") and info["category"] == "audio/MusicLayout" for name, info in ours.items()
    )
    assert set(ours) == {path.stem for path in (PACK / "web" / "docs").glob("*.md")}
    assert ours["MusicLayoutLoadModel"]["input"]["required"]["model"][1]["default"] == "ace-step-1.5-turbo"


def test_the_nodes_give_the_audio_of_the_python_api(comfy, mini):
    graph = song_graph("mini", PROMPT) | {"stock": {"class_type": "PreviewAudio", "inputs": {"audio": ["render", 1]}}}
    result = comfy.run(graph)
    expected = render(mini, *compose(mini, PROMPT, plan(mini, PROMPT))).waveform.T.numpy()
    for record in (previewed(result)[0], result.outputs["stock"]["audio"][0]):
        samples, rate = audio_of(comfy, record)
        assert (samples.shape, rate) == ((12 * 48_000, 2), 48_000)
        assert np.linalg.norm(samples - expected) < 0.02 * np.linalg.norm(expected)
    assert {"codes", "render"} <= {message["node"] for message in result.progress}


def test_a_render_setting_never_reruns_the_lm_and_sweeps_multiply(comfy):
    comfy.run(song_graph("mini", PROMPT, codes={"takes": 2}))
    result = comfy.run(song_graph("mini", PROMPT, codes={"takes": 2}, render={"sweep": "1,1,1; 1,2,1"}))
    assert {"plan", "codes"} <= result.cached
    assert len({take["title"].partition("·")[2] for take in previewed(result)}) == 4


def test_a_list_of_prompts_gives_a_plan_for_each(comfy):
    graph = song_graph("mini", ["prompts", 0]) | {
        "prompts": node("Prompts", prompts="rock, 4 seconds\n\nambient, 6 seconds")
    }
    layouts = [json.loads(take["layout"]) for take in previewed(comfy.run(graph))]
    assert [layout["sections"][-1]["end"] for layout in layouts] == [4, 6]


def test_rank_pick_save_load_and_redo(comfy):
    graph = song_graph("mini", PROMPT, codes={"takes": 3}) | {
        "rank": node("Rank", takes=["render", 0]),
        "preview": node("Preview", takes=["rank", 0]),
        "pick": node("Pick", takes=["rank", 0], number=2),
        "save": node("SaveTake", take=["pick", 0], filename_prefix="cues/my cue", format="wav"),
        "best": node("Pick", takes=["rank", 0], number=1),
        "again": node("SaveTake", take=["best", 0], filename_prefix="cues/my cue", format="wav"),
        "midi": node("SaveMidi", model=["model", 0], take=["pick", 0], filename_prefix="cues/my cue"),
    }
    result = comfy.run(graph)
    scores = [take["notes"][0].partition(",")[0] for take in previewed(result)]
    assert scores == sorted(scores, reverse=True)
    assert ["take 1" in take["notes"][-1] for take in previewed(result)] == [False, True, True]
    (saved,), (again,) = (result.outputs[name]["audio"] for name in ("save", "again"))
    assert saved["filename"] != again["filename"]
    take = load_take(comfy.base_directory / "output" / "cues" / saved["filename"])
    assert previewed(result)[1]["title"].endswith(take.title)
    assert mido.MidiFile(file=io.BytesIO(comfy.fetch(result.outputs["midi"]["files"][0]))).length == pytest.approx(12)

    redone = comfy.run(
        {
            "model": graph["model"],
            "load": node("LoadTake", file=f"cues/{saved['filename']} [output]"),
            "redo": node("Redo", model=["model", 0], take=["load", 0], sections="s0", seed=0, takes=1),
            "save": node("SaveTake", take=["redo", 0], filename_prefix="redone", format="flac"),
        }
    )
    (old, _), (new, _) = audio_of(comfy, saved), audio_of(comfy, redone.outputs["save"]["audio"][0])
    assert np.array_equal(old[7 * 48_000 :], new[7 * 48_000 :]) and not np.array_equal(old, new)


def test_a_cards_seeds_make_its_take_again(comfy):
    def graph(**inputs):
        return song_graph("mini", "rock, 3 seconds", **inputs)

    third = previewed(comfy.run(graph(codes={"seed": 5, "takes": 3}, render={"seed": 8})))[2]
    seed, render_seed = map(int, re.search(r"seed (\d+), render seed (\d+)", third["title"]).groups())
    (alone,) = previewed(comfy.run(graph(codes={"seed": seed}, render={"seed": render_seed})))
    assert np.array_equal(audio_of(comfy, alone)[0], audio_of(comfy, third)[0])


def test_redo_says_what_it_remade_keeps_its_takes_on_disk_and_refuses_another_songs_layout(comfy):
    graph = song_graph("mini", PROMPT)
    inputs = {"model": ["model", 0], "take": ["render", 0], "sections": "s0", "seed": 0, "takes": 2}
    graph |= {"redo": node("Redo", **inputs), "redone": node("Preview", takes=["redo", 0])}
    result = comfy.run(graph | {"stock": {"class_type": "PreviewAudio", "inputs": {"audio": ["redo", 1]}}})
    old, first, second = (audio_of(comfy, each)[0] for each in previewed(result) + previewed(result, "redone"))
    assert np.array_equal(old[-48_000:], second[-48_000:]) and not np.array_equal(first, second)
    assert result.outputs["redo"]["text"][0].startswith("Remade s0 (") and len(result.outputs["stock"]["audio"]) == 2
    if (mappings := Path(f"/proc/{comfy.process_id}/maps")).exists():
        assert mappings.read_text().count(".samples") == 4

    graph["other"] = node("Plan", model=["model", 0], prompt="waltz, 40 seconds at 90 bpm", seed=0)
    result = comfy.run(graph | {"redo": node("Redo", **inputs, layout=["other", 0])})
    assert "would replace the whole song" in str(result.error)


def test_cancel_stops_the_lm_and_the_next_run_works(comfy):
    def cancel(message):
        if message["node"] == "codes":
            comfy.interrupt()

    result = comfy.run(song_graph("mini", "ten minutes of techno", codes={"takes": 8}), on_progress=cancel)
    assert result.interrupted and "render" not in result.executed
    assert previewed(comfy.run(song_graph("mini", "rock, 4 seconds")))


def test_notices_and_errors_reach_the_node(comfy):
    result = comfy.run(song_graph("mini", "pop, 20 seconds", plan={"lyrics": "[Verse]\nOne line\nand another"}))
    assert "does not sing" in result.outputs["codes"]["text"][0]
    error = comfy.run(song_graph("mini", "pop", plan={"instruments": "pianno"})).error
    assert error["node_id"] == "plan" and "pianno" in error["exception_message"]


def test_a_take_is_read_only_from_comfyuis_folders(comfy):
    graph = {"load": node("LoadTake", file="../comfyui.log"), "preview": node("Preview", takes=["load", 0])}
    assert "outside ComfyUI's input folder" in comfy.run(graph).error["exception_message"]


def test_ace_step_runs_under_comfyuis_memory_manager_with_reference_audio(comfy, ace_step_files):
    graph = song_graph("ace-step-1.5-turbo", "pop, 4 seconds", render={"reference_audio": ["sketch", 1]})
    sketch = song_graph("mini", "pop, 4 seconds")
    graph |= {
        "mini": sketch["model"],
        "notes": node("Codes", **sketch["codes"]["inputs"] | {"model": ["mini", 0]}),
        "sketch": node("Render", **sketch["render"]["inputs"] | {"model": ["mini", 0], "codes": ["notes", 0]}),
    }
    result = comfy.run(graph)
    first, _ = audio_of(comfy, previewed(result)[0])
    assert first.shape == (4 * 48_000, 2) and result.outputs["codes"]["text"] == []
    assert "Requested to load MusicLayoutDiT" in (comfy.base_directory / "comfyui.log").read_text()

    comfy.request("/free", {"unload_models": True})
    graph["render"]["inputs"]["steps"] = 8  # the default, so it must render the same after the eviction
    assert np.array_equal(audio_of(comfy, previewed(comfy.run(graph))[0])[0], first)


def test_a_tuned_lm_and_a_renderer_lora_load_with_no_conversion(comfy, ace_step_files, tmp_path):
    models, music, data = comfy.base_directory / "models", tmp_path / "music", tmp_path / "data"
    music.mkdir()
    for root in (60, 62):
        write_midi(music / f"{root}.mid", root)
    base = ["--model", models / "diffusion_models" / "acestep_v1.5_sft.safetensors", "--models", models]
    tuning = [*base, "--dataset", data, "--epochs", 1, "--lora-rank", 2, "--learning-rate", 0.02]
    assert run("dataset", music, "-o", data, *base) == 0
    assert run("train", "lm", *tuning, "--stage-1-epochs", 0, "-o", models / "musiclayout" / "my-lm") == 0
    assert run("train", "renderer", *tuning, "-o", models / "loras" / "my-lora") == 0

    graph = song_graph("ace-step-1.5-sft", "pop, 4 seconds", render={"steps": 2})
    graph["model"]["inputs"]["lm"] = "musiclayout/my-lm"
    without, _ = audio_of(comfy, previewed(comfy.run(graph))[0])
    graph["lora"] = node("Lora", lora="loras/my-lora", strength=1)
    graph["model"]["inputs"]["loras"] = ["lora", 0]
    merged, _ = audio_of(comfy, previewed(comfy.run(graph))[0])
    assert without.shape == merged.shape == (4 * 48_000, 2) and not np.array_equal(without, merged)
