"""ACE-Step's entry in the registry."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..family import Family
from ..mini.family import MINI
from .catalog import ACE_STEP_NAMES
from .sources import FILES, dits_in, download

if TYPE_CHECKING:
    from .model import AceStepModel


def _holds(path: Path) -> bool:
    return bool(dits_in(path)) if path.is_dir() else path.suffix.lower() in (".safetensors", ".sft")


def _model_type() -> type["AceStepModel"]:
    from .model import AceStepModel

    return AceStepModel


def _load(name: str | Path, soundfont: str | Path | None = None, **options: Any) -> "AceStepModel":
    from .loading import load_ace_step

    return load_ace_step(name, sketcher=lambda: MINI.load("mini", soundfont=soundfont), **options)


ACE_STEP = Family(
    "ACE-Step", ACE_STEP_NAMES, FILES, _holds, _model_type, _load, ("lm", "loras", "variant", "lm_int8"), download
)
