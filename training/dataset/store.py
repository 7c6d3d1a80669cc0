"""A dataset on disk: `dataset.json`, which lists the splits, and a safetensors file for each piece under `items`."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ...errors import MusicLayoutError
from ...files import check_format_version, read_json, write_bytes, write_json
from ...layout import Layout, parse_layout, to_json

FORMAT_VERSION = 1
INDEX_FILE, ITEMS_FOLDER = "dataset.json", "items"
SPLITS = ("training", "development")


class Item:
    """One piece. Its tensors are read when they are asked for, and not kept."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder / ITEMS_FOLDER / f"{name}.safetensors"

    @property
    def prompt(self) -> str:
        return self._header["prompt"]

    @cached_property
    def layout(self) -> Layout:
        return parse_layout(self._header["layout"])

    def tensor(self, name: str) -> Tensor:
        with self._opened() as stored:
            return stored.get_tensor(name)

    def is_whole(self) -> bool:
        try:
            return bool(self._header)
        except MusicLayoutError:
            return False

    def write(self, prompt: str, layout: Layout, tensors: Mapping[str, Tensor]) -> None:
        header = {"version": str(FORMAT_VERSION), "prompt": prompt, "layout": to_json(layout)}
        write_bytes(self.path, save({name: each.contiguous() for name, each in tensors.items()}, header))

    @cached_property
    def _header(self) -> dict[str, str]:
        with self._opened() as stored:
            header = stored.metadata() or {}
        check_format_version(self.path, header.get("version"), FORMAT_VERSION)
        return header

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with safe_open(self.path, "pt") as stored:
                yield stored
        except (OSError, SafetensorError) as error:
            raise MusicLayoutError(f"Cannot read {self.path}: {error}. Run `musiclayout dataset` again.") from error


@dataclass(frozen=True)
class Dataset:
    training: list[Item]
    development: list[Item]
    digest: str  # of the pieces and their split


def write_index(folder: Path, family: str, splits: Mapping[str, Mapping[str, str]], left_out: list[str]) -> None:
    """Each of `splits` gives the item of each source file."""
    write_json(folder / INDEX_FILE, {"version": FORMAT_VERSION, "family": family, **splits, "left_out": left_out})


def read_dataset(folder: Path, family: str) -> Dataset:
    path = folder / INDEX_FILE
    if not path.is_file():
        raise MusicLayoutError(
            f"{folder} has no {INDEX_FILE}. Make the dataset, or finish it, with `musiclayout dataset`."
        )
    index = read_json(path)
    check_format_version(path, index.get("version"), FORMAT_VERSION)
    if index.get("family") != family:
        raise MusicLayoutError(f"{folder} is a dataset for {index.get('family')}. Make it with a --model of {family}.")
    if not all(isinstance(index.get(split), dict) for split in SPLITS):
        raise MusicLayoutError(f"{path} lacks its splits. Run `musiclayout dataset` again.")
    names = [list(index[split].values()) for split in SPLITS]
    training, development = ([Item(folder, name) for name in each] for each in names)
    return Dataset(training, development, digest_of(names))


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
