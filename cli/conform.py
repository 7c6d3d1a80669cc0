"""The command that corrects a song's timing, rests, levels and ending to follow a layout."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..audio.editing.conforming.settings import KINDS, ConformSettings, parse_kinds
from ..generation.conforming import conform
from ..generation.export import check_export_suffix, save_bytes
from ..generation.export_settings import KEEP, ExportSettings
from .layouts import read_any_layout
from .outputs import add_output, checked_outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take or any recording")
    parser.add_argument("--layout", type=Path, metavar="FILE", help="what it should follow (default: a take's own)")
    add_output(parser, ".wav or .flac, in which a take stays a take; .ogg or .mp3")
    parser.add_argument(
        "--stretch",
        type=float,
        default=ConformSettings.stretch_percent,
        metavar="PERCENT",
        help="the most by which a section is made longer or shorter (default: %(default)s)",
    )
    parser.add_argument("--skip", default="", metavar="KINDS", help=f"corrections to leave out: {','.join(KINDS)}")
    parser.add_argument("--loop", action="store_true", help="close a recording as a loop, on its bar lines")
    parser.add_argument(
        "--copy-repeats", action="store_true", help="replace a recording's `same` repeats that are none"
    )


def run(arguments: Namespace) -> None:
    check_export_suffix(arguments.output)
    (output,) = checked_outputs(arguments, 1)
    settings = ConformSettings(arguments.stretch, parse_kinds(arguments.skip), arguments.loop, arguments.copy_repeats)
    result = conform(arguments.song, read_any_layout(arguments.layout) if arguments.layout else None, settings)
    path = output.write(save_bytes(result.song, output.named.suffix, ExportSettings(lufs=KEEP)).data)
    print(result.as_text(), f"Wrote {path}", sep="\n")
