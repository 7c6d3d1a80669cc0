"""What a clause has players do at a moment: "no drums until the chorus", "strings only in the bridge"."""

import re
from dataclasses import replace

from ..constraints import END, START, Action, Choice, Cue, Place
from .clauses import Clause, Moment
from .stance import Stance
from .tokens import Phrase

_BESIDE_A_SECTION = "PLAYER OUT? ONLY? WORD? SECTION | ^ [AND BUT THEN]? FILLER? DET? WORD? SECTION (?! [AND OR COMMA])"
_LEVEL = "^ [AND THEN BUT FILLER WORD]* (?P<level> [QUIET LOUD]) (?! [WORD QUIET LOUD]{0,2} [PLAYER SECTION])"


def moment_of_players(clause: Clause, stance: Stance) -> Moment | None:
    """The clause's own, or that of the section which it is about, or its heading's."""
    words = clause.words
    moment = min((token.value for token in words.of("MOMENT")), key=lambda each: bool(each.sections), default=None)
    if moment and (words.of("ENTERS", "LEAVES", "NO") or not stance.wanted.of("SECTION")):
        return moment
    if moment and moment.is_a_time:  # "at 1:00 the brass leads into the climax"
        return Moment("with", moment.places)
    beside = Phrase(token for match in words.find(_BESIDE_A_SECTION) for token in match[0] if token in stance.wanted)
    for token in beside.of("SECTION") or (clause.heading.words.of("SECTION", "MOMENT") if clause.heading else ()):
        return Moment("with", token.value.places if token.kind == "MOMENT" else (token.value.place,))
    for token in clause.earlier[-1].words.of("MOMENT") if clause.earlier and words.first("^ THEN") else ():
        if token.value.is_a_time and token.value.places[0].end_s:  # "piano for the first 20 s, then drums"
            return Moment("at", (Place(start_s=token.value.places[0].end_s),))
    return None


def level_at(moment: Moment, words: Phrase) -> list[Cue]:
    level = words.first(_LEVEL)
    if not (level and moment.is_placed and moment.when in ("with", "in", "at", "until")):
        return []
    action: Action = "quiet" if level["level"].of("QUIET") else "loud"
    return [Cue(action, (), moment.places, "before" if moment.when == "until" else "in")]


def cues_at(moment: Moment, words: Phrase, players: tuple[Choice, ...], is_negated: bool, is_alone: bool) -> list[Cue]:
    """Nothing if the clause is not understood."""
    when, places = moment.when, moment.places
    if not moment.is_placed or re.search(r"\b(?:get|grow|become|turn)s? \w+er\b", words.text):
        return []
    if when != "with" and words.first("PLAYER FILLER+ WORD MOMENT") and re.search(r"\b(?:is|are|be) ", words.text):
        return []  # "the guitar is done at 0:20" may be an entry or an exit
    if when == "from" and places[0].name and is_negated and not re.search(r"\bno\b|\bon(?:wards?)?\b", words.text):
        when = "in"  # "remove the drums from the verses"
    if when == "after" and places[0].name:
        places = tuple(replace(place, shift=1) for place in places)
    cue, is_point = Cue("plays", players, places), moment.is_a_time and places[0].end_s is None
    fades = words.of("FADES", "EDGE").text
    leaves = bool(words.of("LEAVES") or (when != "with" and re.search(r"out|away|\bends?\b", fades)))
    enters = bool(words.of("ENTERS") or words.first("PLAYER PREP MOMENT") or fades.endswith(" in"))
    is_absent = is_negated or (leaves and not words.of("NO"))
    if when == "with":
        return [replace(cue, action="rests" if is_absent else "plays alone" if is_alone else "plays")]
    says_only = (
        words.first("PLAYER .* ONLY [FILLER ENTERS WORD]{0,2} MOMENT | MOMENT ONLY COMMA? $")
        and "alone" not in words.text
    )
    is_confined, confined = says_only or words.of("WAITS"), [cue, replace(cue, action="rests", extent="outside")]
    throughout = [Cue("plays", (choice,)) for choice in players]
    if when == "except":
        return confined if is_absent else [replace(cue, action="rests"), *throughout]
    if when in ("until", "before") and places == (Place(END),) and not (is_absent or is_alone or words.of("WAITS")):
        return throughout
    if when == "before" and not (is_point or is_negated or is_alone):
        return [Cue("rests" if is_absent else "plays", players, tuple(replace(place, shift=-1) for place in places))]
    if when in ("until", "before"):
        if is_absent or words.of("WAITS"):
            return [replace(cue, action="enters")]
        if is_alone or is_confined:
            return [replace(cue, action="plays alone", extent="before")]
        return [] if enters else [replace(cue, extent="before"), replace(cue, action="leaves")]
    is_lasting = is_point or when in ("from", "after")
    if is_absent:
        stays_out = (is_lasting or (when == "at" and leaves)) and places != (Place(START),)
        return [replace(cue, action="leaves" if stays_out else "rests")]
    if is_confined and not (is_lasting or enters):
        return confined
    if is_alone and not is_confined:
        return [replace(cue, action="plays alone", extent="from" if when in ("from", "after") else "in")]
    is_entry = (is_lasting or (enters and not places[0].end_s)) and places != (Place(START),)
    return [replace(cue, action="enters") if is_entry else cue]
