"""A prompt as it is being read: what has been found in it, and the text that is left."""

import re
from collections import Counter
from dataclasses import dataclass, field

from ..constraints import Choice, Cue, Event, Part
from .numbers import scannable

BLANK = "\0"
_LOOKALIKES = (
    r"drum ?(?:and|&|'?n'?) ?bass\b|chorus (?:effect|pedal)|(?:nervous|mental) breakdown|rain ?drops?|no wave\b"
    r"|(?:the|roaring|early|late|mid) [0-9]0 ?s\b(?! mark)|(?:twelve|12) bar blues"
)
# A film cue's "hit at 0:42" is a climax, where "drums hit at 0:42" is an entry.
_HIT = r"(?i)(^|[,.;] |\b(?:an?|the|big|huge|with) )(?:hit|peak|impact) at (?!\d+ ?bpm)"
_CLAUSE_END = r"[,;.!?] "
_MAX_QUOTED = 60


@dataclass
class Phrases:
    caption: str = ""
    lengths_s: list[float] = field(default_factory=list)
    lengths_in_bars: list[int] = field(default_factory=list)
    instruments: list[Choice] = field(default_factory=list)
    banned_instruments: set[str] = field(default_factory=set)
    exclusive: bool = False  # only the instruments that are named may play
    sections: list[Part] = field(default_factory=list)
    counts: Counter[Part] = field(default_factory=Counter)  # the fewest of a section that the song must have
    counted_labels: set[str] = field(default_factory=set)
    form: list[Part] = field(default_factory=list)
    energies: dict[str, str] = field(default_factory=dict)
    banned_labels: set[str] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    cues: list[Cue] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


class Reading:
    def __init__(self, prompt: str) -> None:
        self.prompt = re.sub(_HIT, r"\1climax at ", " ".join(prompt.split()))
        # One character for one, so that a span of the text is a span of the prompt.
        self.text = "".join(character.lower()[0] for character in scannable(self.prompt))
        self.text = re.sub(rf"\b(?:{_LOOKALIKES})", lambda match: "#" * len(match[0]), self.text)
        self.found = Phrases()
        self._unsaid: set[int] = set()

    def find(self, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"(?<!\w)(?:{pattern})", self.text))

    def take(self, pattern: str) -> list[re.Match[str]]:
        """Find, and blank out what is found."""
        matches = self.find(pattern)
        for match in matches:
            self.blank(*match.span())
        return matches

    def blank(self, start: int, end: int, filler: str = BLANK) -> None:
        self.text = self.text[:start] + filler * (end - start) + self.text[end:]

    def keep_from_caption(self, start: int, end: int) -> None:
        self._unsaid.update(range(start, end))

    def note_unread(self, start: int, end: int) -> None:
        """Quote the clause around a span that asks for something which no constraint stands for."""
        before = re.split(_CLAUSE_END, self.prompt[max(0, start - _MAX_QUOTED) : start])[-1]
        after = re.split(_CLAUSE_END, self.prompt[end : end + _MAX_QUOTED])[0]
        self.found.unread.append(f"{before}{self.prompt[start:end]}{after}".strip(" ,;.!?"))

    def caption(self) -> str:
        if not self._unsaid:
            return self.prompt
        marked = "".join(BLANK if at in self._unsaid else character for at, character in enumerate(self.prompt))
        return re.sub(rf"(?i)(?:,? (?:and|but)|,| [-\u2013\u2014])? ?{BLANK}+", "", marked).strip(" ,;")
