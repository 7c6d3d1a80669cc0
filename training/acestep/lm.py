"""MusicLayout's two stages (C.1) on ACE-Step's LM, and the controls of C.2."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor

from ...errors import MusicLayoutError
from ...generation.processes import Processes
from ...layout import Layout
from ...models.acestep.model import AceStepModel
from ..dataset.store import Dataset, Item
from ..replica import Loss
from .adapting import make_trainable
from .controls import shuffled
from .run import Run, save_weights
from .sequences import Example, Sequences
from .settings import Settings
from .tuned_lm import TunedLM, save_lm

NO_LAYOUT, SHUFFLED_TRAINING = "no-layout", "shuffled-training"
CONDITION_DROPOUT = 0.1
Piece = tuple[Item, Layout]


def train_lm(
    model: AceStepModel,
    dataset: Dataset,
    folder: Path,
    settings: Settings,
    processes: Processes,
    control: str | None = None,
) -> dict[str, Any]:
    """Tune `model`'s LM into `folder`, or go on with a run that was stopped there. Returns the run's record."""
    if control == NO_LAYOUT and model.reads_layouts:
        raise MusicLayoutError(f"The control {NO_LAYOUT} starts from an LM that never saw a layout, and this one has.")
    sequences = Sequences(model, tags=False) if control == NO_LAYOUT else Sequences.with_layouts(model)
    has_stage_1 = bool(settings.stage_1.epochs) and sequences.model.reads_layouts and not model.reads_layouts
    if not (has_stage_1 or settings.stage.epochs):
        raise MusicLayoutError("With 0 epochs there is nothing to train.")
    training = _pieces(dataset.training, control == SHUFFLED_TRAINING)
    base = model.stages.parts["LM"].digest().hex()[:16]
    run = Run(folder, settings, processes, network="lm", base=base, dataset=dataset.digest, control=control)
    if run.record["finished"]:
        return run.record

    recipe = _Recipe(run, sequences, training, _pieces(dataset.development))
    new_rows = folder / "stage_1_rows.checkpoint"
    if has_stage_1 and not new_rows.exists():
        rows = recipe.train_new_rows()
        run.write(lambda: save_weights(new_rows, rows))
    trained = load(new_rows.read_bytes()) if has_stage_1 else {}
    if settings.stage.epochs:
        trained = recipe.train_both_tasks(trained)
    run.write(lambda: save_lm(folder, sequences.model, trained))
    run.finish()
    return run.record


@torch.no_grad()
def shuffled_inference(model: AceStepModel, dataset: Dataset, processes: Processes) -> tuple[float, float]:
    """A tuned LM's development loss on codes: under each piece's own layout, and under another's."""
    network, sequences = TunedLM(model).to(processes.placement().device), Sequences(model)

    def measured(are_shuffled: bool) -> float:
        losses = _losses(network, _codes_examples(sequences, _pieces(dataset.development, are_shuffled)))
        return sum(processes.gather([each.weight * each.compute().item() for each in processes.share(losses)]))

    return measured(False), measured(True)


class _Recipe:
    def __init__(self, run: Run, sequences: Sequences, training: list[Piece], development: list[Piece]) -> None:
        self.run, self.sequences, self.training, self.development = run, sequences, training, development
        self.pass_steps = run.batches_per_pass(len(training))

    def train_new_rows(self) -> dict[str, Tensor]:
        network = TunedLM(self.sequences.model)

        def losses(step: int) -> list[Loss]:
            return _losses(network, self._plans(self._batch(step)))

        development = _losses(network, self._plans(self.development))
        return self.run.fit("stage_1", self.run.settings.stage_1, network, losses, self.pass_steps, development)

    def train_both_tasks(self, new_rows: dict[str, Tensor]) -> dict[str, Tensor]:
        """An epoch has every piece in each task. Without layouts it has as many steps, all of them on codes."""
        settings, network = self.run.settings, TunedLM(self.sequences.model)
        network.load_state_dict(new_rows, strict=False)
        make_trainable(network.lm, settings)

        def losses(step: int) -> list[Loss]:
            batch, rng = self._batch(step // 2), random.Random(f"dropout {settings.seed} {step}")
            if step % 2 == 0 and self.sequences.model.reads_layouts:
                return _losses(network, self._plans(batch))
            return _losses(network, _codes_examples(self.sequences, batch, lambda: rng.random() < CONDITION_DROPOUT))

        development = _losses(network, _codes_examples(self.sequences, self.development))
        return self.run.fit("stage_2", settings.stage, network, losses, 2 * self.pass_steps, development)

    def _batch(self, index: int) -> list[Piece]:
        return [self.training[place] for place in self.run.batch(len(self.training), index)]

    def _plans(self, pieces: Sequence[Piece]) -> Iterator[Example]:
        return (self.sequences.plan(item.prompt, layout) for item, layout in pieces)


def _pieces(items: Sequence[Item], are_shuffled: bool = False) -> list[Piece]:
    layouts = [item.layout for item in items]
    return list(zip(items, shuffled(layouts) if are_shuffled else layouts, strict=True))


def _codes_examples(
    sequences: Sequences, pieces: Sequence[Piece], drops: Callable[[], bool] = lambda: False
) -> Iterator[Example]:
    return (sequences.codes(item.prompt, layout, item.tensor("codes"), drops()) for item, layout in pieces)


def _losses(network: TunedLM, examples: Iterator[Example]) -> list[Loss]:
    """Weighted so that every target of the batch counts the same."""
    batch = list(examples)
    n_targets = sum(len(each.targets) for each in batch)
    return [Loss(each.task, partial(network.loss, each), len(each.targets) / n_targets) for each in batch]
