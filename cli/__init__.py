"""The `musiclayout` command. Each of its commands is a module with `add_arguments` and `run`."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from types import ModuleType

from ..errors import MusicLayoutError, is_out_of_memory
from .console import console

_COMMANDS = {
    "generate": "Make a song from a prompt, and a layout if you have one.",
    "batch": "Make a song from each row of a list. Run it again to resume.",
    "plan": "Plan a layout from a prompt.",
    "brief": "Print instructions from which any language model can write a layout.",
    "check": "Hear how well a song follows its layout, section by section, or validate a layout.",
    "conform": "Stretch and mend a song slightly, so that it follows a layout.",
    "convert": "Write a layout in another format.",
    "redo": "Rearrange or extend a saved song, or make some of its sections or parts again.",
    "game": "Make a game's layers, intro, outro and stingers from one theme.",
    "cut": "Make a shorter or longer version of a song from its own bars, with its own ending.",
    "extract": "Find the layout of a recording, a video's sound or a MIDI file, or of each one in a folder.",
    "export": "Write a finished file at a set loudness, ducked or under a video; or stems, MIDI or timed lyrics.",
    "download": "Fetch whatever an ACE-Step model still lacks.",
    "dataset": "Turn a folder of music into training data. Run it again to resume.",
    "train": "Tune ACE-Step, or train the built-in model. Run it again to resume.",
    "evaluate": "Measure a model, or a folder of audio against another.",
    "experiment": "Repeat one of the experiments on quality that the manual reports.",
}


def main(argv: Sequence[str] | None = None) -> int:
    with console():
        return _exit_status(sys.argv[1:] if argv is None else argv)


def _exit_status(argv: Sequence[str]) -> int:
    try:
        _run(argv)
    except MusicLayoutError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:  # even asking whether a path exists can fail, as for a name that is too long
        cause = f"Cannot use {error.filename}: {error.strerror}." if error.filename else error
        print(f"error: {cause}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        print("error: Out of memory. Ask for a shorter song or fewer takes, or use a smaller model.", file=sys.stderr)
        return 1
    return 0


def _run(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="musiclayout", description="Music that follows a time-aligned layout.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        own_parser = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:  # only this one is imported, since most bring in torch
            command = _imported(name)
            command.add_arguments(own_parser)
    arguments = parser.parse_args(argv)
    command.run(arguments)


def _imported(command: str) -> ModuleType:
    """What torch makes on import lives to the end. Searching it for garbage, now and on exit, would take a second."""
    gc.disable()
    try:
        return importlib.import_module(f".{command}", __package__)
    finally:
        gc.freeze()
        gc.enable()
