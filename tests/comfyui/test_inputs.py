"""What the nodes' plain inputs show and accept, and that the workflows of 0.1 mean what they meant."""

import json

import pytest
from playwright.sync_api import expect

from .editing import both_frontends
from .graphs import node, previewed, song_graph
from .server import PACK

RELEASED = sorted((PACK / "tests" / "released" / "0.1" / "workflows").glob("*.json"))
# The widgets of 0.1, in the order of their saved values, and the number that stood for auto in each.
SEED = ("seed", "control_after_generate")
STEERING = ("steer_tags", "steer_captions", "steer_reuse", "steer_guide")
SCALES = ("codes_guidance", "lyrics_guidance", "caption_guidance")
NAMES = ("instruments", "banned_instruments", "sections", "events")
RELEASED_WIDGETS = {
    "MusicLayoutLoadModel": ("model", "lm", "variant", "soundfont", "lm_int8"),
    "MusicLayoutPlan": ("prompt", *SEED, "duration", "bpm", "key", "time_signature", "lyrics", *NAMES),
    "MusicLayoutCodes": (
        "prompt",
        *SEED,
        "takes",
        "loop",
        "language",
        "temperature",
        "top_p",
        "lm_guidance",
        *STEERING,
    ),
    "MusicLayoutRender": (*SCALES, *SEED, "steps", "shift", "sweep"),
    "MusicLayoutRedo": ("sections", *SEED, "takes"),
    "MusicLayoutPick": ("number",),
    "MusicLayoutSaveTake": ("filename_prefix", "format"),
}
RELEASED_AUTO = dict.fromkeys((*SCALES, "lm_guidance"), -1) | dict.fromkeys(("duration", "bpm", "steps", "shift"), 0)


def queued(studio):
    return studio.page.evaluate("async () => (await app.graphToPrompt()).output")


def shown(studio, title):
    """The names of the inputs that can be seen on a node."""
    names = studio.on_node(title, "node.widgets.map((w) => w.name)")
    if studio.vue_nodes:
        box = studio.page.locator(f'[data-node-id="{studio.id_of(title)}"]')
        expect(box).to_be_visible()
        return {name for name in names if box.get_by_text(name, exact=True).count()}
    return set(studio.on_node(title, "node.getLayoutWidgets().map((w) => w.name)"))


def released_inputs(workflow):
    """What 0.1 would have queued for each of the pack's nodes, by id, but with "auto" and numbers as they are shown."""
    links = {link[0]: [str(link[1]), link[2]] for link in workflow["links"]}
    for saved in workflow["nodes"]:
        if names := RELEASED_WIDGETS.get(saved["type"]):
            inputs = dict(zip(names, saved["widgets_values"], strict=False))  # some predate lm_int8
            inputs.pop("control_after_generate", None)
            for name in RELEASED_AUTO.keys() & inputs.keys():
                inputs[name] = "auto" if inputs[name] == RELEASED_AUTO[name] else str(inputs[name])
            inputs |= {name: str(inputs[name]) for name in ("temperature", "top_p") if name in inputs}
            yield (
                str(saved["id"]),
                inputs | {each["name"]: links[each["link"]] for each in saved["inputs"] if each["link"]},
            )


@both_frontends
def test_the_workflows_of_the_first_release_queue_what_they_queued(studio):
    assert len(RELEASED) == 10
    for path in RELEASED:
        workflow = json.loads(path.read_bytes())
        studio.open_file(workflow)
        graph = queued(studio)
        assert len(graph) == len(workflow["nodes"]) - 1, path.stem  # all but the note
        for node_id, inputs in released_inputs(workflow):
            now = graph[node_id]["inputs"]
            specs = studio.page.evaluate("(id) => app.graph.getNodeById(id).constructor.nodeData.inputs", node_id)
            defaults = {
                name: specs[name].get("default", specs[name].get("options", [None])[0]) for name in now.keys() - inputs
            }
            assert now == defaults | inputs, path.stem  # inputs that were added since have their defaults


def test_an_old_workflows_settings_stay_in_sight_and_take_effect(studio):
    workflow = json.loads((RELEASED[0].parent / "Quick start.json").read_bytes())
    saved = {each["type"]: each.get("widgets_values") for each in workflow["nodes"]}
    saved["PrimitiveStringMultiline"][0] = "funk"
    saved["MusicLayoutPlan"][3:7] = [4.5, 96, "F# minor", "3/4"]
    saved["MusicLayoutRender"][1] = 0
    studio.open_file(workflow)
    assert {"bpm", "key", "lyrics_guidance"} <= shown(studio, "Plan Layout") | shown(studio, "Render Music")
    assert "temperature" in shown(studio, "Generate Codes")  # 0.9 is no longer the default
    (take,) = studio.queue()["outputs"][studio.id_of("Preview Takes")]["musiclayout_takes"]
    layout = json.loads(take["layout"])
    assert (layout["bpm"], layout["key"], layout["time_signature"]) == (96, "F# minor", "3/4")
    assert layout["sections"][-1]["end"] == 4.5 and take["title"].endswith("guidance 1,0,1")


def test_advanced_inputs_fold_away_and_leave_no_gap(studio):
    studio.build({"plan": {"type": "MusicLayoutPlan", "pos": [200, 160]}})
    assert {"seed", "duration"} <= shown(studio, "plan") and not {"bpm", "events"} & shown(studio, "plan")
    assert studio.vue_nodes or not studio.on_node("plan", "node.isWidgetVisible(node.widgets[4])")
    studio.page.evaluate("app.canvas.draw(true, true)")
    height = studio.on_node("plan", "node.size[1]")

    if studio.vue_nodes:
        studio.page.locator(".lg-node").get_by_text("Show advanced inputs").click()
        expect(studio.page.locator(".lg-node").get_by_text("events", exact=True)).to_be_visible()
    else:
        studio.click_widget("plan", "musiclayout_advanced")
        studio.page.wait_for_function("(height) => app.graph.nodes[0].size[1] > height + 100", arg=height)
        assert {"bpm", "events"} <= shown(studio, "plan")
        studio.on_node("plan", "(node.toggleAdvanced(), app.canvas.draw(true, true))")  # as the node's menu does
        assert studio.on_node("plan", "node.size[1]") == height
    saved = (*RELEASED_WIDGETS["MusicLayoutPlan"], "fps", "start_timecode")
    assert len(studio.workflow()["nodes"][0]["widgets_values"]) == len(saved)


@both_frontends
def test_no_new_node_shows_a_stand_in_for_auto_or_undefined(studio):
    schemas = {name: each for name, each in studio.comfy.json("/object_info").items() if name.startswith("MusicLayout")}
    studio.build({name: {"type": name} for name in schemas})
    values = studio.page.evaluate(
        """app.graph.nodes.flatMap((node) => (node.widgets ?? []).filter((w) => w.serialize !== false)
                                                                  .map((w) => [w.name, String(w.value)]))"""
    )
    assert {name for name, value in values if value in ("-1", "0", "undefined", "null")} == {"seed", "start", "insist"}


@both_frontends
def test_plan_layout_takes_ace_steps_values_by_link(studio):
    sources = {
        "duration": ("Float", 4),
        "bpm": ("Int", -1),
        "key": ("String", "F#m"),
        "time_signature": ("String", "3"),
    }
    nodes = {name: {"type": f"Primitive{kind}", "values": {"value": value}} for name, (kind, value) in sources.items()}
    nodes |= {
        "model": {"type": "MusicLayoutLoadModel", "values": {"model": "mini"}},
        "plan": {"type": "MusicLayoutPlan", "pos": [200, 160], "values": {"prompt": "waltz at 90 bpm"}},
        "edit": {"type": "MusicLayoutEdit"},
    }
    links = [
        ("model", 0, "plan", "model"),
        ("plan", 0, "edit", "layout"),
        *((name, 0, "plan", name) for name in sources),
    ]
    studio.build(nodes, links)
    layout = json.loads(studio.queue()["outputs"][studio.id_of("edit")]["musiclayout_incoming"][0]["value"])
    assert (layout["bpm"], layout["key"], layout["time_signature"]) == (90, "F# minor", "3/4")
    assert layout["sections"][-1]["end"] == 4 and "key" in shown(studio, "plan")


@pytest.mark.parametrize(("metre", "meaning"), [("2", "2/4"), ("4", "4/4"), (6, "6/8")])
def test_an_api_graph_may_hold_ace_steps_values(comfy, metre, meaning):
    values = {"duration": -1, "bpm": -1, "key": "Bb major", "time_signature": metre}
    graph = song_graph("mini", "pop, 4 seconds at 100 bpm", plan=values, codes={"prompt": ["plan", 1]})
    layout = json.loads(previewed(comfy.run(graph))[0]["layout"])
    assert (layout["sections"][-1]["end"], layout["bpm"], layout["time_signature"]) == (4, 100, meaning)
    assert layout["key"] in ("Bb major", "A# major")


@pytest.mark.parametrize(("steps", "message"), [("many", "a number, or auto"), (2.5, "whole"), (999, "1 to 200")])
def test_a_wrong_number_is_named(comfy, steps, message):
    error = comfy.run(song_graph("mini", "pop, 4 seconds", render={"steps": steps})).error["exception_message"]
    assert error.startswith("steps is") and message in error


def test_a_lora_node_without_a_lora_says_what_to_do(comfy):
    graph = song_graph("mini", "pop, 4 seconds")
    graph["name"] = {"class_type": "AnyValue", "inputs": {"value": "none in models/loras"}}
    graph["lora"] = node("Lora", lora=["name", 0], strength=1)
    graph["model"]["inputs"]["loras"] = ["lora", 0]
    assert "No LoRA is chosen" in comfy.run(graph).error["exception_message"]
