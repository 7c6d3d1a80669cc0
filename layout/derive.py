"""Values for the fields that a section leaves unwritten.

The paper derives them from note statistics and gives only the rule for variation. These rules read labels, roles and
families alone, so they also serve a layout that has no notes yet.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .vocabulary import DENSITIES, ENERGIES, PERCUSSIVE

if TYPE_CHECKING:
    from .structure import Layout, Section

_EFFECTS = frozenset({"synth_fx", "sound_fx"})
_SUSTAINED = frozenset({"strings", "synth_strings", "synth_pad", "choir_voice", "organ"})
_LEADS = frozenset({"synth_lead", "sax", "woodwind", "brass", "electric_guitar", "accordion_harmonica"})


def mean_energy(section: Section) -> float:
    """From 0, every role low, to 1, every role high."""
    return sum(ENERGIES.index(role.energy) for role in section.roles) / (2 * len(section.roles))


def _mean_density(section: Section) -> float:
    return sum(DENSITIES.index(role.density) for role in section.roles) / (2 * len(section.roles))


def _instruments(section: Section) -> set[str]:
    return {role.instrument for role in section.roles}


def _instrument_distance(a: Section, b: Section) -> float:
    return 1 - len(_instruments(a) & _instruments(b)) / len(_instruments(a) | _instruments(b))


def _count_change(before: Section, after: Section) -> float:
    return (len(after.roles) - len(before.roles)) / max(len(after.roles), len(before.roles))


def variation(layout: Layout, section: Section) -> str:
    """MusicLayout, equation 4, without the small adjustments that the paper leaves unstated."""
    prototype = layout.prototype_of(section)
    if prototype is None:
        return "same" if len(layout.members_of(section)) > 1 else "unique"
    distance = (
        0.45 * _instrument_distance(prototype, section)
        + 0.20 * abs(mean_energy(prototype) - mean_energy(section))
        + 0.20 * abs(_mean_density(prototype) - _mean_density(section))
        + 0.15 * abs(_count_change(prototype, section))
    )
    return "same" if distance <= 0.15 else "light_var" if distance <= 0.40 else "strong_var"


def texture(layout: Layout, section: Section) -> str:
    instruments = _instruments(section)
    pitched = instruments - PERCUSSIVE - _EFFECTS
    if section.label == "build":
        return "build_up"
    if not pitched:
        return "percussive" if instruments & PERCUSSIVE else "other"
    if section.label == "solo":
        return "lead_front"
    if section.label == "bridge":
        return "contrast"
    if len(section.roles) >= 5:
        return "layered"
    if pitched <= _SUSTAINED | {"bass"} and not instruments & PERCUSSIVE:
        return "harmonic_bed"
    if _mean_density(section) < 0.25:
        return "sparse_pulse"
    if pitched & _LEADS or "drums" not in instruments:
        return "melodic_front"
    return "rhythm_driven"


def change(layout: Layout, section: Section) -> str:
    index = layout.index_of(section)
    if index == 0:
        return "entry"
    if section.label == "outro":
        return "outro"
    before = layout.sections[index - 1]
    rise = mean_energy(section) - mean_energy(before) + _count_change(before, section) / 2
    if abs(rise) >= 0.2:
        return "lift" if rise > 0 else "drop"
    return "contrast" if _instrument_distance(before, section) >= 0.5 else "continuation"


def family_role(layout: Layout, section: Section) -> str:
    if section.label in ("intro", "outro"):
        return f"{section.label}_anchor"
    if len(layout.members_of(section)) == 1:
        return "unique"
    index = layout.index_of(section)
    if index and layout.sections[index - 1].family == section.family:
        return "adjacent_variant"
    # The primary family is the one heard most often, and of those the most energetic.
    primary = max(layout.families.values(), key=lambda members: (len(members), mean_energy(members[0])))
    return "primary_repeat" if primary[0].family == section.family else "secondary_repeat"
