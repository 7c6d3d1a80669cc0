"""Conform to Layout and Insist on Layout, through ComfyUI's API."""

from dataclasses import replace

from musiclayout.layout import parse_layout, write_layout

from ..songs import SHORT
from .graphs import audio_of, node, previewed, song_graph


def test_takes_and_stock_audio_are_conformed_and_insisted_on(comfy):
    intro, chorus = SHORT.sections
    late = replace(SHORT, sections=(replace(intro, end_s=4.3), replace(chorus, start_s=4.3, end_s=10.25)))
    for name, layout in (("short", SHORT), ("late", late)):
        write_layout(layout, comfy.base_directory / "input" / f"conform_{name}.json")
    graph = song_graph("mini", "upbeat pop", codes={"seed": 1}, render={"insist": 1}) | {
        "plan": node("LoadLayout", file="conform_short.json"),
        "late": node("LoadLayout", file="conform_late.json"),
        "take": node("Conform", song=["render", 0], layout=["late", 0]),
        "insist": node("Insist", model=["model", 0], take=["take", 0], rounds=1),
        "preview": node("Preview", takes=["insist", 0]),
        "audio": node("Conform", song=["render", 1], layout=["late", 0], stretch=1),
        "heard": {"class_type": "PreviewAudio", "inputs": {"audio": ["audio", 1]}},
    }
    result = comfy.run(graph)
    (record,) = previewed(result)
    assert parse_layout(record["layout"]) == late and len(audio_of(comfy, record)[0]) == 492_000
    assert "is now on time" in result.outputs["take"]["text"][0]
    assert "the limit is 1%" in result.outputs["audio"]["text"][0]
    assert all("section fails" in result.outputs[name]["text"][0] for name in ("render", "insist"))
    assert len(audio_of(comfy, result.outputs["heard"]["audio"][0])[0]) == 492_000
