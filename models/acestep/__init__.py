"""ACE-Step 1.5. The names and the downloader import no torch; `load_ace_step` brings it in when first asked for."""

from typing import TYPE_CHECKING, Any

from .catalog import ACE_STEP_NAMES, DEFAULT_LM, DEFAULT_NAME, LM_NAMES, VARIANTS, Lora
from .sources import download

if TYPE_CHECKING:
    from .loading import load_ace_step

__all__ = ["ACE_STEP_NAMES", "DEFAULT_LM", "DEFAULT_NAME", "LM_NAMES", "VARIANTS", "Lora", "download", "load_ace_step"]


def __getattr__(name: str) -> Any:
    if name == "load_ace_step":
        from .loading import load_ace_step

        return load_ace_step
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
