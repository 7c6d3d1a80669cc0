"""Cutting a prompt into clauses, each about one moment at most: "the drums drop out at 1:00"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ...layout import bar_seconds
from ...layout.time import COMMON_TIME
from ..constraints import END, START, Place, Setting
from .parts import Named
from .tokens import Match, Phrase, Token

MIDDLE = "middle"
_TIME = "[CLOCK LENGTH BAR]"
_ROUGHLY = "[PREP DET FILLER]{0,3}"
_AT_A_TIME = (
    f"(?P<when> PREP)? {_ROUGHLY} (?P<edge> ORDINAL) (?P<span> LENGTH) | (?P<left> LENGTH) PREP DET EDGE"
    "| (?P<opening> (?: OPENS | ^ (?= .{1,8} THEN)) LENGTH) (?= FILLER [ONLY WORD QUIET LOUD]{0,2} PLAYER)"
    f"| (?P<prep> PREP {_ROUGHLY})? (?P<bare> NUMBER [DASH TO AND]?)? (?P<time> {_TIME})"
    f"(?: (?P<to> (?: [DASH TO PREP] {_TIME} | CLOCK) (?! SECTION))"
    f"| (?P<again> (?: COMMA {_TIME})* COMMA? AND {_ROUGHLY} {_TIME}))?"
)
_PLACE = "(?: FILLER? DET? WORD? (?: SECTION | EDGE | (?<= DET) ENTERS ) )"
_AT_A_PLACE = (
    f"(?P<when> PREP) (?P<places> {_PLACE}"
    f"(?: (?: COMMA {_PLACE})* COMMA? [AND OR] {_PLACE} (?= [COMMA STOP ONLY] | $))?)"
    "(?: ENTERS (?= [COMMA STOP] | $))? | [OPENS CLOSES] | EDGE"
)
_NOUN = "(?: (?= [^ COMMA]) DET? [WORD QUIET LOUD PLAYER SECTION]{1,5} )"
_LIST = f"(?: [PLAYER SECTION] | NO [DET FILLER]* WORD) WORD{{0,2}} (?: COMMA {_NOUN}){{1,16}} COMMA? [AND OR] (?! NO)"
_BAN_HEADING = "^ [FILLER WORD TO]{0,3} NO (?: [WORD FILLER PREP]{0,2} COLON | FILLER{0,2}) $"
_PREDICATE = ("MOMENT", "ENTERS", "LEAVES")
_ADJECTIVE_ENDINGS = ("y", "ed", "ive", "ful", "ous", "ic", "al")
_SYNONYMS = {"till": "until", "til": "until", "up": "until", "but": "except", "other": "except", "apart": "except"}
_SYNONYMS |= {"outside": "except", "once": "from", "when": "at", "by": "at", "@": "at", "between": "from"}
_SYNONYMS |= dict.fromkeys(("on", "during", "through", "throughout", "under", "beneath", "across", "behind"), "in")
_SYNONYMS |= dict.fromkeys(("around", "about", "towards", "toward", "~"), "near")


@dataclass(frozen=True)
class Moment:
    when: str  # a preposition of _SYNONYMS' kind, or "with" where the words say only who is heard there
    places: tuple[Place, ...]  # none if it cannot be placed, as a bar cannot without a tempo
    sections: tuple[Named, ...] = ()

    @property
    def is_placed(self) -> bool:
        return bool(self.places) and Place(MIDDLE) not in self.places

    @property
    def is_a_time(self) -> bool:
        return bool(self.places) and not self.places[0].name


@dataclass
class Clause:
    words: Phrase
    heading: "Clause | None" = None  # "Verse:" or "Exclude:", which reaches to the end of its sentence or its list
    earlier: list["Clause"] = field(default_factory=list)  # the last few of its sentence
    following: Phrase = field(default_factory=Phrase)  # the next in its sentence

    @property
    def is_a_ban(self) -> bool:
        """Whether it heads a list of what is unwanted: "Exclude:", "Things to avoid"."""
        return bool(self.words.first(_BAN_HEADING)) and self.words.text not in ("no", "not", "never", "nothing")


class Clock:
    """Turns bars, and times from the end, into seconds."""

    def __init__(self, settings: list[Setting]) -> None:
        known = {setting.name: setting.value for setting in reversed(settings)}
        self.duration_s: float | None = known.get("duration_s")
        self._bar_s = known.get("bpm") and bar_seconds(known["bpm"], known.get("time_signature", COMMON_TIME))
        self.counted_bars = False

    def seconds(self, token: Token) -> float | None:
        time_s, n_bars = token.value
        if n_bars is None or not self._bar_s:
            return time_s
        self.counted_bars = True
        return round(n_bars * self._bar_s, 6)


def with_moments(phrase: Phrase, clock: Clock) -> Phrase:
    phrase = phrase.merged(_AT_A_TIME, "MOMENT", lambda match: _at_a_time(match, clock))
    phrase = phrase.merged(_AT_A_PLACE, "MOMENT", lambda match: _at_a_place(match, clock))
    return phrase.merged(
        "THERE", "MOMENT", lambda match: next((t.value for t in match.before(24).of("MOMENT")[::-1]), None)
    )


def _at_a_time(match: Match, clock: Clock) -> Moment | None:
    """None for what is a length, and no moment."""
    if length := match["span"] or match["left"] or match["opening"].of("LENGTH"):
        span_s, end_s = clock.seconds(length[0]), clock.duration_s
        if match["opening"] or (match["edge"] and match["edge"][0].value == 1):
            return Moment("in", (Place(start_s=0, end_s=span_s),) if span_s else ())
        if not (span_s and end_s and span_s < end_s) or (match["left"] and not match[0].text.endswith("end")):
            return Moment("in", ())
        return Moment("in", (Place(start_s=end_s - span_s, end_s=end_s if match["span"] else None),))
    preps, after, before = [_when(token) for token in match["prep"].of("PREP")], match.after(1), match.before(4)
    when = next((each for each in preps if each in ("until", "before", "after", "from", "at")), "")
    when = when or ("at" if match["prep"].text == "on" and match["time"].of("CLOCK") else "")  # "it lands on 0:20"
    verb = before.first("(?: [SECTION ENTERS LEAVES FADES OUT] | [ENTERS NO] DET? WORD? PLAYER) $")
    is_range = match["to"] and match["time"].of("CLOCK")
    is_in_a_timeline = Phrase(match.before(12) + match.after(12)).first("(?: ^ | [STOP COMMA]) CLOCK")
    is_first = match["time"].of("CLOCK") and not before.first("[^ STOP COMMA] $") and after.first("[^ COMMA STOP]")
    opens = is_first and (is_in_a_timeline or after.of("COLON", "DASH", "PLAYER"))
    is_elapsed = after.text == "in" and not match.after(2).first("PREP [^ COMMA STOP]")
    is_near = verb and not after.of("SIZE") and "for" not in preps and (preps or match["time"].of("CLOCK"))
    if re.search(r"\ban?$", match["prep"].text) and after.text != "mark":
        return None  # "I am after a 40-second cue"
    if not (when or is_range or opens or is_elapsed or is_near or after.text == "mark" or match["time"].of("BAR")):
        return None
    times_s = [clock.seconds(token) for token in match[0].of("CLOCK", "LENGTH", "BAR")]
    known_s = [time_s for time_s in times_s if time_s is not None]
    if match["bare"] and known_s:  # "from 10 to 20 seconds"
        known_s.insert(0, match["bare"][0].value * (60 if "min" in match["time"].text else 1))
    if None in times_s or known_s != sorted(set(known_s)):
        return Moment(when, ())
    if len(known_s) == 2 and (not match["again"] or when == "from"):
        return Moment("in", (Place(start_s=known_s[0], end_s=known_s[1]),))
    return Moment(when or "at", tuple(Place(start_s=time_s) for time_s in known_s))


def _at_a_place(match: Match, clock: Clock) -> Moment | None:
    words = match["places"] or match[0]
    if words.of("OPENS", "CLOSES"):
        return Moment("with", (Place(START if words.of("OPENS") else END),))
    if words.text.endswith("way"):
        return Moment("at", (Place(start_s=clock.duration_s / 2) if clock.duration_s else Place(MIDDLE),))
    when, sections = _when(match["when"][0]) if match["when"] else "", [each.value for each in words.of("SECTION")]
    if not when or (words.of("ENTERS") and not words.text.endswith(("start", "beginning"))):
        return None
    edges = (token.text for token in words.of("EDGE", "ENTERS"))
    names = [MIDDLE if "middle" in text else END if "end" in text else START for text in edges]
    return Moment(when, (*(each.place for each in sections), *map(Place, names)), tuple(sections))


def _when(token: Token) -> str:
    return _SYNONYMS.get(token.text.split()[0], token.text.split()[0])


def clauses_of(phrase: Phrase) -> Iterator[Clause]:
    heading, is_list = None, False
    for match in phrase.find("(?P<sentence> [^ STOP]*) STOP?"):
        earlier: list[Clause] = []
        heading = heading if is_list and match["sentence"] else None
        for words, following in pairwise([*_split(match["sentence"]), Phrase()]):
            clause = Clause(words, heading, earlier[-3:], following)
            is_a_line = clause.is_a_ban and len(words) == len(match["sentence"]) and match[0][-1].text == "\n"
            if is_a_line or words.of("COLON") or words.first("^ NUMBER? [SECTION MOMENT] DASH $") or _is_timed(words):
                heading, clause = Clause(words), replace(clause, heading=None)
                is_list = words[-1] is match["sentence"][-1]  # its items are on the lines below
            earlier.append(clause)
            yield clause


def _is_timed(words: Phrase) -> bool:
    return any(token.value.is_timed for token in words.of("SECTION"))


def _split(sentence: Phrase) -> Iterator[Phrase]:
    in_lists = {token for match in sentence.find(_LIST) for token in match[0]}
    for match in sentence.find("[DET NO WITH] (?P<adjective> [WORD QUIET LOUD]) COMMA [WORD QUIET LOUD]"):
        if match["adjective"].text.endswith(_ADJECTIVE_ENDINGS) or not match["adjective"].of("WORD"):
            in_lists.update(match[0])  # "a clean, bright piano"
    cuts = {0, len(sentence)}
    for match in sentence.find("COMMA | DASH | COLON (?! [OUT NO] (?: COMMA | $))"):
        if match[0][0] not in in_lists:
            cuts.add(match.end)
    cuts |= {
        match.start
        for match in sentence.find(
            "[BUT THEN] (?! ONLY) | AND? SAME | (?<! ^) (?<! [FILLER TO NO]) NO COLON | WITH DET? WORD? UNREAD"
        )
    }
    cuts |= {match.start for match in sentence.find("SECTION") if _is_timed(match[0]) and match.before(4).of("SECTION")}
    carried = Phrase()
    for start, end in pairwise(sorted(cuts)):
        piece = Phrase([*carried, *sentence[start:end]])
        # "At 0:30, the drums come in"
        carried = piece if piece.first("^ [AND THEN BUT]? MOMENT FILLER? COMMA $") and end < len(sentence) else Phrase()
        yield from () if carried else _split_at_and(piece)


def _split_at_and(piece: Phrase) -> Iterator[Phrase]:
    """ "And" starts a clause where each side says something of its own, and otherwise joins a list."""
    start, joints = 0, [match.start for match in piece.find("[AND WITH]")]
    for joint, following in pairwise([*joints, len(piece)]):
        left, right = Phrase(piece[max(start, joint - 12) : joint]), Phrase(piece[joint:][:12])
        is_said = left.of("PLAYER", "SECTION") and left.of("MOMENT", "ENTERS", "LEAVES")
        # "Piano in the intro with no drums" is one thought.
        is_next = Phrase(piece[joint:following]).of(*_PREDICATE, *(("NO", "OUT") if right.first("^ AND") else ()))
        is_new_subject = left.of("NO") and right.first("^ AND (?: NO | DET WORD? [PLAYER SECTION] [FILLER ENTERS])")
        if is_new_subject or (is_said and (is_next or (left[-1].kind == "MOMENT" and right.first("^ AND")))):
            yield Phrase(piece[start:joint])
            start = joint
    yield Phrase(piece[start:])
