"""Commands that fetch or make weights."""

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


def train(arguments: Namespace) -> None:
    from ..generation.settings import check_range
    from ..training.mini.recipe import train_mini

    check_range("--scale", arguments.scale, 0.0001, 1000)
    train_mini(arguments.output, arguments.scale, synonyms=not arguments.no_synonyms)
    print(f"Trained. Use it with --model {arguments.output}")
