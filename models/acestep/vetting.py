"""Whether loading would refuse a file, judged from its header and without the model's other parts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from torch import nn

from .architecture import STAGES, architecture_of, published_architecture, stored_shapes
from .catalog import Kind, Lora
from .checkpoint import Part, TensorFiles
from .lora import Adapter
from .vocabulary import layout_tokens_of


def check_checkpoint(path: Path, kind: Kind) -> None:
    """A DiT's file may hold the other parts too, and then those are used."""
    files = TensorFiles(path)
    others = [other for other, _ in STAGES.values() if kind == "DiT" and files.prefix_of(other) is not None]
    parts = {each: Part(files, each) for each in dict.fromkeys([kind, *others])}
    architecture = architecture_of(parts)
    networks = architecture.empty_networks()
    for each, part in parts.items():
        part.require(stored_shapes(networks, each))
    if "LM" in parts:
        layout_tokens_of(path, architecture.lm.vocab_size)


def check_lora(path: Path) -> None:
    """Its sizes are not judged, since they depend on the model that it will be given to."""
    Adapter(Lora(path), _largest_networks())


@cache
def _largest_networks() -> Mapping[str, nn.Module]:
    """They have every layer that a smaller model has."""
    return replace(published_architecture(xl=True, lm="4b"), lm_has_head=True).empty_networks()
