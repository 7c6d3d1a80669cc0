"""Layouts from recordings and MIDI files."""

import logging
import multiprocessing
import os
import signal
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain, count
from pathlib import Path

from ..audio.files import RECORDING_SUFFIXES
from ..errors import MusicLayoutError
from ..files import make_folder, write_new
from ..layout import Layout, to_json
from ..midi.extraction import extract_file
from ..midi.reading import MIDI_SUFFIXES, find_midi_files
from .layouts import LAYOUT_SUFFIXES, check_layout_path, save_layout, summary
from .outputs import add_output, protect_inputs
from .progress import terminal_progress

log = logging.getLogger(__name__)
_FILES_PER_WORKER = 8  # fewer take less time than starting a process does
_MAX_WORKERS = 32


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a recording, a video or a MIDI file, or a folder of them")
    add_output(parser, ".json, .txt (the paper's text) or .png; for a folder, a folder that gets NAME.json for each")
    parser.add_argument("--no-markers", action="store_true", help="ignore a MIDI file's markers, or a take's layout")


def run(arguments: Namespace) -> None:
    source, output, use_markers = arguments.source, arguments.output, not arguments.no_markers
    if source.is_dir():
        _extract_folder(source, output, use_markers)
        return
    into_folder = output.is_dir()
    if not into_folder:
        check_layout_path(output)
        protect_inputs(arguments)
    layout = _extract(source, use_markers)
    if into_folder:
        _add_layout(layout, output / f"{source.stem}.json")
    else:
        save_layout(layout, output)
    print(summary(layout))


def _is_recording(path: Path) -> bool:
    return path.suffix.lower() in RECORDING_SUFFIXES


def _extract(path: Path, use_markers: bool) -> Layout:
    if not _is_recording(path):
        return extract_file(path, use_markers=use_markers)
    from ..audio.extraction import extract_recording  # these bring in torch, which MIDI files do not need
    from ..audio.marked_files import read_layout_in
    from ..generation.take_file import saved_take

    if use_markers and (stored := take.layout if (take := saved_take(path)) else read_layout_in(path)):
        return stored
    return extract_recording(path)


def _extract_folder(source: Path, output: Path, use_markers: bool) -> None:
    midi = find_midi_files(source)
    recordings = sorted(path for path in source.rglob("[!.]*") if _is_recording(path) and path.is_file())
    if not (paths := [*midi, *recordings]):
        accepted = ", ".join((*MIDI_SUFFIXES, *RECORDING_SUFFIXES))
        raise MusicLayoutError(f"There is no MIDI file or recording in {source}. Accepted: {accepted}.")
    if output.suffix.lower() in LAYOUT_SUFFIXES and not output.is_dir():
        raise MusicLayoutError(f"{source} is a folder, so the output must be a folder too, not {output}.")
    make_folder(output)
    names, n_failed = _layout_names([path.relative_to(source) for path in paths]), 0
    with terminal_progress() as progress:
        # Hearing uses every core by itself.
        heard = (_attempt(path, use_markers) for path in recordings)
        for index, result in enumerate(chain(_in_parallel(midi, use_markers), heard)):
            try:
                if isinstance(result, MusicLayoutError):
                    raise result
                _add_layout(result, output / names[index])
            except MusicLayoutError as error:
                log.warning("%s", error)
                n_failed += 1
            progress("extracting", index + 1, len(paths))
    print(f"Wrote {len(paths) - n_failed} of {len(paths)} layouts to {output}")
    if n_failed:
        raise MusicLayoutError(f"{n_failed} of {len(paths)} files gave no new layout. The notes above say why.")


def _add_layout(layout: Layout, path: Path) -> None:
    """The user did not name this file, so one that says something else is theirs to remove."""
    data = to_json(layout).encode()
    if not (write_new(path, data) or (path.is_file() and path.read_bytes() == data)):
        raise MusicLayoutError(f"{path} exists and differs, so it was kept. Remove it, or write to another folder.")


def _layout_names(paths: Sequence[Path]) -> list[str]:
    """NAME.json, or for files that share a name, their whole paths: a/song.mid gives a-song.mid.json.

    A MIDI file keeps its name beside a recording of it.
    """
    # Names are compared without their letter case, as Windows and macOS compare them.
    n_named = Counter(path.stem.casefold() for path in paths)
    n_midi = Counter(path.stem.casefold() for path in paths if not _is_recording(path))
    names, taken = [], {stem for stem in n_named if 1 in (n_named[stem], n_midi[stem])}
    for path in paths:
        stem = path.stem
        if (n_named if _is_recording(path) else n_midi)[stem.casefold()] > 1:
            choices = ("-".join(path.parts) + (f"-{number}" if number > 1 else "") for number in count(1))
            stem = next(choice for choice in choices if choice.casefold() not in taken)
            taken.add(stem.casefold())
        names.append(f"{stem}.json")
    return names


def _in_parallel(paths: Sequence[Path], use_markers: bool) -> Iterator[Layout | MusicLayoutError]:
    attempt = partial(_attempt, use_markers=use_markers)
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_workers = min(n_cores, len(paths) // _FILES_PER_WORKER, _MAX_WORKERS)
    if n_workers < 2:
        yield from map(attempt, paths)
        return
    # The workers ignore Ctrl+C and write nothing, so cancelling prints no tracebacks and leaves no partial file.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(n_workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(attempt, paths)
    except BrokenProcessPool as error:
        raise MusicLayoutError("A worker process was killed, perhaps for lack of memory.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(path: Path, use_markers: bool) -> Layout | MusicLayoutError:
    try:
        return _extract(path, use_markers)
    except MusicLayoutError as error:
        return MusicLayoutError(str(error))
