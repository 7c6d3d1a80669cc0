"""Trains the boundary detector on the arranger's own audio. Run it as `python -m musiclayout.training.boundaries`."""

import argparse
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from torch.optim import AdamW
from tqdm import tqdm

from ..audio.analysis.features import FRAME_S, analyse
from ..audio.analysis.sections import BoundaryNetwork, frame_features
from ..files import atomic_write
from ..midi.synthesis import SAMPLE_RATE, default_soundfont, synthesize
from ..models.mini.playback import perform
from .arranger.piece import Piece
from .loop import fit
from .mini.corpus import pieces
from .replica import Loss

N_PIECES, N_STEPS = 300, 2000
_LONGEST_S = 100
_BATCH, _EXCERPT_FRAMES = 12, 1500
_SPLICED_SHARE = 0.3
_TARGET_WIDTH_FRAMES, _BOUNDARY_WEIGHT = 1.5, 3.0


@dataclass(frozen=True)
class Recording:
    features: Tensor  # [channels, frames]
    boundaries: Tensor  # frames
    bar_lines: list[list[int]]  # for each section, the frames of those well inside it


def record(piece: Piece) -> Recording:
    sections = piece.layout.sections
    kept = tuple(section for section in sections if section.end_s <= _LONGEST_S) or sections[:1]
    piece = replace(piece, layout=replace(piece.layout, sections=kept))
    grid, n_samples = piece.grid, math.ceil(piece.layout.duration_s * SAMPLE_RATE)
    waveform = torch.from_numpy(synthesize(perform(piece.score, grid), default_soundfont(), n_samples))
    bar_lines = [
        [round((span.start_s + beat * span.beat_s) / FRAME_S) for beat in beats]
        for span in grid.spans
        if span.section and (beats := range(grid.bar_beats, span.n_beats - grid.bar_beats + 1, grid.bar_beats))
    ]
    starts = torch.tensor([section.start_s / FRAME_S for section in kept[1:]])
    return Recording(frame_features(analyse(waveform, SAMPLE_RATE)), starts, bar_lines)


def train_detector(recordings: list[Recording], n_steps: int, checkpoint: Path) -> BoundaryNetwork:
    torch.manual_seed(0)
    network = BoundaryNetwork()
    weights = [recording.features.shape[1] for recording in recordings]

    def losses(step: int) -> Iterator[Loss]:
        rng = random.Random(step)
        torch.manual_seed(step)  # for the dropout
        excerpts = [_excerpt(recording, rng) for recording in rng.choices(recordings, weights, k=_BATCH)]
        features, targets = (torch.stack(each) for each in zip(*excerpts, strict=True))
        weight = torch.tensor(_BOUNDARY_WEIGHT)
        yield Loss(
            "boundaries",
            lambda: 100 * functional.binary_cross_entropy_with_logits(network(features), targets, pos_weight=weight),
        )

    fit(network, [AdamW(network.parameters(), 4e-3, weight_decay=0.1)], losses, n_steps, checkpoint)
    return network.eval()


def _excerpt(recording: Recording, rng: random.Random) -> tuple[Tensor, Tensor]:
    """Some excerpts jump from inside one section to inside another: other music may change with no fill to say so."""
    features, boundaries = recording.features, recording.boundaries
    if len(recording.bar_lines) > 1 and rng.random() < _SPLICED_SHARE:
        leave, enter = (rng.choice(lines) for lines in rng.sample(recording.bar_lines, 2))
        features = torch.cat([features[:, :leave], features[:, enter:]], 1)
        after = boundaries[boundaries > enter] - enter + leave
        boundaries = torch.cat([boundaries[boundaries < leave], torch.tensor([leave]), after])
    # Stretching gives other tempi, and tilting other mixes.
    stretch = rng.uniform(0.85, 1.18)
    first = rng.uniform(0, max(0, features.shape[1] - _EXCERPT_FRAMES * stretch))
    places = first + stretch * torch.arange(_EXCERPT_FRAMES)
    excerpt = features[:, places.round().long().clamp(max=features.shape[1] - 1)]
    excerpt = excerpt * (1 + 0.15 * torch.randn(len(excerpt), 1)) + 0.1 * torch.randn(len(excerpt), 1)
    nearness = torch.exp(-0.5 * ((places[:, None] - boundaries) / _TARGET_WIDTH_FRAMES) ** 2)
    return excerpt, nearness.sum(1).clamp(max=1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the boundary detector that checks and ranks takes.")
    parser.add_argument("output", type=Path, help="a .safetensors file")
    output = parser.parse_args().output
    recordings = [record(piece) for piece in tqdm(pieces("boundaries", 0, N_PIECES, 0.5), "audio", N_PIECES)]
    checkpoint = output.with_suffix(".checkpoint")
    network = train_detector(recordings, N_STEPS, checkpoint)
    with atomic_write(output) as temporary:
        save_file(network.state_dict(), temporary)
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
