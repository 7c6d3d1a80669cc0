"""The Layout and its parts. They are immutable, and one that exists is valid."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import cast

from . import derive
from .errors import LayoutError, shown
from .instrument_names import unknown_instrument
from .keys import parse_key
from .time import MAX_DURATION_S, Timebase, check_bpm, is_number, parse_time_signature
from .vocabulary import (
    CHANGES,
    DENSITIES,
    ENERGIES,
    FAMILY_ROLES,
    INSTRUMENTS,
    LABELS,
    REGISTERS,
    TEXTURES,
    VARIATIONS,
    require,
    respelled,
)

MAX_SECTIONS = 256
MAX_NAME_LENGTH = 64
MAX_MARKERS = 2000  # of each kind: hits, cuts and markers
MAX_MARKER_NAME_LENGTH = 100
_MAX_CLIP_NAME_LENGTH = 500
OPTIONAL_VOCABULARIES = {"variation": VARIATIONS, "texture": TEXTURES, "change": CHANGES, "family_role": FAMILY_ROLES}
_ROUNDING_S = 1e-6  # sums of bar lengths disagree by less than this


@dataclass(frozen=True, slots=True)
class Role:
    """What one instrument does in a section."""

    instrument: str
    register: str
    density: str
    energy: str

    def __post_init__(self) -> None:
        if self.instrument not in INSTRUMENTS:
            raise LayoutError(unknown_instrument(self.instrument))
        require("register", self.register, REGISTERS)
        require("density", self.density, DENSITIES)
        require("energy", self.energy, ENERGIES)

    @classmethod
    def parse(cls, text: str) -> "Role":
        """Read "drums:low:dense:high", in any letter case and with any spaces."""
        fields = text.split(":") if isinstance(text, str) else []
        if len(fields) != 4:
            raise LayoutError(
                f"the role {shown(text)} needs four fields, instrument:register:density:energy, "
                "such as 'drums:low:dense:high'."
            )
        return cls(*map(respelled, fields, (INSTRUMENTS, REGISTERS, DENSITIES, ENERGIES)))

    def __str__(self) -> str:
        return f"{self.instrument}:{self.register}:{self.density}:{self.energy}"


@dataclass(frozen=True, slots=True)
class Section:
    """One span of the song. A field left at None was not written: ask the Layout for its derived value."""

    id: str
    start_s: float
    end_s: float
    label: str
    roles: tuple[Role, ...]
    family: str | None = None
    variation: str | None = None
    texture: str | None = None
    change: str | None = None
    family_role: str | None = None
    prompt: str = ""
    lyrics: str = ""

    def __post_init__(self) -> None:
        _check_name("section id", self.id, None)
        self._check_times()
        require("label", self.label, LABELS, self.id)
        object.__setattr__(self, "roles", tuple(self.roles))
        self._check_roles()
        for field, vocabulary in OPTIONAL_VOCABULARIES.items():
            if (value := getattr(self, field)) is not None:
                require(field, value, vocabulary, self.id)
        if self.family is not None:
            _check_name("family", self.family, self.id)
        elif self.variation not in (None, "unique"):
            raise LayoutError(
                f"variation {self.variation!r} needs a family. Give this section and the one it repeats the same "
                "family, or leave the variation out.",
                self.id,
            )
        for field in ("prompt", "lyrics"):
            if not isinstance(value := getattr(self, field), str):
                raise LayoutError(f"{field} must be text, not {shown(value)}.", self.id)
            if not value.isascii() and any("\ud800" <= character <= "\udfff" for character in value):
                raise LayoutError(f"{field} holds half of a Unicode surrogate pair.", self.id)

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def _check_times(self) -> None:
        _check_time("start", self.start_s, self.id)
        _check_time("end", self.end_s, self.id)
        if self.end_s <= self.start_s:
            raise LayoutError(f"its end ({self.end_s:g} s) must come after its start ({self.start_s:g} s).", self.id)

    def _check_roles(self) -> None:
        if not self.roles:
            raise LayoutError("it needs at least one role. For a rest, leave a gap between two sections.", self.id)
        taken = set()
        for role in self.roles:
            if not isinstance(role, Role):
                raise LayoutError(f"{shown(role)} is not a Role. Make one with Role.parse.", self.id)
            if (role.instrument, role.register) in taken:
                raise LayoutError(
                    f"{role.instrument} is in the {role.register} register twice. Remove one or change its register.",
                    self.id,
                )
            taken.add((role.instrument, role.register))


@dataclass(frozen=True, slots=True, order=True)
class Marker:
    """A point in time, with a name if it has one."""

    time_s: float
    name: str = ""

    def __post_init__(self) -> None:
        _check_time("the time of a hit or a marker", self.time_s)
        _check_line("the name", self.name, MAX_MARKER_NAME_LENGTH)


@dataclass(frozen=True)
class Layout:
    """Sections in time order. A gap between two is a rest. Tempo, key and metre are None until they are settled.

    Hits, the sting, cuts and markers count from the start of the song, whatever the sections do. They may lie past
    the end, so that an edit which shortens the song loses none. `hits.accents` gives those that are played.
    """

    sections: tuple[Section, ...]
    bpm: float | None = None
    key: str | None = None
    time_signature: str | None = None
    hits: tuple[Marker, ...] = ()
    sting_s: float | None = None  # the last accent, after which the music only rings out
    timebase: Timebase | None = None
    cuts_s: tuple[float, ...] = ()  # the picture's. These and the markers are shown and snapped to, and not heard
    markers: tuple[Marker, ...] = ()
    clip: str = ""  # the name of the video, by which the editor finds it. The library never opens it

    def __post_init__(self) -> None:
        object.__setattr__(self, "sections", tuple(self.sections))
        check_section_count(len(self.sections))
        if self.bpm is not None:
            check_bpm(self.bpm)
        if self.key is not None:
            object.__setattr__(self, "key", str(parse_key(self.key)))
        if self.time_signature is not None:
            object.__setattr__(self, "time_signature", parse_time_signature(self.time_signature))
        self._check_identities()
        self._sort_points()
        _check_line("the clip's name", self.clip, _MAX_CLIP_NAME_LENGTH)
        for before, after in pairwise(self.sections):
            _check_order(before, after)

    @property
    def duration_s(self) -> float:
        return self.sections[-1].end_s

    def settled(self) -> "SettledLayout":
        """The same layout, known to have a tempo, a key and a metre."""
        if not (self.bpm and self.key and self.time_signature):
            raise LayoutError("The layout needs a bpm, a key and a time signature.")
        return cast(SettledLayout, self)

    @property
    def has_lyrics(self) -> bool:
        return any(section.lyrics for section in self.sections)

    @cached_property
    def families(self) -> Mapping[str, tuple[Section, ...]]:
        """The members of each named family, in order of first use."""
        families: dict[str, tuple[Section, ...]] = {}
        for section in self.sections:
            if section.family is not None:
                families[section.family] = (*families.get(section.family, ()), section)
        return families

    def members_of(self, section: Section) -> tuple[Section, ...]:
        """The sections that share its material, itself included."""
        return (section,) if section.family is None else self.families[section.family]

    def index_of(self, section: Section) -> int:
        return self._indices[section.id]

    def prototype_of(self, section: Section) -> Section | None:
        """The first member of its family, if `section` is a later one."""
        first = self.members_of(section)[0]
        return None if first.id == section.id else first

    def variation_of(self, section: Section) -> str:
        return section.variation or derive.variation(self, section)

    def texture_of(self, section: Section) -> str:
        return section.texture or derive.texture(self, section)

    def change_of(self, section: Section) -> str:
        return section.change or derive.change(self, section)

    def family_role_of(self, section: Section) -> str:
        return section.family_role or derive.family_role(self, section)

    @cached_property
    def _indices(self) -> Mapping[str, int]:
        return {section.id: index for index, section in enumerate(self.sections)}

    def _sort_points(self) -> None:
        if self.sting_s is not None:
            _check_time("the sting", self.sting_s)
        for cut_s in self.cuts_s:
            _check_time("a cut", cut_s)
        for field in ("hits", "cuts_s", "markers"):
            points, name = getattr(self, field), field.removesuffix("_s")
            if len(points) > MAX_MARKERS:
                raise LayoutError(f"The layout has {len(points)} {name}. The limit is {MAX_MARKERS}.")
            if field != "cuts_s" and not all(isinstance(point, Marker) for point in points):
                raise LayoutError(f"Each of the {name} must be a Marker, such as Marker(21.5).")
            object.__setattr__(self, field, tuple(sorted(set(points))))

    def _check_identities(self) -> None:
        ids, families = set(), set()
        for section in self.sections:
            if section.id in ids:
                raise LayoutError("this id is used twice. Each section needs its own.", section.id)
            if section.variation == "unique" and section.family and section.family in families:
                raise LayoutError(
                    f"it repeats family {section.family}, so its variation cannot be 'unique'. "
                    "Accepted: same, light_var, strong_var.",
                    section.id,
                )
            ids.add(section.id)
            families.add(section.family)


class SettledLayout(Layout):
    """What `Layout.settled` returns, for the type checker. None is ever built, so settling keeps layouts equal."""

    bpm: float
    key: str
    time_signature: str


def check_section_count(n_sections: int) -> None:
    if not 1 <= n_sections <= MAX_SECTIONS:
        raise LayoutError(f"The layout has {n_sections} sections. Accepted: 1 to {MAX_SECTIONS} sections.")


def _check_time(what: str, seconds: float, section_id: str | None = None) -> None:
    if not (is_number(seconds) and 0 <= seconds <= MAX_DURATION_S):
        raise LayoutError(f"{what} is {shown(seconds)}. Accepted: 0 to {MAX_DURATION_S} seconds (an hour).", section_id)


def _check_line(what: str, text: object, most: int) -> None:
    if not (isinstance(text, str) and len(text) <= most and not re.search("[\0-\x1f\ud800-\udfff]", text)):
        raise LayoutError(f"{what} {shown(text)} must be one line of up to {most} characters.")


def _check_name(what: str, name: object, section_id: str | None) -> None:
    # No commas, because commands take lists of ids.
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip() and "," not in name
    if not (is_text and 1 <= len(str(name)) <= MAX_NAME_LENGTH):
        raise LayoutError(
            f"the {what} {shown(name)} must be a name of 1 to {MAX_NAME_LENGTH} characters without commas.", section_id
        )


def _check_order(before: Section, after: Section) -> None:
    if after.start_s < before.start_s:
        raise LayoutError(
            f"it starts at {after.start_s:g} s but is listed after {before.id}, which starts at {before.start_s:g} s. "
            "List the sections in time order.",
            after.id,
        )
    if after.start_s < before.end_s - _ROUNDING_S:
        raise LayoutError(
            f"it starts at {after.start_s:.10g} s and overlaps {before.id}, which ends at {before.end_s:.10g} s.",
            after.id,
        )
