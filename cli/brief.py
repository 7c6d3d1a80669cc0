"""The command that prints the instructions from which a language model writes a layout."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..files import read_text
from ..planning.brief import layout_brief


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", help="the music that you want, in any words and any language")
    parser.add_argument("--lyrics", type=Path, metavar="FILE", help="the words to sing")


def run(arguments: Namespace) -> None:
    print(layout_brief(arguments.prompt, read_text(arguments.lyrics) if arguments.lyrics else ""), end="")
