"""The command that makes some sections of a saved song again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import generation
from ..errors import MusicLayoutError
from ..generation.processes import Processes
from ..generation.settings import check_duration
from ..models import MODEL_NAMES
from .layouts import read_any_layout
from .model_choice import add_model_arguments
from .progress import terminal_progress
from .takes import add_take_arguments, best_first, load_for_output, save_song, take_outputs
from .words import chosen_whisper


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a .wav or .flac saved by MusicLayout")
    parser.add_argument("--layout", type=Path, metavar="EDITED", help="the song's layout, edited; its music is kept")
    parser.add_argument(
        "--sections", default="", metavar="NAMES", help="get new music: ids, labels or families, such as s2,bridge"
    )
    parser.add_argument("--parts", default="", metavar="NAMES", help="only these get new music, such as bass,melody")
    parser.add_argument("--prompt", default="", metavar="TEXT", help="plays the song, or the named sections, this way")
    parser.add_argument(
        "--append", default="", metavar="FORM", help="sections to add, such as 'verse, bridge 4, chorus'"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives another version")
    add_take_arguments(parser)
    add_model_arguments(parser, None)


def run(arguments: Namespace) -> None:
    outputs = take_outputs(arguments, replaces="song")
    take = generation.load_take(arguments.song)
    layout = read_any_layout(arguments.layout) if arguments.layout else None
    if layout:
        check_duration(layout.duration_s)
    if not arguments.model and take.model_name not in MODEL_NAMES:
        raise MusicLayoutError(f"{arguments.song} was made by {take.model_name}. Give its path with --model.")
    arguments.model = arguments.model or take.model_name
    with terminal_progress() as progress:
        processes = Processes(arguments.device)
        whisper = chosen_whisper(arguments, (layout or take.layout).has_lyrics, device=processes.placement().device)
        model = load_for_output(arguments, processes, progress)
        takes = generation.redo(
            model,
            take,
            layout,
            arguments.sections,
            parts=arguments.parts,
            prompt=arguments.prompt,
            append=arguments.append,
            seed=arguments.seed,
            takes=arguments.takes,
            progress=progress,
        )
        results = [save_song(model, *pair, whisper, progress) for pair in zip(takes, outputs, strict=True)]
    print(*best_first(results), sep="\n")
