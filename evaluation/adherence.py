"""How well audio follows a layout, and the shuffled layouts that show what any layout would have scored."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations
from statistics import fmean

from ..audio.analysis import Hearing
from ..audio.analysis.check import asked_families, compare, likeness, planned_order
from ..layout import Layout, Section
from ..training.acestep.controls import shuffled
from .segmentation import TOLERANCES_S, boundary_f
from .statistics import Result, bootstrap, bootstrap_difference

MEASURES = (*TOLERANCES_S, "energy_order", "drums_order", "repeats", "score")
_LONG_REST_S = 3.0
Measures = Mapping[str, float | None]


@dataclass(frozen=True)
class Controlled:
    own: Result
    shuffled: Result
    difference: Result  # piece by piece, where the measure applies to both layouts


def adherence(hearing: Hearing, layout: Layout) -> dict[str, float | None]:
    """Each of MEASURES, from 0 to 1, or None where the layout asks for no such thing."""
    wanted_s, found_s = inner_boundaries_s(layout), hearing.starts_s
    timing: Measures = dict.fromkeys(TOLERANCES_S, 0.0 if wanted_s else None)
    if wanted_s and found_s:
        # Audio that runs on past its layout still answers for the boundaries that are found there.
        timing = boundary_f(wanted_s, found_s, max(layout.duration_s, *found_s) + 1, count_ends=False)
    levels_db = {each: hearing.level_db(each.start_s, each.end_s) for each in layout.sections}
    drums = {each: hearing.families(each.start_s, each.end_s)["drums"].chance for each in layout.sections}
    return {
        **timing,
        "energy_order": _share_in_order(levels_db, lambda a, b: planned_order(a, b) > 0),
        "drums_order": _share_in_order(drums, lambda a, b: "drums" in {*asked_families(a)} - {*asked_families(b)}),
        "repeats": _repeats_share(hearing, layout),
        "score": compare(hearing, layout).score,
    }


def _share_in_order(measured: dict[Section, float], exceeds: Callable[[Section, Section], bool]) -> float | None:
    outcomes = [measured[a] > measured[b] for a, b in permutations(measured, 2) if exceeds(a, b)]
    return fmean(outcomes) if outcomes else None


def _repeats_share(hearing: Hearing, layout: Layout) -> float | None:
    prototypes = [section for section in layout.sections if layout.prototype_of(section) is None]
    outcomes = []
    for section in layout.sections:
        if (prototype := layout.prototype_of(section)) and layout.variation_of(section) != "strong_var":
            alike = {other: likeness(hearing, section, other) for other in prototypes}
            outcomes += [alike[prototype] > alike[other] for other in prototypes if other != prototype]
    return fmean(outcomes) if outcomes else None


def inner_boundaries_s(layout: Layout) -> list[float]:
    """Where each section starts, but for time 0, and where each long rest does. A short rest is one change, not two."""
    rests_s = [a.end_s for a, b in pairwise(layout.sections) if b.start_s - a.end_s >= _LONG_REST_S]
    return sorted([section.start_s for section in layout.sections if section.start_s > 0] + rests_s)


def shuffled_layouts(layouts: Sequence[Layout], seed: int = 0) -> list[Layout]:
    """For each layout another's sections, cut or extended to its length (C.2). It keeps its tempo, key and metre."""
    order = random.Random(seed).sample(range(len(layouts)), len(layouts))
    by_index = dict(zip(order, shuffled([layouts[index] for index in order]), strict=True))
    return [by_index[index] for index in range(len(layouts))]


def beside_control(own: Sequence[Measures], control: Sequence[Measures]) -> dict[str, Controlled]:
    """From each piece's measures against its own layout, and against its shuffled one."""
    columns = {name: ([row[name] for row in own], [row[name] for row in control]) for name in own[0]}
    return {
        name: Controlled(bootstrap(a), bootstrap(b), bootstrap_difference(a, b)) for name, (a, b) in columns.items()
    }
