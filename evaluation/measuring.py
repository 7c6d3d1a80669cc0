"""The evaluation loop. It measures one piece at a time and keeps only numbers, and pictures of the first few."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from ..audio.analysis import hear
from ..audio.analysis.pictures import draw_recurrence, draw_spectrograms
from ..audio.recording import Recording
from ..layout import Layout, to_json
from ..layout.picture import draw_layout
from ..midi.synthesis import default_soundfont
from ..models.progress import Progress, no_progress
from .adherence import Controlled, adherence, beside_control, inner_boundaries_s, shuffled_layouts
from .clip import Clip, describe
from .comparison import PAIRED_METRICS, Comparison, compare_pair
from .loudness import SAMPLE_RATE, standardise
from .networks import NO_NETWORKS, Networks
from .pieces import Piece, read_recording
from .statistics import NotRun, Result, bootstrap

N_ILLUSTRATED = 4


@dataclass(frozen=True)
class Illustration:
    piece: Piece
    layout: Image.Image | None
    recurrence: Image.Image
    spectrograms: Image.Image


@dataclass(frozen=True)
class Evaluation:
    adherence: dict[str, Controlled] | NotRun
    metrics: dict[str, Result]
    mismatched: dict[str, Result]  # the paired metrics against another piece's reference: their level by chance
    pieces: list[dict[str, Any]]  # each one's own values, ready for JSON
    illustrations: list[Illustration] = field(default_factory=list)


def measure(
    pieces: Sequence[Piece],
    play: Callable[[Piece, Progress], Recording] | None = None,
    *,
    networks: Networks = NO_NETWORKS,
    seed: int = 0,
    soundfont: Path | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """`play` gives the audio of a piece that has no file. `soundfont` plays references that are MIDI."""
    read = partial(read_recording, soundfont=soundfont or default_soundfont())
    controls, comparison, chance = _controls(pieces, seed), Comparison(), _Mismatched()
    rows: list[dict[str, Any]] = []
    illustrations: list[Illustration] = []

    def within_piece(stage: str, done: int, total: int) -> None:
        progress(f"piece {len(rows) + 1} of {len(pieces)}: {stage}", done, total)

    for piece in pieces:
        if piece.audio:
            progress("measuring", len(rows), len(pieces))
            heard = read(piece.audio)
        else:
            assert play
            heard = play(piece, within_piece)
            within_piece("measuring", 0, 1)
        reference = read(piece.reference) if piece.reference else None
        row: dict[str, Any] = {"name": piece.name, "prompt": piece.prompt, "duration_s": heard.duration_s}
        if piece.layout and controls:
            hearing = hear(heard.waveform, heard.sample_rate)
            row["adherence"] = adherence(hearing, piece.layout)
            row["shuffled"] = adherence(hearing, controls[piece.name])
        clip = describe(heard.waveform, heard.sample_rate, piece.prompt, networks)
        target = describe(reference.waveform, reference.sample_rate, "", networks) if reference else None
        row["metrics"] = comparison.add(target, clip)
        if target:
            chance.add(target, clip)
        if len(illustrations) < N_ILLUSTRATED:
            illustrations.append(_illustrate(piece, heard, reference))
        rows.append(row | {"layout": json.loads(to_json(piece.layout)) if piece.layout else None})
    return Evaluation(_adherence(rows), comparison.results(), chance.results(), rows, illustrations)


def _controls(pieces: Sequence[Piece], seed: int) -> dict[str, Layout]:
    layouts = {piece.name: piece.layout for piece in pieces if piece.layout}
    return dict(zip(layouts, shuffled_layouts([*layouts.values()], seed), strict=True)) if len(layouts) > 1 else {}


def _adherence(rows: Sequence[dict[str, Any]]) -> dict[str, Controlled] | NotRun:
    if measured := [row for row in rows if "adherence" in row]:
        return beside_control([row["adherence"] for row in measured], [row["shuffled"] for row in measured])
    return NotRun("it needs two or more pieces with layouts, so that each has another's as a control")


class _Mismatched:
    """Compares each piece with the reference of the one before, and the first with that of the last."""

    def __init__(self) -> None:
        self._first: Clip | None = None
        self._last_reference: Clip | None = None
        self._rows: list[dict[str, float | None]] = []

    def add(self, reference: Clip, generated: Clip) -> None:
        if self._last_reference:
            self._rows.append(compare_pair(self._last_reference, generated))
        self._first, self._last_reference = self._first or generated, reference

    def results(self) -> dict[str, Result]:
        if not (self._rows and self._first and self._last_reference):
            return {}
        rows = [compare_pair(self._last_reference, self._first), *self._rows]
        results = {name: bootstrap(row[name] for row in rows) for name in PAIRED_METRICS}
        return {name: result for name, result in results.items() if not isinstance(result, NotRun)}


def _illustrate(piece: Piece, heard: Recording, reference: Recording | None) -> Illustration:
    marks_s = inner_boundaries_s(piece.layout) if piece.layout else []
    recordings = [
        Recording(title, torch.from_numpy(standardise(recording))[None], SAMPLE_RATE, marks_s)
        for title, recording in (("reference", reference), ("generated", heard))
        if recording
    ]
    return Illustration(
        piece,
        draw_layout(piece.layout) if piece.layout else None,
        draw_recurrence(recordings, 560 * len(recordings)),
        draw_spectrograms(recordings),
    )
