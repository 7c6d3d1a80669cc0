"""From Load Video to Save Video, as a user goes: upload, run, look, and run again."""

import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from musiclayout.audio.files import read_audio

from .browser import PAGES, Editor
from .clips import FPS, TONE_HZ, expect_frame, frame_numbers, write_clip
from .graphs import audio_of
from .server import PACK

CUTS_S, TONE_S = (5.32, 11.2), (6, 10)


@pytest.mark.parametrize("open_page", PAGES[3:], indirect=True, scope="module")
def test_the_saved_video_has_every_frame_and_the_music_under_its_own_sound(studio, tmp_path):
    page = studio.page
    write_clip(tmp_path / "my scene.mp4", 16, CUTS_S, tone_s=TONE_S)
    studio.open_file(json.loads((PACK / "workflows" / "Score a video.json").read_bytes()))
    with page.expect_file_chooser() as dialog:
        studio.on_node("Load Video", "node.widgets.find((widget) => widget.name === 'upload').callback()")
    with page.expect_response("**/upload/image"):
        dialog.value.set_files(tmp_path / "my scene.mp4")
    page.wait_for_function("app.graph.nodes.some((node) => node.widgets?.[0]?.value === 'my scene.mp4')")
    history = studio.queue()
    assert history["status"]["status_str"] == "success", history["status"]

    editor = Editor(studio)
    expect(editor.panel.locator(".ml-cut")).to_have_count(len(CUTS_S))
    editor.field("Timeline").press("PageDown")
    expect_frame(editor.panel, round(CUTS_S[0] * FPS))
    expect_frame(page.locator(".ml-preview"), 0)

    (saved,) = history["outputs"][studio.id_of("Save Video")]["images"]
    (path := tmp_path / saved["filename"]).write_bytes(studio.comfy.fetch(saved))
    assert frame_numbers(io.BytesIO(path.read_bytes())) == list(range(16 * FPS))
    (take,) = history["outputs"][studio.id_of("Preview Takes")]["musiclayout_takes"]
    music, rate = audio_of(studio.comfy, take)
    waveform, mix_rate = read_audio(path)
    assert mix_rate == rate and waveform.shape[1] == pytest.approx(16 * rate, abs=1024)

    def shares(start_s, end_s):
        """The gain of the music and the height of the tone that make up this part of the mix."""
        part = slice(start_s * rate, end_s * rate)
        angles = 2 * np.pi * TONE_HZ * np.arange(part.start, part.stop) / rate
        sources = np.stack([music[part, 0], np.sin(angles)], 1)
        gains, (residue,), *_ = np.linalg.lstsq(sources, waveform[0, part])
        assert residue < 0.05 * np.square(waveform[0, part]).sum()
        return gains

    (alone, no_tone), (under, tone) = shares(12, 14), shares(7, 9)
    assert abs(no_tone) < 0.005 and tone == pytest.approx(0.2, rel=0.05) and 0.1 * alone < under < 0.5 * alone
