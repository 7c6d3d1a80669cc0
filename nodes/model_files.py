"""The files of ACE-Step that a ComfyUI lacks, as a user would fetch them by hand."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ..models.acestep import catalog, discovery
from ..models.acestep.catalog import Component
from ..models.acestep.comfyui_files import COMFYUI_FILES

_FOLDER_GIB = {"DiT": 4.5, "LM": 1.2}  # the 2B DiTs but turbo, and the 0.6B LM, of which ComfyUI has no file


def missing_files(model: str, lm: str, search_folders: Iterable[Path], own_folder: str) -> list[dict[str, str]]:
    """For a published model: the name, size, address and model folder of each. Any other model lacks none."""
    if model not in catalog.DITS:
        return []
    parts = (catalog.DITS[model], catalog.LMS.get(lm), catalog.TEXT_ENCODER, catalog.VAE)
    on_disk = list(chain(discovery.under(search_folders), discovery.in_hub_cache()))
    return [_described(part, own_folder) for part in parts if part and not discovery.find(part, on_disk)]


def _described(part: Component, own_folder: str) -> dict[str, str]:
    if file := COMFYUI_FILES.get(part.folder):
        return {"name": file.name, "size": f"{file.size_gib:g} GiB", "url": file.url, "folder": file.folder}
    return {
        "name": f"The folder {part.folder}",
        "size": f"about {_FOLDER_GIB[part.kind]} GiB",
        "url": f"https://huggingface.co/{part.repository}/tree/main",
        "folder": own_folder,
    }
