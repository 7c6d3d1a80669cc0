"""The command that writes a song in a form for other programs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import read_text
from ..generation.sung_words import lrc_of, lyrics_to_time
from ..layout import Layout
from .layouts import read_any_layout
from .outputs import add_output, checked_outputs
from .progress import terminal_progress
from .words import add_language_argument, add_whisper_argument, load_whisper


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take or any recording")
    add_output(parser, ".lrc: the lyrics, with the time at which each line is heard")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--lyrics", type=Path, metavar="FILE", help="as text (default: a take's own)")
    source.add_argument("--layout", type=Path, metavar="FILE", help="a layout that holds the lyrics")
    add_whisper_argument(parser)
    add_language_argument(parser)


def run(arguments: Namespace) -> None:
    if arguments.output.suffix.lower() != ".lrc":
        raise MusicLayoutError(f"Cannot export to {arguments.output}. Accepted: .lrc.")
    (output,) = checked_outputs(arguments, 1)
    lyrics = _given_lyrics(arguments)
    lyrics_to_time(arguments.song, lyrics)  # whatever can be refused is refused before Whisper is downloaded
    with terminal_progress() as progress:
        text = lrc_of(arguments.song, load_whisper(arguments, arguments.language), lyrics, progress)
    print(f"Wrote {output.write(text.encode())}")


def _given_lyrics(arguments: Namespace) -> Layout | str | None:
    if arguments.layout:
        return read_any_layout(arguments.layout)
    return read_text(arguments.lyrics) if arguments.lyrics else None
