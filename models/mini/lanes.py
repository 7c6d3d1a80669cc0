"""Which lane of the score each role of a section plays."""

from functools import lru_cache

from ...layout import DENSITIES, ENERGIES, REGISTERS, Role, Section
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
_UNPITCHED = {"percussion", "reverse_cymbal", "sound_fx", "drums"}
_NO_TUNE = _UNPITCHED | {"bass", "synth_pad", "synth_fx"}
_LABELS_WITH_A_TUNE = {"verse", "prechorus", "chorus", "bridge", "hook", "solo"}


@lru_cache(maxsize=1024)
def assign_lanes(section: Section) -> dict[str, tuple[Role, ...]]:
    """The roles in each sounding lane. Every role gets a lane; one may also carry the tune."""
    lanes: dict[str, list[Role]] = {lane: [] for lane in LANES}
    # The order is fixed here so that the order in which a person lists the roles makes no difference.
    for role in sorted(section.roles, key=_choosing_order):
        preferred = _PREFERRED_LANES[role.instrument]
        if (role.instrument, role.register) == ("brass", "low"):
            preferred = ("comp",)
        lanes[next((lane for lane in preferred if not lanes[lane]), preferred[0])].append(role)
    if not lanes["lead"] and section.label in _LABELS_WITH_A_TUNE:
        _give_the_tune_to_the_top_voice(lanes)
    return {lane: tuple(roles) for lane, roles in lanes.items() if roles}


def lane_levels(section: Section | None) -> list[tuple[int, int]]:
    """(density, energy) for each of LANES, from 1 to 3 after its busiest and loudest role; (0, 0) if it is silent."""
    assigned = assign_lanes(section) if section else {}
    return [
        (
            max((DENSITIES.index(role.density) + 1 for role in assigned.get(lane, ())), default=0),
            max((ENERGIES.index(role.energy) + 1 for role in assigned.get(lane, ())), default=0),
        )
        for lane in LANES
    ]


def _choosing_order(role: Role) -> tuple[bool, int, str]:
    return role.instrument in _UNPITCHED, REGISTERS.index(role.register), role.instrument


def _give_the_tune_to_the_top_voice(lanes: dict[str, list[Role]]) -> None:
    harmony = [(role, lane) for lane in ("figure", "comp", "pad") for role in lanes[lane]]
    candidates = [(role, lane) for role, lane in harmony if role.instrument not in _NO_TUNE]
    if not candidates:
        return
    role, lane = max(candidates, key=lambda candidate: REGISTERS.index(candidate[0].register))
    lanes["lead"].append(role)
    if role.register == "high" and any(other != role and other.instrument not in _UNPITCHED for other, _ in harmony):
        lanes[lane].remove(role)
