"""How much each steering step helps an LM that never saw a layout: `mini`'s base LM, measured on its own codes.

The codes are read straight from the codebooks. The renderer, which knows layouts, and playback take no part.
"""

from functools import partial
from itertools import count

import numpy as np

from ...generation import ComposeSettings, Steering, compose, plan
from ...layout import Layout, Section
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ..musicality import bars_as_asked, shared_onsets
from .config import ExperimentConfig, coded_notes, numbered
from .random_layouts import PROMPTS, random_layout
from .tables import Table

N_PIECES = 30
_CONDITIONS = {
    "none": Steering(tags=False, captions=False, reuse=False),
    "tags": Steering(tags=True, captions=False, reuse=False),
    "captions": Steering(tags=False, captions=True, reuse=False),
    "reuse": Steering(tags=False, captions=False, reuse=True),
    "captions and reuse": Steering(tags=False, reuse=True),
    "all three": Steering(reuse=True),
}


def run(config: ExperimentConfig) -> list[Table]:
    trained = config.model
    base = MiniModel(trained.name, trained.folder.path, base_lm=True)
    runs = {name: (base, steering) for name, steering in _CONDITIONS.items()}
    runs["trained on layouts"] = trained, Steering()
    tables = []
    for kind, draw in (("Planned layouts", partial(planned_layout, trained)), ("Random layouts", random_layout)):
        tables.append(Table(kind))
        for _, seed in numbered(config.seeds, kind.lower()):
            prompt, layout = draw(seed)
            for row, (model, steering) in runs.items():
                (codes,) = compose(model, prompt, layout, seed=seed, settings=ComposeSettings(steering=steering))
                tables[-1].add(row, _measures(coded_notes(model, codes.indices), layout))
    return tables


def planned_layout(model: MiniModel, seed: int) -> tuple[str, Layout]:
    """The first plan from this seed on that has a `same` repeat."""
    prompt = PROMPTS[seed % len(PROMPTS)]
    plans = (plan(model, prompt, seed=1000 * seed + attempt, duration_s=60) for attempt in count())
    return prompt, next(layout for layout in plans if _plain_repeats(layout))


def _plain_repeats(layout: Layout) -> list[Section]:
    return [each for each in layout.sections if layout.prototype_of(each) and layout.variation_of(each) == "same"]


def _measures(notes: np.ndarray, layout: Layout) -> dict[str, float | None]:
    grid, repeat = BeatGrid(layout), _plain_repeats(layout)[0]
    lanes, by_section = np.equal(*bars_as_asked(notes, grid)), {span.section: notes[span.beats] for span in grid.spans}
    shared = shared_onsets(by_section[layout.prototype_of(repeat)], by_section[repeat])
    return {"lanes": lanes.mean(), "drums": lanes[:, -1].mean(), "same_repeat": shared}
