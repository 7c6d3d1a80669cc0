"""A piece as separate tracks on a known grid, from which mixes with exact labels are made."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...audio.analysis.bands import band_powers
from ...audio.analysis.families import FAMILIES
from ...files import atomic_write

LONGEST_S = 130
DRUMS, BASS, VOICE, SYNTH = (list(FAMILIES).index(name) for name in ("drums", "bass", "voice", "synth"))
EFFECT = len(FAMILIES)  # a track of no family
PITCHED = EFFECT + 1  # neither drums nor bass, but of which family is not known
UNKNOWN = EFFECT + 2


@dataclass(frozen=True)
class Grid:
    beats_s: Tensor  # the last one ends the piece
    downbeats: Tensor  # places in `beats_s`, from its first to its last
    starts_s: Tensor  # of the sections after the first; empty where only the tracks can tell


@dataclass(frozen=True)
class Multitrack(Grid):
    bands: Tensor  # [frames, tracks, bands], bfloat16
    families: Tensor  # [tracks]

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary:
            torch.save({field.name: getattr(self, field.name) for field in fields(self)}, temporary)

    @classmethod
    def load(cls, path: Path) -> "Multitrack":
        return cls(**torch.load(path, weights_only=True, mmap=True))


@dataclass(frozen=True)
class Track:
    samples: np.ndarray  # mono, at RATE
    family: int


def analysed(grid: Grid, tracks: list[Track]) -> Multitrack:
    bands = torch.stack([band_powers(torch.from_numpy(track.samples)).bfloat16() for track in tracks], 1)
    families = torch.tensor([track.family for track in tracks])
    return Multitrack(grid.beats_s, grid.downbeats, grid.starts_s, bands, families)
