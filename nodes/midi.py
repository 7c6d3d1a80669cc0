"""The node that finds the layout of a MIDI file."""

from comfy_api.latest import io

from ..midi.extraction import extract_file
from ..midi.reading import MIDI_SUFFIXES
from .paths import file_stamp, input_choices, input_file
from .sockets import CATEGORY, LayoutSocket


class ExtractLayout(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutExtract",
            display_name="Layout from MIDI",
            category=CATEGORY,
            description="Find the sections, repeats, instruments, tempo, key and metre of a MIDI file.",
            inputs=[
                io.Combo.Input("file", options=input_choices(MIDI_SUFFIXES)),
                io.Boolean.Input(
                    "use_markers", default=True, tooltip="Take the sections from the file's markers, if it has them."
                ),
            ],
            outputs=[LayoutSocket.Output(display_name="layout")],
        )

    @classmethod
    def validate_inputs(cls, file: str) -> bool:
        return True  # in place of the check against the list, whose message would not say what is wrong

    @classmethod
    def fingerprint_inputs(cls, file: str | None, use_markers: bool | None) -> str:
        return file_stamp(file)

    @classmethod
    def execute(cls, file: str, use_markers: bool) -> io.NodeOutput:
        return io.NodeOutput(extract_file(input_file(file), use_markers=use_markers))


NODES = [ExtractLayout]
