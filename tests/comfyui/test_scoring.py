"""Scoring to picture in the editor: the clip, its cuts and markers, timecode, hits and the sting."""

import io
import json
import re
import urllib.error

import pytest
from playwright.sync_api import expect

from musiclayout.layout import Timebase

from .browser import Editor, song_graph
from .clips import FPS, SHOWN_NUMBER, expect_frame, frame_numbers, write_clip
from .contrast import unreadable
from .editing import alone, executed_sections, oldest_and_newest, one_page, plan

MARKUP = "<img src=x onerror=alert(1)>"
PICTURE = {
    "clip": "scene é.avi",  # in a codec that no browser plays
    "fps": FPS,
    "start_timecode": "01:00:00:00",
    "cuts": [5.32, 13.2],
    "markers": [{"time": 19.4, "name": MARKUP}],
}
CUE = json.loads(plan("intro", "verse", "chorus")) | PICTURE
# How far the picture is from the playhead, in seconds, at each frame of the screen in the next second or two.
_LAGS = f"""async (panel, [lastBlock, seconds]) => {{
  const [video, head] = ["video", ".ml-playhead:not(.ml-cursor)"].map((part) => panel.querySelector(part));
  const lags = [];
  while (lags.length < 40) {{
    await new Promise(requestAnimationFrame);
    const [left, right] = [panel.querySelector(".ml-blocks").getBoundingClientRect().left,
                           [...panel.querySelectorAll(lastBlock)].at(-1).getBoundingClientRect().right];
    const heard = (seconds * (head.getBoundingClientRect().left + 1 - left)) / (right - left);
    if (!video.paused && !video.seeking) lags.push(heard - (({SHOWN_NUMBER})(video) + 0.5) / {FPS});
  }}
  return lags.map(Math.abs).sort((a, b) => a - b);
}}"""


def put_clip(comfy, name=PICTURE["clip"]):
    if not (path := comfy.base_directory / "input" / name).exists():
        write_clip(path, 24, PICTURE["cuts"], "mpeg4")
    return path


def median_lag_s(panel):
    return panel.evaluate(_LAGS, [".ml-block", 24])[20]


@oldest_and_newest
def test_the_picture_is_shown_snapped_to_and_played_in_a_shared_workflow(studio):
    put_clip(studio.comfy)
    alone(studio, timeline=json.dumps(CUE))
    studio.open_file(studio.workflow())
    editor = Editor(studio)
    stills = editor.panel.locator(".ml-film > img")
    expect(stills.last).to_have_js_property("naturalHeight", 80)
    numbers = stills.evaluate_all(
        f"(all) => Promise.all(all.map((img) => img.decode().then(() => ({SHOWN_NUMBER})(img))))"
    )
    assert {0, 133, 330} < set(numbers) and numbers == sorted(numbers)
    expect(editor.panel.locator(".ml-marker")).to_have_text(MARKUP)

    editor.drag(16, 13.3)
    expect(editor.status).to_contain_text("To keep the tempo steady")
    layout = editor.layout()
    assert layout["sections"][2]["start"] == 13.2 and PICTURE.items() <= layout.items()
    assert not unreadable(studio.page)
    editor.press("Control+z")
    assert editor.layout() == CUE

    editor.press("Home", "PageDown", ",")
    expect_frame(editor.panel, 132)
    expect(editor.panel.locator(".ml-flag")).to_contain_text("01:00:05:07")
    editor.press("ArrowRight", "p")
    assert median_lag_s(editor.panel) < 2 / FPS
    editor.button("Stop").click()
    expect_frame(editor.panel, 200)


@one_page
def test_a_missing_clip_is_named_and_can_be_uploaded(studio, tmp_path):
    editor = alone(studio, timeline=json.dumps(CUE | {"clip": f"{MARKUP}.mp4#t=2,12"}))
    expect(editor.panel.get_by_role("alert")).to_contain_text(f"The clip “{MARKUP}.mp4” is not in this ComfyUI.")
    expect(editor.panel.locator(".ml-cut")).to_have_count(2)
    assert not unreadable(studio.page) and len(executed_sections(studio)) == 3
    write_clip(tmp_path / "found.mp4", 4)
    with studio.page.expect_file_chooser() as dialog:
        editor.button("Choose the clip…").click()
    dialog.value.set_files(tmp_path / "found.mp4")
    expect_frame(editor.panel, 2 * FPS)
    assert editor.layout()["clip"] == "found.mp4#t=2,12"


@one_page
def test_a_take_plays_with_its_picture(studio):
    put_clip(studio.comfy)
    studio.build(*song_graph("piano", 1, [720, 640], timeline=json.dumps(CUE)))
    studio.queue()
    preview = studio.page.locator(".ml-preview")
    expect_frame(preview, 0)
    preview.get_by_role("button", name="chorus").click()
    assert median_lag_s(preview) < 2 / FPS


@one_page
def test_hits_and_the_sting_are_edited_by_mouse_and_keys(studio):
    editor = alone(studio, timeline=json.dumps(CUE | {"clip": ""}))

    def accents():
        return editor.layout().get("hits"), editor.layout().get("sting")

    editor.click(5.4, "hits", click_count=2)
    assert accents() == ([5.32], None)
    editor.drag(5.32, 19.3, "hits")
    editor.press("Enter")
    studio.page.keyboard.type("door, slams")
    editor.press("Enter", "Alt+ArrowRight", "ArrowDown", "Home", "PageDown", "h", "Shift+ArrowRight", "Shift+H")
    assert accents() == ([6, {"time": 19.44, "name": "door, slams"}], 22)

    editor.field("Name").fill("logo")
    editor.type_into("Time", "0:09")
    expect(editor.status).to_contain_text("too early to end the cue")
    editor.type_into("Time", "01:00:22:05")
    expect(editor.status).to_contain_text("Sting at 01:00:22:05")
    editor.field("Show times as").select_option("frames")
    expect(editor.field("Time")).to_have_value("555")
    editor.type_into("Time", "150")
    expect(editor.status).to_contain_text("There is a hit at frame 150 already.")
    assert not unreadable(studio.page)

    editor.field("Timeline").focus()
    editor.press("Escape", "Home", "Delete")
    assert accents() == ([6, {"time": 14.2, "name": "logo"}, {"time": 19.44, "name": "door, slams"}], 14.2)
    editor.press("ArrowUp", "Delete", "ArrowUp", "Delete")
    assert accents() == ([{"time": 19.44, "name": "door, slams"}], None)
    editor.press("Control+z", "Control+z", "Control+z")
    editor.click(6, "hits", button="right")
    assert accents() == ([{"time": 19.44, "name": "door, slams"}, {"time": 22.2, "name": "logo"}], 22.2)


@one_page
def test_timecode_asks_for_a_rate_and_counts_as_the_library_does(studio):
    editor = alone(studio)
    editor.type_into("End", "00:00:09:12")
    expect(editor.status).to_contain_text("needs a frame rate")
    editor.type_into("Frame rate", "29.97")
    editor.type_into("First timecode", "00:59:58;00")
    editor.type_into("End", "01:00:00;06")
    expect(editor.status).to_contain_text("to 01:00:00;06: not a whole number of beats, so it plays at 109 bpm")
    editor.button("Steady the tempo").click()
    expect(editor.field("Bars")).to_have_value("1")

    timebase = Timebase(29.97, "00:59:58;00")
    times_s = [timebase.seconds(frame) for start in (1850, 3650, 18030) for frame in range(start, start + 20)]
    served = studio.comfy.json("/api/musiclayout/read", json.dumps(editor.layout()).encode())["timebase"]
    (address,) = [each for each in studio.comfy.json("/extensions") if each.endswith("timeline/time.js")]
    script = "([at, times, base]) => import(at).then(({timecode}) => times.map((time) => timecode(time, base)))"
    assert studio.page.evaluate(script, [address, times_s, served]) == list(map(timebase.timecode_at, times_s))


def test_a_film_has_every_frame_of_the_trimmed_clip(comfy):
    put_clip(comfy)
    film = comfy.json("/api/musiclayout/film", f"{PICTURE['clip']}#t=5.32,7".encode())["film"]
    assert film["duration_s"] == pytest.approx(1.68, abs=0.002)
    assert frame_numbers(io.BytesIO(comfy.fetch(film | {"subfolder": "", "type": "temp"}))) == list(range(133, 175))


def test_only_a_video_in_comfyuis_folders_is_served(comfy):
    inside = put_clip(comfy)
    outside = comfy.base_directory / "private.avi"
    outside.write_bytes(inside.read_bytes())
    (inside.parent / "link.avi").symlink_to(outside)
    (inside.parent / "list.mp4").write_text("ffconcat version 1.0\nfile link.avi\n")
    for name in (str(outside), "../private.avi", "../private.avi [output]", "link.avi", "list.mp4", ""):
        message = comfy.json("/api/musiclayout/film", name.encode())["error"]["message"]
        assert re.search("is not in this ComfyUI|is no video", message), message
    with pytest.raises(urllib.error.HTTPError, match="404"):
        comfy.request("/api/musiclayout/still?filename=../private.avi&at=0.000")
