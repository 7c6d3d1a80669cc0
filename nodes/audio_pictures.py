"""Nodes that draw stock AUDIO."""

from typing import Any

from comfy_api.latest import io

from ..audio.analysis.pictures import draw_recurrence, draw_spectrograms
from ..audio.recording import MAX_RECORDING_S, Recording
from ..generation.settings import check_range
from ..layout import Layout
from .inputs import AUTO, OrAuto, auto_input, count_unless_auto, number_unless_auto
from .outputs import picture_output
from .sockets import CATEGORY, LayoutSocket

_Audio = dict[str, Any]
_MAX_CELL_FRAMES = 64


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
        tooltip = "Frames of 139 ms to a cell. auto fits it to the length; the paper has 16."
        return _schema(
            "MusicLayoutDrawRecurrence",
            "Draw Recurrence",
            "A picture of which passages of a recording return, and when.",
            auto_input("cell_frames", tooltip),
        )

    @classmethod
    def execute(
        cls,
        audio: _Audio,
        other: _Audio | None = None,
        layout: Layout | None = None,
        cell_frames: OrAuto = AUTO,
        width: int = 1600,
    ) -> io.NodeOutput:
        n_frames = count_unless_auto("cell_frames", cell_frames) or 0
        check_range("cell_frames", n_frames, 0, _MAX_CELL_FRAMES)
        return picture_output(cls, draw_recurrence(_recordings(audio, other, layout), width, n_frames))


class DrawSpectrograms(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutDrawSpectrograms",
            "Draw Spectrograms",
            "Spectrograms on one scale, to see what an edit changed.",
            io.Float.Input("start", default=0, min=0, max=MAX_RECORDING_S, step=0.5, optional=True, tooltip="Seconds."),
            auto_input("end", "Seconds. auto is the end of the audio.", advanced=False),
        )

    @classmethod
    def execute(
        cls,
        audio: _Audio,
        other: _Audio | None = None,
        layout: Layout | None = None,
        start: float = 0,
        end: OrAuto = AUTO,
        width: int = 1600,
    ) -> io.NodeOutput:
        end_s = number_unless_auto("end", end)
        return picture_output(cls, draw_spectrograms(_recordings(audio, other, layout), start, end_s, width))


NODES = [DrawRecurrence, DrawSpectrograms]
