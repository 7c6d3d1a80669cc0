"""The command that writes a layout in another format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .layouts import check_layout_path, read_any_layout, save_layout
from .outputs import add_output, protect_inputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("layout", type=Path, help="JSON, the paper's text, or a saved take")
    add_output(parser, ".json, .txt (the paper's text) or .png")


def run(arguments: Namespace) -> None:
    check_layout_path(arguments.output)
    protect_inputs(arguments, replaces="layout")
    save_layout(read_any_layout(arguments.layout), arguments.output)
