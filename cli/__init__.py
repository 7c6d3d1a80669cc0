"""The `musiclayout` command: its arguments. Nothing heavy is imported until a command needs it."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import MusicLayoutError

_TORCH_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")  # a GPU, Unix, Windows


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    logging.basicConfig(format="note: %(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows pipes have a code page, which lacks most scripts
    try:
        command = importlib.import_module(f".{arguments.module}", __package__)
        getattr(command, arguments.command)(arguments)
    except MusicLayoutError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(words in str(error) for words in _TORCH_OUT_OF_MEMORY):
            raise
        print("error: Out of memory. Ask for a shorter song or fewer takes, or use a smaller model.", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="musiclayout", description="Music that follows a time-aligned layout.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(module=module)
        return command

    generate = add("generate", "songs", "Make a song from a prompt, and a layout if you have one.")
    _add_plan_arguments(generate)
    generate.add_argument("--layout", type=Path, metavar="FILE", help="follow this layout instead of planning one")
    _add_take_arguments(generate)
    _add_render_arguments(generate)
    _add_model_arguments(generate, "mini")

    plan = add("plan", "songs", "Plan a layout from a prompt.")
    _add_plan_arguments(plan)
    _add_output(plan, ".json, .txt (the paper's text) or .png")
    _add_model_arguments(plan, "mini")

    check = add("check", "layouts", "Validate a layout and list its sections.")
    check.add_argument("layout", type=Path, help="JSON or the paper's text")

    convert = add("convert", "layouts", "Write a layout in another format.")
    convert.add_argument("layout", type=Path, help="JSON, the paper's text, or a saved take")
    _add_output(convert, ".json, .txt (the paper's text) or .png")

    redo = add("redo", "songs", "Make some sections of a saved song again, and keep the rest.")
    redo.add_argument("song", type=Path, help="a .wav or .flac saved by MusicLayout")
    redo.add_argument("--layout", type=Path, metavar="EDITED", help="sections that differ from the song's are redone")
    redo.add_argument("--sections", default="", metavar="NAMES", help="ids, labels or families, such as s2,bridge")
    redo.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives another version")
    _add_take_arguments(redo)
    _add_model_arguments(redo, None)

    extract = add("extract", "midi", "Find the layout of a MIDI file, or of each one in a folder.")
    extract.add_argument("source", type=Path, help="a MIDI file, or a folder of them")
    _add_output(extract, ".json, .txt (the paper's text) or .png; for a folder, a folder that gets NAME.json for each")
    extract.add_argument("--no-markers", action="store_true", help="ignore the file's own section markers")

    download = add("download", "weights", "Fetch whatever an ACE-Step model still lacks.")
    download.add_argument("model", nargs="?", default="ace-step-1.5-turbo", help="default: %(default)s")
    download.add_argument("--lm", metavar="NAME", help="ace-step-1.5-lm-0.6b, -1.7b (the default) or -4b")
    download.add_argument("--to", type=Path, metavar="FOLDER", help="default: the Hugging Face cache")
    _add_models_folder(download)

    dataset = add("dataset", "training", "Turn a folder of music into training data. Run it again to resume.")
    dataset.add_argument("folder", type=Path, help="MIDI or audio files; NAME.txt is a caption, NAME.json a layout")
    _add_output_folder(dataset, "gets dataset.json and a file for each piece")
    dataset.add_argument("--seed", type=int, default=20260501, metavar="N", help="of the split (default: the paper's)")
    group = _add_base_model_arguments(dataset, "ace-step-1.5-turbo")
    group.add_argument("--soundfont", type=Path, metavar="SF2", help="plays the MIDI files for ACE-Step")

    _add_train_commands(add("train", "training", "Tune ACE-Step, or train the built-in model. Run it again to resume."))
    _add_evaluate_arguments(add("evaluate", "evaluation", "Measure a model, or a folder of audio against another."))
    _add_experiment_arguments(add("experiment", "experiments", "Repeat one of the experiments on the built-in model."))
    return parser


def _add_experiment_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("following", "parts", "layouts", "edits", "renderer", "guidance"))
    _add_output_folder(parser, "gets NAME.md, NAME.json, pictures and the trained controls")
    parser.add_argument("--midi", type=Path, metavar="FOLDER", help="for following: half its layouts come from here")
    parser.add_argument("--count", type=int, metavar="N", help="pieces (default: as in the published results)")
    parser.add_argument("--scale", type=float, default=1.0, help="of the training that the controls get")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other pieces")
    parser.add_argument("--model", default="mini", help="or a folder from `train mini`")


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_output_folder(parser, "gets results.json and report.html")
    group = parser.add_argument_group("music (with no folder, the model plans from built-in prompts)")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--layouts",
        type=Path,
        metavar="FOLDER",
        help="the model plays each NAME.json or NAME.mid; NAME.txt is its prompt, NAME.wav or NAME.mid its reference",
    )
    source.add_argument("--generated", type=Path, metavar="FOLDER", help="measure this audio, and run no model")
    group.add_argument("--reference", type=Path, metavar="FOLDER", help="audio or MIDI to compare with, paired by name")
    group.add_argument("--count", type=int, metavar="N", help="pieces (default: the whole folder, or 12 prompts)")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="of the takes and of the shuffle")
    group = parser.add_argument_group("takes")
    group.add_argument("--plan", action="store_true", help="plan from each prompt, and ignore the folder's layouts")
    group.add_argument("--duration", metavar="S", help="of planned layouts: seconds, or m:ss")
    group.add_argument("--guidance", metavar="CODES,LYRICS,CAPTION", help="as for generate")
    group.add_argument("--steps", type=int, metavar="N", help="as for generate")
    group.add_argument("--steering", metavar="STEPS", help="as for generate")
    group.add_argument("--keep-audio", action="store_true", help="save the takes too, as takes/NAME.flac")
    group = parser.add_argument_group("pretrained networks (a metric without its network is reported as not run)")
    group.add_argument("--download", action="store_true", help="fetch those that are needed and missing")
    group.add_argument("--vggish", type=Path, metavar="FILE", help="for FAD: vggish-10086976.pth")
    group.add_argument("--passt", type=Path, metavar="FILE", help="for PaSST-KL: passt-s-f128-p16-s10-ap.476-swa.pt")
    group.add_argument("--clap", metavar="NAME", help="for CLAPScore: a Hugging Face model or its folder")
    _add_model_arguments(parser, "mini")


def _add_train_commands(train: argparse.ArgumentParser) -> None:
    networks = train.add_subparsers(dest="network", required=True, metavar="WHAT")

    def add(name: str, summary: str, use: str) -> argparse.ArgumentParser:
        command = networks.add_parser(name, help=summary, description=summary)
        _add_output_folder(command, f"usable as {use} afterwards")
        return command

    lm = add("lm", "Teach ACE-Step's LM to plan layouts and to follow them.", "--lm")
    group = _add_tuning_arguments(lm, ["lora", "paper"])
    group.add_argument("--stage-1-epochs", type=int, metavar="N", help="of the new tokens alone")
    group.add_argument("--stage-1-learning-rate", type=float, metavar="RATE")
    lm.add_argument("--control", choices=["no-layout", "shuffled-training", "shuffled-inference"], help="an ablation")
    _add_base_model_arguments(lm, "ace-step-1.5-turbo")

    renderer = add("renderer", "Tune ACE-Step's DiT to its LM's errors and to 4-way guidance.", "--lora or --model")
    _add_tuning_arguments(renderer, ["lora", "full"])
    _add_base_model_arguments(renderer, "ace-step-1.5-sft")

    mini = add("mini", "Train the built-in model from nothing.", "--model")
    mini.set_defaults(device="cpu")
    mini.add_argument("--scale", type=float, default=1.0, help="steps, as a multiple of the shipped model's")
    mini.add_argument("--no-synonyms", action="store_true", help="do not download the word embedder")
    mini.add_argument("--dataset", type=Path, metavar="FOLDER", help="mix its pieces in with the arranger's")
    mini.add_argument("--dataset-share", type=float, default=0.1, metavar="SHARE", help="default: %(default)s")


def _add_tuning_arguments(parser: argparse.ArgumentParser, presets: list[str]) -> "argparse._ArgumentGroup":
    parser.add_argument("--dataset", type=Path, required=True, metavar="FOLDER", help="made by `musiclayout dataset`")
    parser.add_argument("--preset", choices=presets, default="lora", help="default: lora, for one consumer GPU")
    group = parser.add_argument_group("settings (these win over the preset)")
    group.add_argument("--epochs", type=int, metavar="N", help="at most; the best one is kept")
    group.add_argument("--learning-rate", type=float, metavar="RATE")
    group.add_argument("--patience", type=int, metavar="N", help="stop after this many epochs without a new best")
    group.add_argument("--batch", type=int, metavar="N", help="pieces in a step, over all processes")
    group.add_argument("--lora-rank", type=int, metavar="N", help="0 trains every weight")
    group.add_argument("--seed", type=int, metavar="N")
    group.add_argument("--gradient-checkpointing", action=argparse.BooleanOptionalAction, help="on in every preset")
    return group


def _add_output_folder(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help=summary)


def _add_output(parser: argparse.ArgumentParser, kinds: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=kinds)


def _add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", help='such as "dark techno, 90 seconds, drop at 0:42"')
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")
    group = parser.add_argument_group("plan (these win over the prompt)")
    group.add_argument("--lyrics", type=Path, metavar="FILE", help="with [Verse] and [Chorus] tags, or in paragraphs")
    group.add_argument("--duration", metavar="S", help="seconds, or m:ss")
    group.add_argument("--bpm", metavar="N", help="quarter notes a minute")
    group.add_argument("--key", help='such as "F# minor"')
    group.add_argument("--time-signature", metavar="METRE", help="such as 3/4")
    group.add_argument("--instruments", default="", metavar="NAMES", help='wanted, such as "piano, cello"')
    group.add_argument("--without", default="", metavar="NAMES", help="banned instruments")
    group.add_argument("--sections", default="", metavar="NAMES", help='wanted, such as "guitar solo"')
    group.add_argument("--events", default="", metavar="EVENTS", help='such as "drop at 0:42"')


def _add_take_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--takes", type=int, default=1, metavar="N", help="writes song-01.wav, song-02.wav, ...")
    _add_output(parser, ".wav or .flac; with mini, also .mid")


def _add_render_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sound")
    group.add_argument("--guidance", metavar="CODES,LYRICS,CAPTION", help="three scales; 1,1,1 is unguided")
    group.add_argument("--steps", type=int, metavar="N", help="of the renderer")
    group.add_argument("--loop", action="store_true", help="whole bars that join end to start")
    group.add_argument("--language", default="unknown", metavar="CODE", help="of the lyrics: en, zh, ja, ...")
    group.add_argument("--reference", type=Path, metavar="AUDIO", help="ACE-Step takes its timbre from this")
    group.add_argument(
        "--steering",
        default="tags,captions,reuse",
        metavar="STEPS",
        help="for an LM that never saw a layout: none, or any of tags,captions,reuse,guide (default: %(default)s)",
    )


def _add_model_arguments(parser: argparse.ArgumentParser, default: str | None) -> None:
    group = _add_base_model_arguments(parser, default)
    group.add_argument("--lora", action="append", default=[], metavar="PATH[=STRENGTH]", help="may be repeated")
    group.add_argument("--lm-int8", action="store_true", help="round ACE-Step's LM to 8 bits, to save memory")
    group.add_argument("--soundfont", type=Path, metavar="SF2", help="for mini")


def _add_base_model_arguments(parser: argparse.ArgumentParser, default: str | None) -> "argparse._ArgumentGroup":
    parser.set_defaults(lora=[], lm_int8=False, soundfont=None)  # for the commands that have no such option
    group = parser.add_argument_group("model")
    described = default or "the one that made the song"
    group.add_argument(
        "--model", default=default, help=f"mini, ace-step-1.5-turbo, ... or a path (default: {described})"
    )
    group.add_argument("--lm", metavar="NAME", help="ACE-Step's LM: ace-step-1.5-lm-0.6b, -1.7b, -4b or a path")
    group.add_argument("--variant", help="turbo, sft or base, for a file whose name does not say")
    group.add_argument("--device", help="for ACE-Step: cpu, cuda, cuda:1, mps (default: the best there is)")
    _add_models_folder(group)
    return group


def _add_models_folder(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--models",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="look here first, as in ComfyUI/models",
    )
