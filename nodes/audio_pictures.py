"""Nodes that draw stock AUDIO."""

from typing import Any

from comfy_api.latest import io

from ..audio.analysis.pictures import draw_recurrence, draw_spectrograms
from ..audio.recording import MAX_RECORDING_S, Recording
from ..layout import Layout
from .inputs import ADVANCED
from .outputs import picture_output
from .sockets import CATEGORY, LayoutSocket

_Audio = dict[str, Any]


def _schema(node_id: str, display_name: str, description: str, *settings: io.Input) -> io.Schema:
    return io.Schema(
        node_id=node_id,
        display_name=display_name,
        category=CATEGORY,
        description=description,
        is_output_node=True,
        inputs=[
            io.Audio.Input("audio"),
            io.Audio.Input("other", optional=True, tooltip="A second recording to draw with the first."),
            LayoutSocket.Input("layout", optional=True, tooltip="The start of each section is marked."),
            *settings,
            io.Int.Input("width", default=1600, min=320, max=4096, step=16, optional=True),
        ],
        outputs=[io.Image.Output(display_name="image")],
    )


def _recordings(audio: _Audio, other: _Audio | None, layout: Layout | None) -> list[Recording]:
    marks_s = [section.start_s for section in layout.sections if section.start_s] if layout else []
    return [
        Recording(f"{name} {number}" if len(given["waveform"]) > 1 else name, waveform, given["sample_rate"], marks_s)
        for name, given in (("audio", audio), ("other", other))
        if given
        for number, waveform in enumerate(given["waveform"], 1)
    ]


class DrawRecurrence(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = "Frames of 139 ms to a cell. 0 fits it to the length; the paper has 16."
        return _schema(
            "MusicLayoutDrawRecurrence",
            "Draw Recurrence",
            "A picture of which passages of a recording return, and when.",
            io.Int.Input("cell_frames", default=0, min=0, max=64, tooltip=tooltip, **ADVANCED),
        )

    @classmethod
    def execute(
        cls,
        audio: _Audio,
        other: _Audio | None = None,
        layout: Layout | None = None,
        cell_frames: int = 0,
        width: int = 1600,
    ) -> io.NodeOutput:
        return picture_output(cls, draw_recurrence(_recordings(audio, other, layout), width, cell_frames))


class DrawSpectrograms(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        seconds: dict[str, Any] = {"default": 0, "min": 0, "max": MAX_RECORDING_S, "step": 0.5, "optional": True}
        return _schema(
            "MusicLayoutDrawSpectrograms",
            "Draw Spectrograms",
            "Spectrograms on one scale, to see what an edit changed.",
            io.Float.Input("start", tooltip="In seconds.", **seconds),
            io.Float.Input("end", tooltip="In seconds. 0 is the end of the audio.", **seconds),
        )

    @classmethod
    def execute(
        cls,
        audio: _Audio,
        other: _Audio | None = None,
        layout: Layout | None = None,
        start: float = 0,
        end: float = 0,
        width: int = 1600,
    ) -> io.NodeOutput:
        return picture_output(cls, draw_spectrograms(_recordings(audio, other, layout), start, end or None, width))


NODES = [DrawRecurrence, DrawSpectrograms]
