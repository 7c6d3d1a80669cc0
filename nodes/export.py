"""Finishing stock AUDIO: saving it, and putting it under a clip's own sound."""

import secrets
from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import Input, InputImpl, io
from comfy_execution.graph_utils import ExecutionBlocker

from ..audio.editing.loudness import measure
from ..audio.soundtrack import probe_clip, write_with_sound
from ..files import make_folder
from ..generation.export import export_bytes, summary_of
from ..generation.export_settings import AUTO, DEFAULT_LUFS, KEEP
from ..generation.mixing import mix_under
from ..generation.songs import with_layout
from ..layout import Layout
from .export_inputs import (
    ducking_inputs,
    export_inputs,
    export_settings,
    format_input,
    loop_input,
    loudness_input,
    marked,
    one_clip,
)
from .host import notices
from .inputs import clips_of
from .outputs import as_audio
from .saving import SavingNode, prefix_input, save_output
from .sockets import CATEGORY, LayoutSocket


class ExportAudio(SavingNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutExportAudio",
            display_name="Export Audio",
            category=CATEGORY,
            description="Saves any audio as WAV, FLAC, OGG or MP3 at a set loudness, with markers, tags and a loop.",
            search_aliases=["save audio", "mp3", "ogg", "lufs", "normalize", "limiter"],
            is_output_node=True,
            hidden=[io.Hidden.unique_id],
            inputs=[
                io.Audio.Input("audio"),
                prefix_input(),
                format_input(),
                LayoutSocket.Input("layout", optional=True, tooltip="Its sections and hits become markers."),
                loop_input(),
                *export_inputs(
                    loudness_input("loudness", "LUFS. For stems and layers, type keep.", f"{DEFAULT_LUFS:g}")
                ),
            ],
        )

    @classmethod
    def execute(
        cls,
        audio: dict[str, Any] | None,
        filename_prefix: str,
        format: str,
        layout: Layout | None = None,
        loop: bool = False,
        loudness: float | str = DEFAULT_LUFS,
        **finishing: Any,
    ) -> io.NodeOutput:
        settings, shown = export_settings(loudness, **finishing), []
        for _, waveform, rate in clips_of(audio):
            with notices() as messages:
                file = export_bytes(with_layout(marked(waveform, rate, loop), layout), f".{format}", settings)
            path = save_output(filename_prefix, f".{format}", file.data, None)
            shown.append(cls.saved(path, "audio", file.summary, *messages).ui)
        return io.NodeOutput(ui={kind: [item for each in shown for item in each[kind]] for kind in ("audio", "text")})


class MixUnder(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        between = "LUFS between the voices, or keep. With auto, it is just under the voice."
        return io.Schema(
            node_id="MusicLayoutMixUnder",
            display_name="Mix Music under Sound",
            category=CATEGORY,
            description="Puts music under a video's own sound or a voice-over, and ducks it while anyone speaks.",
            search_aliases=["duck", "ducking", "sidechain", "voice-over", "soundtrack", "add music to video"],
            has_intermediate_output=True,
            inputs=[
                io.Audio.Input("music"),
                io.Video.Input("video", optional=True, tooltip="Its picture is copied as it is. It may be silent."),
                io.Audio.Input("sound", optional=True, tooltip="A voice-over. It replaces the video's own sound."),
                *ducking_inputs(advanced=False),
                loudness_input("music_loudness", between),
                loudness_input("loudness", "LUFS of the mix. With keep, the sound stays at its level.", KEEP, True),
            ],
            outputs=[
                io.Audio.Output("audio"),
                io.Video.Output("video", tooltip="The video with the mix as its sound."),
            ],
        )

    @classmethod
    def execute(
        cls,
        music: dict[str, Any] | None,
        video: Input.Video | None = None,
        sound: dict[str, Any] | None = None,
        music_loudness: float | str = AUTO,
        **finishing: Any,
    ) -> io.NodeOutput:
        settings, clip = export_settings(**finishing), probe_clip(_file_of(video)) if video else None
        own_sound = one_clip(sound, "sound") if sound else None
        with notices() as messages:
            mix = mix_under(one_clip(music, "music"), clip, own_sound, settings, music_loudness)
        shown = {"text": [summary_of(measure(mix.waveform, mix.sample_rate)), *messages]}
        if not clip:
            return io.NodeOutput(as_audio(mix), ExecutionBlocker("Connect a video to Mix Music under Sound."), ui=shown)
        write_with_sound(clip, mix, path := _temporary(clip.suffix))
        return io.NodeOutput(as_audio(mix), InputImpl.VideoFromFile(str(path)), ui=shown)


def _file_of(video: Input.Video) -> Path:
    """Frames and trimmed clips are coded here, as Save Video would code them."""
    is_whole_file = isinstance(video, InputImpl.VideoFromFile) and not any(video.get_active_trim_window())
    if is_whole_file and isinstance(source := video.get_stream_source(), str):
        return Path(source)
    video.save_to(str(path := _temporary(".mp4")))
    return path


def _temporary(suffix: str) -> Path:
    make_folder(folder := Path(folder_paths.get_temp_directory()))
    return folder / f"musiclayout_mix_{secrets.token_hex(8)}{suffix}"


NODES = [ExportAudio, MixUnder]
