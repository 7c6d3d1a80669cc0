"""What the registry knows of a family of models."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .interface import Model


@dataclass(frozen=True)
class Family:
    """Describing one imports no torch. Its functions do, when they are called."""

    title: str
    names: tuple[str, ...]
    files: str  # what its models are on disk, in a user's words
    holds: Callable[[Path], bool]  # whether a path that exists is one of its models
    model_type: Callable[[], type["Model"]]  # to ask what it can do before its weights are fetched
    load: Callable[..., "Model"]  # takes a name or path, and every option of `load_model`
    own_options: tuple[str, ...] = ()  # other families refuse these
    download: Callable[..., Any] | None = None  # gives a dataclass of paths; None for one that is built in
