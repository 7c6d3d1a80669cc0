"""Run the recipe as `python -m musiclayout.training.ears`."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from ...errors import MusicLayoutError
from ...files import make_folder, write_json
from ..folders import RECORD_FILE, resumed_record
from .corpus import Corpus, Sources, build_corpus
from .mixing import Mixer
from .recipe import Schedule, train_ears


def train(sources: Sources, schedule: Schedule, folder: Path) -> Path:
    for path in (*sources.midi, *sources.modules, *sources.drums, *sources.speech):
        if not path.is_dir():
            raise MusicLayoutError(f"Cannot read {path}: there is no such folder.")
    make_folder(folder)
    recipe = {name: str(value) for name, value in (asdict(sources) | asdict(schedule)).items()}
    write_json(folder / RECORD_FILE, resumed_record(folder, recipe))
    build_corpus(sources, folder / "corpus")
    return train_ears(Mixer(Corpus.load(folder / "corpus")), schedule, folder)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train the networks that hear recordings. Run it again to resume.")
    parser.add_argument("output", type=Path, help="a folder for the corpus, the checkpoints and ears.safetensors")
    for name, content in {
        "midi": "folders of MIDI files",
        "modules": "folders of tracker modules",
        "soundfonts": "SF2 or SF3 files, besides the built-in one",
        "drums": "folders of drum samples, named as kick, snare, hat, tom or crash",
        "speech": "folders of recorded speech",
    }.items():
        parser.add_argument(f"--{name}", type=Path, nargs="+", default=[], metavar="PATH", help=content)
    parser.add_argument("--arranged", type=int, default=120, metavar="N", help="pieces by mini's arranger")
    parser.add_argument("--productions", type=int, default=500, metavar="N", help="loops drawn at random")
    parser.add_argument("--castings", type=int, default=3, metavar="N", help="times that each MIDI file is played")
    parser.add_argument("--frame-steps", type=int, default=Schedule.frame_steps, metavar="N")
    parser.add_argument("--songs", type=int, default=Schedule.n_songs, metavar="N", help="for the section network")
    parser.add_argument("--section-steps", type=int, default=Schedule.section_steps, metavar="N")
    parser.add_argument("--bfloat16", action="store_true", help="faster on a CPU that has it, far slower on others")
    given = parser.parse_args(argv)
    folders = given.midi, given.modules, given.soundfonts, given.drums, given.speech
    sources = Sources(*folders, given.arranged, given.productions, given.castings)
    schedule = Schedule(given.frame_steps, given.songs, given.section_steps, given.bfloat16)
    try:
        print(f"Wrote {train(sources, schedule, given.output)}")
    except MusicLayoutError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # reverberation dies away into numbers that a CPU is slow with
    main()
