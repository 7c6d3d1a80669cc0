"""Hits, frames and timecode in a layout."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

from musiclayout.layout import LayoutError, Marker, Timebase, parse_layout, parse_time, to_json, to_text
from musiclayout.layout.hits import Accent, accents, accents_in, with_moved_hits


def cue(edges=(0, 8, 24, 30), **fields):
    sections = [
        {"start": start, "end": end, "label": "verse", "roles": ["strings:mid:med:med"]}
        for start, end in pairwise(edges)
    ]
    return parse_layout(json.dumps({"bpm": 120, **fields, "sections": sections}))


@pytest.mark.parametrize(
    ("time", "fps", "start", "frame"),
    [
        ("00:00:21:12", 24, None, 516),
        ("01:00:08:05", 24, None, 197),
        ("10:00:08:05", 25, None, 205),
        ("01:00:08:05", 24, "00:59:58:00", 245),
        ("Frame 516", 24, "01:00:00:00", 516),
        ("01:01:00;02", 29.97, None, 1800),
        ("01:01:00:02", 29.97, "01:00:00;00", 1800),
        ("01:01:00:02", 29.97, None, 1802),
        ("00;10;00;00", 29.97, None, 17982),
        ("00:01:00;04", "60000/1001", None, 3600),
    ],
)
def test_frames_and_timecode(time, fps, start, frame):
    exact = {29.97: 30000 / 1001, "60000/1001": 60000 / 1001}.get(fps, fps)
    assert parse_time(time, timebase=Timebase(fps, start)) == pytest.approx(frame / exact, abs=1e-6)


@pytest.mark.parametrize("timebase", [Timebase(23.976), Timebase(29.97, "01:00:00;00"), Timebase(59.94, "00:59:58;00")])
def test_every_frame_has_one_timecode(timebase):
    for frame in (*range(1700, 1900), *range(3550, 3800), *range(17900, 18100), *range(35900, 36200)):
        assert timebase.frame_of(timebase.timecode_at(timebase.seconds(frame))) == frame


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hits": ["00:00:21:12"]}, "In the hits: the time '00:00:21:12' needs a frame rate"),
        ({"start_timecode": "01:00:00:00"}, "needs a frame rate"),
        ({"fps": 24, "sting": "00:00:21:24"}, "count up to 23"),
        ({"fps": 25, "hits": ["00:00:21;12"]}, "drop-frame"),
        ({"fps": 29.97, "hits": ["00:01:00;01"]}, "skips"),
        ({"fps": 24, "start_timecode": "01:00:00:00", "hits": ["00:00:21:12"]}, "before the start"),
        ({"fps": 0}, "frame rate is 0"),
        ({"hits": 8}, "must be a list"),
        ({"hits": "8,2"}, "unknown time"),
        ({"hits": [-1]}, "Accepted: 0 to"),
        ({"markers": [{"name": "door"}]}, "time is missing"),
        ({"cuts": list(range(2001))}, "limit is 2000"),
    ],
)
def test_what_cannot_be_placed_is_refused(fields, message):
    with pytest.raises(LayoutError, match=message):
        cue(**fields)


@pytest.mark.parametrize("write", [to_json, to_text])
def test_both_formats_keep_everything(write):
    layout = cue(
        (0, "01:00:08;00", 30),
        fps=29.97,
        start_timecode="01:00:00;00",
        hits=["0:21.5", {"time": "bar 3", "name": 'the </think> "door"'}],
        sting="frame 840",
        clip=" 'a' [1].mp4",
        cuts=[4, 0.5],
        markers=[{"time": 0, "name": "été"}],
    )
    again = parse_layout(write(layout))
    assert layout.hits == (Marker(4, 'the </think> "door"'), Marker(21.5)) and layout.sting_s == 28.028
    assert replace(again, sections=layout.sections) == layout


def test_a_layout_is_written_in_the_oldest_version_that_holds_it():
    assert [json.loads(to_json(each))["version"] for each in (cue(), cue(hits=[1]))] == [1, 2]


def test_only_a_sting_in_the_last_section_ends_the_cue():
    assert accents(cue(hits=[4, 29, 31], sting=28)) == [Accent(4), Accent(28, is_sting=True)]
    assert accents(cue(hits=[29], sting=20)) == [Accent(20), Accent(29)]
    assert accents(cue((0, 30), sting=20)) == [Accent(20)]
    layout = cue(hits=[4, 7.5, 10, 24])
    assert accents_in(layout, layout.sections[1]) == [Accent(-0.5), Accent(2)]


def test_hits_move_with_their_sections_unless_the_picture_holds_them():
    moved = with_moved_hits(cue(hits=[4, 8, 12, 25], cuts=[12], sting=28), cue((0, 16, 40)))
    assert [hit.time_s for hit in moved.hits] == [8, 12, 16] and moved.sting_s == 38
