"""A request as people write it, through the nodes of a real ComfyUI."""

import json

import pytest

from musiclayout.generation import load_take

from ..planning.test_composition_plan import CHUNKS
from .graphs import audio_of, node, previewed, song_graph

CAPTION = "A breezy folk-pop tune with brushed drums and a warm piano. It builds gently and drops into a hummed hook."
LYRICS = "[Intro - Piano]\n\n[Verse 1: Duet]\n[en] Salt on the window\n\n[Chorus]\nRow me home\n[Song fades out]\n[End]"


@pytest.mark.parametrize("model", ["mini", "ace-step-1.5-turbo"])
def test_a_song_with_ace_steps_own_values_runs_to_audio(comfy, ace_step_files, model, tmp_path):
    inputs = {"lyrics": LYRICS, "duration": 9, "bpm": 100, "key": "E♭ minor", "time_signature": "4"}
    graph = song_graph(model, CAPTION, plan=inputs | {"banned_instruments": "drums"}, codes={"prompt": ["plan", 1]})
    result = comfy.run(graph)
    (record,) = previewed(result)
    assert audio_of(comfy, record)[0].shape == (9 * 48_000, 2)
    assert result.outputs["plan"]["text"][0].startswith(
        "Understood: 9 s, 100 bpm, Eb minor, 4/4, no drums, lyrics of 3"
    )
    (tmp_path / record["filename"]).write_bytes(comfy.fetch(record))
    take = load_take(tmp_path / record["filename"])
    assert take.codes.conditions.caption.startswith("A breezy folk-pop tune with a warm piano.")
    assert [section.lyrics for section in take.layout.sections] == ["", "Salt on the window", "Row me home"]


def test_a_composition_plan_loads_and_says_what_it_overrules(comfy):
    (comfy.base_directory / "input" / "plan.json").write_text(json.dumps(CHUNKS))
    graph = song_graph("mini", "folk, 30 seconds, no flute", codes={"layout": ["load", 0]})
    del graph["plan"]
    result = comfy.run(graph | {"load": node("LoadLayout", file="plan.json")})
    assert audio_of(comfy, previewed(result)[0])[0].shape == (14 * 48_000, 2)
    assert "The layout overrules what the prompt asks for: 30 s, no woodwind." in result.outputs["codes"]["text"]
