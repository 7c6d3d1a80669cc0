"""The roles of each planned section."""

import logging
from collections import defaultdict
from functools import cache
from itertools import product

from ..errors import MusicLayoutError
from ..layout import DENSITIES, ENERGIES, INSTRUMENTS, REGISTERS, Role
from ..models.interface import PlanWriter
from .constraints import END, MAX_ROLES, START, Choice, Cue, Part, Request, describe

log = logging.getLogger(__name__)
_MAIN_LABELS = ("verse", "chorus", "hook")
_MAX_ABSENCE = 0.4  # the share of the song that a wanted instrument may sit out


class RolePlanner:
    """Offers instruments in the vocabulary's order, and never lets the LM pass one that has to play."""

    def __init__(self, writer: PlanWriter, request: Request, duration_s: float) -> None:
        self.writer, self.request = writer, request
        self._duration_s = duration_s
        self._names: list[set[str]] = []  # of each section so far, for the cues
        self._absence_s: dict[Choice, float] = defaultdict(float)

    def choose(self, part: Part, start_s: float, end_s: float, leads_to_drop: bool) -> tuple[Role, ...]:
        edges = {START: start_s == 0, END: end_s == self._duration_s}
        self._names.append({part.label, str(part), *filter(edges.get, edges)})
        cues = [cue for cue in self.request.cues if cue.covers(self._names)]
        silent = self.request.silent_at(start_s).union(*map(_silenced_by, cues))
        _warn_of_clashes(part, start_s, cues, silent)
        asked = [energy for name, energy in self.request.energies if name in self._names[-1]]
        remaining = [instrument for instrument in INSTRUMENTS if instrument not in silent]
        cued = (choice for cue in cues if cue.action != "rests" for choice in cue.players)
        owed = [set(choice) - silent for choice in {*self._required(part, start_s, end_s), *cued}]
        owed = [choice for choice in owed if choice]
        roles: list[Role] = []
        while True:
            options: list[Role | None] = [
                role
                for instrument in _next_instruments(remaining, owed, MAX_ROLES - len(roles))
                for role in _roles_of(instrument, _energies(part, instrument, leads_to_drop, asked))
                if not any((each.instrument, each.register) == (instrument, role.register) for each in roles)
            ]
            if not options and not roles:
                raise MusicLayoutError(f"The request leaves no instrument to play in the {part.label}.")
            role = self.writer.choose("role", [*options, None] if roles and not owed else options)
            if role is None:
                break
            roles.append(role)
            remaining = remaining[remaining.index(role.instrument) :]  # it may play again in another register
            owed = [choice for choice in owed if role.instrument not in choice]
        for choice in self.request.all_choices:
            if not any(role.instrument in choice for role in roles):
                self._absence_s[choice] += end_s - start_s
        return tuple(roles)

    def _required(self, part: Part, start_s: float, end_s: float) -> set[Choice]:
        events = self.request.events
        wanted = [*self.request.instruments, *(event.instrument for event in events)]
        max_absence_s = _MAX_ABSENCE * self._duration_s
        return {
            part.instrument,
            # An entry or an exit is heard only if the instrument plays right beside it.
            *(event.instrument for event in events if event.time_s == (start_s if event.enters else end_s)),
            *(
                choice
                for choice in wanted
                if part.label in _MAIN_LABELS or self._absence_s[choice] + end_s - start_s > max_absence_s
            ),
        }


def _silenced_by(cue: Cue) -> set[str]:
    named = {instrument for choice in cue.players for instrument in choice}
    return {"plays": set(), "plays alone": set(INSTRUMENTS) - named, "rests": named}[cue.action]


def _warn_of_clashes(part: Part, start_s: float, cues: list[Cue], silent: frozenset[str]) -> None:
    """Whether two wishes meet in one section shows only once the form is being written. Silence then wins."""
    named = (choice for cue in cues if cue.action != "rests" and cue.extent in ("in", "next") for choice in cue.players)
    for choice in dict.fromkeys([part.instrument, *named]):
        if choice and silent.issuperset(choice):
            log.warning(
                "The %s at %.0f s has no %s: the request both asks for it and silences it there.",
                *(part, start_s, describe(choice)),
            )


def _next_instruments(remaining: list[str], owed: list[set[str]], n_free_roles: int) -> list[str]:
    last_chance = min((max(map(INSTRUMENTS.index, choice)) for choice in owed), default=len(INSTRUMENTS))
    return [
        instrument
        for instrument in remaining
        if INSTRUMENTS.index(instrument) <= last_chance
        and sum(instrument not in choice for choice in owed) < n_free_roles
    ]


def _energies(part: Part, instrument: str, leads_to_drop: bool, asked: list[str]) -> tuple[str, ...]:
    if part.is_drop:
        return ("high",)
    if leads_to_drop:  # the drop needs somewhere to go
        return ("low", "med") if not asked else ("low",) if asked[0] == "low" else ("med",)
    if asked:
        return (asked[0],)
    return ("med", "high") if instrument in part.instrument else ENERGIES


@cache
def _roles_of(instrument: str, energies: tuple[str, ...]) -> tuple[Role, ...]:
    return tuple(Role(instrument, *attributes) for attributes in product(REGISTERS, DENSITIES, energies))
