"""The 24 major and minor keys."""

import re
from dataclasses import dataclass

from .errors import LayoutError, shown

# Each key has one name: the spelling with the fewer accidentals, or the commoner one where they tie.
_MAJOR_TONICS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_MINOR_TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
_NATURALS = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_KEY = re.compile(r"([a-g])(?:(#|♯|sharp)|(b|♭|flat))?(major|maj|minor|min|m)?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True, slots=True)
class Key:
    tonic: int  # pitch class, C = 0
    minor: bool

    def __str__(self) -> str:
        return f"{_MINOR_TONICS[self.tonic]} minor" if self.minor else f"{_MAJOR_TONICS[self.tonic]} major"


KEYS = tuple(str(Key(tonic, minor)) for minor in (False, True) for tonic in range(12))
"""The major keys from C upwards, then the minor keys."""


def parse_key(text: str) -> Key:
    """Read "F# minor", "f sharp min", "Gbm" and the like. A tonic alone is major."""
    match = _KEY.fullmatch(re.sub(r"[\s_-]+", "", text)) if isinstance(text, str) else None
    if match is None:
        raise LayoutError(f"unknown key {shown(text)}. Write a tonic from A to G, then major or minor: 'F# minor'.")
    letter, sharp, flat, mode = match.groups(default="")
    minor = mode == "m" or mode.lower().startswith("mi")  # in chord symbols a capital M is major
    return Key((_NATURALS[letter.lower()] + bool(sharp) - bool(flat)) % 12, minor)
