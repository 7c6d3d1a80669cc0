"""A prompt as a list of words, each of a kind, and patterns over their kinds such as "NO FILLER* PLAYER"."""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(eq=False)
class Token:
    kind: str
    text: str  # in lower case
    start: int  # in the prompt
    end: int
    value: Any = None


class Phrase(list[Token]):
    @property
    def text(self) -> str:
        return " ".join(token.text for token in self)

    def of(self, *kinds: str) -> "Phrase":
        return Phrase(token for token in self if token.kind in kinds)

    def find(self, pattern: str) -> Iterator["Match"]:
        letters = "".join(_letter(token.kind) for token in self)
        return (Match(self, match) for match in _compiled(pattern).finditer(letters))

    def first(self, pattern: str) -> "Match | None":
        return next(self.find(pattern), None)

    def merged(self, pattern: str, kind: str, value_of: Callable[["Match"], Any]) -> "Phrase":
        """With each match as one token, unless its value is None."""
        phrase, done = Phrase(), 0
        for match in self.find(pattern):
            if (value := value_of(match)) is not None:
                words = match[0]
                phrase += [*self[done : match.start], Token(kind, words.text, words[0].start, words[-1].end, value)]
                done = match.end
        return Phrase([*phrase, *self[done:]])


class Match:
    def __init__(self, phrase: Phrase, match: re.Match[str]) -> None:
        self._phrase, self._match = phrase, match
        self.start, self.end = match.span()

    def __getitem__(self, group: int | str) -> Phrase:
        """Empty if the group took no part."""
        return Phrase(self._phrase[slice(*self._match.span(group))])

    def before(self, n_tokens: int) -> Phrase:
        return Phrase(self._phrase[max(0, self.start - n_tokens) : self.start])

    def after(self, n_tokens: int) -> Phrase:
        return Phrase(self._phrase[self.end : self.end + n_tokens])


@cache
def _letter(kind: str) -> str:
    """A kind stands in a pattern as one letter, so that `re` can do the matching."""
    return chr(0x100 + zlib.crc32(kind.encode()) % 0xD000)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\b[A-Z]{2,}\b", lambda kind: _letter(kind[0]), pattern).replace(" ", ""))
