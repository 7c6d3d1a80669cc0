"""The command that makes some sections of a saved song, or of any recording, again."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import generation
from ..audio.files import read_attachment, read_audio_size
from ..errors import MusicLayoutError
from ..generation.insisting import check_rounds, insisted
from ..generation.processes import Processes
from ..generation.settings import check_duration, check_range
from ..layout import Layout
from ..layout.region import named_sections
from ..models.interface import Model
from ..models.progress import Progress
from .layouts import read_any_layout
from .model_choice import add_model_arguments
from .own_audio import OwnAudio, add_recording_arguments
from .progress import terminal_progress
from .takes import add_take_arguments, best_first, choose_model_of, load_for_output, save_song, take_outputs, write_song
from .words import chosen_whisper


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a .wav or .flac saved by MusicLayout or, with ACE-Step, any recording")
    parser.add_argument("--layout", type=Path, metavar="EDITED", help="the song's layout, edited; its music is kept")
    parser.add_argument(
        "--sections", default="", metavar="NAMES", help="get new music: ids, labels or families, such as s2,bridge"
    )
    parser.add_argument("--parts", default="", metavar="NAMES", help="only these get new music, such as bass,melody")
    parser.add_argument("--prompt", default="", metavar="TEXT", help="plays the song, or the named sections, this way")
    parser.add_argument(
        "--append", default="", metavar="FORM", help="sections to add, such as 'verse, bridge 4, chorus'"
    )
    parser.add_argument(
        "--strength", type=float, metavar="0..1", help="of a cover by ACE-Step: lower strays further (default: 1)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives another version")
    add_take_arguments(parser)
    add_recording_arguments(parser)
    add_model_arguments(parser, None)


def run(arguments: Namespace) -> None:
    outputs = take_outputs(arguments, replaces="song")
    layout = read_any_layout(arguments.layout) if arguments.layout else None
    if layout:
        check_duration(layout.duration_s)
    strength = 1.0 if arguments.strength is None else arguments.strength
    check_range("--strength", strength, 0, 1)
    check_rounds(arguments.insist)
    song = _song(arguments, layout)
    layout = song.edited if isinstance(song, OwnAudio) else layout
    with terminal_progress() as progress:
        processes = Processes(arguments.device)
        whisper = chosen_whisper(arguments, (layout or song.layout).has_lyrics, device=processes.placement().device)
        model = load_for_output(arguments, processes, progress)
        take = song.take(model, progress) if isinstance(song, OwnAudio) else song
        takes = _versions(model, take, layout, strength, arguments, whisper, progress)
        if model.keeps_time and len(outputs) == 1 and not (arguments.sections or arguments.insist):  # nothing to doubt
            lines = [write_song(model, next(takes), outputs[0])]
        else:
            lines = best_first(
                [save_song(model, *pair, whisper, progress) for pair in zip(takes, outputs, strict=True)]
            )
    print(*lines, sep="\n")


def _versions(
    model: Model,
    take: generation.Take,
    layout: Layout | None,
    strength: float,
    arguments: Namespace,
    whisper: generation.Whisper | None,
    progress: Progress,
) -> Iterator[generation.Take]:
    """With an edit, `--insist` keeps to the sections that it names or changes. Alone, it takes in all that fail."""
    insist = partial(insisted, model, rounds=arguments.insist, whisper=whisper, progress=progress)
    edits = (layout, arguments.sections, arguments.parts, arguments.prompt, arguments.append, strength < 1)
    if arguments.insist and not any(edits):
        if arguments.takes > 1:
            raise MusicLayoutError("--insist alone gives one version. Leave out --takes, or name some sections.")
        yield insist(take)
        return
    takes = generation.redo(
        model,
        take,
        layout,
        arguments.sections,
        parts=arguments.parts,
        prompt=arguments.prompt,
        append=arguments.append,
        strength=strength,
        seed=arguments.seed,
        takes=arguments.takes,
        progress=progress,
    )
    for redone in takes:
        changed = {*redone.layout.sections} - {*take.layout.sections} | {
            *named_sections(redone.layout, arguments.sections)
        }
        yield insist(redone, sections=[section.id for section in changed])


def _song(arguments: Namespace, layout: Layout | None) -> generation.Take | OwnAudio:
    read_audio_size(arguments.song)  # which refuses what is not audio
    if read_attachment(arguments.song) is None:
        return OwnAudio.of(arguments, layout)
    take = generation.load_take(arguments.song)
    if arguments.lyrics or arguments.language:
        raise MusicLayoutError(
            f"{arguments.song} is a take, and has its own lyrics and language. Edit them in --layout."
        )
    choose_model_of(take, arguments)
    return take
