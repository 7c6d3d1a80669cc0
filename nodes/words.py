"""Nodes that listen for sung words."""

from pathlib import Path
from typing import Any

from comfy_api.latest import io

from ..audio.recording import Recording
from ..errors import MusicLayoutError
from ..generation.sung_words import Song, lrc_of
from ..generation.take import Take
from ..models.whisper import DEFAULT_WHISPER, UNKNOWN_LANGUAGE, Whisper
from .host import ComfyWhisper, NodeProgress, notices
from .inputs import clips_of, lyrics_input
from .loaders import in_model_folders
from .saving import SavingNode, prefix_input, save_output
from .sockets import CATEGORY, TakeSocket, WhisperSocket

_FOLDER = "audio_encoders"


class LoadWhisper(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = f"A name on Hugging Face, which is downloaded once, or a folder in models/{_FOLDER}."
        return io.Schema(
            node_id="MusicLayoutLoadWhisper",
            display_name="Load Whisper for Lyrics",
            category=CATEGORY,
            description="A speech recogniser, with which the check and the rank also listen for the lyrics.",
            inputs=[
                io.String.Input("model", default=DEFAULT_WHISPER, tooltip=tooltip),
                io.String.Input(
                    "language", default=UNKNOWN_LANGUAGE, tooltip="en, zh, ja, ... If unknown, a take's own is used."
                ),
            ],
            outputs=[WhisperSocket.Output("whisper")],
        )

    @classmethod
    def execute(cls, model: str, language: str) -> io.NodeOutput:
        name = model.strip()
        folder = in_model_folders((_FOLDER,), "*/config.json").get(f"{_FOLDER}/{name}")
        if not folder and (name.count("/") != 1 or Path(name).exists()):
            raise MusicLayoutError(
                f"{name!r} is no Whisper. Accepted: a name such as {DEFAULT_WHISPER}, or a folder in models/{_FOLDER}."
            )
        return io.NodeOutput(ComfyWhisper(folder or name, language))


class SaveLyrics(SavingNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutSaveLyrics",
            display_name="Save Timed Lyrics",
            category=CATEGORY,
            description="Writes an .lrc file: your lines, at the times at which they are heard.",
            search_aliases=["lrc", "karaoke", "subtitles"],
            is_output_node=True,
            hidden=[io.Hidden.unique_id],
            inputs=[
                WhisperSocket.Input("whisper"),
                prefix_input(),
                TakeSocket.Input("take", optional=True),
                io.Audio.Input("audio", optional=True, tooltip="In place of a take."),
                lyrics_input("Needed with audio. A take has its own."),
            ],
            outputs=[io.String.Output("lrc")],
        )

    @classmethod
    def execute(
        cls,
        whisper: Whisper,
        filename_prefix: str,
        take: Take | None = None,
        audio: dict[str, Any] | None = None,
        lyrics: str = "",
    ) -> io.NodeOutput:
        songs: list[Song] = [
            *([take] if take else []),
            *(Recording(*clip) for clip in (clips_of(audio) if audio else [])),
        ]
        if len(songs) != 1:
            raise MusicLayoutError(f"Connect either a take or one clip of audio. There are {len(songs)}.")
        with notices() as messages:
            text = lrc_of(songs[0], whisper, lyrics.strip(), NodeProgress())
        path = save_output(filename_prefix, ".lrc", text.encode(), take)
        return io.NodeOutput(text, ui=cls.saved(path, "files", *messages).ui)


NODES = [LoadWhisper, SaveLyrics]
