"""The command that makes songs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch

from .. import generation
from ..audio.files import read_audio
from ..generation import ComposeSettings, Conditions, RenderSettings
from ..generation.compose import compose_settled, settle_layout
from ..generation.processes import joined
from ..generation.settings import parse_guidance, parse_steering, take_seeds
from ..layout import Layout, SettledLayout
from ..models.interface import Model
from ..models.progress import Progress
from ..planning import Planner, Request, understood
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
    # Whatever can be refused is refused before a model is loaded.
    outputs = take_outputs(arguments)
    request = chosen_request(arguments)
    source = given_layout(arguments, request) if arguments.layout else Planner(request)
    request = source.request if isinstance(source, Planner) else request
    composing = ComposeSettings(
        language=arguments.language, loop=arguments.loop, steering=parse_steering(arguments.steering)
    )
    guidance = parse_guidance(arguments.guidance) if arguments.guidance else None
    rendering = RenderSettings(guidance, arguments.steps, seed=arguments.render_seed)
    reference = read_audio(arguments.reference) if arguments.reference else None
    with joined(arguments.device) as processes, terminal_progress() as progress:
        has_lyrics = bool(request.lyrics) or (isinstance(source, Layout) and source.has_lyrics)
        whisper = chosen_whisper(arguments, has_lyrics, device=processes.placement().device)
        model = load_for_output(arguments, processes, progress)
        timbre = generation.encode_timbre(model, torch.from_numpy(reference[0]), reference[1]) if reference else None
        (layout,) = processes.gather(
            [_layout(model, source, request, arguments, progress)] if processes.is_main else []
        )
        seeds = processes.share(take_seeds(arguments.seed, arguments.takes))
        batch = compose_settled(model, Conditions.of(request, composing.language), layout, seeds, composing, progress)
        # One take at a time, so that memory does not grow with the batch.
        takes = (generation.render(model, codes, rendering, timbre=timbre, progress=progress) for codes in batch)
        results = processes.gather(
            [save_song(model, *pair, whisper, progress) for pair in zip(takes, processes.share(outputs), strict=True)]
        )
    if processes.is_main:
        print(summary(layout), *best_first(results), sep="\n")


def _layout(
    model: Model, source: Layout | Planner, request: Request, arguments: Namespace, progress: Progress
) -> SettledLayout:
    if isinstance(source, Planner):
        print(understood(request))
        source = source.plan(model, arguments.seed, progress)
    return settle_layout(model, request, source, arguments.seed, arguments.loop)
