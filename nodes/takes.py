"""Choosing among takes: rank, pick, preview and keep."""

import asyncio
import re
import secrets
from pathlib import Path
from typing import Any

import folder_paths
import torch
from aiohttp import web
from comfy_api.latest import io
from server import PromptServer

from ..audio.analysis.report import Report
from ..errors import MusicLayoutError
from ..files import write_bytes
from ..generation.ranking import by_score, check, explain_ranking
from ..generation.settings import MAX_TAKES
from ..generation.take import Take
from ..generation.take_file import load_take, take_bytes
from ..layout import to_json
from ..models.whisper import Whisper
from .host import NodeProgress
from .inputs import whisper_input
from .outputs import as_audio
from .saving import DEFAULT_PREFIX, save_output, saved_notice
from .sockets import CATEGORY, CodesSocket, LayoutSocket, TakeSocket

_N_PEAKS = 800
_NAMED_LENGTH = 48


def take_outputs() -> list[io.Output]:
    return [
        TakeSocket.Output("take"),
        io.Audio.Output("audio"),
        LayoutSocket.Output("layout"),
        CodesSocket.Output("codes", tooltip="To render this take again with other settings."),
    ]


def take_values(take: Take) -> tuple[Any, ...]:
    return take, as_audio(take), take.layout, take.codes


def _checked(takes: list[Take], whisper: list[Whisper] | None) -> list[tuple[Take, Report]]:
    progress, checked = NodeProgress(), []
    for done, take in enumerate(takes):
        progress("check", done, len(takes))
        checked.append((take, check(take, whisper=whisper[0] if whisper else None, progress=progress)))
    return checked


class Rank(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutRank",
            display_name="Rank Takes",
            category=CATEGORY,
            description="Checks each take's audio against its layout, and puts the best first.",
            is_input_list=True,
            inputs=[TakeSocket.Input("takes"), whisper_input()],
            outputs=[TakeSocket.Output("takes", is_output_list=True), io.String.Output("report")],
        )

    @classmethod
    def execute(cls, takes: list[Take], whisper: list[Whisper] | None = None) -> io.NodeOutput:
        ranked = by_score(_checked(takes, whisper))
        titled = [(f"{place}. {take.title}", report) for place, (take, report) in enumerate(ranked, 1)]
        return io.NodeOutput([take for take, _ in ranked], "\n".join(explain_ranking(titled)))


class Pick(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutPick",
            display_name="Pick Take",
            category=CATEGORY,
            description="One take of a list, by the number that the preview shows.",
            is_input_list=True,
            inputs=[TakeSocket.Input("takes"), io.Int.Input("number", default=1, min=1, max=MAX_TAKES**2)],
            outputs=take_outputs(),
        )

    @classmethod
    def execute(cls, takes: list[Take], number: list[int]) -> io.NodeOutput:
        if not 1 <= number[0] <= len(takes):
            raise MusicLayoutError(f"There is no take {number[0]}. Accepted: 1 to {len(takes)}.")
        return io.NodeOutput(*take_values(takes[number[0] - 1]))


class Preview(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutPreview",
            display_name="Preview Takes",
            category=CATEGORY,
            description="Plays every take, with its waveform under its layout.",
            is_input_list=True,
            is_output_node=True,
            inputs=[TakeSocket.Input("takes"), whisper_input()],
        )

    @classmethod
    def execute(cls, takes: list[Take], whisper: list[Whisper] | None = None) -> io.NodeOutput:
        checked = _checked(takes, whisper)
        common_level_db = max(min(report.level_db for _, report in checked), -40)
        best, best_report = by_score(checked)[0]
        records = [_preview(*each, number, common_level_db) for number, each in enumerate(checked, 1)]
        for (take, report), record in zip(checked, records, strict=True):
            if take is not best:
                record["notes"].append(report.why_behind(best_report, f"take {takes.index(best) + 1}"))
        return io.NodeOutput(ui={"musiclayout_takes": records})


def _preview(take: Take, report: Report, number: int, common_level_db: float) -> dict[str, Any]:
    words = "_".join(re.findall(r"\w+", take.codes.prompt))[:_NAMED_LENGTH]  # a download keeps this name
    path = _preview_path(f"{words}_take_{number}_{secrets.token_hex(4)}.flac")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, take_bytes(take, path.suffix))  # the whole take, for Keep and Download
    peaks = torch.nn.functional.adaptive_max_pool1d(take.waveform.abs(), _N_PEAKS).amax(0)
    return {
        "filename": path.name,
        "subfolder": "",
        "type": "temp",
        "title": f"Take {number} · {take.title}",
        "prompt": take.codes.prompt,
        "layout": to_json(take.layout),
        "peaks": [round(peak, 3) for peak in peaks.tolist()],
        "loop": take.codes.settings.loop,
        "loop_s": take.loop_s,
        "match_gain": min(1.0, 10 ** ((common_level_db - report.level_db) / 20)),
        "notes": report.notes(),
        "warnings": report.warnings(),
        "faults": [section.faults for section in report.sections],
    }


def _preview_path(name: str) -> Path:
    return Path(folder_paths.get_temp_directory(), name)


def _keep(preview_name: str) -> dict[str, Any]:
    """Save a previewed take as Save Take would by default."""
    if not (re.fullmatch(r"\w{1,99}\.flac", preview_name) and _preview_path(preview_name).exists()):
        raise MusicLayoutError("The audio is gone; ComfyUI clears previews when it restarts. Run again.")
    take = load_take(_preview_path(preview_name))
    path = save_output(DEFAULT_PREFIX, ".wav", take_bytes(take, ".wav"), take)
    name = path.relative_to(folder_paths.get_output_directory()).as_posix()
    return {"text": saved_notice(path), "name": f"{name} [output]"}


def add_keep_route() -> None:
    @PromptServer.instance.routes.post("/musiclayout/keep")
    async def keep(request: web.Request) -> web.Response:
        try:
            return web.json_response(await asyncio.to_thread(_keep, await request.text()))
        except MusicLayoutError as error:
            return web.json_response({"error": {"message": str(error)}})


NODES = [Rank, Pick, Preview]
