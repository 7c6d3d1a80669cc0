"""The command that runs one of the experiments on quality."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import MusicLayoutError
from ..evaluation.experiments import (
    adherence,
    cuts,
    detector,
    edits,
    extraction,
    following,
    insisting,
    layouts,
    originality,
    parts,
    rearranging,
    rendering,
    spotting,
    steering,
    timing,
)
from ..evaluation.experiments.config import ExperimentConfig
from ..files import check_writable, make_folder, write_bytes, write_json
from ..generation import load_model
from ..generation.settings import check_range
from ..models.mini.model import MiniModel
from .outputs import add_output_folder, check_own_record

FORMAT_VERSION = 1
_MAX_PIECES = 100_000
_EXPERIMENTS = {
    "following": (following.run, following.N_PIECES),
    "parts": (parts.run, parts.N_PIECES),
    "layouts": (layouts.run, layouts.N_PIECES),
    "edits": (edits.run, edits.N_PIECES),
    "rearranging": (rearranging.run, rearranging.N_PIECES),
    "renderer": (rendering.ablate, rendering.N_PIECES),
    "guidance": (rendering.sweep, rendering.N_PIECES),
    "steering": (steering.run, steering.N_PIECES),
    "insisting": (insisting.run, insisting.N_PIECES),
    "adherence": (adherence.run, adherence.N_PIECES),
    "timing": (timing.run, timing.N_PIECES),
    "cuts": (cuts.run, cuts.N_PIECES),
    "spotting": (spotting.run, spotting.N_PIECES),
    "originality": (originality.run, originality.N_PIECES),
    "detector": (detector.run, _MAX_PIECES),
    "extraction": (extraction.run, _MAX_PIECES),
}
_FOLDER_READERS = {"midi": ("following", "extraction"), "sections": ("detector", "extraction"), "videos": ("cuts",)}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=_EXPERIMENTS)
    add_output_folder(parser, "gets NAME.md, NAME.json, pictures and the trained controls")
    parser.add_argument("--midi", type=Path, metavar="FOLDER", help="MIDI files, for following and extraction")
    parser.add_argument("--sections", type=Path, metavar="FOLDER", help="annotated ones, for detector and extraction")
    parser.add_argument("--videos", type=Path, metavar="FOLDER", help="real footage, for cuts")
    parser.add_argument("--count", type=int, metavar="N", help="pieces (default: as in the published results)")
    parser.add_argument("--scale", type=float, default=1.0, help="of the training that is done or searched")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other pieces")
    parser.add_argument("--model", default="mini", help="or a folder from `train mini`")


def run(arguments: Namespace) -> None:
    run, n_pieces = _EXPERIMENTS[arguments.name]
    n_pieces = n_pieces if arguments.count is None else arguments.count
    check_range("--count", n_pieces, 2, _MAX_PIECES)
    check_range("--scale", arguments.scale, 0.0001, 1000)
    check_range("--seed", arguments.seed, 0, 2**32)
    for option, readers in _FOLDER_READERS.items():
        if getattr(arguments, option) and arguments.name not in readers:
            raise MusicLayoutError(f"--{option} is for the experiments {' and '.join(readers)}, not {arguments.name}.")
    model = load_model(arguments.model)
    if not (isinstance(model, MiniModel) and model.reads_layouts):
        raise MusicLayoutError(
            f"The experiments need mini or a folder from `train mini`. For {model.name}, `evaluate`."
        )
    make_folder(arguments.output)
    stem = arguments.output / arguments.name
    check_writable(stem.with_suffix(".json"))
    check_own_record(stem.with_suffix(".json"), "tables")
    tables = run(
        ExperimentConfig(
            model,
            arguments.output,
            n_pieces,
            arguments.scale,
            arguments.midi,
            arguments.seed,
            arguments.sections,
            arguments.videos,
        )
    )
    settings = {"weights": model.fingerprint, "count": n_pieces, "scale": arguments.scale, "seed": arguments.seed}
    text = "\n".join(table.as_markdown() for table in tables)
    data = {"version": FORMAT_VERSION, **settings, "tables": [table.as_data() for table in tables]}
    write_json(stem.with_suffix(".json"), data)
    write_bytes(stem.with_suffix(".md"), text.encode())
    print(text, f"Wrote {stem}.md and {stem}.json", sep="\n")
