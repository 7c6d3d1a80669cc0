"""The layout nodes and the editor's routes, through ComfyUI's API."""

import io
import json
from pathlib import Path

import pytest
from PIL import Image

from musiclayout.layout import INSTRUMENTS, parse_layout, to_text

FOURTEEN = (Path(__file__).parent / "fourteen_sections.json").read_text()
ONE = json.dumps({"sections": [{"start": 0, "end": "0:07.5", "label": "hook", "roles": ["bass:low:med:med"]}]})
EVERYWHERE = {"sections": "", "start": "", "end": ""}


def node(name, **inputs):
    return {"class_type": f"MusicLayout{name}", "inputs": inputs}


def drawn(text):
    return node("Edit", hold=True, timeline=text)


def shown(source):
    """Nodes that put the layout from `source` in the result."""
    show = {"class_type": "PreviewAny", "inputs": {"source": ["json", 1]}}
    return {"json": node("Edit", hold=False, timeline="", layout=[source, 0]), "show": show}


def layout_of(result):
    assert result.error is None
    return parse_layout(result.outputs["show"]["text"][0])


def test_the_default_timeline_is_a_layout(comfy):
    timeline = comfy.json("/object_info/MusicLayoutEdit")["MusicLayoutEdit"]["input"]["required"]["timeline"][1]
    result = comfy.run({"edit": node("Edit", hold=False, timeline=timeline["default"]), **shown("edit")})
    assert len(layout_of(result).sections) == 3


def test_holding_does_not_run_the_input(comfy):
    graph = {"broken": node("LoadLayout", file="missing.json"), **shown("edit")}
    graph["edit"] = node("Edit", hold=True, timeline=ONE, layout=["broken", 0])
    assert layout_of(comfy.run(graph)) == parse_layout(ONE)
    graph["edit"]["inputs"]["hold"] = False
    assert comfy.run(graph).error["node_id"] == "broken"


def test_two_inputs_at_once_are_refused(comfy):
    both = node("Edit", hold=False, timeline="", layout=["one", 0], text=["one", 1])
    assert "Disconnect one" in comfy.run({"one": drawn(ONE), "both": both}).error["exception_message"]


def listed(*entries):
    return json.dumps({"layouts": entries, "version": 1})


def test_a_list_holds_only_its_edits_and_names_the_layout_with_a_mistake(comfy):
    hook, solo, verse = (ONE.replace("hook", label) for label in ("hook", "solo", "verse"))

    def run(timeline, *texts):
        connected = {"text": ["texts", 0]} if texts else {}
        graph = {"texts": node("Prompts", prompts="\n".join(texts)), **shown("edit")}
        return comfy.run(graph | {"edit": node("Edit", hold=True, timeline=timeline, **connected)})

    def labels(result):
        return [parse_layout(text).sections[0].label for text in result.outputs["show"]["text"]]

    mended = listed({"input": hook}, {"input": "{", "edit": solo})
    assert labels(run(mended, verse, "{")) == ["verse", "solo"]
    assert labels(run(mended, verse, verse, verse)) == ["verse", "solo", "verse"], "an edit outlasts a new plan"
    assert labels(run(mended)) == ["hook", "solo"]
    assert labels(run(solo, hook, verse)) == ["solo"], "as in a workflow of 0.1"
    assert run(mended, "{", "[").error["exception_message"].startswith("Layout 2 of 2: Not valid JSON")
    assert "list of layouts is damaged" in run(listed({"input": hook, "edit": 3})).error["exception_message"]


def test_the_edit_nodes_chain(comfy):
    steps = [
        ("ChangeRoles", {**EVERYWHERE, "action": "set", "roles": "drums:low:dense:high", "end": "4"}),
        ("ChangeIntensity", {**EVERYWHERE, "density": "keep", "energy": "less", "instruments": "drums"}),
        ("RewriteForm", {"after": "bar 5", "form": "solo 4"}),
        ("RewriteForm", {"after": "", "form": "", "continuation": ["one", 0]}),
        ("FitLength", {"seconds": 47.5, "whole_bars": True}),
        ("SetTempo", {"tempo": "set", "bpm": 60, "key": "clear", "time_signature": "keep", "keep_bars": True}),
    ]
    graph = {"0": drawn(FOURTEEN), "one": drawn(ONE), **shown(str(len(steps)))}
    graph |= {str(n + 1): node(name, layout=[str(n), 0], **inputs) for n, (name, inputs) in enumerate(steps)}
    layout = layout_of(comfy.run(graph))
    assert [section.label for section in layout.sections] == ["intro", "intro", "solo", "hook"]
    assert [str(role) for role in layout.sections[0].roles] == ["drums:low:dense:med"]
    assert (layout.duration_s, layout.bpm, layout.key, layout.time_signature) == (96, 60, None, "4/4")


def test_a_saved_layout_is_numbered_and_loads_again(comfy, tmp_path):
    def save(text, suffix):
        saver = node("SaveLayout", layout=["edit", 0], filename_prefix=f"{tmp_path.parent.name} ü/cue", format=suffix)
        return comfy.run({"edit": drawn(text), "save": saver}).outputs["save"]

    rounded, exact = save(ONE, "txt"), save(FOURTEEN, "json")
    assert "rounded to whole seconds" in rounded["text"][0]
    assert [saved["files"][0]["filename"] for saved in (rounded, exact)] == ["cue_00001_.txt", "cue_00002_.json"]
    name = "{subfolder}/{filename} [output]".format(**exact["files"][0])
    assert name in comfy.request("/object_info/MusicLayoutLoadLayout").decode("unicode_escape")
    assert layout_of(comfy.run({"load": node("LoadLayout", file=name), **shown("load")})) == parse_layout(FOURTEEN)


def test_a_changed_file_is_read_again(comfy):
    for text in (ONE, to_text(parse_layout(FOURTEEN))):
        (comfy.base_directory / "input" / "changing.txt").write_text(text)
        result = comfy.run({"load": node("LoadLayout", file="changing.txt"), **shown("load")})
        assert layout_of(result) == parse_layout(text)


@pytest.mark.parametrize("name", ["../beside.json", "../beside.json [output]", "{base}/beside.json", "link.json"])
def test_loading_stays_inside_the_folders(comfy, name):
    base = comfy.base_directory
    (base / "beside.json").write_text(ONE)
    (base / "input" / "link.json").unlink(missing_ok=True)
    (base / "input" / "link.json").symlink_to(base / "beside.json")
    result = comfy.run({"load": node("LoadLayout", file=name.format(base=base)), **shown("load")})
    assert "is outside ComfyUI's" in result.error["exception_message"]


@pytest.mark.parametrize(
    ("prefix", "message"),
    [("../escaped", "is outside"), ("{base}/escaped", "is outside"), ("", "needs a name"), ("x" * 300, "Cannot write")],
    ids=["parent", "absolute", "empty", "too long"],
)
def test_saving_stays_inside_the_output_folder(comfy, prefix, message):
    saver = node(
        "SaveLayout", layout=["edit", 0], filename_prefix=prefix.format(base=comfy.base_directory), format="json"
    )
    assert message in comfy.run({"edit": drawn(ONE), "save": saver}).error["exception_message"]
    assert not list(comfy.base_directory.glob("escaped*"))


def test_a_layout_is_drawn(comfy):
    result = comfy.run({"edit": drawn(FOURTEEN), "draw": node("Draw", layout=["edit", 0], width=800)})
    image = Image.open(io.BytesIO(comfy.fetch(result.outputs["draw"]["images"][0])))
    assert (image.width, image.getpixel((0, 0))) == (800, (255, 255, 255))


def test_the_routes_give_the_vocabulary_and_the_grid(comfy):
    assert comfy.json("/api/musiclayout/vocabulary")["instrument"] == list(INSTRUMENTS)
    reading = comfy.json("/api/musiclayout/read", FOURTEEN.replace("4/4", "6/8").encode())
    assert reading["grid"] == {"bar_s": 1.5, "beat_s": 0.25}
    assert dict(reading["derived"])["s12"]["variation"] == "light_var"


@pytest.mark.parametrize(
    ("question", "body", "message", "section"),
    [
        ("read", ONE.replace("hook", "hock").encode(), "Did you mean 'hook'", "s0"),
        ("read", b" " * 1_000_001, "over the limit of 1 MB", None),
        ("read", b"\xff\xfe", "starts with {", None),
        ("time?value=bar+3", ONE.encode(), "needs a tempo", None),
        ("fit?value=soon", ONE.encode(), "Unknown time 'soon'", None),
    ],
    ids=["label", "size", "not text", "bar", "time"],
)
def test_the_routes_name_a_mistake(comfy, question, body, message, section):
    error = comfy.json(f"/api/musiclayout/{question}", body)["error"]
    assert message in error["message"]
    assert error["section"] == section
