"""The model that a command's options name."""

from argparse import ArgumentParser, Namespace, _ActionsContainer, _ArgumentGroup
from pathlib import Path

from ..errors import MusicLayoutError
from ..generation.processes import Processes
from ..models import load_model
from ..models.acestep import Lora
from ..models.interface import Model
from ..models.progress import Progress
from .progress import terminal_progress


def add_model_arguments(parser: ArgumentParser, default: str | None) -> None:
    group = add_base_model_arguments(parser, default)
    group.add_argument("--lora", action="append", default=[], metavar="PATH[=STRENGTH]", help="may be repeated")
    group.add_argument("--lm-int8", action="store_true", help="round ACE-Step's LM to 8 bits, to save memory")
    group.add_argument("--soundfont", type=Path, metavar="SF2", help="for mini")


def add_base_model_arguments(parser: ArgumentParser, default: str | None) -> _ArgumentGroup:
    parser.set_defaults(lora=[], lm_int8=False, soundfont=None)  # for the commands that have no such option
    group = parser.add_argument_group("model")
    described = default or "the one that made the song"
    group.add_argument(
        "--model", default=default, help=f"mini, ace-step-1.5-turbo, ... or a path (default: {described})"
    )
    group.add_argument("--lm", metavar="NAME", help="ACE-Step's LM: ace-step-1.5-lm-0.6b, -1.7b, -4b or a path")
    group.add_argument("--variant", help="turbo, sft or base, for a file whose name does not say")
    group.add_argument("--device", help="for ACE-Step: cpu, cuda, cuda:1, mps (default: the best there is)")
    add_models_folder(group)
    return group


def add_models_folder(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--models",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="look here first, as in ComfyUI/models",
    )


def load_chosen_model(arguments: Namespace, processes: Processes, progress: Progress, trains: bool = False) -> Model:
    return load_model(
        arguments.model,
        soundfont=arguments.soundfont,
        lm=arguments.lm,
        variant=arguments.variant,
        loras=[parse_lora(text) for text in arguments.lora],
        search_folders=arguments.models,
        lm_int8=arguments.lm_int8,
        placement=processes.placement(trains) if trains or arguments.device or processes.count > 1 else None,
        progress=progress,
    )


def load_for_training(arguments: Namespace, processes: Processes) -> Model:
    with terminal_progress() as progress:
        return load_chosen_model(arguments, processes, progress, trains=True)


def parse_lora(text: str) -> Lora:
    path, has_strength, strength = text.rpartition("=")
    if not has_strength or Path(text).exists():
        return Lora(text)
    try:
        return Lora(path, float(strength))
    except ValueError as error:
        raise MusicLayoutError(f"The LoRA strength {strength!r} is not a number.") from error
