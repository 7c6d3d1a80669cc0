"""Read Video and Load Markers, through ComfyUI's API."""

from musiclayout.evaluation.experiments.edited_clips import write_video
from musiclayout.layout import parse_layout

from ..planning.clips import shots
from .graphs import node

LOAD = {"load": {"class_type": "LoadVideo", "inputs": {"file": "edit.mp4"}}}
PARTS = {"parts": {"class_type": "GetVideoComponents", "inputs": {"video": ["load", 0]}}}


def run(comfy, graph, **inputs):
    write_video(comfy.base_directory / "input" / "edit.mp4", shots(60, 80, 50), 25)
    return comfy.run(
        graph
        | {
            "model": node("LoadModel", model="mini"),
            "plan": node("Plan", model=["model", 0], prompt="rock", seed=0, **inputs),
            "json": node("Edit", hold=False, timeline="", layout=["plan", 0]),
            "show": {"class_type": "PreviewAny", "inputs": {"source": ["json", 1]}},
        }
    )


def planned(comfy, graph, **inputs):
    result = run(comfy, graph, **inputs)
    assert result.error is None, result.error
    return parse_layout(result.outputs["show"]["text"][0])


def test_a_video_its_frames_and_a_part_of_it_give_their_cuts(comfy):
    made = {"class_type": "CreateVideo", "inputs": {"images": ["parts", 0], "fps": 12.5}}
    part = {"video": ["load", 0], "start_time": 2.0, "duration": 4.0, "strict_duration": False}
    for graph, inputs, length_s, cuts_s in (
        ({}, {"video": ["load", 0]}, 7.6, (2.4, 5.6)),
        (PARTS, {"images": ["parts", 0], "fps": ["parts", 2]}, 7.6, (2.4, 5.6)),
        (PARTS | {"made": made}, {"video": ["made", 0]}, 15.2, (4.8, 11.2)),
        ({"part": {"class_type": "Video Slice", "inputs": part}}, {"video": ["part", 0]}, 4, (0.4, 3.6)),
    ):
        layout = planned(comfy, LOAD | graph | {"read": node("ReadVideo", **inputs)}, footage=["read", 0])
        assert (layout.duration_s, layout.cuts_s) == (length_s, cuts_s) and layout.clip


def test_images_ask_for_their_rate(comfy):
    graph = LOAD | PARTS | {"read": node("ReadVideo", images=["parts", 0])}
    assert "Set fps" in run(comfy, graph, footage=["read", 0]).error["exception_message"]


def test_markers_take_the_rate_and_the_start_from_the_plan(comfy):
    (comfy.base_directory / "input" / "cues.csv").write_text("Name,In\ndoor,01:00:03:12\n")
    graph, markers = {"marks": node("LoadMarkers", file="cues.csv")}, ["marks", 0]
    assert "needs a frame rate" in run(comfy, graph, markers=markers).error["exception_message"]
    layout = planned(comfy, graph, markers=markers, fps=24, start_timecode="00:59:58:00")
    assert [(hit.time_s, hit.name) for hit in layout.hits] == [(5.5, "door")]
    outside = {"marks": node("LoadMarkers", file="../comfyui.log")}
    assert "outside ComfyUI's input folder" in run(comfy, outside, markers=markers).error["exception_message"]
