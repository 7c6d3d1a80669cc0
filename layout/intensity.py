"""One layout at several intensities, for the layers of a game's theme."""

from collections.abc import Callable, Collection
from dataclasses import replace

from .structure import Role, SettledLayout
from .vocabulary import DENSITIES, ENERGIES, PERCUSSIVE

MAX_LAYERS = 5
_FOREGROUND = PERCUSSIVE | {"bass", "brass", "sax", "woodwind", "synth_lead"}
_REINFORCEMENTS = ("drums:low", "bass:low", "percussion:mid", "strings:mid", "brass:low", "synth_strings:high")

Roles = tuple[Role, ...]


def intensities(layout: SettledLayout, count: int) -> list[SettledLayout]:
    """From the calmest up. `layout` is the middle one, or a lower one if it is too bare to be made calmer."""
    ladder = [layout]
    for step in (calmer, _background)[: count // 2]:
        if (lower := _changed(ladder[0], step)) != ladder[0]:
            ladder.insert(0, lower)
    while len(ladder) < count:
        ladder.append(_changed(ladder[-1], _stronger))
    return ladder


def calmer(roles: Roles) -> Roles:
    return tuple(_stepped(role, 0, -1) for role in _without(roles, PERCUSSIVE))


def _background(roles: Roles) -> Roles:
    return tuple(_stepped(role, -1, -1) for role in _without(calmer(roles), _FOREGROUND))


def _stronger(roles: Roles) -> Roles:
    playing = {role.instrument for role in roles}
    missing = [Role.parse(f"{each}:med:med") for each in _REINFORCEMENTS if each.partition(":")[0] not in playing]
    return (*(_stepped(role, 1, 1) for role in roles), *missing[:1])


def _without(roles: Roles, instruments: Collection[str]) -> Roles:
    """Unless none would be left."""
    return tuple(role for role in roles if role.instrument not in instruments) or roles


def _stepped(role: Role, busier: int, louder: int) -> Role:
    density, energy = (
        levels[min(max(levels.index(level) + step, 0), len(levels) - 1)]
        for levels, level, step in ((DENSITIES, role.density, busier), (ENERGIES, role.energy, louder))
    )
    return replace(role, density=density, energy=energy)


def _changed(layout: SettledLayout, change: Callable[[Roles], Roles]) -> SettledLayout:
    return replace(layout, sections=tuple(replace(each, roles=change(each.roles)) for each in layout.sections))
