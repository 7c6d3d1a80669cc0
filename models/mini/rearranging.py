"""Handing the parts of a section's score to an edited band."""

from collections.abc import Collection
from itertools import product

from ...layout import DENSITIES, Role, Section
from ...layout.arrangement import MELODY, Arrangement, Part
from .lanes import UNPITCHED, arrangement_of, choosing_order, preferred_lanes, written_for
from .score import LANES


def rearrange(before: Arrangement, section: Section, renewed: Collection[str]) -> tuple[Arrangement, set[str]]:
    """The section's arrangement, and the lanes that need new notes. `renewed` has instruments or lanes."""
    written = {part.name: part for part in before.parts}
    heirs = _heirs(before, set(section.roles))
    players: dict[str, list[Role]] = {lane: [] for lane in LANES}
    for part in before.parts:
        players[part.name] = [heirs[role] for role in part.players if role in heirs]
    for role in sorted(set(section.roles) - set(heirs.values()), key=choosing_order):
        for lane in _lanes_for_newcomer(role, section, players):
            players[lane].append(role)

    def needs_notes(lane: str) -> bool:
        roles = players[lane]
        if lane not in written or lane in renewed or any(role.instrument in renewed for role in roles):
            return True
        is_busier = any(DENSITIES.index(role.density) > DENSITIES.index(written[lane].density) for role in roles)
        return is_busier and lane != MELODY and not set(roles) & set(written[lane].players)

    new = {lane for lane in LANES if players[lane] and needs_notes(lane)}
    parts = (
        written_for(lane, players[lane])
        if lane in new
        else Part(lane, written[lane].density, written[lane].energy, tuple(players[lane]))
        for lane in LANES
        if lane in new or lane in written
    )
    return Arrangement(tuple(parts), before.timbre), new


def _heirs(before: Arrangement, roles: set[Role]) -> dict[Role, Role]:
    """Who plays each old role's parts now: the same instrument if it is still there, or else one that replaces it."""

    def distance(pair: tuple[Role, Role]) -> tuple[object, ...]:
        old, new = pair
        suits = any(old in part.players and part.name in preferred_lanes(new) for part in before.parts)
        return old.instrument != new.instrument, old.register != new.register, not suits, str(old), str(new)

    heirs: dict[Role, Role] = {}
    for old, new in sorted(product(before.players, roles), key=distance):
        if old not in heirs and new not in heirs.values() and _can_replace(old, new):
            heirs[old] = new
    return heirs


def _can_replace(old: Role, new: Role) -> bool:
    """A flute that comes as the bass goes is a new part, unless it takes the bass's register."""
    if old.instrument in UNPITCHED or new.instrument in UNPITCHED:
        return {old.instrument, new.instrument} <= UNPITCHED and preferred_lanes(old) == preferred_lanes(new)
    return old.register == new.register or (old.instrument == "bass") == (new.instrument == "bass")


def _lanes_for_newcomer(role: Role, section: Section, players: dict[str, list[Role]]) -> list[str]:
    """Those that it would have in new music if they are free, so that a muted part comes back as it was."""
    usual = [part.name for part in arrangement_of(section).parts if role in part.players]
    if not any(players[lane] for lane in usual):
        return usual
    preferred = preferred_lanes(role)
    return [next((lane for lane in preferred if not players[lane]), preferred[0])]
