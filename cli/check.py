"""The command that checks a song against its layout, or validates a layout."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import MusicLayoutError
from .layouts import LAYOUT_SUFFIXES, read_any_layout, summary
from .progress import terminal_progress
from .words import add_language_argument, add_words_arguments, chosen_whisper, wants_words


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take or any recording; or a layout, which is only validated")
    parser.add_argument(
        "--layout", type=Path, metavar="FILE", help="what the song should follow (default: a take's own)"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_words_arguments(parser)
    add_language_argument(parser)


def run(arguments: Namespace) -> None:
    song: Path = arguments.song
    if not (arguments.layout or arguments.json or wants_words(arguments) or _is_recording(song)):
        print(summary(read_any_layout(song)))
        return
    if song.suffix.lower() in LAYOUT_SUFFIXES:
        raise MusicLayoutError(f"{song} is a layout, which has no sound to score. Use `check SONG --layout {song}`.")
    from ..generation.ranking import check, stored_layout  # a layout is validated without torch

    layout = read_any_layout(arguments.layout) if arguments.layout else stored_layout(song)
    with terminal_progress() as progress:
        report = check(song, layout, chosen_whisper(arguments, layout.has_lyrics, arguments.language), progress)
    if arguments.json:
        print(json.dumps(report.as_data(), indent=2))
    else:
        print(summary(layout), report.in_full(str(song)), sep="\n")


def _is_recording(path: Path) -> bool:
    if path.suffix.lower() in LAYOUT_SUFFIXES:
        return False
    from ..audio.files import RECORDING_SUFFIXES

    return path.suffix.lower() in RECORDING_SUFFIXES
