"""The node that finds the layout of stock AUDIO."""

from typing import Any

from comfy_api.latest import io

from ..audio.extraction import extract_audio
from ..layout import Layout
from .host import NodeProgress, notices
from .inputs import clips_of
from .sockets import CATEGORY, LayoutSocket


class ExtractAudio(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutExtractAudio",
            display_name="Layout from Audio",
            category=CATEGORY,
            description="Hears the sections, repeats, drums, bass, tempo, key and metre of any recording.",
            search_aliases=["temp track", "reference song", "song structure"],
            has_intermediate_output=True,
            inputs=[io.Audio.Input("audio")],
            outputs=[LayoutSocket.Output("layout", is_output_list=True, tooltip="One for each clip of a batch.")],
        )

    @classmethod
    def execute(cls, audio: dict[str, Any] | None) -> io.NodeOutput:
        progress, clips = NodeProgress(), clips_of(audio)
        layouts: list[Layout] = []
        with notices() as messages:
            for title, waveform, sample_rate in clips:
                progress("hearing", len(layouts), len(clips))
                layouts.append(extract_audio(waveform, sample_rate, f"the {title}"))
        return io.NodeOutput(layouts, ui={"text": messages})


NODES = [ExtractAudio]
