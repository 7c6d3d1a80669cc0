"""Inputs that several nodes share."""

from contextlib import suppress
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..errors import MusicLayoutError
from ..generation.settings import MAX_SEED, MAX_TAKES, ComposeSettings
from ..layout.errors import shown
from .sockets import WhisperSocket

ADVANCED: dict[str, Any] = {"optional": True, "advanced": True}
AUTO = "auto"

OrAuto = float | str
"""The value of an `auto_input`."""


def clips_of(audio: dict[str, Any] | None) -> list[tuple[str, Tensor, int]]:
    """A title, [channels, samples] and the sample rate for each clip of stock AUDIO."""
    if audio is None:  # what Get Video Components gives for a silent film
        raise MusicLayoutError("There is no audio. If it comes from a video, that video has no sound track.")
    batch = audio["waveform"]
    titles = [f"audio {number}" for number in range(1, len(batch) + 1)] if len(batch) > 1 else ["audio"]
    return [(title, waveform, audio["sample_rate"]) for title, waveform in zip(titles, batch, strict=False)]


def seed_input(tooltip: str) -> io.Int.Input:
    """Fixed by default: a seed that changed on every run would throw away each stage's cached work."""
    fixed = io.ControlAfterGenerate.fixed
    return io.Int.Input("seed", default=0, min=0, max=MAX_SEED, control_after_generate=fixed, tooltip=tooltip)


def takes_input() -> io.Int.Input:
    return io.Int.Input(
        "takes", default=1, min=1, max=MAX_TAKES, tooltip="How many different versions to make at once."
    )


def prompt_input(tooltip: str) -> io.String.Input:
    return io.String.Input("prompt", multiline=True, tooltip=tooltip)


def lyrics_input(tooltip: str) -> io.String.Input:
    return io.String.Input(
        "lyrics", default="", multiline=True, optional=True, placeholder="lyrics (optional)", tooltip=tooltip
    )


def language_input() -> io.String.Input:
    tooltip = "Of the lyrics: en, zh, ja, ... With unknown, the LM chooses."
    return io.String.Input("language", default=ComposeSettings.language, tooltip=tooltip, **ADVANCED)


def whisper_input() -> io.Input:
    return WhisperSocket.Input(
        "whisper", optional=True, tooltip="From Load Whisper for Lyrics, to check the words too."
    )


def auto_input(
    name: str, tooltip: str, *, can_be_zero: bool = False, optional: bool = True, advanced: bool = True
) -> io.MultiType.Input:
    """A box for a value or "auto", which a number widget cannot show. It takes a link from any kind of plain value."""
    box = io.String.Input(name, default=AUTO, extra_dict={"musiclayout_auto": {"can_be_zero": can_be_zero}})
    return io.MultiType.Input(box, [io.Float, io.Int, io.Combo], optional=optional, tooltip=tooltip, advanced=advanced)


def unless_auto(value: OrAuto, *, can_be_zero: bool = False) -> str | None:
    """The text of an `auto_input`, or None. ACE-Step and the workflows of 0.1 write -1 or 0 for auto."""
    text = str(value).strip()
    with suppress(ValueError):
        if float(text) < 0 or (float(text) == 0 and not can_be_zero):
            return None
    return None if text.lower() in ("", AUTO) else text


def number_unless_auto(name: str, value: OrAuto, *, can_be_zero: bool = False) -> float | None:
    text = unless_auto(value, can_be_zero=can_be_zero)
    try:
        return None if text is None else float(text)
    except ValueError:
        raise MusicLayoutError(f"{name} is {shown(text)}. Accepted: a number, or {AUTO}.") from None


def count_unless_auto(name: str, value: OrAuto) -> int | None:
    number = number_unless_auto(name, value)
    if number is not None and not number.is_integer():
        raise MusicLayoutError(f"{name} is {number:g}. Accepted: a whole number, or {AUTO}.")
    return None if number is None else int(number)
