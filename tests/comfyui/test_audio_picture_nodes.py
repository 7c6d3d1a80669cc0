"""The nodes that draw audio, through ComfyUI's API."""

import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from musiclayout.audio.analysis.pictures import draw_recurrence, draw_spectrograms
from musiclayout.audio.recording import Recording
from musiclayout.layout import write_layout

from ..evaluation.music import RATE, quiet_then_full
from .graphs import node


@pytest.fixture
def run(comfy):
    """Runs one node on stock audio, and sends its IMAGE on to a stock node."""
    waveform, layout = quiet_then_full(4, 8)
    soundfile.write(comfy.base_directory / "input" / "drawn.wav", waveform[0], RATE, "FLOAT")
    write_layout(layout, comfy.base_directory / "input" / "drawn.json")
    sources = {
        "load": {"class_type": "LoadAudio", "inputs": {"audio": "drawn.wav"}},
        "layout": node("LoadLayout", file="drawn.json"),
        "show": {"class_type": "PreviewImage", "inputs": {"images": ["draw", 0]}},
    }
    return lambda name, **inputs: comfy.run(sources | {"draw": node(name, audio=["load", 0], width=640, **inputs)})


@pytest.mark.parametrize(
    ("name", "draw"), [("DrawRecurrence", draw_recurrence), ("DrawSpectrograms", draw_spectrograms)]
)
def test_a_node_gives_the_picture_of_the_python_api(comfy, run, name, draw):
    result = run(name, other=["load", 0], layout=["layout", 0])
    assert result.error is None, result.error
    shown = Image.open(io.BytesIO(comfy.fetch(result.outputs["show"]["images"][0])))
    expected = draw([Recording(title, quiet_then_full(4, 8)[0], RATE, [4]) for title in ("audio", "other")], width=640)
    assert shown.size == expected.size
    assert np.abs(np.array(shown).astype(int) - np.array(expected)).mean() < 1  # Pillow's versions draw text unlike


def test_a_passage_past_the_end_gets_a_message(run):
    assert "both from 0 to 8 s" in run("DrawSpectrograms", start=20).error["exception_message"]
