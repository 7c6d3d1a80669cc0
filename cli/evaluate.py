"""The command that measures a model, or a folder of audio."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import MusicLayoutError
from ..evaluation import report
from ..evaluation.measuring import measure
from ..evaluation.networks import load_networks
from ..evaluation.pieces import Selection, built_in_pieces, pieces_to_hear, pieces_to_play
from ..evaluation.takes import TakeGenerator, check_playable
from ..files import temporary_beside
from ..generation import ComposeSettings, RenderSettings, Steering
from ..generation.denoising import with_defaults
from ..generation.processes import Processes
from ..generation.settings import MAX_SEED, check_range, parse_guidance, parse_steering
from .model_choice import add_model_arguments, load_chosen_model
from .outputs import add_output_folder, check_own_record
from .progress import terminal_progress

log = logging.getLogger(__name__)
_MAX_PIECES, _MAX_NOTES = 100_000, 5
_ONLY_FOR_A_MODEL = ("plan", "duration", "guidance", "steps", "steering", "keep_audio", "lm", "variant", "lora")


def add_arguments(parser: ArgumentParser) -> None:
    add_output_folder(parser, "gets results.json and report.html")
    group = parser.add_argument_group("music (with no folder, the model plans from built-in prompts)")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--layouts",
        type=Path,
        metavar="FOLDER",
        help="the model plays each NAME.json or NAME.mid; NAME.txt is its prompt, NAME.wav or NAME.mid its reference",
    )
    source.add_argument("--generated", type=Path, metavar="FOLDER", help="measure this audio, and run no model")
    group.add_argument("--reference", type=Path, metavar="FOLDER", help="audio or MIDI to compare with, paired by name")
    group.add_argument("--count", type=int, metavar="N", help="pieces (default: the whole folder, or 12 prompts)")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="of the takes and of the shuffle")
    group = parser.add_argument_group("takes")
    group.add_argument("--plan", action="store_true", help="plan from each prompt, and ignore the folder's layouts")
    group.add_argument("--duration", metavar="S", help="of planned layouts: seconds, or m:ss")
    group.add_argument("--guidance", metavar="CODES,LYRICS,CAPTION", help="as for generate")
    group.add_argument("--steps", type=int, metavar="N", help="as for generate")
    group.add_argument("--steering", metavar="STEPS", help="as for generate")
    group.add_argument("--keep-audio", action="store_true", help="save the takes too, as takes/NAME.flac")
    group = parser.add_argument_group("pretrained networks (a metric without its network is reported as not run)")
    group.add_argument("--download", action="store_true", help="fetch those that are needed and missing")
    group.add_argument("--vggish", type=Path, metavar="FILE", help="for FAD: vggish-10086976.pth")
    group.add_argument("--passt", type=Path, metavar="FILE", help="for PaSST-KL: passt-s-f128-p16-s10-ap.476-swa.pt")
    group.add_argument("--clap", metavar="NAME", help="for CLAPScore: a Hugging Face model or its folder")
    add_model_arguments(parser, "mini")


def run(arguments: Namespace) -> None:
    _check(arguments)
    composing = ComposeSettings(steering=parse_steering(arguments.steering) if arguments.steering else Steering())
    rendering = RenderSettings(parse_guidance(arguments.guidance) if arguments.guidance else None, arguments.steps)
    processes = Processes(arguments.device)
    if processes.count > 1:
        raise MusicLayoutError("`evaluate` runs in one process. Start it without a launcher.")
    check_own_record(arguments.output / "results.json", "metrics")
    with _staged(arguments.output) as folder:
        selection = _select(arguments)
        pieces, play = selection.pieces, None
        networks = load_networks(
            arguments.vggish,
            arguments.passt,
            arguments.clap,
            download=arguments.download,
            device=processes.placement().device,
            has_references=any(piece.reference for piece in pieces),
            has_prompts=any(piece.prompt for piece in pieces),
        )
        settings = _settings(arguments) | dict(networks.sources)
        with terminal_progress() as progress:
            if not arguments.generated:
                model = load_chosen_model(arguments, processes, progress)
                takes_folder = folder / "takes" if arguments.keep_audio else None
                generator = TakeGenerator(model, arguments.seed, composing, rendering, takes_folder)
                pieces, play = generator.planned(pieces, arguments.duration, progress), generator.generate
                used = with_defaults(model, rendering)
                settings |= {"model": model.name, "weights": model.fingerprint, "guidance": used.guidance}
                settings |= {"steps": used.steps, "steering": [s for s, on in asdict(composing.steering).items() if on]}
            evaluation = measure(
                pieces, play, networks=networks, seed=arguments.seed, soundfont=arguments.soundfont, progress=progress
            )
        for name, write in (("results.json", report.as_json), ("report.html", report.as_html)):
            (folder / name).write_text(write(evaluation, settings, selection.left_out), "utf-8", "replace")
    print(report.as_text(evaluation), f"\nWrote report.html and results.json to {arguments.output}", sep="\n")


def _check(arguments: Namespace) -> None:
    check_range("--seed", arguments.seed, 0, MAX_SEED)
    if arguments.count is not None:
        check_range("--count", arguments.count, 1, _MAX_PIECES)
    if arguments.reference and not (arguments.layouts or arguments.generated):
        raise MusicLayoutError("--reference is paired by name with another folder. Give --layouts or --generated too.")
    if arguments.generated:
        given = [name for name in _ONLY_FOR_A_MODEL if getattr(arguments, name)] + ["model"] * (
            arguments.model != "mini"
        )
        if given:
            raise MusicLayoutError(f"--{given[0].replace('_', '-')} is for a model, and --generated runs none.")


def _select(arguments: Namespace) -> Selection:
    if arguments.generated:
        selection = pieces_to_hear(arguments.generated, arguments.reference, arguments.count)
    elif arguments.layouts:
        selection = pieces_to_play(arguments.layouts, arguments.reference, arguments.count)
    else:
        selection = built_in_pieces(arguments.count)
    if arguments.plan:
        selection = replace(selection, pieces=[replace(piece, layout=None) for piece in selection.pieces])
    if not arguments.generated:
        check_playable(selection.pieces)
    if arguments.duration and all(piece.layout for piece in selection.pieces):
        raise MusicLayoutError("--duration shapes a plan, and every piece has its layout. Add --plan to replace them.")
    for name, reason in list(selection.left_out.items())[:_MAX_NOTES]:
        log.warning("%s is left out: %s.", name, reason)
    if len(selection.left_out) > _MAX_NOTES:
        log.warning("%d are left out in all. The report lists them.", len(selection.left_out))
    return selection


def _settings(arguments: Namespace) -> dict[str, Any]:
    names = ("layouts", "generated", "reference", "plan", "duration", "lm", "variant", "lora", "soundfont")
    given = {name: value for name in names if (value := getattr(arguments, name))}
    return {name: str(value) if isinstance(value, Path) else value for name, value in given.items()} | {
        "seed": arguments.seed
    }


@contextmanager
def _staged(output: Path) -> Iterator[Path]:
    """A hidden folder whose files move into `output` on success. Making it shows early that we can write there."""
    if output.exists() and not output.is_dir():
        raise MusicLayoutError(f"Cannot write to {output}: it is a file, and the output is a folder.")
    if output.suffix.lower() in (".json", ".html") and not output.is_dir():
        raise MusicLayoutError(f"The output is a folder, which gets results.json and report.html, not {output}.")
    nearest = next(folder for folder in (output, *output.absolute().parents) if folder.exists())
    with ExitStack() as stack:
        try:
            staging = stack.enter_context(temporary_beside(nearest / "results.json"))
            staging.mkdir()
        except OSError as error:
            raise MusicLayoutError(f"Cannot write to {output}: {error.strerror}.") from error
        yield staging
        _move_files(staging, output)


def _move_files(source: Path, output: Path) -> None:
    try:
        for path in [path for path in source.rglob("*") if path.is_file()]:
            target = output / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    except OSError as error:
        raise MusicLayoutError(f"Cannot write to {output}: {error.strerror}.") from error
