"""Where a command writes."""

from argparse import ArgumentParser
from pathlib import Path


def add_output(parser: ArgumentParser, kinds: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=kinds)


def add_output_folder(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help=summary)
