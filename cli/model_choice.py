"""The model that a command's options name."""

from argparse import Namespace
from pathlib import Path

from ..errors import MusicLayoutError
from ..generation.processes import Processes
from ..models import load_model
from ..models.acestep import Lora
from ..models.interface import Model
from ..models.progress import Progress


def load_chosen_model(arguments: Namespace, processes: Processes, progress: Progress, trains: bool = False) -> Model:
    return load_model(
        arguments.model,
        soundfont=arguments.soundfont,
        lm=arguments.lm,
        variant=arguments.variant,
        loras=[_lora(text) for text in arguments.lora],
        search_folders=arguments.models,
        lm_int8=arguments.lm_int8,
        placement=processes.placement(trains) if trains or arguments.device or processes.count > 1 else None,
        progress=progress,
    )


def _lora(text: str) -> Lora:
    path, has_strength, strength = text.rpartition("=")
    if not has_strength or Path(text).exists():
        return Lora(text)
    try:
        return Lora(path, float(strength))
    except ValueError as error:
        raise MusicLayoutError(f"The LoRA strength {strength!r} is not a number.") from error
