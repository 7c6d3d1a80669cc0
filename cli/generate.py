"""The command that makes songs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from .. import generation
from ..audio.files import read_audio
from ..generation import ComposeSettings, Conditions, RenderSettings, Report, Whisper
from ..generation.compose import compose_settled, settle_layout
from ..generation.insisting import check_rounds, insisted
from ..generation.processes import Processes, joined
from ..generation.settings import parse_guidance, parse_steering, take_seeds
from ..layout import Layout, SettledLayout
from ..models.interface import Model
from ..models.progress import Progress
from ..planning import Planner, understood
from .layouts import summary
from .model_choice import add_model_arguments
from .progress import terminal_progress
from .request_options import add_plan_arguments, chosen_request, given_layout
from .takes import add_take_arguments, best_first, load_for_output, save_song, take_outputs
from .words import chosen_whisper


def add_arguments(parser: ArgumentParser) -> None:
    add_plan_arguments(parser)
    parser.add_argument("--layout", type=Path, metavar="FILE", help="follow this layout instead of planning one")
    add_take_arguments(parser)
    _add_render_arguments(parser)
    add_model_arguments(parser, "mini")


def _add_render_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sound")
    group.add_argument("--guidance", metavar="CODES,LYRICS,CAPTION", help="three scales; 1,1,1 is unguided")
    group.add_argument("--steps", type=int, metavar="N", help="of the renderer")
    group.add_argument("--render-seed", type=int, default=0, metavar="N", help="another performance of the same codes")
    group.add_argument("--no-conform", action="store_true", help="leave ACE-Step's timing and levels as they come")
    group.add_argument("--loop", action="store_true", help="whole bars that join end to start")
    group.add_argument(
        "--language",
        default="unknown",
        metavar="CODE",
        help="of the lyrics: en, zh, ja, ...; by default the LM chooses",
    )
    group.add_argument("--reference", type=Path, metavar="AUDIO", help="ACE-Step takes its timbre from this")
    group.add_argument(
        "--steering",
        default="tags,captions",
        metavar="STEPS",
        help="for an LM that never saw a layout: none, or any of tags,captions,reuse,guide (default: %(default)s)",
    )


def run(arguments: Namespace) -> None:
    outputs, job = take_outputs(arguments), Job(arguments)
    with joined(arguments.device) as processes, terminal_progress() as progress:
        whisper = chosen_whisper(arguments, job.has_lyrics, device=processes.placement().device)
        model = load_for_output(arguments, processes, progress)
        if processes.is_main and isinstance(job.source, Planner):
            print(understood(job.request))
        layout, results = job.make(model, whisper, outputs, processes, progress)
    if processes.is_main:
        print(summary(layout), *best_first(results), sep="\n")


class Job:
    """The song that the options ask for; `batch` makes one for each row.

    Whatever can be refused is refused here, before a model is loaded.
    """

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        request = chosen_request(arguments)
        self.source = source = given_layout(arguments, request) if arguments.layout else Planner(request)
        self.request = source.request if isinstance(source, Planner) else request
        self.has_lyrics = bool(self.request.lyrics) or (isinstance(source, Layout) and source.has_lyrics)
        self.composing = ComposeSettings(
            language=arguments.language, loop=arguments.loop, steering=parse_steering(arguments.steering)
        )
        guidance = parse_guidance(arguments.guidance) if arguments.guidance else None
        self.rendering = RenderSettings(
            guidance, arguments.steps, seed=arguments.render_seed, conform=not arguments.no_conform
        )
        check_rounds(arguments.insist)
        self.reference = read_audio(arguments.reference) if arguments.reference else None

    def make(
        self, model: Model, whisper: Whisper | None, outputs: Sequence[Any], processes: Processes, progress: Progress
    ) -> tuple[SettledLayout, list[tuple[str, Report]]]:
        """Saves the takes, and returns a heading and a report for each."""
        arguments, composing, reference = self.arguments, self.composing, self.reference
        timbre = generation.encode_timbre(model, torch.from_numpy(reference[0]), reference[1]) if reference else None
        (layout,) = processes.gather([self._layout(model, progress)] if processes.is_main else [])
        seeds = processes.share(take_seeds(arguments.seed, arguments.takes))
        conditions = Conditions.of(self.request, composing.language)
        batch = compose_settled(model, conditions, layout, seeds, composing, progress)
        # One take at a time, so that memory does not grow with the batch.
        takes = (generation.render(model, codes, self.rendering, timbre=timbre, progress=progress) for codes in batch)
        takes = (insisted(model, take, arguments.insist, whisper=whisper, progress=progress) for take in takes)
        return layout, processes.gather(
            [save_song(model, *pair, whisper, progress) for pair in zip(takes, processes.share(outputs), strict=True)]
        )

    def _layout(self, model: Model, progress: Progress) -> SettledLayout:
        source, seed = self.source, self.arguments.seed
        layout = source.plan(model, seed, progress) if isinstance(source, Planner) else source
        return settle_layout(model, self.request, layout, seed, self.arguments.loop)
