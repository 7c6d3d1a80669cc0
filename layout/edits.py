"""Edits to the roles in a region of a layout. Each returns a new layout and changes nothing outside the region."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .errors import LayoutError
from .instrument_names import unknown_instrument
from .region import Region, isolate, listed
from .structure import Layout, Role
from .vocabulary import DENSITIES, ENERGIES, INSTRUMENTS, REGISTERS, require, respelled

log = logging.getLogger(__name__)
ROLE_ACTIONS = ("set", "add", "remove")
SHIFTS = {"less": -1, "more": 1}
_EVERYWHERE = Region()


def change_roles(layout: Layout, action: str, roles: str, region: Region = _EVERYWHERE) -> Layout:
    """Set, add or remove the listed roles. An added role takes the place of one with its instrument and register.

    A section that loses all its roles becomes a rest.
    """
    require("action", action, ROLE_ACTIONS)
    if not listed(roles):
        raise LayoutError(f"there are no roles to {action}. List some, such as 'drums:low:dense:high'.")
    if action == "remove":
        is_removed = _matcher(roles)
        return _with_roles(layout, region, lambda old: (role for role in old if not is_removed(role)))
    new = [Role.parse(entry) for entry in listed(roles)]
    if action == "set":
        return _with_roles(layout, region, lambda _: new)
    return _with_roles(layout, region, lambda old: {(r.instrument, r.register): r for r in (*old, *new)}.values())


def change_intensity(
    layout: Layout,
    region: Region = _EVERYWHERE,
    density: str | None = None,
    energy: str | None = None,
    instruments: str = "",
) -> Layout:
    """Give the listed instruments, or all, a density and an energy. "less" and "more" move a step, if there is one."""
    is_chosen = _matcher(instruments)
    for name, change, levels in (("density", density, DENSITIES), ("energy", energy, ENERGIES)):
        if change is not None:
            require(name, change, (*SHIFTS, *levels))

    def changed(role: Role) -> Role:
        return replace(
            role, density=_level(role.density, density, DENSITIES), energy=_level(role.energy, energy, ENERGIES)
        )

    return _with_roles(layout, region, lambda old: (changed(role) if is_chosen(role) else role for role in old))


def _level(level: str, change: str | None, levels: Sequence[str]) -> str:
    if change in SHIFTS:
        return levels[min(max(levels.index(level) + SHIFTS[change], 0), len(levels) - 1)]
    return change or level


def _matcher(text: str) -> Callable[[Role], bool]:
    """Matches the listed instruments: "strings" in every register, "strings:high" in one. An empty list matches all."""
    wanted = set()
    for entry in listed(text):
        typed, *fields = entry.split(":")
        instrument = respelled(typed, INSTRUMENTS)
        if instrument not in INSTRUMENTS:
            raise LayoutError(unknown_instrument(instrument))
        for register in [respelled(fields[0], REGISTERS)] if fields else REGISTERS:
            require("register", register, REGISTERS)
            wanted.add((instrument, register))
    return lambda role: not wanted or (role.instrument, role.register) in wanted


def _with_roles(layout: Layout, region: Region, edit: Callable[[tuple[Role, ...]], Iterable[Role]]) -> Layout:
    cut, inside = isolate(layout, region)
    roles = {each.id: tuple(edit(each.roles)) if each.id in inside else each.roles for each in cut.sections}
    if all(roles[section.id] == section.roles for section in cut.sections):
        log.warning("Nothing changed: the chosen sections are already as asked, or lack those instruments.")
        return layout
    sections = tuple(replace(section, roles=roles[section.id]) for section in cut.sections if roles[section.id])
    if not sections:
        raise LayoutError("removing these roles would leave no music. Keep an instrument in one section at least.")
    edited = replace(cut, sections=sections)
    if emptied := [name for name, left in roles.items() if not left]:
        message = f"No roles are left in {', '.join(emptied)}, which leaves a rest."
        if edited.duration_s < layout.duration_s:
            message += f" A layout cannot end with a rest, so it now ends at {edited.duration_s:g} s."
        log.warning("%s", message)
    return edited
