"""Marker files, as each program writes them."""

import json

import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.planning import Footage, read_request, understood

PREMIERE = (
    "Marker Name\tDescription\tIn\tOut\tDuration\tMarker Type\t\n"
    "door\t\t00:00:08:12\t00:00:08:12\t00:00:00:00\tComment\t\n"
    '\t"big" one\t00:00:21:00\t00:00:21:00\t00:00:00:00\tComment\t\n'
)
RESOLVE_EDL = """TITLE: Timeline 1
FCM: NON-DROP FRAME

001  001      V     C        01:00:08:12 01:00:08:13 01:00:08:12 01:00:08:13
a note |C:ResolveColorBlue |M:door |D:1

002  001      V     C        01:00:21:00 01:00:21:01 01:00:21:00 01:00:21:01
 |C:ResolveColorRed |M:Marker 2 |D:1
"""
EDIT = """TITLE: Spot
001  AX V     C        04:00:04:05 04:00:12:17 00:59:58:00 01:00:06:12
* LOC: 01:00:01:00 RED     door
002  AX AA    C        04:00:04:05 04:00:12:17 00:59:59:00 01:00:07:12
003  AX V     C        02:00:00:00 02:00:03:12 01:00:06:12 01:00:10:00
004  AX V     C        02:00:03:12 02:00:03:12 01:00:10:00 01:00:10:00
004  BX V     D    024 03:00:00:00 03:00:08:00 01:00:10:00 01:00:18:00
"""
EDIT_INDEX = """#,Reel,Match,V,C,Dur,Source In,Source Out,Record In,Record Out,Name,Color,Notes
1,,,V1,C,,04:00:00:00,04:00:08:12,01:00:00:00,01:00:08:12,a.mov,,
M2,,,,,,,,,,,,
2,,,A1,C,,04:00:00:00,04:00:08:12,01:00:01:00,01:00:09:12,a.wav,,
3,,,V1,C,,05:00:00:00,05:00:11:12,01:00:08:12,01:00:20:00,b.mov,,
4,,,,,,,,01:00:03:00,01:00:03:01,Marker 1,Blue,door
"""


def request(tmp_path, text, encoding="utf-8", prompt="", **inputs):
    (tmp_path / "markers.txt").write_bytes(text.encode(encoding))
    return read_request(prompt, markers=tmp_path / "markers.txt", **inputs)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PREMIERE, "utf-16"),
        (PREMIERE.replace("\n", "\r\n").replace("Marker Name\tDescription\tIn", "名前\t説明\tイン"), "utf-16"),
        (RESOLVE_EDL, "utf-8"),
        ("#,Name,Start,End,Length\nM1,door,0:08.500,,\nM2,,0:21.000,,\n", "utf-8"),
        ("#,Name,Start,End,Length\nM1,door,1:00:08.500,,\nM2,,1:00:21.000,,\n", "utf-8"),
        ("#,Name,Start,End,Length\nM1,door,5.2.00,,\nM2,,11.3.00,,\n", "utf-8"),
        ("8.500000\t8.500000\tdoor\n\\\t-1.000000\t6334.5\n21,000000\t21,000000\t\n", "utf-8"),
        ('Cues for the spot;\n\nLabel;Time (s)\n"door";8,5\n;\n"a; b";21\n', "utf-8-sig"),
        ("name,frame\ndoor,204.0\n,504\nTotal,708\n", "utf-8"),
        ("0:08.5 door\n0:21\n", "utf-8"),
    ],
)
def test_each_kind_of_file_gives_the_same_hits(tmp_path, text, encoding):
    hits = request(tmp_path, text, encoding, fps=24, bpm=120).hits
    assert [hit.time_s for hit in hits] == [8.5, 21] and hits[0].name == "door"


def test_drop_frame_is_taken_from_the_file(tmp_path):
    for text in (
        PREMIERE.replace("00:00:21:00", "00;01;00;02"),
        RESOLVE_EDL.replace("NON-", "").replace("00:21:0", "01:00:1"),
    ):
        frame = 1800 if "Marker Name" in text else 1808
        assert request(tmp_path, text, fps=29.97).hits[1].time_s == pytest.approx(frame * 1.001 / 30)


@pytest.mark.parametrize("text", [EDIT, EDIT_INDEX])
def test_an_edit_gives_its_length_and_its_hard_cuts(tmp_path, text):
    found = request(tmp_path, text, prompt="24 fps")
    assert (found.duration_s, [cut.time_s for cut in found.scene.footage.cuts]) == (20, [8.5])
    assert [(hit.time_s, hit.name) for hit in found.hits] == [(3, "door")]


def test_opentimelineio_gives_the_markers_of_its_timeline_and_of_trimmed_clips(tmp_path):
    def span(first, n_frames):
        return {"start_time": {"rate": 24, "value": first}, "duration": {"rate": 24, "value": n_frames}}

    def item(schema, source_range=None, markers=(), **fields):
        marks = [{"name": name, "marked_range": span(frame, 0)} for name, frame in markers]
        return {"OTIO_SCHEMA": f"{schema}.1", "source_range": source_range, "markers": marks, **fields}

    first = item("Clip", span(100, 48), [("trimmed away", 20), ("door", 124)])
    clips = [first, item("Transition"), item("Clip", span(0, 48)), item("Clip", span(7, 96))]
    tracks = [
        item("Track", kind="Video", children=clips),
        item("Track", kind="Audio", children=[item("Clip", span(0, 30))]),
    ]
    stack = item("Stack", markers=[("boom", 132)], children=tracks)
    found = request(
        tmp_path, json.dumps(item("Timeline", tracks=stack, global_start_time={"rate": 24, "value": 86400}))
    )
    assert [(hit.time_s, hit.name) for hit in found.hits] == [(1, "door"), (5.5, "boom")]
    assert (found.duration_s, found.scene.footage.cuts[0].time_s, found.scene.timebase.start) == (8, 4, "01:00:00:00")


def test_only_a_whole_name_asks_for_more_than_a_hit(tmp_path):
    labels = "4\t4\tDrums in\n10\t20\tVO 1\n24\t32\tChorus 2\n35\t35\tcar drop\n"
    labels += "36\t36\tbreak\n37\t37\tbig door\n40\t40\tSting\n"
    assert understood(request(tmp_path, labels)) == (
        "Understood: drums in at 0:04, quiet from 0:10 to 0:20, chorus of 8 s at 0:24, hits at 0:35, 0:36 and 0:37, "
        "sting at 0:40"
    )


@pytest.mark.parametrize(("own", "time_s"), [("00:00:00:00", 8.5), ("00:59:50:00", 18.5), ("14:23:11:05", 8.5)])
def test_a_videos_own_timecode_counts_where_the_markers_fall_in_it(tmp_path, own, time_s):
    assert request(tmp_path, RESOLVE_EDL, video=Footage(40, 24, timecode=own)).hits[0].time_s == time_s


@pytest.mark.parametrize(
    ("text", "inputs", "message"),
    [
        (PREMIERE, {}, "line 2: the time '00:00:08:12' needs a frame rate"),
        (PREMIERE, {"fps": 12}, "Frames count up to 11"),
        (RESOLVE_EDL.replace("01:00:", "01:30:"), {"fps": 24}, "start timecode"),
        (RESOLVE_EDL.replace(":08:13\n", "\n"), {"fps": 24}, "line 4 is no whole event"),
        ("#,Name,Start\nM1,door,5.2.00\n", {}, "Give the bpm"),
        ("Name,Time\ndoor,8,5\n", {}, "line 2 has more cells"),
        ("Name,Time\ndoor,\n", {}, "line 2 has no time"),
        ("Name,Time\ndoor,soon\n", {}, "unknown time 'soon'"),
        ("1,8.5,door\n", {}, "line 1 is"),
        ("Name,Time\n", {}, "no markers"),
        ('{"sections": []}', {}, "no OpenTimelineIO timeline"),
        ('{"OTIO_SCHEMA": "Timeline.1", "tracks": 3}', {}, "wrong kind"),
        ("1\n" * 2001, {}, "limit of 2000"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, inputs, message):
    with pytest.raises(MusicLayoutError, match=message):
        request(tmp_path, text, **inputs)
