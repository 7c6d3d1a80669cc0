"""Takes the pictures in docs/images. The default test run leaves it out: name this file to pytest."""

import io
from dataclasses import replace
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from musiclayout.generation import plan
from musiclayout.layout import Marker, to_json

from .browser import Editor, open_studio, song_graph
from .clips import write_scenery

HERE = Path(__file__).parent
IMAGES = HERE.parents[1] / "docs" / "images"
MAX_BYTES = 200_000
_TITLE_HEIGHT = 30


def photograph(studio, name, title, file):
    """The node, moved to the top left corner of the canvas."""
    studio.on_node(name, "Object.assign(app.canvas.ds, {scale: 1, offset: [100 - node.pos[0], 160 - node.pos[1]]})")
    width, height = studio.on_node(name, "(node.title = argument, [...node.size])", title)
    studio.page.evaluate("app.canvas.deselectAll(), app.canvas.setDirty(true, true)")
    studio.page.mouse.move(1400, 900)
    studio.page.wait_for_timeout(1500)
    clip = {"x": 92, "y": 152 - _TITLE_HEIGHT, "width": width + 16, "height": height + 16 + _TITLE_HEIGHT}
    picture = Image.open(io.BytesIO(studio.page.screenshot(clip=clip))).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3).save(IMAGES / file, optimize=True)
    assert (IMAGES / file).stat().st_size < MAX_BYTES


def test_take_the_pictures(chromium, newer_comfy, mini):
    with open_studio(chromium, newer_comfy, device_scale_factor=1.25) as studio:
        studio.page.evaluate("app.extensionManager.setting.set('Comfy.NodeBadge.NodeSourceBadgeMode', 'None')")
        timeline = (HERE / "fourteen_sections.json").read_text()
        edit = {"type": "MusicLayoutEdit", "pos": [100, 160], "size": [1100, 740], "values": {"timeline": timeline}}
        studio.build({"edit": edit})
        editor = Editor(studio)
        editor.click(40, "synth_lead", "high")
        editor.field("Prompt").fill("wide and bright, the tune in octaves")
        editor.field("Timeline").focus()
        photograph(studio, "edit", "Edit Layout", "editor.png")

        write_scenery(clip := newer_comfy.base_directory / "input" / "journey.mp4")
        cue = plan(mini, "cinematic adventure, ends with a sting", video=clip, start_timecode="01:00:00:00")
        cue = replace(cue, hits=(Marker(18.4, "reveal"),), markers=(Marker(3, "title"), Marker(18.4, "summit")))
        studio.build({"edit": edit | {"size": [1100, 800], "values": {"timeline": to_json(cue)}}})
        expect(editor.panel.locator(".ml-film > img").last).to_have_js_property("naturalHeight", 80)
        editor.click(18.4, "hits")
        photograph(studio, "edit", "Edit Layout", "scoring.png")

        studio.build(*song_graph("warm synth pop", takes=4, preview_size=[1100, 560]))
        assert studio.queue()["status"]["status_str"] == "success"
        expect(studio.page.locator(".ml-take")).to_have_count(4)
        studio.page.get_by_role("button", name="chorus").first.click()
        photograph(studio, "preview", "Preview Takes", "takes.png")
