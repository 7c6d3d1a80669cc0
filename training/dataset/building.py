"""From a folder of music to a dataset, with the filters and the split of MusicLayout's Appendix B.1."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...audio.extraction import extract_recording
from ...errors import MusicLayoutError, WriteError
from ...files import make_folder
from ...generation.processes import Processes
from ...generation.settings import MAX_GENERATION_S
from ...generation.take_file import saved_take
from ...layout import Layout
from ...midi.extraction import extract_layout
from ...midi.reading import read_midi
from ...models.progress import Progress, no_progress
from .captions import write_caption
from .encoding import Encoder
from .sources import Source, as_planned, read_source
from .store import FORMAT_VERSION, ITEMS_FOLDER, Item, digest_of, write_index

log = logging.getLogger(__name__)
Result = TypeVar("Result")
SPLIT_SEED = 20260501
MIN_DURATION_S = 15
_PIECES_PER_DEVELOPMENT_PIECE = 10


@dataclass(frozen=True)
class Summary:
    n_training: int
    n_development: int
    n_left_out: int


def build_dataset(
    folder: Path,
    paths: Sequence[Path],
    output: Path,
    encoder: Encoder,
    processes: Processes,
    seed: int = SPLIT_SEED,
    progress: Progress = no_progress,
) -> Summary:
    """From `paths` under `folder`. A piece that `output` has already, from the same files and model, is kept."""
    make_folder(output / ITEMS_FOLDER)
    left_out: list[str] = []

    def named(path: Path) -> str:
        return path.relative_to(folder).as_posix()

    def for_each(stage: str, chosen: Sequence[Path], work: Callable[[Path], Result]) -> dict[Path, Result]:
        """The results of all processes, in the order of `chosen`. A file that fails is reported and has none."""
        own, results = processes.share(chosen), []
        for index, path in enumerate(own):
            progress(stage, index, len(own))
            try:
                results.append((path, work(path)))
            except WriteError:
                raise
            except MusicLayoutError as error:
                left_out.append(f"{named(path)}: {str(error).removeprefix(f'Cannot read {path}: ')}")
                log.warning("Left out %s", left_out[-1])
        found = dict(processes.gather(results))
        return {path: found[path] for path in chosen if path in found}

    sources = for_each("reading", paths, read_source)
    originals: dict[str, Path] = {}
    # Of several copies, one that the user has described is kept.
    for source in sorted(sources.values(), key=lambda each: (not each.caption, each.layout is None)):
        originals.setdefault(source.music, source.path)

    def encode(path: Path) -> str:
        source = sources[path]
        if (original := originals[source.music]) != path:
            raise MusicLayoutError(f"it is a duplicate of {named(original)}")
        name = digest_of(FORMAT_VERSION, encoder.identity, source.file, source.caption, source.layout)
        if not Item(output, name).is_whole():
            _write_item(Item(output, name), source, encoder)
        return name

    items = for_each("encoding", list(sources), encode)
    left_out = sorted(processes.gather(left_out))
    if len(items) < 2:
        raise MusicLayoutError(
            f"{folder} has {len(items)} usable of {len(paths)} files. A dataset needs at least 2, one for each split."
        )
    # Ranked by a hash of the music, so that renaming files moves no piece to the other split and adding some moves few.
    ranked = sorted(items, key=lambda path: digest_of(seed, sources[path].music))
    n_development = max(1, len(ranked) // _PIECES_PER_DEVELOPMENT_PIECE)
    splits = {"training": ranked[n_development:], "development": ranked[:n_development]}
    if processes.is_main:
        listed = {split: {named(path): items[path] for path in members} for split, members in splits.items()}
        write_index(output, encoder.family, listed, left_out)
    return Summary(len(ranked) - n_development, n_development, len(left_out))


def _write_item(item: Item, source: Source, encoder: Encoder) -> None:
    song = read_midi(source.path) if source.is_midi else None
    if song:
        _require_length(song.duration_s)
    layout = as_planned(source.layout or (extract_layout(song) if song else _layout_of_recording(source.path)))
    _require_length(layout.duration_s)
    prompt = source.caption or write_caption(layout)
    item.write(prompt, *encoder.encode(song or source.path, prompt, layout))


def _layout_of_recording(path: Path) -> Layout:
    take = saved_take(path)
    return take.layout if take else extract_recording(path)


def _require_length(duration_s: float) -> None:
    if not MIN_DURATION_S < duration_s <= MAX_GENERATION_S:
        raise MusicLayoutError(
            f"it lasts {duration_s:.1f} s. Accepted: over {MIN_DURATION_S} s, and up to {MAX_GENERATION_S} s"
        )
