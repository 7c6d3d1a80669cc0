"""Commands that run a model."""

import logging
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from .. import generation
from ..audio.files import read_audio
from ..errors import MusicLayoutError
from ..files import check_writable, read_text, write_bytes
from ..generation import ComposeSettings, RenderSettings, Take
from ..generation.processes import Processes, joined
from ..generation.settings import check_duration, parse_guidance, parse_steering, take_seeds
from ..generation.take_file import check_audio_path
from ..layout import Layout
from ..models import MODEL_NAMES, is_mini
from ..models.interface import Model
from ..models.progress import Progress
from ..planning.planner import plan_options, settle, write_plan
from ..planning.prompt.lyrics import assign_lyrics
from ..planning.request import read_caption, read_metadata, read_request
from .layouts import check_layout_path, read_any_layout, save_layout, summary
from .model_choice import load_chosen_model
from .progress import terminal_progress

log = logging.getLogger(__name__)
_ONLY_FOR_PLANNING = ("duration", "instruments", "without", "sections", "events")
_Planner = Callable[[Model, Progress], Layout]
"""What is left of making a layout once all that needs no model has been checked."""


def plan(arguments: Namespace) -> None:
    check_layout_path(arguments.output)
    planner = _planner(arguments)
    with terminal_progress() as progress:
        layout = planner(load_chosen_model(arguments, Processes(arguments.device), progress), progress)
    save_layout(layout, arguments.output)
    print(summary(layout))


def generate(arguments: Namespace) -> None:
    # Whatever can be refused is refused before a model is loaded.
    paths = _output_paths(arguments)
    planner = _given_layout(arguments) if arguments.layout else _planner(arguments)
    composing = ComposeSettings(
        language=arguments.language, loop=arguments.loop, steering=parse_steering(arguments.steering)
    )
    rendering = RenderSettings(parse_guidance(arguments.guidance) if arguments.guidance else None, arguments.steps)
    reference = read_audio(arguments.reference) if arguments.reference else None
    with joined(arguments.device) as processes, terminal_progress() as progress:
        model = _load_for_output(arguments, processes, progress)
        timbre = model.encode_timbre(torch.from_numpy(reference[0]), reference[1]) if reference else None
        layout = processes.agree(planner(model, progress) if processes.is_main else None)
        assert layout
        batch = generation.compose(
            model,
            arguments.prompt,
            layout,
            seed=arguments.seed,
            takes=arguments.takes,
            share=processes.own,
            settings=composing,
            progress=progress,
        )
        # One take at a time, so that memory does not grow with the batch.
        takes = (generation.render(model, codes, rendering, timbre=timbre, progress=progress) for codes in batch)
        results = processes.gather([_save(model, *pair) for pair in zip(takes, processes.share(paths), strict=True)])
    if processes.is_main:
        print(summary(batch[0].layout), *_best_first(results), sep="\n")


def redo(arguments: Namespace) -> None:
    paths = _output_paths(arguments)
    take = generation.load_take(arguments.song)
    layout = read_any_layout(arguments.layout) if arguments.layout else None
    if layout:
        check_duration(layout.duration_s)
    if not arguments.model and take.model_name not in MODEL_NAMES:
        raise MusicLayoutError(f"{arguments.song} was made by {take.model_name}. Give its path with --model.")
    arguments.model = arguments.model or take.model_name
    with terminal_progress() as progress:
        model = _load_for_output(arguments, Processes(arguments.device), progress)
        takes = generation.redo(
            model, take, layout, arguments.sections, seed=arguments.seed, takes=arguments.takes, progress=progress
        )
        results = [_save(model, each, path) for each, path in zip(takes, paths, strict=True)]
    print(*_best_first(results), sep="\n")


def _load_for_output(arguments: Namespace, processes: Processes, progress: Progress) -> Model:
    if _is_midi(arguments.output) and not is_mini(arguments.model):
        raise MusicLayoutError(f"Only mini can write {arguments.output}: ACE-Step makes audio directly, without notes.")
    return load_chosen_model(arguments, processes, progress)


def _planner(arguments: Namespace) -> _Planner:
    request = read_request(
        arguments.prompt,
        duration_s=arguments.duration,
        bpm=arguments.bpm,
        key=arguments.key,
        time_signature=arguments.time_signature,
        instruments=arguments.instruments,
        banned_instruments=arguments.without,
        sections=arguments.sections,
        events=arguments.events,
    )
    lyrics = _read_lyrics(arguments.lyrics) if arguments.lyrics else ""
    options = plan_options(request, lyrics)
    return lambda model, progress: write_plan(model, options, lyrics, arguments.seed, progress)


def _given_layout(arguments: Namespace) -> _Planner:
    for name in _ONLY_FOR_PLANNING:
        if getattr(arguments, name):
            raise MusicLayoutError(f"--{name} shapes a plan, and --layout replaces the plan. Give one of them.")
    layout = read_any_layout(arguments.layout)
    check_duration(layout.duration_s)
    read_caption(arguments.prompt)  # refuses one that is too long
    typed = read_metadata("", arguments.bpm, arguments.key, arguments.time_signature)
    overrides = {name: value for name in ("bpm", "key", "time_signature") if (value := getattr(typed, name))}
    layout = replace(layout, **overrides)
    if arguments.lyrics:
        layout = assign_lyrics(layout, _read_lyrics(arguments.lyrics))
    return lambda model, _: settle(model, layout, arguments.prompt, arguments.seed)


def _read_lyrics(path: Path) -> str:
    lyrics = read_text(path)
    if not lyrics.strip():
        log.warning("%s is empty, so it gives no lyrics.", path)
    return lyrics


def _output_paths(arguments: Namespace) -> list[Path]:
    path, n_takes = arguments.output, len(take_seeds(arguments.seed, arguments.takes))
    (check_writable if _is_midi(path) else check_audio_path)(path)
    return [path] if n_takes == 1 else [path.with_stem(f"{path.stem}-{n:02}") for n in range(1, n_takes + 1)]


def _is_midi(path: Path) -> bool:
    return path.suffix.lower() in (".mid", ".midi")


def _save(model: Model, take: Take, path: Path) -> tuple[float, str]:
    """Returns the take's score, and what to say of it."""
    if _is_midi(path):
        write_bytes(path, generation.midi_of(model, take))
    else:
        generation.save_take(take, path)
    report = generation.check(take)
    return report.score, report.as_text(f"{path}: {take.title}")


def _best_first(results: list[tuple[float, str]]) -> list[str]:
    return [text for _, text in sorted(results, key=lambda result: -result[0])]
