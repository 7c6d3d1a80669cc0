"""Results that several nodes give: stock AUDIO and a picture."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io, ui
from PIL import Image

from ..generation.songs import OpenSong


def as_audio(song: OpenSong) -> dict[str, Any]:
    """Stock AUDIO. It is a copy, since other packs' nodes may change their input in place."""
    return {"waveform": song.waveform[None].clone(), "sample_rate": song.sample_rate}


def picture_output(node: type[io.ComfyNode], picture: Image.Image) -> io.NodeOutput:
    """Stock IMAGE, which the node also shows."""
    image = torch.from_numpy(np.array(picture))[None] / 255
    return io.NodeOutput(image, ui=ui.PreviewImage(image, cls=node))
