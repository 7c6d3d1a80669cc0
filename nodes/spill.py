"""Keeping a long list of takes on disk, since a node has to hand on all of its results at once."""

import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import folder_paths
import torch

from ..files import write_bytes
from ..generation.take import Take


def spilled(take: Take) -> tuple[Take, dict[str, Any]]:
    """The take and its stock AUDIO, each a copy-on-write mapping of one file, which is read only when it is used."""
    path = Path(folder_paths.get_temp_directory()) / f"musiclayout_{secrets.token_hex(8)}.samples"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, take.waveform.numpy().tobytes())
    own, stock = (
        torch.from_file(str(path), size=take.waveform.numel(), dtype=take.waveform.dtype).view_as(take.waveform)
        for _ in range(2)
    )
    with suppress(OSError):  # Windows keeps a mapped file, until ComfyUI next empties its temp folder
        path.unlink()
    return replace(take, waveform=own), {"waveform": stock[None], "sample_rate": take.sample_rate}
