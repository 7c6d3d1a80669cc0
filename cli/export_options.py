"""The options with which a command finishes the audio that it writes."""

import os
from argparse import ArgumentParser, Namespace, _ArgumentGroup
from dataclasses import replace
from pathlib import Path

from ..audio.files import RECORDING_SUFFIXES
from ..errors import MusicLayoutError
from ..generation.export_settings import AUTO, DEFAULT_DUCK_DB, DEFAULT_LUFS, ExportSettings, read_sample_rate
from ..layout.errors import shown

_TAG_OPTIONS = ("title", "artist", "album")


def add_export_arguments(parser: ArgumentParser, default: str = "") -> _ArgumentGroup:
    default = default or f"{DEFAULT_LUFS:g} for .ogg and .mp3, and otherwise keep"
    group = parser.add_argument_group("finished files", "A file whose sound these change holds no take to redo.")
    group.add_argument("--lufs", default=AUTO, metavar="N", help=f"loudness, such as -14, or keep (default: {default})")
    group.add_argument("--sample-rate", default=AUTO, metavar="HZ", help="44100 or 48000 (default: the song's own)")
    for tag in _TAG_OPTIONS:
        group.add_argument(f"--{tag}", metavar="TEXT")
    group.add_argument(
        "--tag", action="append", default=[], metavar="NAME=TEXT", help="genre, date, copyright, comment, ..."
    )
    return group


def add_ducking_arguments(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--duck",
        type=_file_or_places,
        metavar="VOICE",
        help="turn down where this file is heard, or in sections or times: verse,0:31-0:40",
    )
    group.add_argument(
        "--duck-db", type=float, default=DEFAULT_DUCK_DB, metavar="N", help="how far (default: %(default)g)"
    )


def chosen_export(arguments: Namespace) -> ExportSettings:
    tags = {tag: text for tag in _TAG_OPTIONS if (text := getattr(arguments, tag)) is not None}
    for typed in arguments.tag:
        name, has_text, text = typed.partition("=")
        if not has_text:
            raise MusicLayoutError(f"The tag {shown(typed)} needs a name and a text, such as genre=Ambient.")
        tags[name.strip().lower()] = text.strip()
    return ExportSettings(arguments.lufs, read_sample_rate(arguments.sample_rate), tags)


def with_ducking(settings: ExportSettings, arguments: Namespace) -> ExportSettings:
    settings = replace(settings, duck_db=abs(arguments.duck_db), fps=arguments.fps)
    if isinstance(arguments.duck, Path):
        return replace(settings, voice=arguments.duck)
    return replace(settings, duck_at=arguments.duck or "")


def _file_or_places(text: str) -> Path | str:
    return Path(text) if Path(text).suffix.lower() in RECORDING_SUFFIXES or os.path.isfile(text) else text  # noqa: PTH113
