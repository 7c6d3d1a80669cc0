"""Who a moment in a prompt is about, and what they do: "the drums drop out" before "at 1:00" or "in the bridge"."""

import re
from dataclasses import dataclass

from ..constraints import Choice, Part
from .reading import BLANK, Reading
from .words import (
    BANNABLE,
    BANNABLE_NAMES,
    INSTRUMENT,
    LENGTH,
    NO,
    ONLY,
    PART,
    PART_NAME,
    PLAYERS,
    VOICE,
    choices_in,
    part_in,
)

_LEAVES = (
    r"\b(?:(?:drop|cut|fad|go|fall|di)\w* (?:out|away|off|silent|quiet)|out\b|silent\b|absent\b"
    r"|(?:stop|exit|leave|end|disappear|mute|cut|rest|pause)s?\b)"
)
_ENTERS = r"\b(?:in|back|(?:enter|start|join|return|begin|arrive|appear|come|kick|hit|add|introduce)(?:s|ed|ing)?)\b"
_WAITS = r"\b(?:(?:do|does|should|wo|must) ?n[o']?t|never|h[oe]ld(?:s|ing)?|waits?|save)\b"
_SUBJECT = (
    rf"\b(?:(?:(?P<length>{LENGTH}) )?{PART}(?! (?:out|off|away|in|back)\b)(?: with (?:\w+ )?{PLAYERS} $)?"
    rf"|(?P<no>{NO} )?(?P<only>(?:{ONLY}|solo) (?:an? |the )?)?"
    rf"(?P<players>{PLAYERS}|(?:(?<=the )|(?<=no ))(?:beat|kick)\b(?! drop| drum)))"
)
_NEW_TOPIC = rf"\b(?:with|and|but|then|{VOICE})\b"
_MAX_VERB_WORDS = 5


@dataclass(frozen=True)
class Subject:
    """Either a section or some players."""

    span: tuple[int, int]
    part: Part | None = None
    players: tuple[Choice, ...] = ()
    lead: str = ""  # the three words before it
    verb: str = ""  # the words after it
    is_negated: bool = False  # "no drums"
    is_alone: bool = False  # "only drums"

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.lead} {self.verb}") is not None

    @property
    def leaves(self) -> bool:
        return self.says(_LEAVES)

    @property
    def is_absent(self) -> bool:
        return self.is_negated or self.leaves

    @property
    def enters(self) -> bool:
        # Before the players, "in" or "start" belongs to something else: "in the mix, drums at the chorus".
        return bool(re.search(_ENTERS, self.verb) or re.search(r"\b(?:add|introduce|bring in|enter)\b", self.lead))

    @property
    def waits(self) -> bool:
        """As in "the drums don't come in until"."""
        return self.says(_WAITS)

    @property
    def has_doubtful_negation(self) -> bool:
        """As in "no heavy drums", which neither asks for drums nor bans them."""
        return bool(re.search(rf"\b(?:no|not|without|avoid) (?!(?:{BANNABLE}|{PART_NAME})$)\w+$", self.lead))


def subject_of(reading: Reading, moment: re.Match[str], last_players: tuple[Choice, ...]) -> Subject | None:
    """It is in the clause before the moment or, as in "at 0:42, the drop", in the one after."""
    window = reading.text[max(0, moment.start() - 120) : moment.start()]
    before = re.split(rf"[;.!?{BLANK}]|,(?! (?:{INSTRUMENT}, )*{INSTRUMENT} and )", window)[-1]
    offset = moment.start() - len(before)
    if subjects := list(re.finditer(_SUBJECT, before)):
        subject = _subject(subjects[-1], before, offset)
        is_near = len(subject.verb.split()) <= _MAX_VERB_WORDS and not re.search(_NEW_TOPIC, subject.verb)
        return subject if is_near else None
    if last_players and re.fullmatch(rf" ?(?:and|then|but) (?:then )?(?:\w+ )?(?:{_LEAVES}|{_ENTERS}).*", before):
        # "Drums come in at 0:20 and drop out at 1:00"
        return Subject((offset, moment.start()), players=last_players, verb=before)
    if before.strip().removeprefix("and").removesuffix("then").strip():
        return None
    after = re.match(rf"[,:]?(?:(?! (?:and|then) at )[^,;.!?{BLANK}]){{0,80}}", reading.text[moment.end() :][:90])
    assert after
    first = re.search(_SUBJECT, after[0])
    if first is None:
        return None
    end = first.end() + len(re.split(_NEW_TOPIC, after[0][first.end() :])[0])
    return _subject(first, after[0][:end], moment.end())


def _subject(match: re.Match[str], clause: str, offset: int) -> Subject:
    lead, verb = " ".join(clause[: match.start()].split()[-3:]), clause[match.end() :]
    if match["part"]:
        return Subject((offset + match.start(), offset + match.end("part")), part_in(match), lead=lead, verb=verb)
    players = tuple(choices_in(match["players"], BANNABLE_NAMES))
    span = (offset + match.start(), offset + len(clause.rstrip()))
    return Subject(span, None, players, lead, verb, bool(match["no"]), bool(match["only"]))
