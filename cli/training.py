"""Commands that make datasets and train on them."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, TypeVar

from ..errors import MusicLayoutError
from ..generation.processes import Processes, joined
from ..generation.settings import check_range
from ..models.acestep.model import AceStepModel
from ..models.interface import Model
from ..models.progress import no_progress
from ..training.acestep.controls import derangement
from ..training.acestep.lm import NO_LAYOUT, shuffled_inference, train_lm
from ..training.acestep.renderer import train_renderer
from ..training.acestep.settings import LM_PRESETS, RENDERER_PRESETS, Settings
from ..training.dataset.building import build_dataset
from ..training.dataset.encoding import ACE_STEP, MINI, encoder_for
from ..training.dataset.sources import find_music
from ..training.dataset.store import INDEX_FILE, read_dataset
from ..training.folders import RECORD_FILE, make_folder, resumed_record, write_json
from ..training.mini.corpus import mixed_with, pieces
from ..training.mini.recipe import train_mini
from .model_choice import load_chosen_model
from .progress import terminal_progress

Values = TypeVar("Values")
_SHUFFLED_INFERENCE = "shuffled-inference"


def dataset(arguments: Namespace) -> None:
    paths = find_music(arguments.folder)
    with joined(arguments.device) as processes:
        encoder = encoder_for(_load_model(arguments, processes), arguments.soundfont)
        with terminal_progress() as progress:
            shown = progress if processes.is_main else no_progress
            made = build_dataset(arguments.folder, paths, arguments.output, encoder, processes, arguments.seed, shown)
    if processes.is_main:
        print(
            f"{made.n_training} pieces for training, {made.n_development} for development, {made.n_left_out} left out. "
            f"They are listed in {arguments.output / INDEX_FILE}"
        )


def train(arguments: Namespace) -> None:
    trainer = {"mini": _train_mini, "lm": _train_lm, "renderer": _train_renderer}[arguments.network]
    with joined(arguments.device) as processes:
        lines = trainer(arguments, processes)
    if processes.is_main:
        print(*lines, sep="\n")


def _train_mini(arguments: Namespace, processes: Processes) -> list[str]:
    check_range("--scale", arguments.scale, 0.0001, 1000)
    check_range("--dataset-share", arguments.dataset_share, 0, 1)
    music = read_dataset(arguments.dataset, MINI) if arguments.dataset else None
    digest, share = (music.digest, arguments.dataset_share) if music else (None, 0)
    record = resumed_record(arguments.output, {"dataset": digest, "dataset_share": share, "scale": arguments.scale})
    make_folder(arguments.output)
    with processes.writing() as writes:
        if writes and not (arguments.output / RECORD_FILE).exists():
            write_json(arguments.output / RECORD_FILE, record)
    corpus = mixed_with(music, share) if music else pieces
    train_mini(arguments.output, arguments.scale, not arguments.no_synonyms, corpus)
    return [f"Trained. Use it with --model {arguments.output}"]


def _train_lm(arguments: Namespace, processes: Processes) -> list[str]:
    settings, music = _settings(LM_PRESETS, arguments), read_dataset(arguments.dataset, ACE_STEP)
    stage_1 = _given(settings.stage_1, epochs=arguments.stage_1_epochs, learning_rate=arguments.stage_1_learning_rate)
    shuffles_inference = arguments.control == _SHUFFLED_INFERENCE
    if shuffles_inference:
        derangement(len(music.development))  # refuses a split of one piece now, and not after training
    control, model = None if shuffles_inference else arguments.control, _load_ace_step(arguments, processes)
    lines = _results(train_lm(model, music, arguments.output, replace(settings, stage_1=stage_1), processes, control))
    if shuffles_inference:
        arguments.lm = arguments.output
        own, others = shuffled_inference(_load_ace_step(arguments, processes), music, processes)
        lines.append(f"Development loss on codes: {own:.4f} under a piece's own layout, {others:.4f} under another's")
    return [*lines, f"Trained. Use it with --lm {arguments.output}" + " --steering none" * (control == NO_LAYOUT)]


def _train_renderer(arguments: Namespace, processes: Processes) -> list[str]:
    settings, music = _settings(RENDERER_PRESETS, arguments), read_dataset(arguments.dataset, ACE_STEP)
    record = train_renderer(_load_ace_step(arguments, processes), music, arguments.output, settings, processes)
    errors = record["lm_errors"]
    return [
        f"The LM's top-1 error on codes is {errors['error_rates'][0]:.3f} and its loss {errors['losses'][0]:.3f}",
        *_results(record),
        f"Trained. Use it with {'--lora' if settings.lora_rank else '--model'} {arguments.output}",
    ]


def _settings(presets: dict[str, Settings], arguments: Namespace) -> Settings:
    preset = presets[arguments.preset]
    return _given(
        preset,
        stage=_given(preset.stage, **{name: getattr(arguments, name) for name in vars(preset.stage)}),
        **{name: getattr(arguments, name) for name in ("batch", "lora_rank", "seed", "gradient_checkpointing")},
    )


def _given(preset: Values, **options: Any) -> Values:
    return replace(preset, **{name: value for name, value in options.items() if value is not None})  # type: ignore[type-var]


def _results(record: dict[str, Any]) -> list[str]:
    return [
        f"{stage}: development loss {min(losses):.4f} at epoch {losses.index(min(losses)) + 1} of {len(losses)}"
        for stage, losses in record["development_losses"].items()
    ]


def _load_model(arguments: Namespace, processes: Processes) -> Model:
    with terminal_progress() as progress:
        return load_chosen_model(arguments, processes, progress, trains=True)


def _load_ace_step(arguments: Namespace, processes: Processes) -> AceStepModel:
    model = _load_model(arguments, processes)
    if not isinstance(model, AceStepModel):
        raise MusicLayoutError(f"`train {arguments.network}` tunes ACE-Step. For {model.name}, use `train mini`.")
    return model
