"""The MIDI node, through ComfyUI's API."""

import pytest

from musiclayout.layout import parse_layout

from ..midi.files import band, marker, midi
from .graphs import node


def run(comfy, file, use_markers=True):
    return comfy.run(
        {
            "extract": node("Extract", file=file, use_markers=use_markers),
            "json": node("Edit", hold=False, timeline="", layout=["extract", 0]),
            "show": {"class_type": "PreviewAny", "inputs": {"source": ["json", 1]}},
        }
    )


def starts(result):
    assert result.error is None, result.error
    return [section.start_s for section in parse_layout(result.outputs["show"]["text"][0]).sections]


def test_a_midi_file_is_listed_and_gives_its_layout(comfy):
    path = comfy.base_directory / "input" / "form.mid"
    path.write_bytes(midi([marker(0, "Intro"), marker(40, "Verse")], band("iA")))
    assert "form.mid" in comfy.request("/object_info/MusicLayoutExtract").decode()
    assert starts(run(comfy, "form.mid")) == [0, 20]
    assert starts(run(comfy, "form.mid", use_markers=False)) == [0, 16]
    path.write_bytes(midi(band("iAB")))
    assert starts(run(comfy, "form.mid", use_markers=False)) == [0, 16, 32]


@pytest.mark.parametrize(
    ("name", "message"),
    [("text.mid", "not a MIDI file"), ("missing.mid", "There is no file"), ("../beside.mid", "is outside ComfyUI's")],
)
def test_a_wrong_file_gets_a_message(comfy, name, message):
    (comfy.base_directory / "input" / "text.mid").write_text("words")
    (comfy.base_directory / "beside.mid").write_bytes(midi(band("A")))
    assert message in run(comfy, name).error["exception_message"]
