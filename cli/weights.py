"""The command that fetches weights."""

from argparse import Namespace

from ..models import MINI_NAMES, acestep
from .progress import terminal_progress


def download(arguments: Namespace) -> None:
    if arguments.model in MINI_NAMES:
        print(f"{arguments.model} is built in, and needs no download.")
        return
    with terminal_progress() as progress:
        sources = acestep.download(
            arguments.model,
            lm=arguments.lm,
            search_folders=arguments.models,
            download_folder=arguments.to,
            progress=progress,
        )
    for part, path in vars(sources).items():
        print(f"{part}: {path}")
