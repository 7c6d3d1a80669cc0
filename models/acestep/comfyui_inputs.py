"""The inputs that ComfyUI's own ACE-Step text encoder and sampler need to render our codes."""

from typing import Any

from ...errors import MusicLayoutError
from ...layout import Layout
from ..interface import Text
from .encoders import FRAMES_PER_CODE, LATENT_CHANNELS
from .prompts import Metadata

CODE_SPACE = "ace-step-1.5"


def text_encoder_inputs(
    text: Text, layout: Layout, code_space: str, n_codes: int
) -> tuple[dict[str, Any], tuple[int, int, int]]:
    """The arguments of `clip.tokenize`, and the shape of the latent that goes with the codes."""
    if code_space != CODE_SPACE:
        raise MusicLayoutError("ComfyUI's ACE-Step can read only ACE-Step's codes. Load an ace-step-1.5 model.")
    metadata = {name: value for name, value in vars(Metadata.of(layout)).items() if value is not None}
    fields = {"text": text.caption, "lyrics": text.lyrics or "[Instrumental]", "language": text.language, **metadata}
    return fields, (1, LATENT_CHANNELS, n_codes * FRAMES_PER_CODE)
