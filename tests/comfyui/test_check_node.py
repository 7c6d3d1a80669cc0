"""Check Audio, through ComfyUI's API."""

import json

import soundfile
import torch

from musiclayout.layout import write_layout

from ..evaluation.music import RATE, quiet_then_full
from .graphs import node


def test_stock_audio_is_checked_against_a_layout(comfy):
    waveform, layout = quiet_then_full(4)
    soundfile.write(
        comfy.base_directory / "input" / "checked.wav",
        torch.cat([0 * waveform[0, : 4 * RATE], waveform[0, 4 * RATE :]]),
        RATE,
    )
    write_layout(layout, comfy.base_directory / "input" / "checked.json")
    graph = {
        "load": {"class_type": "LoadAudio", "inputs": {"audio": "checked.wav"}},
        "layout": node("LoadLayout", file="checked.json"),
        "check": node("Check", audio=["load", 0], layout=["layout", 0]),
    }
    names = ("score", "failing", "report", "json")
    shown = {name: {"class_type": "PreviewAny", "inputs": {"source": ["check", n]}} for n, name in enumerate(names)}
    result = comfy.run(graph | shown)
    assert result.error is None, result.error
    score, failing, report, data = (result.outputs[name]["text"][0] for name in names)
    assert 0 < round(float(score), 4) == json.loads(data)["score"] <= 0.5
    assert failing.startswith("s0") and "FAIL  it is silent" in report
    assert "s0 intro: it is silent" in result.outputs["check"]["text"][0]
