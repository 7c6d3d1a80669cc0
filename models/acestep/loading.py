"""Loading ACE-Step 1.5 by name or by path."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from ...errors import MusicLayoutError
from ..interface import Model
from ..placement import Placement
from ..progress import Progress, no_progress
from .catalog import DITS, VARIANTS, Kind, Lora
from .checkpoint import Part, TensorFiles
from .discovery import is_named_as, published_name, read_config
from .model import AceStepModel
from .silence import Silence
from .sources import Location, locate
from .stages import Stages
from .vocabulary import Vocabulary, layout_tokens_of


def load_ace_step(
    name_or_path: Location,
    *,
    lm: Location | None = None,
    sketcher: Callable[[], Model],
    search_folders: Iterable[Location] = (),
    download_folder: Location | None = None,
    download: bool = True,
    variant: str | None = None,
    loras: Sequence[Lora | tuple[Location, float]] = (),
    lm_int8: bool = False,
    placement: Placement | None = None,
    progress: Progress = no_progress,
) -> AceStepModel:
    """Find every part, and check its tensors' names and shapes. No weights are read until they are used.

    `lm` is one of `LM_NAMES` or a path; by default it is the 1.7B, or the one in an all-in-one file given by path.
    `sketcher` gives the model that plans sections for an LM that cannot, and plays a guide. It is called at most once.
    `variant` says what a checkpoint is when neither its name nor its config does.
    `lm_int8` rounds the LM's matrices to 8 bits as they are read. The weights' hash stays the same.
    """
    if variant not in (None, *VARIANTS):
        raise MusicLayoutError(f"Unknown ACE-Step variant {variant!r}. Accepted: {', '.join(VARIANTS)}.")
    placement = placement or Placement()
    sources = locate(name_or_path, lm, search_folders, download_folder, download, progress, _holds)
    stages = Stages(sources, [lora if isinstance(lora, Lora) else Lora(*lora) for lora in loras], placement, lm_int8)
    vocabulary = Vocabulary(sources.tokenizer, layout_tokens_of(sources.lm, stages.architecture.lm.vocab_size))
    checkpoint = sources.dit.parent if sources.dit.name == "model.safetensors" else sources.dit
    published = next((name for name, dit in DITS.items() if is_named_as(checkpoint, dit)), None)
    variant = variant or (DITS[published].variant if published else None) or _variant_of(checkpoint)
    name = published or published_name(checkpoint)
    return AceStepModel(name, variant, stages, vocabulary, Silence(checkpoint), cache(sketcher))


def _holds(checkpoint: Path, kind: Kind) -> bool:
    files = TensorFiles(checkpoint)
    Part(files, "DiT")  # a wrong file is refused now, before gigabytes are downloaded to go with it
    return files.prefix_of(kind) is not None


def _variant_of(checkpoint: Path) -> str:
    """Every variant has the same tensors, and the wrong one's steps and guidance give noise. So nothing is assumed."""
    named = set(re.findall("[a-z]+", published_name(checkpoint).lower())) & set(VARIANTS)
    config = read_config(checkpoint)
    if config.get("musiclayout_variant") in VARIANTS:
        return config["musiclayout_variant"]
    is_turbo = config.get("is_turbo")
    if is_turbo is not None:
        return "turbo" if is_turbo else "base" if "base" in named else "sft"
    if len(named) != 1:
        raise MusicLayoutError(
            f"{checkpoint} does not say which ACE-Step variant it is, and they need different steps and guidance. "
            "Give the variant, or put exactly one of turbo, sft and base in the file's name."
        )
    return named.pop()
