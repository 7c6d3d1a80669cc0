"""The command that tunes ACE-Step or trains mini."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace, _ArgumentGroup
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ..errors import MusicLayoutError
from ..files import make_folder, write_json
from ..generation.processes import Processes, joined
from ..generation.settings import check_range
from ..models.acestep.model import AceStepModel
from ..training.acestep.controls import derangement
from ..training.acestep.lm import NO_LAYOUT, shuffled_inference, train_lm
from ..training.acestep.renderer import train_renderer
from ..training.acestep.settings import LM_PRESETS, RENDERER_PRESETS, Settings
from ..training.dataset.encoding import ACE_STEP, MINI
from ..training.dataset.store import read_dataset
from ..training.folders import RECORD_FILE, resumed_record
from ..training.mini.corpus import mixed_with, pieces
from ..training.mini.recipe import train_mini
from .model_choice import add_base_model_arguments, load_for_training
from .outputs import add_output_folder

Values = TypeVar("Values")
_SHUFFLED_INFERENCE = "shuffled-inference"


def add_arguments(parser: ArgumentParser) -> None:
    networks = parser.add_subparsers(dest="network", required=True, metavar="WHAT")

    def add(name: str, summary: str, use: str) -> ArgumentParser:
        command = networks.add_parser(name, help=summary, description=summary)
        add_output_folder(command, f"usable as {use} afterwards")
        return command

    lm = add("lm", "Teach ACE-Step's LM to plan layouts and to follow them.", "--lm")
    group = _add_tuning_arguments(lm, ["lora", "paper"])
    group.add_argument("--stage-1-epochs", type=int, metavar="N", help="of the new tokens alone")
    group.add_argument("--stage-1-learning-rate", type=float, metavar="RATE")
    lm.add_argument("--control", choices=["no-layout", "shuffled-training", "shuffled-inference"], help="an ablation")
    add_base_model_arguments(lm, "ace-step-1.5-turbo")

    renderer = add("renderer", "Tune ACE-Step's DiT to its LM's errors and to 4-way guidance.", "--lora or --model")
    _add_tuning_arguments(renderer, ["lora", "full"])
    add_base_model_arguments(renderer, "ace-step-1.5-sft")

    mini = add("mini", "Train the built-in model from nothing.", "--model")
    mini.set_defaults(device="cpu")
    mini.add_argument("--scale", type=float, default=1.0, help="steps, as a multiple of the shipped model's")
    mini.add_argument("--no-synonyms", action="store_true", help="do not download the word embedder")
    mini.add_argument("--dataset", type=Path, metavar="FOLDER", help="mix its pieces in with the arranger's")
    mini.add_argument("--dataset-share", type=float, default=0.1, metavar="SHARE", help="default: %(default)s")


def _add_tuning_arguments(parser: ArgumentParser, presets: list[str]) -> _ArgumentGroup:
    parser.add_argument("--dataset", type=Path, required=True, metavar="FOLDER", help="made by `musiclayout dataset`")
    parser.add_argument("--preset", choices=presets, default="lora", help="default: lora, for one consumer GPU")
    group = parser.add_argument_group("settings (these win over the preset)")
    group.add_argument("--epochs", type=int, metavar="N", help="at most; the best one is kept")
    group.add_argument("--learning-rate", type=float, metavar="RATE")
    group.add_argument("--patience", type=int, metavar="N", help="stop after this many epochs without a new best")
    group.add_argument("--batch", type=int, metavar="N", help="pieces in a step, over all processes")
    group.add_argument("--lora-rank", type=int, metavar="N", help="0 trains every weight")
    group.add_argument("--seed", type=int, metavar="N")
    group.add_argument("--gradient-checkpointing", action=BooleanOptionalAction, help="on in every preset")
    return group


def run(arguments: Namespace) -> None:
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
    steering = " --steering none" if control == NO_LAYOUT else ""
    return [*lines, f"Trained. Use it with --lm {arguments.output}{steering}"]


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


def _load_ace_step(arguments: Namespace, processes: Processes) -> AceStepModel:
    model = load_for_training(arguments, processes)
    if not isinstance(model, AceStepModel):
        raise MusicLayoutError(f"`train {arguments.network}` tunes ACE-Step. For {model.name}, use `train mini`.")
    return model
