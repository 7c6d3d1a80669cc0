"""What a prompt ties to a section: "no drums until the chorus", "a piano intro", "quiet verses"."""

import re
from dataclasses import replace

from ..constraints import END, START, Action, Cue, Event, Extent, Place
from .numbers import TIME, seconds_in
from .reading import Reading
from .subjects import Subject
from .words import (
    ANY_PART,
    BANNABLE,
    BANNABLE_NAMES,
    INSTRUMENT,
    LENGTH,
    LOUD,
    NO,
    ONLY,
    PART,
    PLAYERS,
    QUIET,
    choices_in,
    part_in,
)

_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
ORDINAL = rf"(?:{'|'.join(_ORDINALS)}|last|final)"
_NUMBERED = r"[1-4]\b(?![:./,]\d| ?(?:min|sec|bars?|measures?))"
_EDGE = r"the (?:very )?(?:start|beginning|opening|end|ending)\b(?: of the (?:song|track|piece)\b|(?! of\b))"
_PLACE = (
    rf"(?:(?:(?:all )?the |each |every |all |both )?(?:{ORDINAL} )?(?:(?<=the ){LENGTH} )?(?:(?:{QUIET}|{LOUD}) )?"
    rf"{ANY_PART}(?! (?:of|out|{INSTRUMENT})\b)(?: {_NUMBERED})?|{_EDGE})"
)
_BEFORE = ("until", "till", "til", "up to", "before")
_Rules = list[tuple[Action, Extent]]


def take_places(reading: Reading) -> list[re.Match[str]]:
    return reading.take(
        r"(?P<when>(?:except|but not|other than|apart from|outside)(?: (?:in|for|during|on|at|of))?"
        r"|in|on|at|during|for|through(?:out)?|from|when|once|until|till?|before|after)"
        rf" (?P<places>{_PLACE}(?:(?:, {_PLACE}){{0,8}},? (?:and|or) {_PLACE}(?= ?(?:$|[,.;]|only)))?|(?<=at )first)"
        r"(?: (?:hits|starts|begins|arrives|(?:comes|kicks) in)\b)?"
        rf"(?: at (?P<time>{TIME}))?(?P<only> only(?= ?(?:$|[,.;]|and )))?"
    )


def read_cue(reading: Reading, moment: re.Match[str], subject: Subject | None) -> bool:
    """Returns whether the moment is understood."""
    places, is_last = _read_places(reading, moment)
    when, names = moment["when"], {place.name for place in places}
    before = reading.text[max(0, moment.start() - 40) : moment.start()]
    if subject is None:
        level = re.search(rf"\b(?:{QUIET}|{LOUD}) $", before)
        if level and when in ("in", "on", "at", "during") and not (is_last or any(each.number for each in places)):
            return all([_set_energy(reading, name, level[0]) for name in names])  # noqa: C419
        return when == "for"  # "music for the intro"
    if subject.part:
        is_implied = (subject.part.label, when, names) in (("build", "before", {"drop"}), ("intro", "at", {START}))
        return is_implied or (subject.part.label == "outro" and names == {END})
    rules = _rules(subject, when, names, bool(moment["only"]))
    if when == "before" and names == {"drop"} and not (subject.is_absent or subject.waits or subject.is_alone):
        places, rules = (Place("build"),), [("plays", "in")]
    # While a section is written, nobody knows whether it will be the last of its kind. Playing in all of them is safe.
    if not rules or subject.has_doubtful_negation or (is_last and rules != [("plays", "in")]):
        return False
    if subject.says(r"\b(?:back|return)"):
        _make_exits_brief(reading, subject)
    reading.found.cues += [Cue(subject.players, action, extent, places) for action, extent in rules]
    if any(extent not in ("in", "outside") for _, extent in rules) or (subject.leaves and not subject.is_negated):
        reading.found.instruments += subject.players  # an entry or an exit is of something that plays otherwise
    reading.blank(*subject.span)
    if subject.is_negated:
        reading.keep_from_caption(min(subject.span[0], moment.start()), max(subject.span[1], moment.end()))
    return not re.search(r"\b(?:get|grow|become|turn)|(?:loud|soft|quiet|fast|slow|busi|heavi)er\b", subject.verb)


def _rules(subject: Subject, when: str, names: set[str], only_there: bool) -> _Rules:
    confined: _Rules = [("plays", "in"), ("rests", "outside")]
    entry: _Rules = [("rests", "before"), ("plays", "in")]
    says_only = only_there or re.search(r"\bonly\b", subject.verb)
    if when.startswith(("except", "but", "other", "apart", "outside")):
        return confined if subject.is_absent else [("rests", "in"), ("plays", "outside")]
    if when in _BEFORE:
        if subject.is_negated or subject.waits or (subject.leaves and when != "before"):
            return entry
        if subject.is_alone or says_only:
            return [("plays alone", "before")]
        if when == "before" or subject.enters:
            return []
        return [("plays", "in")] if END in names else [("plays", "before"), ("rests", "from")]
    if subject.is_alone or re.search(r"\balone\b", subject.verb):
        return [("plays alone", "after" if when == "after" else "from" if when == "from" else "in")]
    if subject.says(r"\b(?:back|return)") and not subject.waits:
        return [("plays", "next" if when == "after" else "in")]
    if when == "after":
        return [("plays", "in"), ("rests", "after")] if subject.is_absent else [("rests", "through"), ("plays", "next")]
    if subject.is_absent or (subject.waits and not subject.says(r"\bsave\b")):
        is_for_good = when in ("from", "once") or (when in ("at", "when") and subject.leaves)
        return [("plays", "before"), ("rests", "from")] if is_for_good and START not in names else [("rests", "in")]
    if subject.enters or when in ("from", "when", "once"):
        return entry
    return confined if says_only or subject.waits else [("plays", "in")]


def _make_exits_brief(reading: Reading, subject: Subject) -> None:
    """Players that come back had left for one section only."""
    reading.found.cues = [
        replace(cue, extent="in")
        if (cue.players, cue.action, cue.extent) == (subject.players, "rests", "from")
        else cue
        for cue in reading.found.cues
    ]


def _read_places(reading: Reading, moment: re.Match[str]) -> tuple[tuple[Place, ...], bool]:
    """The places, whose sections the song now has to have, and whether one is the last of its kind."""
    text, places, is_last = moment["places"], [], False
    for match in re.finditer(
        rf"\b(?:(?P<ordinal>{ORDINAL}) )?(?:(?P<length>{LENGTH}) )?(?:(?:{QUIET}|{LOUD}) )?{PART}(?: (?P<n>[1-4])\b)?",
        text,
    ):
        part, number = part_in(match), int(match["n"]) if match["n"] else _ORDINALS.get(match["ordinal"])
        is_last |= match["ordinal"] in ("last", "final")
        places.append(Place(str(part), number))
        reading.found.sections.append(part)
        reading.found.counts[part.bare] = max(reading.found.counts[part.bare], number or 1)
    if moment["time"] and places:
        reading.found.events.append(Event(seconds_in(moment["time"]), part))
    if text == "first" or re.search(r"start|beginning|opening", text):
        places.append(Place(START))
    if re.search(r"\bend", text):
        places.append(Place(END))
    return tuple(places), is_last


def read_energies(reading: Reading) -> None:
    level = rf"(?P<level>{QUIET}|{LOUD})"
    for pattern in (rf"(?<!\bno ){level} (?:{INSTRUMENT} )?{PART}", rf"{PART}(?::| is| are| should be) {level}"):
        for match in reading.find(pattern):
            is_another_noun = re.match(rf" {INSTRUMENT}", match.string[match.end() :][:30])  # "gentle solo piano"
            if not (is_another_noun or _set_energy(reading, str(part_in(match)), match["level"])):
                reading.note_unread(*match.span())


def _set_energy(reading: Reading, name: str, level: str) -> bool:
    energy = "low" if re.match(QUIET, level) else "high"
    return reading.found.energies.setdefault(name, energy) == energy


def read_arrangements(reading: Reading) -> None:
    """Players named beside a section, with no preposition that would make it a moment."""
    players = (
        rf"(?:(?P<no>{NO}) |(?P<only>{ONLY}|solo) )?(?:an? |the )?(?:(?:{QUIET}|{LOUD}) )?"
        rf"(?P<players>{PLAYERS})(?P<alone> only| alone| solo)?"
    )
    edge = r"(?:(?P<opens>(?:start|open|begin)(?:s|n?ing)?)|(?:end|close|finish)(?:e?s|ing)?)(?: off| out)? (?:with|on)"
    for match in reading.take(rf"{edge} (?:an? |the )?{players}(?! {ANY_PART})"):
        _arrange(reading, match, Place(START if match["opens"] else END))
        reading.found.instruments += [] if match["no"] else choices_in(match["players"])
    for match in reading.take(rf"(?:start|open|begin)(?:s|n?ing)? (?:with|on) (?:an? |the )?{PART}(?! {INSTRUMENT})"):
        reading.found.events.append(Event(0, part_in(match)))
    # The section's name stays, for the patterns that size it and count it.
    named = r"(?=intro|outro|verse|chorus|bridge|breakdown|interlude|hook)"
    for pattern in (
        rf"(?P<words>{players}) {named}{PART}",
        rf"(?P<words>(?P<players>{BANNABLE})(?P<no> ?less| free)) {PART}",
        rf"(?<!\bno ){PART}(?::| (?:with|has|have|featuring|features|is|on)|(?= without)) (?P<words>{players})",
    ):
        for match in reading.find(pattern):
            part = part_in(match)
            _arrange(reading, match, Place(str(part)), match.span("words"))
            reading.found.sections.append(part)
            reading.blank(*match.span("words"), filler="_")


def _arrange(reading: Reading, match: re.Match[str], place: Place, span: tuple[int, int] | None = None) -> None:
    groups = match.groupdict()
    action: Action = (
        "rests" if groups["no"] else "plays alone" if groups.get("only") or groups.get("alone") else "plays"
    )
    reading.found.cues.append(Cue(tuple(choices_in(match["players"], BANNABLE_NAMES)), action, "in", (place,)))
    if action == "rests":
        reading.keep_from_caption(*(span or match.span()))
