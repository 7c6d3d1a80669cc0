"""A run's folder: `training.json` with its settings and results, checkpoints while it lasts, and then the weights."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import AdamW

from ...errors import MusicLayoutError
from ...files import atomic_write, make_folder, write_json
from ...generation.processes import Processes
from ...models.acestep.checkpoint import FORMAT_KEY, FORMAT_VERSION
from ..folders import RECORD_FILE, resumed_record
from ..loop import EarlyStopping, StepLosses, fit
from ..replica import Loss
from .adapting import checkpoint_blocks
from .settings import Settings, Stage

_WEIGHT_DECAY = 0.01


class Run:
    """`made_from` names whatever else decides the result. A run can be resumed only with all of it the same."""

    def __init__(self, folder: Path, settings: Settings, processes: Processes, **made_from: object) -> None:
        self.folder, self.settings, self.processes = folder, settings, processes
        recipe = {**made_from, **asdict(settings)}
        del recipe["gradient_checkpointing"]  # changes only the memory that is needed
        make_folder(folder)
        self.record: dict[str, Any] = {"development_losses": {}, "finished": False} | resumed_record(folder, recipe)
        self.note()

    def note(self, **results: object) -> None:
        self.record.update(results)
        self.write(lambda: write_json(self.folder / RECORD_FILE, self.record))

    def write(self, write_files: Callable[[], object]) -> None:
        with self.processes.writing() as writes:
            if writes:
                write_files()

    def finish(self) -> None:
        self.note(finished=True)
        for path in self.folder.glob("*.checkpoint") if self.processes.is_main else ():
            path.unlink()

    def batch(self, n_pieces: int, index: int) -> list[int]:
        """The pieces of the `index`th batch. Each pass over them has its own order."""
        n_passes, place = divmod(index, self.batches_per_pass(n_pieces))
        order = random.Random(f"{self.settings.seed} {n_passes}").sample(range(n_pieces), n_pieces)
        return order[place * self.settings.batch :][: self.settings.batch]

    def batches_per_pass(self, n_pieces: int) -> int:
        return math.ceil(n_pieces / self.settings.batch)

    def fit(
        self,
        name: str,
        stage: Stage,
        network: nn.Module,
        losses: StepLosses,
        epoch_steps: int,
        development: Sequence[Loss],
    ) -> dict[str, Tensor]:
        """The trained weights at their best epoch. Only the main process gets them."""
        if self.settings.gradient_checkpointing:
            checkpoint_blocks(network)
        accelerator, device = self.processes.accelerator, self.processes.placement().device
        if not accelerator:  # which would move it, and under FSDP a shard at a time
            network.to(device)
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        stopping = EarlyStopping(development, epoch_steps, stage.patience)
        try:
            fit(
                network,
                [AdamW(trained, stage.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)],
                losses,
                stage.epochs * epoch_steps,
                self.folder / f"{name}.checkpoint",
                stopping=stopping,
                max_gradient_norm=1.0,
                processes=self.processes,
            )
        except torch.OutOfMemoryError as error:
            raise MusicLayoutError(
                f"{device} has too little memory for {name}. A LoRA with gradient checkpointing needs the least; "
                "after that, use a smaller model or shorter pieces. The batch makes no difference."
            ) from error
        self.note(development_losses={**self.record["development_losses"], name: stopping.history})
        return stopping.best_weights


def save_weights(path: Path, weights: Mapping[str, Tensor]) -> None:
    with atomic_write(path) as temporary:
        tensors = {name: each.contiguous() for name, each in weights.items()}
        save_file(tensors, temporary, {"format": "pt", FORMAT_KEY: FORMAT_VERSION})
