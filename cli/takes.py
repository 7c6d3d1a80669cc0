"""Saving the takes of a command, and what is said of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import generation
from ..generation import Report, Take, Whisper
from ..generation.processes import Processes
from ..generation.ranking import by_score, explain_ranking
from ..generation.render import no_midi
from ..generation.settings import take_seeds
from ..generation.take_file import check_audio_suffix, take_bytes
from ..models import family_of
from ..models.capabilities import GivesMidi
from ..models.interface import Model
from ..models.progress import Progress
from .model_choice import load_chosen_model
from .outputs import Output, add_output, checked_outputs
from .words import add_words_arguments


def add_take_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--takes", type=int, default=1, metavar="N", help="writes song-01.wav, song-02.wav, ..., after any that exist"
    )
    add_output(parser, ".wav or .flac; with mini, also .mid")
    add_words_arguments(parser)


def load_for_output(arguments: Namespace, processes: Processes, progress: Progress) -> Model:
    if _is_midi(arguments.output) and not issubclass(family_of(arguments.model).model_type(), GivesMidi):
        raise no_midi(arguments.model)
    return load_chosen_model(arguments, processes, progress)


def take_outputs(arguments: Namespace, replaces: str = "") -> list[Output]:
    if not _is_midi(arguments.output):
        check_audio_suffix(arguments.output)
    return checked_outputs(arguments, len(take_seeds(arguments.seed, arguments.takes)), replaces)


def _is_midi(path: Path) -> bool:
    return path.suffix.lower() in (".mid", ".midi")


def save_song(
    model: Model, take: Take, output: Output, whisper: Whisper | None, progress: Progress
) -> tuple[str, Report]:
    """Returns a heading for the take, and its report."""
    named = output.named
    path = output.write(generation.midi_of(model, take) if _is_midi(named) else take_bytes(take, named.suffix))
    report = generation.check(take, whisper=whisper, progress=progress)
    return f"{path}: {take.title}", report


def best_first(results: list[tuple[str, Report]]) -> list[str]:
    return explain_ranking(by_score(results))
