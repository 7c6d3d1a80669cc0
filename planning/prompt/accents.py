"""The hits and the sting that a prompt asks for: "hits at 0:08.2, 0:21.5 and 0:39", "end with a sting"."""

import re
from typing import NamedTuple

from ...layout import Marker
from ...layout.time import MAX_DURATION_S
from ..constraints import Hits, Sting
from .clauses import Clock
from .tokens import Match, Phrase, Token

_HIT = re.compile(
    r"(?:(?:orchestral? )?hit|slam|accent|impact|stab|boom|braa+m|punch|sync|cut|scene|hitpoint|marker)(?:e?s)?"
)
_STING = re.compile(r"sting(?:er)?s?|button")
_LINKS = re.compile(
    r"points?|changes?|(?:land|fall|come|happen|go|line|occur|need|time|place)(?:e?s|e?d|ing)?|up|these|times|precisely"
)
_TIME = "[CLOCK LENGTH BAR]"
_ROUGHLY = "[PREP DET FILLER AGAIN]{0,4}"
# Only "and" joins times of different kinds: in "hits at 0:08, 0:21, 60 seconds" the last is the length.
_TIMES = (
    "(?P<times> (?: CLOCK (?: FILLER? [COMMA STOP OR]? CLOCK)* | BAR (?: COMMA BAR)*"
    f"| (?: [NUMBER LENGTH] [COMMA OR])* (?: NUMBER COMMA? AND)? LENGTH (?: (?<= COMMA LENGTH) (?: COMMA CLOCK)+)? )"
    f" (?: FILLER? COMMA? [AND THEN] {_ROUGHLY} {_TIME})* )"
    "(?! [PART PLAYER SIZE] | [DASH COLON]? DET? [PART PLAYER] | TO [CLOCK LENGTH] )"
)
_DESCRIBED = "DET? NUMBER? [WORD QUIET LOUD SIZE ORDINAL PLAYER]{0,3}"
_OCCASION = "(?: [PREP DET] [DET WORD EDGE]{1,4} [ENTERS OPENS HIT]? )"  # "when the door opens"
_NAME_FIRST = (
    f"PLAYER? (?P<name> [HIT STING]) (?: (?: NUMBER | {_OCCASION} | [LINK FILLER ALWAYS TO ENTERS DET]{{0,5}} )"
    f" (?P<joint> [PREP COLON DASH THEN]) STOP? {_ROUGHLY} )? {_TIMES} FILLER?"
)
_TIME_FIRST = (
    f"(?: ^ | (?<= [COMMA STOP AND THEN])) {_ROUGHLY} (?P<times> {_TIME}) FILLER? (?P<pause> [COMMA COLON DASH])?"
    f" FILLER{{0,2}} {_DESCRIBED} (?P<name> [HIT STING]) (?! [PREP LINK]+ {_TIME})"
)
_TIME_EARLIER = (  # "the door slams at 0:14, so put a hit there"
    f"(?<= WORD) PREP (?P<times> {_TIME}) [COMMA BUT AND FILLER WORD LINK]{{1,4}} DET [QUIET LOUD]? (?P<name> HIT)"
    "(?= [COMMA STOP FILLER THERE] | PREP FILLER | $)"
)
_AT_THE_END = (
    f"ORDINAL (?P<last> LENGTH) [FILLER PREP]+ {_DESCRIBED} STING"
    "| STING FILLER* PREP DET ORDINAL (?P<within> LENGTH)"
    f"| (?: CLOSES | [EDGE WORD] [FILLER LINK] WITH) DET? (?P<size> LENGTH)? {_DESCRIBED} [STING HIT]"
    f"| {_DESCRIBED} STING (?: [LINK FILLER]* [PREP TO] DET? [EDGE WORD] | EDGE) | [ORDINAL EDGE WORD] STING"
)


class Accented(NamedTuple):
    """The value of an ACCENT token."""

    is_sting: bool
    times: Phrase
    from_end: Phrase


def with_accents(phrase: Phrase) -> Phrase:
    """Each hit or sting, with its times, as one ACCENT token."""
    kinds = {token: token.kind for token in phrase}
    for match in phrase.find("[PART WORD PLAYER]"):
        (token,) = match[0]
        if _STING.fullmatch(token.text):
            token.kind = "STING"
        elif _HIT.fullmatch(token.text) and not _is_a_verb(token, match.before(4)):
            token.kind = "HIT"
        elif _LINKS.fullmatch(token.text):
            token.kind = "LINK"
        elif token.text in ("another", "one"):
            token.kind = "AGAIN"
        elif token.text == "total":
            token.kind = "SIZE"
    for match in phrase.find("(?<= LENGTH COMMA) LENGTH"):  # in "8s, 21s, 60 seconds" the last is the length
        is_after_one = any(not token.text.endswith("s") for token in match.before(4).of("HIT", "STING"))
        units = {token.text.lstrip("0123456789. ") for token in (*match[0], match.before(2)[0])}
        if len(units) > 1 or is_after_one or match.before(3).first("^ AND"):
            match[0][0].kind = "OTHER"
    for pattern in (_TIME_FIRST, _NAME_FIRST, _TIME_EARLIER):
        phrase = phrase.merged(pattern, "ACCENT", _timed)
    phrase = phrase.merged(_AT_THE_END, "ACCENT", _at_the_end)
    for token in phrase:
        token.kind = kinds.get(token, token.kind)
    return phrase


def accent_of(token: Token, clock: Clock) -> Hits | Sting | None:
    """None if a time cannot be placed, as a bar cannot without a tempo."""
    is_sting, times, from_end = token.value
    if from_end and clock.duration_s and (span_s := clock.seconds(from_end[0])) and span_s < clock.duration_s:
        return Sting(round(clock.duration_s - span_s, 6))
    if not times:
        return Sting()
    if (times_s := _seconds(times, clock)) is None:
        return None
    return Sting(times_s[0]) if is_sting else Hits(tuple(map(Marker, times_s)))


def _seconds(times: Phrase, clock: Clock) -> list[float] | None:
    """In "8, 21 and 39 seconds" the last number's unit holds for all."""
    unit_s = 60 if "min" in times[-1].text else 1
    times_s = [token.value * unit_s if token.kind == "NUMBER" else clock.seconds(token) for token in times]
    known_s = [time_s for time_s in times_s if time_s is not None and time_s <= MAX_DURATION_S]
    return sorted(set(known_s)) if len(known_s) == len(times_s) else None


def _is_a_verb(token: Token, before: Phrase) -> bool:
    """ "The drop hits", "the bass hits" and "drums hit", but not "brass hits" or "a drum hit"."""
    if before.first("[PART NO] [FILLER ALWAYS TO]* $") and not before.text.endswith(("hit", "impact")):
        return True
    player = before.first("(?P<article> DET)? WORD? PLAYER (?P<modal> [FILLER ALWAYS TO]+)? $")
    if not player or not token.text.startswith(("hit", "cut")):
        return before.text.endswith(("music", "song", "track", "everything")) and token.text.startswith("cut")
    is_plural = not player["article"] and token.text == "hit" and re.search("[^s]s$", player[0].text)
    return bool(player["modal"] or player["article"].text == "the" or token.text.startswith("cut") or is_plural)


def _timed(match: Match) -> Accented | None:
    (name,), times = match["name"], match["times"].of("CLOCK", "LENGTH", "BAR", "NUMBER")
    if match[0][-1] is name:  # "at 0:21, a hit" and "0:21 hit", but not "2:30, a summer hit"
        is_placed = bool(match[0].of("PREP") or (times.of("CLOCK") and not match["pause"].of("COMMA")))
    else:
        joint = match["joint"].text
        is_placed = not re.search("for|in|until|before|from|then|later", joint) and bool(
            joint or times.of("CLOCK", "BAR")
        )
    if not is_placed:
        return None
    return Accented(name.kind == "STING" and len(times) == 1, times, Phrase())


def _at_the_end(match: Match) -> Accented | None:
    words = match[0]
    is_last = re.search(r"\b(?:last|final|end\w*|clos\w+|finish\w*|conclud\w+|wrap\w*)\b", words.text)
    if not is_last or match.before(4).first("NO [DET FILLER WORD HIT OR]* $"):
        return None
    return Accented(True, Phrase(), match["last"] or match["within"] or match["size"])
