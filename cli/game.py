"""The command that makes a game's set of music from one theme."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import generation
from ..errors import MusicLayoutError
from ..files import check_writable, make_folder
from ..generation.game_music import MAX_INTRO_BARS, MAX_STINGERS
from ..generation.settings import MAX_SEED, check_range
from ..layout.intensity import MAX_LAYERS
from ..layout.time import clock
from .model_choice import add_model_arguments
from .outputs import add_output_folder
from .progress import terminal_progress
from .takes import load_model_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take, best made with --loop")
    add_output_folder(parser, "gets layer-1.wav, layer-2.wav, ... and stinger-1.wav, ...")
    parser.add_argument("--layers", type=int, default=3, metavar="N", help="intensities (default: %(default)s)")
    parser.add_argument("--stingers", type=int, default=3, metavar="N", help="(default: %(default)s)")
    parser.add_argument(
        "--intro-bars", type=int, default=4, metavar="N", help="0 adds no intro and no outro (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other new notes")
    add_model_arguments(parser, None)


def run(arguments: Namespace) -> None:
    check_range("--layers", arguments.layers, 1, MAX_LAYERS)
    check_range("--stingers", arguments.stingers, 0, MAX_STINGERS)
    check_range("--intro-bars", arguments.intro_bars, 0, MAX_INTRO_BARS)
    check_range("--seed", arguments.seed, 0, MAX_SEED)
    theme = generation.load_take(arguments.song)
    counts = {"layer": arguments.layers, "stinger": arguments.stingers}
    paths = [arguments.output / f"{kind}-{n + 1}.wav" for kind, count in counts.items() for n in range(count)]
    make_folder(arguments.output)
    check_writable(paths[0])
    if taken := [path for path in paths if path.exists()]:
        raise MusicLayoutError(f"{taken[0]} would be replaced. Choose another folder.")
    with terminal_progress() as progress:
        model = load_model_of(theme, arguments, progress)
        seed = arguments.seed
        stingers = (
            generation.stingers(model, theme, arguments.stingers, seed=seed, progress=progress)
            if arguments.stingers
            else []
        )
        if arguments.intro_bars:
            theme = generation.with_intro_and_outro(model, theme, arguments.intro_bars, seed=seed, progress=progress)
        takes = [*generation.layers(model, theme, arguments.layers, seed=seed, progress=progress), *stingers]
    for take, path in zip(takes, paths, strict=True):
        generation.save_take(take, path)
        print(f"Wrote {path}" + (f", which loops from {' to '.join(map(clock, take.loop_s))}" if take.loop_s else ""))
