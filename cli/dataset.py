"""The command that turns a folder of music into training data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..generation.processes import joined
from ..models.progress import no_progress
from ..training.dataset.building import build_dataset
from ..training.dataset.encoding import encoder_for
from ..training.dataset.sources import find_music
from ..training.dataset.store import INDEX_FILE
from .model_choice import add_base_model_arguments, load_for_training
from .outputs import add_output_folder, check_own_record
from .progress import terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="MIDI or audio files; NAME.txt is a caption, NAME.json a layout")
    add_output_folder(parser, "gets dataset.json and a file for each piece")
    parser.add_argument("--seed", type=int, default=20260501, metavar="N", help="of the split (default: the paper's)")
    group = add_base_model_arguments(parser, "ace-step-1.5-turbo")
    group.add_argument("--soundfont", type=Path, metavar="SF2", help="plays the MIDI files for ACE-Step")


def run(arguments: Namespace) -> None:
    paths = find_music(arguments.folder)
    check_own_record(arguments.output / INDEX_FILE, "family")
    with joined(arguments.device) as processes:
        encoder = encoder_for(load_for_training(arguments, processes), arguments.soundfont)
        with terminal_progress() as progress:
            shown = progress if processes.is_main else no_progress
            made = build_dataset(arguments.folder, paths, arguments.output, encoder, processes, arguments.seed, shown)
    if processes.is_main:
        print(
            f"{made.n_training} pieces for training, {made.n_development} for development, {made.n_left_out} left out. "
            f"They are listed in {arguments.output / INDEX_FILE}"
        )
