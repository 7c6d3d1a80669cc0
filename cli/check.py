"""The command that validates a layout."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .layouts import read_any_layout, summary


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("layout", type=Path, help="JSON or the paper's text")


def run(arguments: Namespace) -> None:
    print(summary(read_any_layout(arguments.layout)))
