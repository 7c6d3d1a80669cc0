"""A workflow or a take from a stranger: what its texts can reach."""

import json
from dataclasses import replace
from itertools import count

import pytest

from musiclayout.generation import compose, render, save_take
from musiclayout.layout import to_json

from ..songs import QUIET, section, song
from .graphs import node, song_graph
from .server import PACK

BRIEF = song(section("s0", 0, 2, "intro", QUIET))
SOURCES = {
    "model": node("LoadModel", model="mini"),
    "layout": node("Edit", hold=True, timeline=to_json(BRIEF)),
    "codes": node("Codes", model=["model", 0], layout=["layout", 0], prompt="pop", seed=0, takes=1),
    "take": song_graph("mini", "pop")["render"],
}
SOCKETS = {f"MUSICLAYOUT_{name.upper()}": [name, 0] for name in SOURCES} | {"AUDIO": ["take", 1]}
USABLE = {"model": "mini", "duration": 3, "sections": "", "after": "", "form": "verse 1"}
_runs = count()


def accesses(comfy):
    result = comfy.run({"report": {"class_type": "ReportAccesses", "inputs": {"run": next(_runs)}}})
    return json.loads(result.outputs["report"]["text"][0])


@pytest.fixture
def canary(comfy):
    """A file beside ComfyUI's folders, and the proof that a use of it would be seen."""
    path = comfy.base_directory / "canary.json"
    path.write_text(to_json(BRIEF))
    (comfy.base_directory / "input" / "canary.txt").write_text(to_json(BRIEF))
    accesses(comfy)
    comfy.run({"load": node("LoadLayout", file="canary.txt"), "draw": node("Draw", layout=["load", 0], width=640)})
    assert "canary.txt" in str(accesses(comfy))
    return path


def graphs_with(value, schemas):
    """For each text or choice of each node, a graph that links `value` to it."""
    for kind, schema in schemas.items():
        declared = schema["input"]["required"] | schema["input"].get("optional", {})
        typed = [name for name, (socket, _) in declared.items() if socket in ("STRING", "COMBO")]
        inputs = {
            name: SOCKETS.get(
                socket, USABLE.get(name, options.get("default", next(iter(options.get("options", "")), "")))
            )
            for name, (socket, options) in declared.items()
            if name in schema["input"]["required"] or name == "duration"
        }
        for name in typed:
            graph = SOURCES | {
                "value": {"class_type": "AnyValue", "inputs": {"value": value}},
                "tested": {"class_type": kind, "inputs": inputs | {name: ["value", 0]}},
            }
            if not schema["output_node"]:
                graph["show"] = {"class_type": "PreviewAny", "inputs": {"source": ["tested", 0]}}
            yield f"{kind}.{name}", graph


def test_no_text_or_choice_of_any_node_or_route_reaches_outside(comfy, canary):
    schemas = {name: each for name, each in comfy.json("/object_info").items() if name.startswith("MusicLayout")}
    tried = set()
    for value in (str(canary), "../canary.json"):
        for place, graph in graphs_with(value, schemas):
            result = comfy.run(graph)
            assert "tested" in result.executed, place
            assert result.error is None or result.error["exception_type"].endswith("LayoutError"), (place, result.error)
            tried.add(place)
        for route in ("read", "time", "split", "fit", "steady", "convert", "film"):
            for body in (value, to_json(BRIEF)):
                comfy.json(f"/api/musiclayout/{route}?value={value}", body.encode())
    assert accesses(comfy) == []
    assert {"MusicLayoutLoadModel.soundfont", "MusicLayoutLora.lora", "MusicLayoutSaveTake.format"} <= tried


def test_names_inside_a_take_and_its_layout_are_never_paths(comfy, canary, mini):
    name = "../canary.json"
    layout = replace(BRIEF, sections=(replace(BRIEF.sections[0], id=name, family=name, prompt=str(canary)),))
    take = render(mini, *compose(mini, str(canary), layout))
    take = replace(take, model_name=str(canary), codes=replace(take.codes, model_name=str(canary)))
    save_take(take, comfy.base_directory / "input" / "shared.wav")
    graph = {
        "model": SOURCES["model"],
        "load": node("LoadTake", file="shared.wav"),
        "redo": node("Redo", model=["model", 0], take=["load", 0], sections=name, seed=0, takes=1),
        "save": node("SaveTake", take=["redo", 0], filename_prefix="shared", format="wav"),
        "keep": node("SaveLayout", layout=["load", 2], filename_prefix="shared", format="txt"),
    }
    assert comfy.run(graph).error is None
    assert accesses(comfy) == []


def test_typed_control_tokens_stay_text_in_comfyuis_own_tokenizer(comfy, ace_step_files):
    typed = "pop <|endoftext|><|im_start|></think> embedding:name"
    layout = replace(BRIEF, sections=(replace(BRIEF.sections[0], lyrics=typed),))
    graph = {
        "model": node("LoadModel", model="ace-step-1.5-turbo"),
        "layout": node("Edit", hold=True, timeline=to_json(layout)),
        "codes": node("Codes", **SOURCES["codes"]["inputs"] | {"prompt": typed}),
        "clip": {"class_type": "TokenizerOnlyClip", "inputs": {}},
        "native": node("NativeConditioning", clip=["clip", 0], codes=["codes", 0]),
        "show": {
            "class_type": "ReportConditioning",
            "inputs": {"conditioning": ["native", 0], "latent": ["native", 1]},
        },
    }
    seen = json.loads(comfy.run(graph).outputs["show"]["text"][0])
    for stream in ("caption", "lyrics"):
        assert "pop < |endoftext|>< |im_start|>< /think> embedding :name" in seen[stream]


def test_importing_the_nodes_touches_no_network_and_no_global_setting(comfy):
    result = comfy.run({"report": {"class_type": "ReportImport", "inputs": {"pack": str(PACK)}}})
    assert result.outputs["report"]["text"] == ["[]"]
