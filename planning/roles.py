"""The roles of each planned section."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import product

from ..layout import DENSITIES, ENERGIES, INSTRUMENTS, REGISTERS, Role
from ..layout.instrument_names import everyday_name
from ..layout.time import clock
from ..models.interface import PlanWriter
from .conflicts import MAX_ROLES
from .constraints import Choice, Cue, Firmness, Part, Slot
from .request import Request

_MAX_ABSENCE = 0.4  # the share of the song that a wanted instrument may sit out
_MENTIONS_AT_ONCE = 2.4  # where a caption mentions many instruments, they share the song so that it keeps its contrasts


class RolePlanner:
    """Offers instruments in the vocabulary's order, and never lets the LM pass one that has to play."""

    def __init__(self, writer: PlanWriter, request: Request, duration_s: float) -> None:
        self.writer, self.request, self._duration_s = writer, request, duration_s
        self.notes: list[str] = []
        self._cues = request.asks(Cue)
        self._wanted = {
            cue.players[0]: firmness
            for cue, firmness in request.wishes
            if isinstance(cue, Cue) and cue.action == "plays" and not cue.places
        }
        self._absence_s: dict[Choice, float] = defaultdict(float)

    def choose(
        self,
        part: Part,
        slots: Sequence[Slot],
        index: int,
        end_s: float,
        leads_to_drop: bool,
        energy: str | None = None,
    ) -> tuple[Role, ...]:
        """For the section at `index` of `slots`, which are those so far or all of the song's.

        `energy` is what the picture suggests, which the request's own wishes overrule.
        """
        length_s = end_s - slots[index].start_s
        cues = [*part.cues, *(cue for cue in self._cues if cue.places and cue.covers(slots)[index])]
        cued = [choice for cue in cues if cue.action not in ("rests", "leaves") for choice in cue.players]
        cued = list(dict.fromkeys(filter(None, [part.instrument, *cued])))
        silent = self._silent(cues, cued, slots, index)
        # An exit is heard only if the instrument plays right before it.
        upcoming = [*slots, Slot(frozenset(), end_s)]
        exits = [cue for cue in self._cues if cue.action == "leaves" and cue.covers(upcoming)[index + 1]]
        due = [choice for choice in self._wanted if self._is_due(choice, part, length_s)]
        required = dict.fromkeys([*cued, *(choice for cue in exits for choice in cue.players), *due])
        owed = [set(choice) - silent for choice in required if not silent.issuperset(choice)][:MAX_ROLES]
        asked = next(({"quiet": "low", "loud": "high"}[cue.action] for cue in cues if not cue.players), energy)
        unfit = {"low": "dense", "high": "sparse"}.get(asked or "") if asked == energy else None
        remaining = [instrument for instrument in INSTRUMENTS if instrument not in silent]
        roles: list[Role] = []
        while True:
            options: list[Role | None] = [
                role
                for instrument in _next_instruments(remaining, owed, MAX_ROLES - len(roles))
                for role in _roles_of(instrument, _energies(part, instrument, leads_to_drop, asked))
                if role.density != unfit
                and not any((each.instrument, each.register) == (instrument, role.register) for each in roles)
            ]
            role = self.writer.choose("role", [*options, None] if roles and not owed else options)
            if role is None:
                break
            roles.append(role)
            remaining = remaining[remaining.index(role.instrument) :]  # it may play again in another register
            owed = [choice for choice in owed if role.instrument not in choice]
        for choice in self._wanted:
            if not any(role.instrument in choice for role in roles):
                self._absence_s[choice] += length_s
        return tuple(roles)

    def _silent(self, cues: list[Cue], cued: list[Choice], slots: Sequence[Slot], index: int) -> set[str]:
        """Whether two wishes meet in one section shows only once the form is being written. Silence then wins."""
        banned, start = set(self.request.banned_instruments), clock(round(slots[index].start_s))
        silent = self._switched_off(slots, index).difference(*cued).union(banned, *(cue.silenced for cue in cues))
        if silent >= set(INSTRUMENTS):
            self.notes.append(f"The request leaves no instrument to play at {start}, so some play anyway.")
            return banned
        for choice in filter(silent.issuperset, cued):
            self.notes.append(
                f"The section at {start} has no {everyday_name(choice)}: the request also silences it there."
            )
        return silent

    def _is_due(self, choice: Choice, part: Part, length_s: float) -> bool:
        share = 1 - _MAX_ABSENCE
        if self._wanted[choice] == Firmness.MENTION:
            share = min(share, _MENTIONS_AT_ONCE / len(self._wanted))
        is_main = part.label in ("chorus", "hook") or (part.label == "verse" and share == 1 - _MAX_ABSENCE)
        return is_main or self._absence_s[choice] + length_s > (1 - share) * self._duration_s

    def _switched_off(self, slots: Sequence[Slot], index: int) -> set[str]:
        """The instruments that have not come in yet, or have dropped out."""
        switches = [cue for cue in self._cues if cue.action in ("enters", "leaves")]
        switches.sort(key=lambda cue: cue.places[0].start_s)
        plays = {name: cue.action == "leaves" for cue in reversed(switches) for name in cue.named}
        for here in list(zip(*(cue.covers(slots) for cue in switches), strict=True))[: index + 1]:
            for cue in (cue for cue, is_here in zip(switches, here, strict=True) if is_here):
                plays |= dict.fromkeys(cue.named, cue.action == "enters")
        return {name for name, is_playing in plays.items() if not is_playing}


def _next_instruments(remaining: list[str], owed: list[set[str]], n_free_roles: int) -> list[str]:
    last_chance = min((max(map(INSTRUMENTS.index, choice)) for choice in owed), default=len(INSTRUMENTS))
    return [
        instrument
        for instrument in remaining
        if INSTRUMENTS.index(instrument) <= last_chance
        and sum(instrument not in choice for choice in owed) < n_free_roles
    ]


def _energies(part: Part, instrument: str, leads_to_drop: bool, asked: str | None) -> tuple[str, ...]:
    if part.is_drop:
        return ("high",)
    if leads_to_drop:  # the drop needs somewhere to go
        return ("low", "med") if not asked else ("low",) if asked == "low" else ("med",)
    if asked:
        return (asked,)
    return ("med", "high") if instrument in part.instrument else ENERGIES


@cache
def _roles_of(instrument: str, energies: tuple[str, ...]) -> tuple[Role, ...]:
    return tuple(Role(instrument, *attributes) for attributes in product(REGISTERS, DENSITIES, energies))
