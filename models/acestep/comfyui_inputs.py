"""The inputs that ComfyUI's own ACE-Step text encoder and sampler need to render our codes."""

from typing import Any

from ...errors import MusicLayoutError
from ...layout import Layout, SettledLayout
from ..interface import Text
from .encoders import FRAMES_PER_CODE, LATENT_CHANNELS
from .prompts import NO_LYRICS, Metadata

CODE_SPACE = "ace-step-1.5"


def text_node_inputs(text: Text, layout: SettledLayout) -> dict[str, Any]:
    """The values of TextEncodeAceStepAudio1.5, which has no way to say that a metre is unknown."""
    metadata = Metadata.of(layout)
    return {
        "tags": text.caption,
        "lyrics": text.lyrics or NO_LYRICS,
        "bpm": metadata.bpm,
        "duration": layout.duration_s,
        "timesignature": str(metadata.timesignature or 4),
        "language": text.language,
        "keyscale": metadata.keyscale,
    }


def text_encoder_inputs(
    text: Text, layout: Layout, code_space: str, n_codes: int
) -> tuple[dict[str, Any], tuple[int, int, int]]:
    """The arguments of `clip.tokenize`, and the shape of the latent that goes with the codes."""
    if code_space != CODE_SPACE:
        raise MusicLayoutError("ComfyUI's ACE-Step can read only ACE-Step's codes. Load an ace-step-1.5 model.")
    metadata = {name: value for name, value in vars(Metadata.of(layout)).items() if value is not None}
    fields = {"text": text.caption, "lyrics": text.lyrics or NO_LYRICS, "language": text.language, **metadata}
    return fields, (1, LATENT_CHANNELS, n_codes * FRAMES_PER_CODE)
