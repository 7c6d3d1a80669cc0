"""Who plays which part of a section's music. It is a take's own record, and no part of a written layout."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace

from .errors import LayoutError, shown
from .instrument_names import CATEGORIES_BY_NAME
from .region import listed
from .structure import Role, Section, SettledLayout
from .vocabulary import DENSITIES, ENERGIES, require

MELODY = "lead"
PART_NAMES = (MELODY, "bass", "comp", "figure", "pad", "drums")
_MELODY_NAMES = {"melody", "tune", "lead"}


@dataclass(frozen=True)
class Part:
    """One line of the music, with the density and energy that it was written for. Without players it is muted."""

    name: str
    density: str
    energy: str
    players: tuple[Role, ...]

    def __post_init__(self) -> None:
        require("part", self.name, PART_NAMES)
        require("density", self.density, DENSITIES)
        require("energy", self.energy, ENERGIES)


@dataclass(frozen=True)
class Arrangement:
    parts: tuple[Part, ...]
    timbre: int | None = None  # the model's number for the band's sound, once that is no longer the music's to decide

    @property
    def players(self) -> set[Role]:
        return {role for part in self.parts for role in part.players}


@dataclass(frozen=True, slots=True)
class ArrangedSection(Section):
    arrangement: Arrangement = Arrangement(())


def arranged(layout: SettledLayout, arrangements: Mapping[str, Arrangement]) -> SettledLayout:
    """Each section with the arrangement under its id, unless that is for other roles than its own."""

    def with_arrangement(section: Section) -> Section:
        arrangement = arrangements.get(section.id)
        if not arrangement or arrangement.players != set(section.roles):
            return section
        written = {field.name: getattr(section, field.name) for field in fields(Section)}
        return ArrangedSection(**written, arrangement=arrangement)

    return replace(layout, sections=tuple(map(with_arrangement, layout.sections))) if arrangements else layout


def named_parts(names: str, sections: Collection[Section]) -> dict[Section, set[str]]:
    """The listed instruments, by their everyday names too, or MELODY, for each section that may have one of them."""
    parts: dict[Section, set[str]] = {}
    playing = dict.fromkeys(role.instrument for section in sections for role in section.roles)
    for typed in listed(names):
        name = " ".join(typed.lower().replace("_", " ").replace("-", " ").split())
        meant = CATEGORIES_BY_NAME.get(name) or CATEGORIES_BY_NAME.get(name.removesuffix("s"), ())
        wanted = {MELODY} if name in _MELODY_NAMES else playing.keys() & meant
        if not wanted:
            raise LayoutError(f"no part {shown(typed)} plays there. Accepted: melody, {', '.join(playing)}.")
        for section in sections:
            if found := wanted & {MELODY, *(role.instrument for role in section.roles)}:
                parts.setdefault(section, set()).update(found)
    return parts
