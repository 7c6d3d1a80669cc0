"""The command that makes a shorter or longer version of a song."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..audio.encoding import LOSSY_SUFFIXES
from ..generation.cutting import cut
from ..generation.export import check_export_suffix, save_bytes
from ..generation.export_settings import AUTO, DEFAULT_LUFS
from ..generation.songs import open_song
from ..generation.take import Take
from ..models import MODEL_NAMES, family_of
from ..models.capabilities import HasParts
from .export_options import add_export_arguments, chosen_export
from .layouts import read_any_layout, summary
from .model_choice import add_model_arguments
from .outputs import add_output, checked_outputs
from .progress import terminal_progress
from .takes import load_model_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take or any recording")
    parser.add_argument("--duration", required=True, metavar="TIME", help="seconds, m:ss or, with --fps, frames")
    parser.add_argument("--sections", default="", metavar="NAMES", help="what to favour, such as chorus or 1:10-1:25")
    parser.add_argument("--layout", type=Path, metavar="FILE", help="the sections of a recording (default: heard)")
    parser.add_argument("--fps", metavar="N", help="for frames and timecode")
    add_output(parser, ".wav, .flac, .ogg or .mp3")
    add_export_arguments(parser)
    add_model_arguments(parser, None)


def run(arguments: Namespace) -> None:
    check_export_suffix(arguments.output)
    settings, (output,) = chosen_export(arguments), checked_outputs(arguments, 1)
    song, layout = open_song(arguments.song), read_any_layout(arguments.layout) if arguments.layout else None
    with terminal_progress() as progress:
        model = (
            load_model_of(song, arguments, progress) if isinstance(song, Take) and _has_score(song, arguments) else None
        )
        result = cut(
            song,
            arguments.duration,
            arguments.sections,
            model=model,
            layout=layout,
            fps=arguments.fps,
            progress=progress,
        )
    if isinstance(song, Take) and settings.lufs == AUTO and output.named.suffix.lower() in LOSSY_SUFFIXES:
        settings = replace(settings, lufs=DEFAULT_LUFS)  # as for any take, though its cut may be none
    file = save_bytes(result.song, output.named.suffix, settings)
    if result.layout:
        print(summary(result.layout))
    print(
        result.as_text(), f"Wrote {output.write(file.data)}" + (f": {file.summary}" if file.summary else ""), sep="\n"
    )


def _has_score(take: Take, arguments: Namespace) -> bool:
    """Any other take is cut as audio, so its model is not loaded."""
    name = arguments.model or take.model_name
    return (bool(arguments.model) or name in MODEL_NAMES) and issubclass(family_of(name).model_type(), HasParts)
