"""The options with which a command listens for sung words."""

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

    from ..models.whisper import Whisper

log = logging.getLogger(__name__)


def add_whisper_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--whisper", metavar="NAME", help="a Whisper on Hugging Face, or its folder (default: large-v3-turbo, 1.6 GB)"
    )


def add_language_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--language", default="unknown", metavar="CODE", help="of the lyrics (default: a take's own, or detected)"
    )


def add_words_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--words", action="store_true", help="also check that the lyrics are heard, with Whisper")
    add_whisper_argument(parser)


def wants_words(arguments: Namespace) -> bool:
    return bool(arguments.words or arguments.whisper)


def load_whisper(arguments: Namespace, language: str = "unknown", device: "torch.device | None" = None) -> "Whisper":
    from ..models.whisper import DEFAULT_WHISPER, Whisper  # a layout is validated without torch

    return Whisper(arguments.whisper or DEFAULT_WHISPER, language, device)


def chosen_whisper(
    arguments: Namespace, has_lyrics: bool, language: str = "unknown", device: "torch.device | None" = None
) -> "Whisper | None":
    """Loaded only if it was asked for, and has something to listen for."""
    if not wants_words(arguments):
        return None
    if not has_lyrics:
        log.warning("There are no lyrics, so no words are checked.")
        return None
    return load_whisper(arguments, language, device)
