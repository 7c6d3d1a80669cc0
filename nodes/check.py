"""Checking stock AUDIO against a layout."""

import json
from typing import Any

from comfy_api.latest import io

from ..audio.recording import Recording
from ..generation.ranking import check
from ..layout import Layout
from ..models.whisper import Whisper
from .host import NodeProgress
from .inputs import clips_of, whisper_input
from .sockets import CATEGORY, LayoutSocket


class Check(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutCheck",
            display_name="Check Audio",
            category=CATEGORY,
            description="Hears how well any audio follows a layout, section by section.",
            is_output_node=True,
            inputs=[io.Audio.Input("audio"), LayoutSocket.Input("layout"), whisper_input()],
            outputs=[
                io.Float.Output("score", is_output_list=True, tooltip="From 0 to 1; 0 if nothing is measurable."),
                io.String.Output("failing", is_output_list=True, tooltip="The ids of the sections that fail."),
                io.String.Output("report", is_output_list=True),
                io.String.Output("json", is_output_list=True),
            ],
        )

    @classmethod
    def execute(cls, audio: dict[str, Any] | None, layout: Layout, whisper: Whisper | None = None) -> io.NodeOutput:
        progress, clips = NodeProgress(), clips_of(audio)
        reports = {}
        for done, clip in enumerate(clips):
            progress("check", done, len(clips))
            recording = Recording(*clip)
            reports[recording.title] = check(recording, layout, whisper, progress)
        return io.NodeOutput(
            [report.score or 0.0 for report in reports.values()],
            [", ".join(each.section.id for each in report.failing) for report in reports.values()],
            [report.in_full(title) for title, report in reports.items()],
            [json.dumps(report.as_data(), indent=2) for report in reports.values()],
            ui={"text": [report.as_text(title) for title, report in reports.items()]},
        )


NODES = [Check]
