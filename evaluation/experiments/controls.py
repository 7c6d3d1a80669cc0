"""The networks that ablations compare. Those of one experiment start alike and get the same steps and pieces."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from ...files import make_folder
from ...models.interface import Branch
from ...models.mini.grid import BeatGrid
from ...models.mini.lexicon import Lexicon
from ...models.mini.model import MiniModel
from ...models.mini.renderer import Conditions, Renderer
from ...models.mini.storage import LEXICON_FILE, MiniFolder
from ...models.nn.attention import attend
from ...training.emdc import ErrorProfile
from ...training.mini.corpus import AnyPiece, TranscribedPiece, pieces
from ...training.mini.lm import held_out_errors, train_both_tasks, train_new_rows
from ...training.mini.recipe import HELD_OUT_PIECES, STEPS, train_part
from ...training.mini.renderer import train_renderer
from .config import ExperimentConfig, on_bars_of

LM_STEPS, RENDERER_STEPS = 300, 350
WINDOW_BEATS = 8


def lm_control(config: ExperimentConfig, name: str) -> MiniModel:
    """ "layout", "shuffled" or "none": the base LM, tuned on whole pieces with their layouts, others', or none."""
    source, corpus = config.model.folder, _shuffled_pieces if name == "shuffled" else _plain_pieces
    folder = _folder(config, f"lm-{name}", "base_lm")

    def train(checkpoint: Path) -> nn.Module:
        composer = source.composer("base_lm")
        if name != "none":
            composer = train_new_rows(
                composer, source.codec, config.scaled(STEPS["stage_1_lm"]), rows_checkpoint, corpus
            )
        return train_both_tasks(composer, source.codec, config.scaled(LM_STEPS), checkpoint, corpus)

    rows_checkpoint = folder.path / "stage_1_lm.checkpoint"
    train_part(folder, "lm", train)
    rows_checkpoint.unlink(missing_ok=True)
    model = MiniModel(name, folder.path, soundfont=config.model.soundfont)
    model.reads_layouts = name != "none"
    model.composer, model.fingerprint = model.planner, folder.digest("lm")
    return model


def renderer_control(config: ExperimentConfig, name: str) -> MiniModel:
    """ "full", "no-emdc", "local" or "no-text"."""
    source, folder = config.model.folder, _folder(config, f"renderer-{name}", "lm")
    build: Callable[..., Renderer] = {"local": _LocalRenderer, "no-text": _TextlessRenderer}.get(name, Renderer)

    def train(checkpoint: Path) -> nn.Module:
        errors = lm_errors(config)
        if name == "no-emdc":
            errors = replace(errors, error_rates=[0.0] * len(errors.error_rates))
        renderer = build(source.lexicon, source.codec.vectors())
        return train_renderer(renderer, source.codec, errors, config.scaled(RENDERER_STEPS), checkpoint)

    train_part(folder, "renderer", train)
    model = MiniModel(name, folder.path)
    renderer = build(source.lexicon, source.codec.vectors())
    renderer.load_state_dict(model.folder.renderer.state_dict())
    model.folder.renderer = renderer.eval()
    return model


@cache
def lm_errors(config: ExperimentConfig) -> ErrorProfile:
    return held_out_errors(config.model.composer, config.model.folder.codec, config.scaled(HELD_OUT_PIECES))


def _folder(config: ExperimentConfig, name: str, borrowed: str) -> MiniFolder:
    """The folder is named after its weights and settings, so a second run reuses it only if they are the same."""
    source = config.model.folder
    folder = MiniFolder(config.folder / "controls" / f"{name}-{source.digest('codec', borrowed)}-{config.scale:g}")
    make_folder(folder.path)
    for path in (source.path / LEXICON_FILE, source.file("codec"), source.file(borrowed)):
        shutil.copyfile(path, folder.path / path.name)
    return folder


def _plain_pieces(stage: str, step: int, count: int, edited_share: float = 0) -> Iterator[AnyPiece]:
    """Pieces with unedited layouts: a short bar would reveal a boundary to the control that has no layout."""
    return pieces(f"control {stage}", step, count, 0)


def _shuffled_pieces(stage: str, step: int, count: int, edited_share: float = 0) -> Iterator[AnyPiece]:
    own = list(_plain_pieces(stage, step, count))
    for piece, donor in zip(own, own[1:] + own[:1], strict=True):
        layout = on_bars_of(donor.layout, piece.layout)
        yield TranscribedPiece(piece.caption, piece.character, layout, BeatGrid(layout), piece.sketch, piece.score)


class _LocalRenderer(Renderer):
    """Each window of beats is rendered with no sight of the others."""

    def __init__(self, lexicon: Lexicon, code_vectors: list[Tensor]) -> None:
        super().__init__(lexicon, code_vectors)
        for layer in self.decoder.layers:
            layer.attend_self = _attend_within_windows  # type: ignore[assignment]


def _attend_within_windows(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    windows = torch.arange(queries.shape[2]) // WINDOW_BEATS
    return attend(queries, keys, values, windows[:, None] == windows)


class _TextlessRenderer(Renderer):
    def conditions(self, codes: Tensor, grid: BeatGrid, caption: str, kept: Tensor) -> Conditions:
        return super().conditions(codes, grid, caption, kept & (torch.arange(3) < Branch.CODES.value))
