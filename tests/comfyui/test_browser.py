"""The editor and the preview in a real page. What touches ComfyUI's frontend runs on all four; the rest on one."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from .browser import Editor, song_graph
from .editing import EDIT, STARTER, after_a_planner, alone, executed_sections, one_page, plan

FOURTEEN = (Path(__file__).parent / "fourteen_sections.json").read_text()
PREVIEW = {"type": "MusicLayoutPreview", "pos": [100, 160], "size": [900, 640]}
MARKUP = '<img src=x onerror="window.injected=1">'


def test_drag_paint_undo_save_reload_and_queue(studio, request):
    editor = alone(studio)
    assert (studio.page.locator(".lg-node").count() > 0) == studio.vue_nodes
    version = studio.page.evaluate("window.__COMFYUI_FRONTEND_VERSION__")
    assert version.startswith("1.62") == ("newer" in request.node.name)
    position = studio.on_node("edit", "[...node.pos]")

    editor.drag(8, 12.4)
    assert editor.spans() == [("intro", 0, 12), ("chorus", 12, 24), ("outro", 24, 32)]
    assert studio.on_node("edit", "[...node.pos]") == position
    assert studio.value("edit", "hold") is True

    editor.drag(18, 28, "drums", "low")
    painted = [[], ["low:dense:high"], ["low:dense:high"]]
    assert editor.roles("drums") == painted

    editor.press("Control+z")
    assert editor.roles("drums") == [[], ["low:dense:high"], []]
    assert editor.spans()[0] == ("intro", 0, 12)
    editor.press("Control+z")
    assert (editor.spans(), studio.value("edit", "hold")) == (STARTER, False)
    editor.press("Control+y", "Control+Shift+z")
    assert editor.roles("drums") == painted

    editor.click(28)
    editor.press("Control+d", "Delete")  # both are ComfyUI's keys too
    assert studio.page.evaluate("app.graph.nodes.length") == 2
    editor.field("Prompt").fill("last thing typed")
    edited = editor.layout()
    assert len(edited["sections"]) == 3

    studio.reload(once_stored="last thing typed")
    assert Editor(studio).layout() == edited
    saved = studio.workflow()
    alone(studio)
    studio.open_file(saved)
    assert Editor(studio).layout() == edited
    assert executed_sections(studio) == edited["sections"]


def test_an_edit_outlives_a_new_plan_and_going_back_can_be_undone(studio):
    editor = after_a_planner(studio, plan("verse", "chorus"))
    studio.queue()
    assert editor.spans() == [("verse", 0, 8), ("chorus", 8, 16)]
    statuses = dict(studio.queue()["status"]["messages"])
    assert studio.id_of("show") in statuses["execution_cached"]["nodes"], "showing the plan must not cause a rerun"

    editor.drag(8, 4)
    edited = editor.layout()
    expect(editor.panel).to_contain_text("Holding your edit")
    studio.set_value("planner", "value", plan("intro", "hook", "outro"))
    assert executed_sections(studio) == edited["sections"]
    assert editor.layout() == edited

    editor.button("Back to the plan").click()
    assert (editor.spans()[0], studio.value("edit", "hold")) == (("verse", 0, 8), False)
    editor.press("Control+z")
    assert (editor.layout(), studio.value("edit", "hold")) == (edited, True)

    studio.set_value("edit", "hold", False)
    assert [section["label"] for section in executed_sections(studio)] == ["intro", "hook", "outro"]
    studio.open_file(studio.workflow())
    editor.button("Restore my edit").click()
    assert executed_sections(studio) == edited["sections"]


def test_a_take_is_made_and_played(studio):
    studio.build(*song_graph("funk", takes=2, preview_size=[900, 640], timeline=plan("verse", "chorus")))
    assert studio.queue()["status"]["status_str"] == "success"
    expect(studio.page.locator(".ml-take")).to_have_count(2)
    take = studio.page.locator(".ml-take").last
    take.get_by_role("button", name="chorus").click()
    expect(take.get_by_role("slider")).to_have_attribute("aria-valuenow", re.compile(r"^(8\.[1-9]|9\.|1\d\.)"))
    take.get_by_role("button", name="Stop").click()
    expect(take.get_by_role("button", name="Play", exact=True)).to_be_visible()


def test_upload_then_save_shows_a_notice(studio):
    studio.build(
        {
            "load": {"type": "MusicLayoutLoadLayout", "pos": [100, 160]},
            "save": {"type": "MusicLayoutSaveLayout", "pos": [600, 160]},
            "take": {"type": "MusicLayoutLoadTake", "pos": [100, 500]},
        },
        [("load", 0, "save", "layout")],
    )
    assert studio.on_node("take", "node.widgets.map((w) => w.name)") == ["file", "upload"]
    with studio.page.expect_file_chooser() as chooser:
        studio.click_widget("load", "upload")
    chooser.value.set_files({"name": "cue é.json", "mimeType": "application/json", "buffer": FOURTEEN.encode()})
    studio.page.wait_for_function("() => app.graph.nodes.some((node) => node.widgets[0].value === 'cue é.json')")

    history = studio.queue()
    assert studio.comfy.fetch(history["outputs"][studio.id_of("save")]["files"][0]).decode() == FOURTEEN
    expect(studio.page.locator(".ml-notice")).to_be_visible()
    expect(studio.page.locator(".ml-notice")).to_contain_text("Saved audio/MusicLayout_")
    saved = {node["title"]: node["widgets_values"] for node in studio.workflow()["nodes"]}
    assert (saved["load"], saved["save"]) == (["cue é.json"], ["audio/MusicLayout", "json"])
    studio.send_output("save", {})
    expect(studio.page.locator(".ml-notice")).to_have_count(0)


def test_the_editor_keeps_its_size_while_the_properties_panel_is_open(studio):
    editor = alone(studio)
    editor.point(0)
    box = editor.panel.bounding_box()
    toggle = studio.page.get_by_role("button", name="Toggle properties panel").first
    studio.on_node("edit", "app.canvas.selectItems([node])")
    toggle.click()
    expect(studio.page.get_by_test_id("properties-panel")).to_contain_text("hold")
    studio.page.evaluate("app.canvas.draw(true, true)")
    editor.point(0)
    assert editor.panel.bounding_box() == box
    toggle.click()


def test_markup_in_a_shared_workflow_stays_text(studio):
    layout = json.loads(plan("verse", "chorus"))
    layout["sections"][0] |= {"id": MARKUP, "family": MARKUP, "prompt": MARKUP, "lyrics": MARKUP}
    valid = json.dumps(layout)
    layout["sections"][0] |= {"label": MARKUP, "roles": [f"{MARKUP}:{MARKUP}:med:med"]}
    studio.build({"edit": EDIT | {"values": {"timeline": valid}}, "preview": PREVIEW | {"pos": [1020, 160]}})
    studio.open_file(studio.workflow())
    editor = Editor(studio)
    expect(editor.panel.locator(".ml-block").first).to_contain_text(MARKUP)
    expect(editor.field("Lyrics")).to_have_value(MARKUP)

    studio.set_value("edit", "timeline", json.dumps(layout))
    expect(editor.status).to_contain_text("unknown instrument '<img")
    record = tone_record(studio, valid) | {"title": MARKUP, "notes": [MARKUP], "warnings": [MARKUP]}
    studio.send_output("preview", {"musiclayout_takes": [record], "text": [MARKUP]})
    expect(studio.page.locator(".ml-warning")).to_contain_text(MARKUP)
    expect(studio.page.locator(".ml-notice")).to_have_text(MARKUP)
    assert studio.page.locator(".ml-frame img").count() == 0
    assert studio.page.evaluate("window.injected") is None


@one_page
def test_edges_roll_ripple_part_and_snap(studio):
    editor = alone(studio)
    editor.drag(8, 12, holding="Shift")
    assert editor.spans() == [("intro", 0, 12), ("chorus", 12, 28), ("outro", 28, 36)]
    editor.drag(28, 24, holding="Alt")
    assert editor.spans() == [("intro", 0, 12), ("chorus", 12, 24), ("outro", 28, 36)]
    editor.click(26, click_count=2)
    assert editor.spans()[2:] == [("outro", 24, 28), ("outro", 28, 36)]
    editor.drag(12, 33)
    assert editor.spans()[:2] == [("intro", 0, 22), ("chorus", 22, 24)]
    editor.field("Snap").select_option("beat")
    editor.drag(22, 10.6)
    assert editor.spans()[0] == ("intro", 0, 10.5)
    editor.field("Snap").select_option("off")
    editor.drag(10.5, 7.25)
    assert editor.spans()[0][2] == pytest.approx(7.25, abs=0.1)


@one_page
def test_sections_are_split_reordered_repeated_and_deleted(studio):
    editor = alone(studio)
    editor.click(12, "ruler")
    editor.button("Split").click()
    expect(editor.panel.locator(".ml-block")).to_have_count(4)
    assert editor.spans()[1:3] == [("chorus", 8, 12), ("chorus", 12, 24)]
    editor.drag(28, 9)
    assert editor.spans() == [("intro", 0, 8), ("outro", 8, 16), ("chorus", 16, 20), ("chorus", 20, 32)]
    editor.button("Duplicate").click()
    assert [section.get("family") for section in editor.layout()["sections"]] == [None, "fam_0", "fam_0", None, None]
    editor.button("Delete").click(modifiers=["Shift"])
    editor.click(4)
    editor.button("Delete").click()
    editor.button("Add").click()
    assert editor.spans() == [("outro", 0, 8), ("outro", 8, 16), ("chorus", 24, 28), ("chorus", 28, 40)]


@one_page
def test_lanes_are_added_painted_changed_and_erased(studio):
    editor = alone(studio)
    editor.field("Add an instrument").select_option("brass")
    editor.drag(4, 28, "brass", "high")
    editor.click(16, "brass", "low")
    editor.button("dense").click()
    editor.click(28, "brass", "high", button="right")
    assert editor.roles("brass") == [["high:med:med"], ["low:dense:med"], []]
    editor.page.keyboard.down("Shift")
    editor.click(16, "brass", "high")
    editor.page.keyboard.up("Shift")
    editor.field("Instrument of lane 3").select_option("sax")
    assert editor.roles("sax") == [["high:med:med"], ["low:dense:med", "high:dense:med"], []]
    editor.field("Instrument of lane 3").select_option("(remove)")
    assert editor.roles("sax") == editor.roles("brass") == [[], [], []]


@one_page
def test_the_keyboard_alone_edits(studio):
    editor = alone(studio)
    editor.field("Timeline").focus()
    editor.press("Shift+ArrowRight", "Alt+ArrowRight", "ArrowDown", "ArrowDown", "Enter", "e", "r", "End", "Delete")
    assert editor.spans() == [("chorus", 0, 16), ("intro", 16, 26), ("outro", 26, 34)]
    assert editor.roles("bass") == [["low:med:high"], ["high:sparse:med"], []]


@one_page
def test_quantise_moves_every_boundary_to_the_grid_and_loses_no_section(studio):
    layout = json.loads(plan("intro", "verse", "chorus"))
    for section, span in zip(layout["sections"], [(0, 7.3), (7.3, 7.9), (12.6, 20.9)], strict=True):
        section["start"], section["end"] = span
    editor = alone(studio, timeline=json.dumps(layout))
    editor.button("Quantise").click()
    assert editor.spans() == [("intro", 0, 8), ("verse", 8, 10), ("chorus", 12, 20)]
    editor.button("Undo").click()
    editor.field("Snap").select_option("beat")
    editor.field("Timeline").press("q")
    assert editor.spans() == [("intro", 0, 7.5), ("verse", 7.5, 8), ("chorus", 12.5, 21)]


@one_page
def test_zoom_by_button_key_and_wheel_keeps_the_pointer_on_its_time(studio):
    editor = alone(studio)

    def width():
        return editor.panel.locator(".ml-blocks").bounding_box()["width"]

    fitted, canvas_scale = width(), studio.page.evaluate("app.canvas.ds.scale")
    editor.button("Zoom in").click()
    assert width() == pytest.approx(1.5 * fitted, abs=2)
    editor.drag(8, 12.4)
    assert editor.spans()[0] == ("intro", 0, 12)
    editor.press("+", "-", "-", "-")
    assert width() == pytest.approx(fitted, abs=2)

    x, y = editor.point(18)
    editor.page.mouse.move(x, y)
    editor.page.keyboard.down("Alt")
    editor.page.mouse.wheel(0, -100)
    editor.page.wait_for_function("document.querySelector('.ml-stage').scrollLeft > 0")
    editor.page.keyboard.up("Alt")
    assert width() == pytest.approx(1.25 * fitted, abs=2) and editor.point(18)[0] == pytest.approx(x, abs=3)
    editor.press("0")
    assert (width(), studio.page.evaluate("app.canvas.ds.scale")) == (pytest.approx(fitted, abs=2), canvas_scale)


@one_page
def test_typed_times_and_fields(studio):
    editor = alone(studio)
    editor.click(16)
    editor.type_into("Start", "0:42.25")
    expect(editor.field("End")).to_have_value("0:58.25")
    editor.type_into("Bars", "4")
    assert editor.spans() == [("intro", 0, 42.25), ("chorus", 42.25, 50.25), ("outro", 50.25, 58.25)]
    editor.type_into("End", "0:10")
    expect(editor.status).to_contain_text("Section s1: its end cannot be at 10 s")

    editor.type_into("BPM", "135")
    editor.type_into("Start", "bar 5")
    expect(editor.field("Start")).to_have_value("0:07.111")
    editor.type_into("Song length", "1:00")
    expect(editor.field("Bars")).to_have_value("25")
    editor.field("Label").select_option("hook")
    editor.field("Family").select_option(label="with s0 (intro)")
    editor.field("Texture").select_option("layered")
    editor.field("Lyrics").fill("la la\nla")
    intro, hook, outro = executed_sections(studio)
    assert (hook["label"], hook["texture"], hook["lyrics"]) == ("hook", "layered", "la la\nla")
    assert (intro["family"], hook["family"], outro["end"]) == ("fam_0", "fam_0", 60)


@one_page
def test_text_and_timeline_follow_each_other_and_errors_show_at_the_section(studio):
    editor = alone(studio)
    editor.button("Text").click()
    editor.field("Layout text").fill(FOURTEEN.replace("drums:low:med:med", "drumz:low:med:med"))
    expect(editor.status).to_contain_text("Section s2: unknown instrument 'drumz'. Did you mean 'drums'?")
    editor.button("Timeline").click()
    expect(editor.panel.locator('.ml-block[aria-invalid="true"]')).to_contain_text("s2")

    studio.set_value("edit", "timeline", FOURTEEN)
    editor.button("Text").click()
    editor.button("As the paper's text").click()
    expect(editor.field("Layout text")).to_have_value(re.compile("<layout>"))
    editor.button("Timeline").click()
    editor.settle()
    editor.press("Delete")
    editor.button("Text").click()
    assert json.loads(editor.field("Layout text").input_value()) == editor.layout()
    assert editor.spans()[0] == ("verse", 0, 16)


@one_page
def test_an_edit_made_while_a_plan_is_on_its_way_is_kept(studio):
    editor = after_a_planner(studio, plan("verse"))
    editor.drag(8, 4)
    studio.send_output("edit", {"musiclayout_incoming": [{"value": plan("verse"), "held": None}]})
    assert editor.spans()[0] == ("intro", 0, 4)


@one_page
def test_a_muted_planner_leaves_the_timeline_in_use(studio):
    after_a_planner(studio, plan("verse"))
    studio.on_node("planner", "node.mode = 2")
    assert len(executed_sections(studio)) == len(STARTER)


@one_page
def test_a_faulty_text_from_upstream_can_be_put_right(studio):
    editor = after_a_planner(studio, f"Here you are:\n```json\n{plan('vers')}\n```")
    assert studio.queue()["status"]["status_str"] == "error"
    expect(editor.status).to_contain_text("Did you mean 'verse'?")
    editor.field("Layout text").fill(editor.field("Layout text").input_value().replace('"vers"', '"verse"'))
    assert executed_sections(studio)[0]["label"] == "verse"


def tone_record(studio, layout, seconds=16, **fields):
    name = f"tone_{seconds}.flac"
    (studio.comfy.base_directory / "temp").mkdir(exist_ok=True)
    soundfile.write(studio.comfy.base_directory / "temp" / name, np.sin(np.arange(48_000 * seconds) / 20) / 4, 48_000)
    record = {
        "filename": name,
        "subfolder": "",
        "type": "temp",
        "title": "Tone",
        "layout": layout,
        "peaks": [0.25] * 800,
    }
    return record | {"loop": False, "match_gain": 1, "notes": [], "warnings": []} | fields


@one_page
def test_sections_seeking_loops_and_loudness_reach_the_speakers(studio):
    studio.build({"preview": PREVIEW})
    records = [
        tone_record(studio, plan("verse", "chorus"), match_gain=0.5),
        tone_record(studio, plan("hook"), seconds=8, loop=True),
        tone_record(studio, plan("hook"), filename="gone.flac"),
        tone_record(studio, plan("intro", "hook"), loop_s=[10, 14]),
    ]
    studio.send_output("preview", {"musiclayout_takes": records})
    song, loop, gone, region = (studio.page.locator(".ml-take").nth(index) for index in range(4))
    studio.page.evaluate(
        """() => {
          const {connect, start} = AudioBufferSourceNode.prototype;
          Object.assign(AudioBufferSourceNode.prototype, {
            connect(volume) { this.gain = volume.gain.value; return connect.call(this, volume); },
            start(when, from, length) {
              window.started = [Math.round(from), length ?? null, this.loop, this.gain];
              start.call(this, when, from, length);
            },
          });
        }"""
    )

    def started():
        return studio.page.wait_for_function("() => [window.started, window.started = null][0]").json_value()

    song.get_by_role("button", name="chorus").click()
    assert started() == [8, 8, False, 0.5]
    studio.page.get_by_label("Equal loudness").uncheck()
    width = song.get_by_role("slider").bounding_box()["width"]
    song.get_by_role("slider").click(position={"x": width * 15 / 16, "y": 10})
    assert started() == [15, None, False, 1]
    expect(song.get_by_role("slider")).to_have_attribute("aria-valuenow", "0.00")  # it has played to the end

    song.get_by_role("button", name="Play", exact=True).click()
    assert started() == [0, None, False, 1]
    loop.get_by_role("slider").click(position={"x": width * 7 / 8, "y": 10})
    assert started() == [7, None, True, 1]
    expect(loop.get_by_role("slider")).to_have_attribute("aria-valuenow", re.compile(r"^[0-5]\."))
    expect(studio.page.locator(".ml-playing")).to_have_text(re.compile("loop"))

    region.get_by_role("slider").click(position={"x": width * 13 / 16, "y": 10})
    assert started() == [13, None, True, 1]
    expect(region.get_by_role("slider")).to_have_attribute("aria-valuenow", re.compile(r"^1[0-2]\."))

    gone.get_by_role("button", name="Play", exact=True).click()
    expect(gone.get_by_role("alert")).to_contain_text("Run again")
