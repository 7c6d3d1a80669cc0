"""The inputs with which a node finishes its audio."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..audio.encoding import WRITTEN_SUFFIXES
from ..audio.metadata import MarkedAudio, Metadata
from ..errors import MusicLayoutError
from ..generation.export_settings import (
    AUTO,
    DEFAULT_DUCK_DB,
    MOST_DUCK_DB,
    SAMPLE_RATES,
    ExportSettings,
    read_sample_rate,
)
from .inputs import ADVANCED, clips_of

_TAGS = ("title", "artist", "album")


def format_input() -> io.Combo.Input:
    return io.Combo.Input("format", options=[suffix[1:] for suffix in WRITTEN_SUFFIXES])


def loop_input() -> io.Boolean.Input:
    return io.Boolean.Input("loop", default=False, tooltip="The audio is a loop, and must stay one.", **ADVANCED)


def loudness_input(name: str, tooltip: str, default: str = AUTO, advanced: bool = False) -> io.MultiType.Input:
    """Not an `auto_input`, which takes any negative number for auto."""
    box = io.String.Input(name, default=default)
    return io.MultiType.Input(box, [io.Float, io.Int], optional=True, tooltip=tooltip, advanced=advanced)


def ducking_inputs(advanced: bool) -> list[io.Input]:
    tooltip = "How far the music is turned down."
    return [
        io.Float.Input(
            "duck_db",
            default=DEFAULT_DUCK_DB,
            min=1,
            max=MOST_DUCK_DB,
            step=1,
            tooltip=tooltip,
            optional=True,
            advanced=advanced,
        ),
        io.String.Input(
            "duck_at", default="", tooltip="Also duck at these times, such as 0:10-0:20, 0:31-end.", **ADVANCED
        ),
    ]


def export_inputs(loudness: io.Input) -> list[io.Input]:
    return [
        loudness,
        io.Combo.Input("sample_rate", options=[AUTO, *map(str, SAMPLE_RATES)], **ADVANCED),
        *(io.String.Input(tag, default="", **ADVANCED) for tag in _TAGS),
        *ducking_inputs(advanced=True),
        io.Audio.Input("voice", optional=True, tooltip="The music ducks where this is heard. It is not mixed in."),
    ]


def export_settings(
    loudness: float | str = AUTO,
    sample_rate: str = AUTO,
    duck_db: float = DEFAULT_DUCK_DB,
    duck_at: str = "",
    voice: dict[str, Any] | None = None,
    **tags: Any,
) -> ExportSettings:
    rate = read_sample_rate(sample_rate)
    given = {tag: text.strip() for tag, text in tags.items() if text.strip()}
    return ExportSettings(loudness, rate, given, one_clip(voice, "voice") if voice else None, duck_at, duck_db)


def one_clip(audio: dict[str, Any] | None, name: str, is_loop: bool = False) -> MarkedAudio:
    if len(clips := clips_of(audio)) != 1:
        raise MusicLayoutError(f"{name} is a batch of {len(clips)} clips. Connect one clip, or a list.")
    ((_, waveform, sample_rate),) = clips
    return marked(waveform, sample_rate, is_loop)


def marked(waveform: Tensor, sample_rate: int, is_loop: bool) -> MarkedAudio:
    return MarkedAudio(
        waveform, sample_rate, Metadata(loop_s=(0, waveform.shape[1] / sample_rate) if is_loop else None)
    )
