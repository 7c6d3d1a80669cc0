"""The node that makes a shorter or longer version of a take or of stock AUDIO."""

from typing import Any

from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker

from ..audio.recording import MAX_RECORDING_S
from ..errors import MusicLayoutError
from ..generation.cutting import MIN_CUT_S, cut
from ..generation.take import Take
from ..layout import Layout
from ..models.interface import Model
from .export_inputs import loop_input, one_clip
from .host import NodeProgress, notices
from .outputs import as_audio
from .sockets import CATEGORY, LayoutSocket, ModelSocket, TakeSocket

_NO_LAYOUT = "No form is heard in this audio, so its cut has no layout."
_NO_TAKE = "Only a take by mini, with its model connected, is still a take when it is cut. Use the audio output."


class Cut(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutCut",
            display_name="Cut to Length",
            category=CATEGORY,
            description="A shorter or longer version of a take or any audio, from its own bars, with its own ending.",
            search_aliases=["shorten", "lengthen", "remix", "retarget", "cutdown", "trim music"],
            has_intermediate_output=True,
            inputs=[
                io.Float.Input(
                    "duration", default=30, min=MIN_CUT_S, max=MAX_RECORDING_S, step=0.001, tooltip="Seconds."
                ),
                io.String.Input("sections", default="", tooltip="What to favour, such as chorus or 1:10-1:25."),
                loop_input(),
                TakeSocket.Input("take", optional=True),
                ModelSocket.Input(
                    "model", optional=True, tooltip="With a take by mini, its score is cut, with no seam."
                ),
                io.Audio.Input("audio", optional=True, tooltip="In place of a take."),
                LayoutSocket.Input(
                    "layout", optional=True, tooltip="The audio's sections. Without it, they are heard."
                ),
            ],
            outputs=[
                io.Audio.Output("audio"),
                LayoutSocket.Output("layout"),
                TakeSocket.Output("take", tooltip="Only if a score was cut."),
            ],
        )

    @classmethod
    def execute(
        cls,
        duration: float,
        sections: str,
        loop: bool = False,
        take: Take | None = None,
        model: Model | None = None,
        audio: dict[str, Any] | None = None,
        layout: Layout | None = None,
    ) -> io.NodeOutput:
        if bool(take) == bool(audio):
            raise MusicLayoutError("Connect either a take or audio.")
        with notices() as messages:
            song = take or one_clip(audio, "audio", loop)
            result = cut(song, duration, sections, model=model, layout=layout, progress=NodeProgress())
        return io.NodeOutput(
            as_audio(result.song),
            result.layout or ExecutionBlocker(_NO_LAYOUT),
            result.song if isinstance(result.song, Take) else ExecutionBlocker(_NO_TAKE),
            ui={"text": [result.as_text(), *messages]},
        )


NODES = [Cut]
