"""The command that fetches weights."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..models import family_of
from .model_choice import add_models_folder
from .progress import terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default="ace-step-1.5-turbo", help="default: %(default)s")
    parser.add_argument("--lm", metavar="NAME", help="ace-step-1.5-lm-0.6b, -1.7b (the default) or -4b")
    parser.add_argument("--to", type=Path, metavar="FOLDER", help="default: the Hugging Face cache")
    add_models_folder(parser)


def run(arguments: Namespace) -> None:
    download = family_of(arguments.model).download
    if not download:
        print(f"{arguments.model} needs no download.")
        return
    with terminal_progress() as progress:
        sources = download(
            arguments.model,
            lm=arguments.lm,
            search_folders=arguments.models,
            download_folder=arguments.to,
            progress=progress,
        )
    for part, path in vars(sources).items():
        print(f"{part}: {path}")
