"""Saving the takes of a command, and what is said of them."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from pathlib import Path

from .. import generation
from ..errors import MusicLayoutError
from ..generation import Report, Take, Whisper
from ..generation.export import Exported, check_export_suffix, save_bytes
from ..generation.export_settings import ExportSettings
from ..generation.processes import Processes
from ..generation.ranking import by_score, explain_ranking
from ..generation.render import no_midi
from ..generation.settings import take_seeds
from ..models import MODEL_NAMES, family_of
from ..models.capabilities import GivesMidi
from ..models.interface import Model
from ..models.progress import Progress
from .export_options import add_export_arguments, chosen_export
from .model_choice import load_chosen_model
from .outputs import Output, add_output, checked_outputs
from .words import add_words_arguments

MIDI_SUFFIXES = (".mid", ".midi")


@dataclass(frozen=True)
class TakeOutput(Output):
    settings: ExportSettings = field(default_factory=ExportSettings)


def add_take_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--takes", type=int, default=1, metavar="N", help="writes song-01.wav, song-02.wav, ..., after any that exist"
    )
    add_output(parser, ".wav or .flac, which can be redone; .ogg or .mp3; with mini, also .mid")
    parser.add_argument("--insist", type=int, default=0, metavar="N", help="redo failing sections, for up to N rounds")
    add_words_arguments(parser)
    add_export_arguments(parser)


def choose_model_of(take: Take, arguments: Namespace) -> None:
    """Unless another is named, the model is the one that made the take."""
    if not arguments.model and take.model_name not in MODEL_NAMES:
        raise MusicLayoutError(f"{arguments.song} was made by {take.model_name}. Give its path with --model.")
    arguments.model = arguments.model or take.model_name


def load_model_of(take: Take, arguments: Namespace, progress: Progress) -> Model:
    choose_model_of(take, arguments)
    return load_for_output(arguments, Processes(arguments.device), progress)


def check_model_for_output(arguments: Namespace) -> None:
    family = family_of(arguments.model)
    if _is_midi(arguments.output) and not issubclass(family.model_type(), GivesMidi):
        raise no_midi(arguments.model)


def load_for_output(arguments: Namespace, processes: Processes, progress: Progress) -> Model:
    check_model_for_output(arguments)
    return load_chosen_model(arguments, processes, progress)


def take_outputs(arguments: Namespace, replaces: str = "") -> list[TakeOutput]:
    check_export_suffix(arguments.output, *MIDI_SUFFIXES)
    settings, n_takes = chosen_export(arguments), len(take_seeds(arguments.seed, arguments.takes))
    outputs = checked_outputs(arguments, n_takes, "" if settings.may_change_sound else replaces)
    return [TakeOutput(output.named, output.number, settings) for output in outputs]


def _is_midi(path: Path) -> bool:
    return path.suffix.lower() in MIDI_SUFFIXES


def write_song(model: Model, take: Take, output: TakeOutput) -> str:
    """Returns a heading for the take."""
    if _is_midi(output.named):
        file = Exported(generation.midi_of(model, take))
    else:
        file = save_bytes(take, output.named.suffix, output.settings)
    return f"{output.write(file.data)}: {take.title}" + (f" ({file.summary})" if file.summary else "")


def save_song(
    model: Model, take: Take, output: TakeOutput, whisper: Whisper | None, progress: Progress
) -> tuple[str, Report]:
    """Returns a heading for the take, and its report."""
    return write_song(model, take, output), generation.check(take, whisper=whisper, progress=progress)


def best_first(results: list[tuple[str, Report]]) -> list[str]:
    return explain_ranking(by_score(results))
