"""Making a song follow its layout after it is rendered: conforming and insisting."""

from typing import Any

from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker

from ..audio.editing.conforming.settings import KINDS, MOST_STRETCH_PERCENT, ConformSettings, parse_kinds
from ..audio.metadata import MarkedAudio
from ..generation.conforming import conform
from ..generation.insisting import MAX_ROUNDS, insist
from ..generation.songs import OpenSong
from ..generation.take import Take
from ..layout import Layout
from ..models.interface import Model
from ..models.whisper import Whisper
from .host import NodeProgress, notices
from .inputs import ADVANCED, clips_of, whisper_input
from .outputs import as_audio
from .sockets import CATEGORY, LayoutSocket, ModelSocket, TakeSocket


def _songs_of(song: Take | dict[str, Any] | None) -> list[OpenSong]:
    if isinstance(song, Take):
        return [song]
    return [MarkedAudio(waveform, sample_rate) for _, waveform, sample_rate in clips_of(song)]


class Conform(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutConform",
            display_name="Conform to Layout",
            category=CATEGORY,
            description="Stretches a take or any audio slightly so that its sections start on time, and mends its "
            "rests, levels and ending.",
            search_aliases=["time stretch", "sync", "warp"],
            inputs=[
                io.MultiType.Input("song", [TakeSocket, io.Audio], tooltip="A take, or any audio."),
                LayoutSocket.Input("layout", optional=True, tooltip="What it should follow. A take has its own."),
                io.Float.Input(
                    "stretch",
                    default=ConformSettings.stretch_percent,
                    min=0,
                    max=MOST_STRETCH_PERCENT,
                    step=0.5,
                    optional=True,
                    tooltip="In percent: the most by which a section is made longer or shorter.",
                ),
                io.Boolean.Input("loop", default=False, tooltip="Close audio as a loop, on its bar lines.", **ADVANCED),
                io.String.Input(
                    "skip", default="", tooltip=f"Corrections to leave out: {', '.join(KINDS)}", **ADVANCED
                ),
                io.Boolean.Input(
                    "copy_repeats", default=False, tooltip="Replace audio's `same` repeats that are none.", **ADVANCED
                ),
            ],
            outputs=[
                TakeSocket.Output("take", is_output_list=True, tooltip="Only if the song is a take."),
                io.Audio.Output("audio", is_output_list=True),
                io.String.Output("report", is_output_list=True),
            ],
        )

    @classmethod
    def execute(
        cls,
        song: Take | dict[str, Any] | None,
        layout: Layout | None = None,
        stretch: float = ConformSettings.stretch_percent,
        loop: bool = False,
        skip: str = "",
        copy_repeats: bool = False,
    ) -> io.NodeOutput:
        settings, progress = ConformSettings(stretch, parse_kinds(skip), loop, copy_repeats), NodeProgress()
        songs, results = _songs_of(song), []
        with notices() as text:
            for done, each in enumerate(songs):
                progress("check", done, len(songs))
                results.append(conform(each, layout, settings))
        no_take = ExecutionBlocker("Conform to Layout gives a take only for a take. Use its audio output.")
        reports = [each.as_text() for each in results]
        return io.NodeOutput(
            [each.song if isinstance(each.song, Take) else no_take for each in results],
            [as_audio(each.song) for each in results],
            reports,
            ui={"text": [*reports, *text]},
        )


class Insist(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutInsist",
            display_name="Insist on Layout",
            category=CATEGORY,
            description="Makes each section that fails the check again, and keeps the better version.",
            inputs=[
                ModelSocket.Input("model"),
                TakeSocket.Input("take"),
                io.Int.Input("rounds", default=4, min=0, max=MAX_ROUNDS, tooltip="The most tries that a section gets."),
                whisper_input(),
            ],
            outputs=[TakeSocket.Output("take"), io.Audio.Output("audio"), io.String.Output("report")],
        )

    @classmethod
    def execute(cls, model: Model, take: Take, rounds: int, whisper: Whisper | None = None) -> io.NodeOutput:
        with notices() as text:
            result = insist(model, take, rounds, whisper=whisper, progress=NodeProgress())
        return io.NodeOutput(
            result.take, as_audio(result.take), result.as_text(), ui={"text": [result.as_text(), *text]}
        )


NODES = [Conform, Insist]
