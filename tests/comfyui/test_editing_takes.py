"""Locking, rearranging and stems in a real ComfyUI, through its API."""

import numpy as np

from musiclayout.generation import load_take

from .graphs import audio_of, node, previewed, song_graph

PROMPT = "upbeat pop, 8 seconds at 120 bpm, drums and bass throughout"
SHARED = {"model": ["model", 0], "seed": 0}


def test_a_locked_take_follows_its_layout_and_nothing_else_is_made(comfy):
    def graph(locked, layout, seed=0):
        lock = node("Lock", **SHARED, takes=["render", 0], layout=[layout, 0], locked=locked)
        return song_graph("mini", PROMPT, codes={"takes": 2, "seed": seed}) | {
            "edit": node(
                "ChangeRoles", layout=["plan", 0], action="remove", roles="drums", sections="", start="", end=""
            ),
            "lock": lock,
            "preview": node("Preview", takes=["lock", 0]),
        }

    _, liked = previewed(comfy.run(graph("", "plan")))
    name = comfy.json("/musiclayout/keep", liked["filename"].encode())["name"]
    (same,) = previewed(comfy.run(graph(name, "plan")))
    assert np.array_equal(audio_of(comfy, same)[0], audio_of(comfy, liked)[0])

    result = comfy.run(graph(name, "edit", seed=5))
    (edited,) = previewed(result)
    assert "drums" not in edited["layout"] and "codes" not in result.executed
    before, after = (load_take(comfy.base_directory / "temp" / each["filename"]) for each in (liked, edited))
    assert after.latents.equal(before.latents) and not after.waveform.equal(before.waveform)
    assert "Press Unlock" in comfy.run(graph("gone.wav", "plan")).error["exception_message"]


def test_stems_are_a_list_of_audio_that_adds_up_to_a_redone_take(comfy):
    graph = song_graph("mini", PROMPT) | {
        "redo": node("Redo", **SHARED, take=["render", 0], sections="", takes=1, parts="bass", append="bridge 1"),
        "preview": node("Preview", takes=["redo", 0]),
        "stems": node("Stems", model=["model", 0], take=["redo", 0]),
        "save": {"class_type": "SaveAudio", "inputs": {"audio": ["stems", 0], "filename_prefix": ["stems", 1]}},
    }
    result = comfy.run(graph)
    take, files = audio_of(comfy, previewed(result)[0])[0], result.outputs["save"]["audio"]
    assert len(take) == 10 * 48_000 and {"bass", "drums"} <= {each["filename"].split("_0")[0] for each in files}
    assert np.linalg.norm(sum(audio_of(comfy, each)[0] for each in files) - take) < 0.01 * np.linalg.norm(take)
