"""The configuration of an experiment, and the steps that several experiments share."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ...errors import MusicLayoutError
from ...files import atomic_write
from ...generation import Codes, ComposeSettings, Conditions, RenderSettings
from ...generation.denoising import render_latents, with_defaults
from ...layout import Layout, bar_seconds
from ...midi.reading import MIDI_SUFFIXES
from ...models.mini.model import MiniModel
from ...models.mini.score import Score
from ...models.progress import no_progress
from ...training.arranger.piece import Piece, draft_piece
from ...training.arranger.styles import common, styles, weighted
from ...training.dataset.sources import find_music

Item = TypeVar("Item")


@dataclass(frozen=True)
class ExperimentConfig:
    model: MiniModel
    folder: Path  # gets the pictures and the controls
    n_pieces: int
    scale: float = 1.0  # of the training that controls and classifiers get
    midi: Path | None = None
    seed: int = 0
    sections: Path | None = None  # annotated MIDI files
    videos: Path | None = None

    @property
    def seeds(self) -> range:
        """One for each piece."""
        return range(self.seed * self.n_pieces, (self.seed + 1) * self.n_pieces)

    def scaled(self, amount: int) -> int:
        return max(2, round(amount * self.scale))

    def held_out(self, shortest_s: float = 0, longest_s: float = math.inf) -> list[Piece]:
        """Pieces of the arranger's that no stage of training has seen, each with its style named in its caption."""
        drafts = (draft_piece(f"experiment {self.seed} {index}") for index in count())
        fitting = (
            piece
            for piece in drafts
            if shortest_s <= piece.layout.duration_s <= longest_s
            and any(word in piece.character for word in styles()[piece.style].words)
        )
        return list(islice(fitting, self.n_pieces))

    def prompts(self) -> list[tuple[str, str]]:
        """(style, prompt), going round the styles. A prompt is a word for a mood and any word for the style."""
        rng, names = random.Random(f"prompts {self.seed}"), list(styles())
        chosen = [names[index % len(names)] for index in range(self.n_pieces)]
        moods = [common().moods[weighted(rng, styles()[name].moods)] for name in chosen]
        return [
            (name, f"{rng.choice(mood.words)} {rng.choice(styles()[name].words)}")
            for name, mood in zip(chosen, moods, strict=True)
        ]

    def save(self, name: str, picture: Image.Image) -> None:
        with atomic_write(self.folder / f"{name}.png") as temporary:
            picture.save(temporary)


def midi_files(folder: Path) -> list[Path]:
    if not (paths := [path for path in find_music(folder) if path.suffix.lower() in MIDI_SUFFIXES]):
        raise MusicLayoutError(f"{folder} has no MIDI file.")
    return paths


def numbered(items: Sequence[Item], name: str) -> Iterable[tuple[int, Item]]:
    return enumerate(tqdm(items, name, mininterval=2))


def as_codes(model: MiniModel, piece: Piece, indices: Tensor) -> Codes:
    settings = ComposeSettings()
    return Codes(
        Conditions.of(piece.caption),
        piece.layout.settled(),
        indices,
        0,
        settings,
        model.name,
        model.fingerprint,
        model.code_space,
    )


def true_codes(model: MiniModel, piece: Piece) -> Tensor:
    return model.folder.codec.tokenize(piece.sketch, model.folder.codec.vectors())


@torch.no_grad()
def rendered_score(model: MiniModel, codes: Codes, guidance: tuple[float, float, float] | None = None) -> Score:
    settings = with_defaults(model, RenderSettings(guidance))
    return model.score(render_latents(model, codes, settings, no_progress))


def coded_notes(model: MiniModel, indices: Tensor) -> np.ndarray:
    """The notes that codes stand for, with no renderer."""
    _, *patterns = model.folder.codec.patterns()
    return np.stack([each[indices[:, 1 + lane]].numpy() for lane, each in enumerate(patterns)], 1)


def on_bars_of(donor: Layout, own: Layout) -> Layout:
    """The donor's sections, bar for bar, in the tempo, key and metre of `own`, cut or extended to its length."""
    assert donor.bpm and donor.time_signature and own.bpm and own.time_signature
    bar_s = bar_seconds(own.bpm, own.time_signature)
    stretch = bar_s / bar_seconds(donor.bpm, donor.time_signature)
    moved = [replace(each, start_s=each.start_s * stretch, end_s=each.end_s * stretch) for each in donor.sections]
    *kept, last = (section for section in moved if section.start_s < own.duration_s - bar_s / 2)
    return replace(own, sections=(*kept, replace(last, end_s=own.duration_s)))
