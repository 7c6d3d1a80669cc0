"""Which lane of the score each role of a section plays."""

from collections.abc import Sequence
from functools import lru_cache

from ...layout import DENSITIES, ENERGIES, REGISTERS, Role, Section
from ...layout.arrangement import ArrangedSection, Arrangement, Part
from .score import LANES

# An instrument takes the first of its lanes that is free, or else shares its first.
_PREFERRED_LANES = {
    "acoustic_piano": ("comp", "figure"),
    "electric_piano": ("comp", "figure"),
    "plucked_keyboard": ("figure", "comp"),
    "mallet_bell": ("figure",),
    "organ": ("pad", "comp"),
    "accordion_harmonica": ("comp", "pad"),
    "acoustic_guitar": ("comp", "figure"),
    "electric_guitar": ("comp", "figure"),
    "bass": ("bass",),
    "strings": ("pad", "comp"),
    "orchestral": ("figure", "comp"),
    "synth_strings": ("comp", "pad"),
    "choir_voice": ("pad",),
    "brass": ("lead", "comp"),
    "sax": ("lead",),
    "woodwind": ("lead", "figure"),
    "synth_lead": ("lead", "figure"),
    "synth_pad": ("pad", "comp"),
    "synth_fx": ("figure", "pad"),
    "world_plucked": ("figure", "comp"),
    "percussion": ("drums",),
    "reverse_cymbal": ("pad",),
    "sound_fx": ("pad",),
    "drums": ("drums",),
    "other": ("comp", "figure"),
}
UNPITCHED = {"percussion", "reverse_cymbal", "sound_fx", "drums"}
_NO_TUNE = UNPITCHED | {"bass", "synth_pad", "synth_fx"}
_LABELS_WITH_A_TUNE = {"verse", "prechorus", "chorus", "bridge", "hook", "solo"}


@lru_cache(maxsize=1024)
def arrangement_of(section: Section) -> Arrangement:
    """Its own, or else that of new music: every role gets a lane, and one may also carry the tune."""
    if isinstance(section, ArrangedSection):
        return section.arrangement
    lanes: dict[str, list[Role]] = {lane: [] for lane in LANES}
    for role in sorted(section.roles, key=choosing_order):
        preferred = preferred_lanes(role)
        lanes[next((lane for lane in preferred if not lanes[lane]), preferred[0])].append(role)
    if not lanes["lead"] and section.label in _LABELS_WITH_A_TUNE:
        _give_the_tune_to_the_top_voice(lanes)
    return Arrangement(tuple(written_for(lane, roles) for lane, roles in lanes.items() if roles))


def written_for(lane: str, roles: Sequence[Role]) -> Part:
    """A lane is written for its busiest and loudest role."""
    density = max((role.density for role in roles), key=DENSITIES.index)
    return Part(lane, density, max((role.energy for role in roles), key=ENERGIES.index), tuple(roles))


def assign_lanes(section: Section) -> dict[str, tuple[Role, ...]]:
    """The roles in each sounding lane."""
    return {part.name: part.players for part in arrangement_of(section).parts if part.players}


def lane_levels(section: Section | None) -> list[tuple[int, int]]:
    """The (density, energy) that each of LANES is written for, from 1 to 3; (0, 0) if it has no notes."""
    parts = arrangement_of(section).parts if section else ()
    levels = {part.name: (DENSITIES.index(part.density) + 1, ENERGIES.index(part.energy) + 1) for part in parts}
    return [levels.get(lane, (0, 0)) for lane in LANES]


def preferred_lanes(role: Role) -> tuple[str, ...]:
    return ("comp",) if (role.instrument, role.register) == ("brass", "low") else _PREFERRED_LANES[role.instrument]


def choosing_order(role: Role) -> tuple[bool, int, str]:
    """It is fixed, so that the order in which a person lists the roles makes no difference."""
    return role.instrument in UNPITCHED, REGISTERS.index(role.register), role.instrument


def _give_the_tune_to_the_top_voice(lanes: dict[str, list[Role]]) -> None:
    harmony = [(role, lane) for lane in ("figure", "comp", "pad") for role in lanes[lane]]
    candidates = [(role, lane) for role, lane in harmony if role.instrument not in _NO_TUNE]
    if not candidates:
        return
    role, lane = max(candidates, key=lambda candidate: REGISTERS.index(candidate[0].register))
    lanes["lead"].append(role)
    if role.register == "high" and any(other != role and other.instrument not in UNPITCHED for other, _ in harmony):
        lanes[lane].remove(role)
