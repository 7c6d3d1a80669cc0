"""The nodes that give a layout or a take for stock AUDIO."""

from typing import Any

from comfy_api.latest import io

from ..audio.extraction import extract_audio
from ..audio.recording import Recording
from ..generation.recordings import take_from_audio
from ..generation.settings import ComposeSettings
from ..layout import Layout
from ..models.interface import Model
from ..planning import read_request
from .host import NodeProgress, notices
from .inputs import clips_of, language_input, lyrics_input, prompt_input
from .sockets import CATEGORY, LayoutSocket, ModelSocket, TakeSocket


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


class AudioToTake(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutAudioToTake",
            display_name="Audio to Take",
            category=CATEGORY,
            description="Makes a take of your own audio, for ACE-Step to redo a section of it, extend it or cover it.",
            search_aliases=["repaint", "inpaint", "extend", "cover", "remix"],
            has_intermediate_output=True,
            inputs=[
                ModelSocket.Input("model"),
                io.Audio.Input("audio"),
                prompt_input("What the music sounds like. It may be empty."),
                lyrics_input("All that is sung. Without them, new sections are instrumental."),
                language_input(),
                LayoutSocket.Input("layout", optional=True, tooltip="The one it has now. Without it, it is heard."),
            ],
            outputs=[
                TakeSocket.Output("take", is_output_list=True, tooltip="One for each clip of a batch."),
                LayoutSocket.Output("layout", is_output_list=True),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        audio: dict[str, Any] | None,
        prompt: str,
        lyrics: str = "",
        language: str = ComposeSettings.language,
        layout: Layout | None = None,
    ) -> io.NodeOutput:
        recordings = [Recording(f"the {title}", waveform, rate) for title, waveform, rate in clips_of(audio)]
        with notices() as text:
            request = read_request(prompt, lyrics=lyrics)
            takes = [
                take_from_audio(model, each, request, layout, language=language, progress=NodeProgress())
                for each in recordings
            ]
        return io.NodeOutput(takes, [take.layout for take in takes], ui={"text": text})


NODES = [ExtractAudio, AudioToTake]
