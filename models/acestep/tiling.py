"""Running a half of the VAE over a song, in tiles that fit the device's memory."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ...errors import is_out_of_memory
from ..progress import Progress
from .memory import TILE_FRAMES, WorkingBytes
from .stages import Stages
from .vae import MARGIN_FRAMES, on_tile

_FEWEST_FRAMES = 4  # below this a tile is nearly all margin, and needs hardly less memory


@torch.no_grad()
def run_vae(stages: Stages, stage: str, x: Tensor, output: Tensor, wanted: Sequence[range], progress: Progress) -> None:
    """Fill the `wanted` frames of `output` [channels, frames, steps a frame] from `x` [channels, time].

    The size of a tile comes from an estimate, and other programs use the device too. So when memory runs out, the
    rest is done in tiles of half the size.
    """
    working = WorkingBytes(stages.architecture, stages.placement.dtype.itemsize)
    room, activations, n_frames = stages.room_bytes(stage), stages.activations, output.shape[1]
    largest = max((n for n in TILE_FRAMES if working.vae(n) <= room), default=TILE_FRAMES[0])
    tiles = _split([range(n_frames)[span.start : span.stop] for span in wanted], largest)
    if not tiles:
        return
    network, n_done = stages.ready(stage, working.vae(max(map(len, tiles)))), 0
    while n_done < len(tiles):
        tile = tiles[n_done]
        try:
            piece = on_tile(lambda part: network(part.to(activations)), x[None], n_frames, tile, MARGIN_FRAMES).cpu()
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error) or len(tile) <= _FEWEST_FRAMES:
                raise
            tiles[n_done:] = _split(tiles[n_done:], math.ceil(len(tile) / 2))
            continue
        output[:, tile.start : tile.stop] = piece[0].unflatten(1, (len(tile), -1))
        n_done += 1
        progress("decode", n_done, len(tiles))


def _split(spans: Sequence[range], most_frames: int) -> list[range]:
    """Each span in even tiles."""
    tiles = []
    for span in filter(None, spans):
        size = math.ceil(len(span) / math.ceil(len(span) / most_frames))
        tiles += [span[start : start + size] for start in range(0, len(span), size)]
    return tiles
