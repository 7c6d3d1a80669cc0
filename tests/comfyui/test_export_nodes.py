"""Finished files and mixes, through ComfyUI's API."""

import io

import av
import numpy as np
import pytest
import soundfile

from musiclayout.audio.files import read_audio

from ..media import write_media
from ..meters import ffmpeg_metadata, level_db, lufs
from .graphs import audio_of, node, song_graph

RATE = 48_000


def song(**others):
    graph = song_graph("mini", "funk", plan={"duration": 8})
    del graph["preview"]
    return graph | others


def test_both_save_nodes_write_finished_files(comfy):
    take, audio = {"take": ["render", 0]}, {"audio": ["render", 1], "layout": ["plan", 0]}
    prefix = {"filename_prefix": "finished/cue"}
    result = comfy.run(
        song(
            mp3=node("SaveTake", **take, **prefix, format="mp3", title="Theme"),
            wav=node("SaveTake", **take, **prefix, format="wav", loudness="-23", sample_rate="44100"),
            ogg=node("ExportAudio", **audio, **prefix, format="ogg", loudness=-14.0, loop=True, duck_at="2-3"),
        )
    )
    assert result.error is None, result.error
    for name, target, rate in (("mp3", -16, 48_000), ("wav", -23, 44_100), ("ogg", -14, 48_000)):
        samples, own_rate = audio_of(comfy, result.outputs[name]["audio"][0])
        assert own_rate == rate and lufs(samples, rate) == pytest.approx(target, abs=0.3)
        assert "LUFS" in result.outputs[name]["text"][0]
    (mp3, _), (ogg, chapters) = (
        ffmpeg_metadata(io.BytesIO(comfy.fetch(result.outputs[name]["audio"][0]))) for name in ("mp3", "ogg")
    )
    assert mp3["title"] == "Theme" and ogg["looplength"] == str(8 * RATE) and chapters[0][0].startswith("s0 ")


@pytest.mark.parametrize("source", ["file", "silent file", "frames"])
def test_a_video_is_saved_with_music_under_its_sound(comfy, source):
    times_s = np.arange(8 * RATE) / RATE
    voice = 0.1 * np.sin(2 * np.pi * 1000 * times_s) * (abs(times_s - 4) < 1)
    folder, sound = comfy.base_directory, None if source == "silent file" else np.stack([voice] * 2)
    write_media(folder / "input" / f"{source}.mp4", sound, RATE, "aac", pictures_s=8)
    soundfile.write(folder / "input" / "bed.wav", 0.5 * np.sin(2 * np.pi * 100 * times_s), RATE)
    graph = {
        "load": {"class_type": "LoadVideo", "inputs": {"file": f"{source}.mp4"}},
        "parts": {"class_type": "GetVideoComponents", "inputs": {"video": ["load", 0]}},
        "frames": {"class_type": "CreateVideo", "inputs": {"images": ["parts", 0], "audio": ["parts", 1], "fps": 25}},
        "music": {"class_type": "LoadAudio", "inputs": {"audio": "bed.wav"}},
        "mix": node("MixUnder", music=["music", 0], video=["frames" if source == "frames" else "load", 0]),
        "save": {
            "class_type": "SaveVideo",
            "inputs": {"video": ["mix", 1], "filename_prefix": "scored", "format": "auto", "codec": "auto"},
        },
    }
    result = comfy.run(graph)
    assert result.error is None, result.error
    path = folder / "output" / result.outputs["save"]["images"][0]["filename"]
    with av.open(str(path)) as container:
        assert sum(1 for _ in container.decode(video=0)) == 200
    mix = read_audio(path)[0][0, : 8 * RATE]
    music = mix if sound is None else mix - voice
    assert level_db(music, 1, 2) - level_db(music, 3.2, 4.8) == pytest.approx(0 if sound is None else 12, abs=1)


def test_a_take_and_stock_audio_are_cut_to_length(comfy):
    graph = song_graph("mini", "funk", plan={"duration": 24})
    del graph["preview"]
    length, saved = {"duration": 15, "sections": ""}, {"filename_prefix": "cut/cue", "format": "wav"}
    graph |= {
        "score": node("Cut", take=["render", 0], model=["model", 0], **length),
        "heard": node("Cut", audio=["render", 1], **length),
        "take": node("SaveTake", take=["score", 2], **saved),
        "audio": node("ExportAudio", audio=["heard", 0], layout=["heard", 1], **saved),
    }
    result = comfy.run(graph)
    assert result.error is None, result.error
    assert [len(audio_of(comfy, result.outputs[name]["audio"][0])[0]) for name in ("take", "audio")] == [15 * RATE] * 2
    assert "0:00 plays" in result.outputs["heard"]["text"][0]
    graph["take"]["inputs"]["take"] = ["heard", 2]
    assert "Use the audio output" in comfy.run(graph).error["exception_message"]
