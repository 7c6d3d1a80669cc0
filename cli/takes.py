"""Saving the takes of a command, and what is said of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import generation
from ..errors import MusicLayoutError
from ..files import check_writable, write_bytes
from ..generation import Take
from ..generation.processes import Processes
from ..generation.settings import take_seeds
from ..generation.take_file import check_audio_path
from ..models import is_mini
from ..models.interface import Model
from ..models.progress import Progress
from .model_choice import load_chosen_model
from .outputs import add_output


def add_take_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--takes", type=int, default=1, metavar="N", help="writes song-01.wav, song-02.wav, ...")
    add_output(parser, ".wav or .flac; with mini, also .mid")


def load_for_output(arguments: Namespace, processes: Processes, progress: Progress) -> Model:
    if _is_midi(arguments.output) and not is_mini(arguments.model):
        raise MusicLayoutError(f"Only mini can write {arguments.output}: ACE-Step makes audio directly, without notes.")
    return load_chosen_model(arguments, processes, progress)


def output_paths(arguments: Namespace) -> list[Path]:
    path, n_takes = arguments.output, len(take_seeds(arguments.seed, arguments.takes))
    (check_writable if _is_midi(path) else check_audio_path)(path)
    return [path] if n_takes == 1 else [path.with_stem(f"{path.stem}-{n:02}") for n in range(1, n_takes + 1)]


def _is_midi(path: Path) -> bool:
    return path.suffix.lower() in (".mid", ".midi")


def save_song(model: Model, take: Take, path: Path) -> tuple[float, str]:
    """Returns the take's score, and what to say of it."""
    if _is_midi(path):
        write_bytes(path, generation.midi_of(model, take))
    else:
        generation.save_take(take, path)
    report = generation.check(take)
    return report.score, report.as_text(f"{path}: {take.title}")


def best_first(results: list[tuple[float, str]]) -> list[str]:
    return [text for _, text in sorted(results, key=lambda result: -result[0])]
