"""Saving takes and opening them again."""

from typing import Any

from comfy_api.latest import io

from ..audio.files import SUFFIXES
from ..generation.export import save_bytes
from ..generation.export_settings import DEFAULT_LUFS
from ..generation.render import midi_of
from ..generation.take import Take
from ..generation.take_file import load_take
from ..models.interface import Model
from .export_inputs import export_inputs, export_settings, format_input, loudness_input
from .host import notices
from .paths import file_stamp, input_choices, input_file
from .saving import SavingNode, prefix_input, save_output
from .sockets import CATEGORY, ModelSocket, TakeSocket
from .takes import take_outputs, take_values


class SaveTake(SavingNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = (
            f"LUFS, such as -14, or keep. With auto, OGG and MP3 get {DEFAULT_LUFS:g}, and WAV and FLAC stay as they "
            "were made, with the take inside."
        )
        return io.Schema(
            node_id="MusicLayoutSaveTake",
            display_name="Save Take",
            category=CATEGORY,
            description="WAV or FLAC with the take inside, to redo later; or a finished file at a set loudness.",
            search_aliases=["export", "mp3", "ogg", "lufs"],
            is_output_node=True,
            hidden=[io.Hidden.unique_id],
            inputs=[
                TakeSocket.Input("take"),
                prefix_input(),
                format_input(),
                *export_inputs(loudness_input("loudness", tooltip)),
            ],
        )

    @classmethod
    def execute(cls, take: Take, filename_prefix: str, format: str, **finishing: Any) -> io.NodeOutput:
        with notices() as messages:
            file = save_bytes(take, f".{format}", export_settings(**finishing))
        return cls.saved(save_output(filename_prefix, f".{format}", file.data, take), "audio", file.summary, *messages)


class SaveMidi(SavingNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutSaveMidi",
            display_name="Save MIDI",
            category=CATEGORY,
            description="The notes of a take by mini: a track for each instrument, a marker for each section.",
            is_output_node=True,
            hidden=[io.Hidden.unique_id],
            inputs=[ModelSocket.Input("model"), TakeSocket.Input("take"), prefix_input()],
        )

    @classmethod
    def execute(cls, model: Model, take: Take, filename_prefix: str) -> io.NodeOutput:
        return cls.saved(save_output(filename_prefix, ".mid", midi_of(model, take), take), "files")


class LoadTake(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLoadTake",
            display_name="Load Take",
            category=CATEGORY,
            description="Opens a song saved by Save Take or by the command line.",
            inputs=[io.Combo.Input("file", options=input_choices(SUFFIXES))],
            outputs=take_outputs(),
        )

    @classmethod
    def validate_inputs(cls, file: str) -> bool:
        return True  # the list is only a suggestion; `input_file` says what is wrong with any other name

    @classmethod
    def fingerprint_inputs(cls, file: str | None) -> str:
        return file_stamp(file)

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        return io.NodeOutput(*take_values(load_take(input_file(file))))


NODES = [SaveTake, SaveMidi, LoadTake]
