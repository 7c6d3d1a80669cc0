"""Layout from Audio and the nodes for sung words, through ComfyUI's API."""

from dataclasses import replace

import pytest
import soundfile
from huggingface_hub import snapshot_download

from musiclayout.generation import save_take
from musiclayout.layout import parse_layout
from musiclayout.training.arranger.piece import draft_piece

from ..media import write_media
from ..songs import SONG
from ..speech import TINY, sung_take
from .graphs import node, previewed

RATE = 48_000


def shown(name, output=0):
    return {"class_type": "PreviewAny", "inputs": {"source": [name, output]}}


def test_stock_audio_gives_a_layout(comfy, mini):
    waveform = mini.play(replace(draft_piece("unheard"), layout=SONG).score, SONG)
    soundfile.write(comfy.base_directory / "input" / "temp track.mp3", waveform.T, RATE)
    result = comfy.run(
        {
            "load": {"class_type": "LoadAudio", "inputs": {"audio": "temp track.mp3"}},
            "extract": node("ExtractAudio", audio=["load", 0]),
            "json": node("Edit", hold=False, timeline="", layout=["extract", 0]),
            "show": shown("json", 1),
        }
    )
    assert result.error is None, result.error
    found = parse_layout(result.outputs["show"]["text"][0])
    assert [each.end_s for each in found.sections] == pytest.approx([each.end_s for each in SONG.sections], abs=0.05)


def test_a_video_without_sound_gets_a_message(comfy):
    write_media(comfy.base_directory / "input" / "mute.mp4", None, RATE, "", pictures_s=1)
    graph = {
        "load": {"class_type": "LoadVideo", "inputs": {"file": "mute.mp4"}},
        "parts": {"class_type": "GetVideoComponents", "inputs": {"video": ["load", 0]}},
        "extract": node("ExtractAudio", audio=["parts", 1]),
        "draw": node("Draw", layout=["extract", 0], width=800),
    }
    assert "no sound track" in comfy.run(graph).error["exception_message"]


def test_words_join_the_check_and_are_saved_beside_their_take(comfy, mini):
    folder = comfy.base_directory / "models" / "audio_encoders" / "tiny"
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.symlink_to(snapshot_download(TINY, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    take, _ = sung_take(mini, "en", 0)
    save_take(take, comfy.base_directory / "input" / "sung.flac")
    whisper, prefix = {"whisper": ["whisper", 0]}, {"filename_prefix": "sung/song"}
    result = comfy.run(
        {
            "whisper": node("LoadWhisper", model="tiny", language="en"),
            "take": node("LoadTake", file="sung.flac"),
            "rank": node("Rank", takes=["take", 0], **whisper),
            "report": shown("rank", 1),
            "preview": node("Preview", takes=["rank", 0], **whisper),
            "check": node("Check", audio=["take", 1], layout=["take", 2], **whisper),
            "save": node("SaveTake", take=["take", 0], format="flac", **prefix),
            "lrc": node("SaveLyrics", take=["take", 0], **whisper, **prefix),
            "pasted": node("SaveLyrics", audio=["take", 1], lyrics=take.layout.sections[0].lyrics, **whisper, **prefix),
        }
    )
    reports = [previewed(result)[0]["notes"][1], *(result.outputs[name]["text"][0] for name in ("report", "check"))]
    assert all("words " in report for report in reports)
    audio, lrc = result.outputs["save"]["audio"][0], result.outputs["lrc"]["files"][0]
    assert audio["filename"].replace(".flac", ".lrc") == lrc["filename"]
    assert comfy.fetch(lrc) == comfy.fetch(result.outputs["pasted"]["files"][0])
    assert comfy.fetch(lrc).decode().startswith("[00:01.")


def test_a_workflow_cannot_name_a_folder_outside_the_model_folders(comfy):
    graph = {"whisper": node("LoadWhisper", model=str(comfy.base_directory), language=""), "show": shown("whisper")}
    assert "or a folder in models/audio_encoders" in comfy.run(graph).error["exception_message"]
