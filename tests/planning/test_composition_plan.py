import json

import pytest

from musiclayout.cli import main
from musiclayout.layout import LayoutError, read_layout, to_json
from musiclayout.planning import import_layout

from ..songs import SONG

SECTIONS = {
    "positive_global_styles": ["sea shanty", "accordion", "96 bpm", "D minor"],
    "negative_global_styles": ["synths", "polished"],
    "sections": [
        {"section_name": "Intro", "positive_local_styles": ["fiddle"], "duration_ms": 7500, "lines": []},
        {
            "section_name": "Verse 1",
            "negative_local_styles": ["drums"],
            "duration_ms": 20000,
            "lines": ["Haul", "Away"],
        },
        {"section_name": "Chorus", "positive_local_styles": ["rowdy"], "duration_ms": 10000, "lines": ["Home"]},
        {"section_name": "The Long Way Back", "duration_ms": 12250, "lines": ["Row"]},
    ],
}
CHUNKS = {
    "chunks": [
        {"text": "[Intro]", "duration_ms": 5000, "positive_styles": ["folk", "flute", "110 BPM"]},
        {
            "text": "[Chorus]\nHome {whistles}\nAgain",
            "duration_ms": 9000,
            "positive_styles": [],
            "negative_styles": ["bass"],
        },
    ]
}


def playing(section):
    return {role.instrument for role in section.roles}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SECTIONS),
        "\ufeff" + json.dumps({"composition_plan": SECTIONS, "model_id": "music_v1"}, indent=2).replace("\n", "\r\n"),
        "Here:\n```json\n" + json.dumps(SECTIONS).replace("duration_ms", "durationMs") + "\n```",
    ],
    ids=["plain", "in a request", "fenced"],
)
def test_sections_keep_their_times_words_and_styles(text):
    layout = import_layout(text)
    intro, verse, chorus, _ = layout.sections
    assert (layout.bpm, layout.key) == (96, "D minor")
    assert [(each.label, each.end_s, each.lyrics) for each in layout.sections] == [
        *(("intro", 7.5, ""), ("verse", 27.5, "Haul\nAway"), ("chorus", 37.5, "Home"), ("verse", 49.75, "Row"))
    ]
    assert "strings" in playing(intro) and "drums" in playing(chorus) - playing(verse)
    assert all("accordion_harmonica" in playing(each) and "synth_pad" not in playing(each) for each in layout.sections)
    assert chorus.prompt == "sea shanty, accordion, 96 bpm, D minor, rowdy"


def test_chunks_through_the_command_line(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(CHUNKS))
    assert main(["convert", str(tmp_path / "plan.json"), "-o", str(tmp_path / "layout.json")]) == 0
    layout = read_layout(tmp_path / "layout.json")
    assert [(each.label, each.end_s, each.lyrics) for each in layout.sections] == [
        ("intro", 5, ""),
        ("chorus", 14, "Home\nAgain"),
    ]
    assert layout.bpm == 110 and "woodwind" in playing(layout.sections[1]) and "bass" not in playing(layout.sections[1])


def test_a_chunk_of_a_stored_song_is_named():
    with pytest.raises(LayoutError, match=r"Section s2: .* stored at ElevenLabs"):
        import_layout(json.dumps({"chunks": [*CHUNKS["chunks"], {"song_id": "x", "range": {}}]}))


def test_our_own_layouts_pass_through():
    assert import_layout(to_json(SONG)) == SONG
