"""Nodes that load, save and draw a layout."""

from comfy_api.latest import io

from ..files import read_text
from ..layout import Layout, round_to_seconds, to_json, to_text
from ..layout.picture import MAX_WIDTH, MIN_WIDTH, draw_layout
from ..planning import import_layout
from .outputs import picture_output
from .paths import file_stamp, input_choices, input_file
from .saving import SavingNode, prefix_input, save_output
from .sockets import CATEGORY, LayoutSocket


class FileNode(io.ComfyNode):
    """Its one input is a file, which is read again when it changes."""

    @classmethod
    def validate_inputs(cls, file: str) -> bool:
        return True  # in place of the check against the list, whose message would not say what is wrong

    @classmethod
    def fingerprint_inputs(cls, file: str | None) -> str:
        return file_stamp(file)


class LoadLayout(FileNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLoadLayout",
            display_name="Load Layout",
            category=CATEGORY,
            description="Read a layout from a .json or .txt file in ComfyUI's input or output folder.",
            inputs=[io.Combo.Input("file", options=input_choices((".json", ".txt")))],
            outputs=[LayoutSocket.Output(display_name="layout")],
        )

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        return io.NodeOutput(import_layout(read_text(input_file(file))))


class SaveLayout(SavingNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutSaveLayout",
            display_name="Save Layout",
            category=CATEGORY,
            description="Write a layout to a new file in ComfyUI's output folder.",
            is_output_node=True,
            hidden=[io.Hidden.unique_id],
            inputs=[
                LayoutSocket.Input("layout"),
                prefix_input(),
                io.Combo.Input("format", options=["json", "txt"], tooltip="txt is the paper's text, in whole seconds."),
            ],
        )

    @classmethod
    def execute(cls, layout: Layout, filename_prefix: str, format: str) -> io.NodeOutput:
        suffix, write = (".txt", to_text) if format == "txt" else (".json", to_json)
        path = save_output(filename_prefix, suffix, write(layout).encode(), layout)
        if format == "txt" and round_to_seconds(layout) != layout:
            return cls.saved(path, "files", "Its times are rounded to whole seconds; json keeps them.")
        return cls.saved(path, "files")


class DrawLayout(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutDraw",
            display_name="Draw Layout",
            category=CATEGORY,
            description="A picture of a layout: sections, families and a lane for each instrument.",
            is_output_node=True,
            inputs=[
                LayoutSocket.Input("layout"),
                io.Int.Input("width", default=1600, min=MIN_WIDTH, max=MAX_WIDTH, step=16),
            ],
            outputs=[io.Image.Output(display_name="image")],
        )

    @classmethod
    def execute(cls, layout: Layout, width: int) -> io.NodeOutput:
        return picture_output(cls, draw_layout(layout, width))


NODES = [LoadLayout, SaveLayout, DrawLayout]
