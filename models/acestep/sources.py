"""From a model's name or path to the files of all its parts, downloading those that are nowhere on disk."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ...errors import MusicLayoutError
from ..progress import Progress, no_progress
from . import catalog, discovery
from .catalog import Component

Location = str | Path
FILES = "a .safetensors file, a folder with model.safetensors or its shards, or a folder above a published model"


@dataclass(frozen=True)
class Sources:
    """Each is a file or a folder. Several are the same file when that is an all-in-one checkpoint."""

    dit: Path
    lm: Path
    text_encoder: Path
    vae: Path
    tokenizer: Path


def download(
    name: str,
    *,
    lm: Location | None = None,
    search_folders: Iterable[Location] = (),
    download_folder: Location | None = None,
    progress: Progress = no_progress,
) -> Sources:
    """Make sure that everything `load_ace_step(name, lm=lm)` needs is on disk, and say where."""
    return locate(name, lm, search_folders, download_folder, True, progress)


def locate(
    name_or_path: Location,
    lm: Location | None,
    search_folders: Iterable[Location],
    download_folder: Location | None,
    may_download: bool,
    progress: Progress,
    holds: Callable[[Path, catalog.Kind], bool] = lambda path, kind: False,
) -> Sources:
    """`holds` says whether a checkpoint given by path has a part of some kind inside it."""
    target = None if download_folder is None else _absolute(download_folder)
    folders = [*map(_absolute, search_folders), *filter(None, [target])]
    dit_choice = _choice(name_or_path, catalog.DITS, "model")
    lm_choice = _choice(lm or catalog.DEFAULT_LM, catalog.LMS, "language model")
    given = _dit_in(dit_choice) if isinstance(dit_choice, Path) else None
    nearby = discovery.beside(dit_choice) if isinstance(dit_choice, Path) else ()
    candidates = list(chain(nearby, discovery.under(folders), discovery.in_hub_cache()))

    def resolve(choice: Component | Path) -> Path:
        if isinstance(choice, Path):
            return choice
        is_chosen = choice is lm_choice and bool(lm)
        if given is not None and not is_chosen and choice.kind != "tokenizer" and holds(given, choice.kind):
            return given
        if found := discovery.find(choice, candidates):
            return found
        if not may_download:
            raise MusicLayoutError(
                f"ACE-Step's {choice.kind} ({' or '.join((choice.folder, *choice.other_names))}) is not in "
                f"{', '.join([*map(str, folders), 'the Hugging Face cache'])}, and downloading is off. "
                f"Run `musiclayout download`, or get it from huggingface.co/{choice.repository}."
            )
        from .hub import fetch

        return fetch(choice, target, progress)

    return Sources(
        *map(resolve, (given or dit_choice, lm_choice, catalog.TEXT_ENCODER, catalog.VAE, catalog.TOKENIZER))
    )


def _absolute(location: Location) -> Path:
    # Links are not resolved: in a Hugging Face cache they lead to files without names.
    return Path(location).expanduser().absolute()


def _choice(location: Location, published: dict[str, Component], what: str) -> Component | Path:
    if isinstance(location, str) and location.lower() in published:
        return published[location.lower()]
    if not location or not (path := _absolute(location)).exists():
        raise MusicLayoutError(
            f"Unknown ACE-Step {what} {str(location)!r}. Accepted: {', '.join(published)}, or a path that exists."
        )
    return path


def dits_in(path: Path) -> list[Path]:
    """`path` itself if it is a checkpoint, or else the published DiTs below it."""
    if discovery.weight_files(path):
        return [path]
    below = list(discovery.walk(path, 3))
    return [dit for component in catalog.DITS.values() if (dit := discovery.find(component, below))]


def _dit_in(path: Path) -> Path:
    found = dits_in(path)
    if not found:
        raise MusicLayoutError(f"{path} has no ACE-Step model. Accepted: {FILES}.")
    if len(found) > 1:
        raise MusicLayoutError(f"{path} has several ACE-Step models. Name one: {', '.join(map(str, found))}.")
    return found[0]
