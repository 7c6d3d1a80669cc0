"""How much insisting helps an LM that never saw a layout, and what it costs. It is measured on the codes."""

import time

import numpy as np
from torch import Tensor

from ...generation import Take, check, compose, insist, render
from ...layout import SettledLayout
from ...layout.arrangement import Part
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ..musicality import bars_as_asked
from .config import ExperimentConfig, coded_notes, numbered
from .steering import planned_layout
from .tables import Table

N_PIECES = 30
_ROUNDS = 4


class _ByEar(MiniModel):
    """It says that every part plays, so only the ears find faults, as they do for a model that makes audio directly."""

    def bars_played(self, latents: Tensor, layout: SettledLayout) -> list[dict[Part, float]]:
        return [dict.fromkeys(shares, 1.0) for shares in super().bars_played(latents, layout)]


def run(config: ExperimentConfig) -> list[Table]:
    trained, table = config.model, Table("Planned layouts")
    base, by_ear = (kind(trained.name, trained.folder.path, base_lm=True) for kind in (MiniModel, _ByEar))
    for _, seed in numbered(config.seeds, "layouts"):
        prompt, layout = planned_layout(trained, seed)
        started_s = time.process_time()
        take = render(base, compose(base, prompt, layout, seed=seed)[0])
        score, take_s = check(take).score, time.process_time() - started_s
        table.add("first take", _measures(base, take) | {"score": score, "redos": 0, "time in takes": 1})
        for row, model in (("by ear", by_ear), ("by ear and by its parts", base)):
            started_s = time.process_time()
            result = insist(model, take, _ROUNDS)
            cost = {"redos": result.n_redos, "time in takes": 1 + (time.process_time() - started_s) / take_s}
            table.add(row, _measures(base, result.take) | {"score": result.after.score} | cost)
    return [table, table.differences_from("first take")]


def _measures(model: MiniModel, take: Take) -> dict[str, float | None]:
    """Playback mutes a lane that has no role, so notes in one are never heard."""
    asked, sounding = bars_as_asked(coded_notes(model, take.codes.indices), BeatGrid(take.layout))
    return {
        "lanes": float(np.mean(asked == sounding)),
        "asked and silent": float(np.mean(asked & ~sounding)),
        "not asked, and muted": float(np.mean(~asked & sounding)),
        "asked parts that play": float(sounding[asked].mean()),
    }
