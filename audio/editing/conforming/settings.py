"""What conforming may do, and its record of what it did."""

from dataclasses import dataclass

from ....errors import MusicLayoutError
from ....layout.errors import shown

KINDS = ("starts", "ending", "repeats", "silences", "levels", "hits", "rests")
MOST_STRETCH_PERCENT = 25


@dataclass(frozen=True)
class ConformSettings:
    stretch_percent: float = 12  # the most by which any section is made longer or shorter
    skip: tuple[str, ...] = ()  # of KINDS
    loop: bool = False  # a take or a file that is a loop stays one anyway
    copy_repeats: bool = False  # it replaces music, so a recording has to ask for it. A generated take has it anyway

    def __post_init__(self) -> None:
        if not 0 <= self.stretch_percent <= MOST_STRETCH_PERCENT:
            raise MusicLayoutError(f"The stretch is {self.stretch_percent}%. Accepted: 0 to {MOST_STRETCH_PERCENT}.")
        for kind in self.skip:
            if kind not in KINDS:
                raise MusicLayoutError(f"Unknown correction {shown(kind)}. Accepted: {', '.join(KINDS)}.")


def parse_kinds(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


@dataclass(frozen=True)
class Correction:
    kind: str  # one of KINDS, "length" or "loop"
    section: str  # its id, or "" for the whole song
    text: str
    is_made: bool = True  # or else the text says why not

    def __str__(self) -> str:
        return f"{self.section}: {self.text}" if self.section else self.text
