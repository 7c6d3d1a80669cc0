"""The instruments, sections, events and lengths that an English prompt names.

The most specific phrases are read first and blanked out, so "drums drop out at 1:00" is neither a drop nor a length.
What is left at the end and still looks like a request is noted as unread.
"""

import re
from collections.abc import Callable

from ..constraints import Choice, Part
from .cues import ORDINAL, read_arrangements, read_cue, read_energies, take_places
from .events import read_event, read_timeline, take_times
from .numbers import number_in, seconds_in
from .reading import BLANK, Phrases, Reading
from .subjects import Subject, subject_of
from .words import (
    ANY_PART,
    BANNABLE,
    BANNABLE_NAMES,
    BARS,
    INSTRUMENT,
    LENGTH,
    LOUD,
    NO,
    NOT_A_LENGTH,
    ONLY,
    PART,
    PART_NAME,
    PLAYERS,
    QUIET,
    bars_in,
    choices_in,
    list_of,
    part_in,
    sized,
)

_MomentReader = Callable[[Reading, re.Match[str], Subject | None], bool]
_BAN_ITEM = rf"(?:{ANY_PART}|{BANNABLE}\b)"
# "No drums, bass or guitar" bans all three. In "no drums, piano and strings" the comma starts a new thought.
_BAN_LIST = (
    rf"{_BAN_ITEM}(?:(?:, {_BAN_ITEM}){{1,12}},?(?= n?or ))?"
    rf"(?:(?: (?:and|n?or|&) | ?/ ?)(?:an? |the |any )?{_BAN_ITEM}){{0,12}}"
)
_DESCRIPTION = rf"(?:(?:{QUIET}|{LOUD}|_+) ){{0,2}}"
_VAGUE_MOMENT = (
    r"half ?way|mid ?way|later\b|eventually|(?:until|till) \w+"
    r"|(?:in|at|for|during|from|before|after|towards?|near|by) the "
    rf"(?:(?:last|final) {LENGTH}|{ORDINAL} (?:half|third|part|section|minute|bar|few)|middle\b|end\b(?! of))"
)
_LOOKS_LIKE_A_REQUEST = (
    r"(?:no|not(?! only| just)|without|avoid|never|don'?t|except|sans|ohne|senza|s[ie][nm](?= (?:bat|guit|vo[cz]))) \w",
    r"(?:(?:come|kick)s? in|enters?|joins?|(?:drop|cut)s? out|fade[sd]? ?(?:in|out)|fading out)\b",
    r"(?:key|tempo|time signature|met(?:er|re)) changes?|changes? (?:of |the )?(?:key|tempo)|modulat(?:es|ing|ion) to",
    r"speed(?:s|ing)? up|slow(?:s|ing)? down|accelerando|ritardando|rallentando|gets? (?:faster|slower)",
    r"dorian|phrygian|(?:mixo)?lydian|locrian|(?:[abc] ?){3,8} (?:form|structure)",
    rf"(?:{ORDINAL}|(?:followed by|(?:end|finish)\w* (?:with|on))(?: an?| the)?)(?: \w+)? (?!outro){PART_NAME}",
    rf"{PART_NAME} (?:twice|\w+ times|x ?[2-9])|(?:short|long|brief|extended) {PART_NAME}",
    r"\d+ ?(?:ms\b|min|se[cgk]|beats\b(?! (?:per|a) minute))|\d+'\d\d|(?:bar|measure)s? \d|[a-z]+ty(?: \w+)? bpm",
)
_OTHER_SCRIPT = r"[^\W\d\x00-\u024f\u1e00-\u1eff]{2,}"


def read_phrases(prompt: str) -> Phrases:
    reading = Reading(prompt)
    found = reading.found
    read_energies(reading)
    timeline_end_s = _read_moments(reading)
    read_arrangements(reading)
    _read_bans(reading)
    _read_form(reading)
    _read_lengths(reading)
    if timeline_end_s and not (found.lengths_s or found.lengths_in_bars):
        found.lengths_s.append(timeline_end_s)
    reading.take(rf"about (?:(?! with | featuring | on )[^,.;{BLANK}])*")  # a song's topic: "about a bridge"
    _read_exclusives(reading)
    for match in (*reading.find("|".join(_LOOKS_LIKE_A_REQUEST)), *re.finditer(_OTHER_SCRIPT, reading.text)):
        reading.note_unread(*match.span())
    _read_wishes(reading)
    found.caption = reading.caption()
    return found


def _read_moments(reading: Reading) -> float | None:
    """Returns where a timeline ends, if the prompt has one."""
    moments: list[tuple[re.Match[str], _MomentReader]] = [(moment, read_cue) for moment in take_places(reading)]
    moments += [(moment, read_event) for moment in take_times(reading)]
    timeline_end_s = read_timeline(reading)
    moments += [(moment, lambda _, __, subject: subject is None) for moment in reading.take(_VAGUE_MOMENT)]
    players: tuple[Choice, ...] = ()
    for moment, read in sorted(moments, key=lambda each: each[0].start()):
        subject = subject_of(reading, moment, players)
        players = subject.players if subject else ()
        if not read(reading, moment, subject):
            reading.note_unread(*moment.span())
            if subject and subject.players:
                reading.blank(*subject.span)  # or "no drums in the last chorus" would ban them from the song
                reading.found.instruments += () if subject.is_negated or subject.has_doubtful_negation else players
    return timeline_end_s


def _read_bans(reading: Reading) -> None:
    found = reading.found
    bans = reading.take(rf"(?:with )?without (?P<items>{list_of(_BAN_ITEM)})")
    bans += reading.take(rf"{NO} (?P<items>{_BAN_LIST})(?: at all)?")
    bans += reading.take(rf"(?P<items>{BANNABLE})(?: ?less| free)\b")
    for ban in bans:
        parts = map(part_in, re.finditer(rf"\b{PART}", ban["items"]))
        found.banned_labels |= {"build" if part.is_drop else part.label for part in parts}
        found.banned_instruments.update(*choices_in(re.sub(rf"\b{PART}", "", ban["items"]), BANNABLE_NAMES))
    # "No heavy drums" neither bans drums nor asks for them.
    doubtful = reading.take(rf"(?:(?:no|without|avoid) (?!instrument)[a-z]+|not too \w+|less|fewer) {INSTRUMENT}")
    for match in doubtful:
        reading.note_unread(*match.span())
    others = reading.take(r"(?:and |with )?(?:nothing else|no other instruments?)(?! (?:but|except|other))")
    found.exclusive = bool(others)
    for match in (*bans, *doubtful, *others):
        reading.keep_from_caption(*match.span())


def _read_form(reading: Reading) -> None:
    """Three or more sections in a row."""
    suffix = rf"(?: [1-9]\b(?! ?(?:bar|measure|min|sec)))?(?: x ?[2-4]\b)?(?: \({LENGTH}\)|:? {BARS}(?=,|$))?"
    item = rf"(?:{LENGTH} )?{_DESCRIPTION}{ANY_PART}(?<!es)(?<![^u]s){suffix}"
    for match in reading.find(rf"{item}(?:[][ ,>/|]+(?:(?:and )?then )?{item}){{2,}}(?:,? and (?:an? )?{item})?"):
        names = list(re.finditer(rf"\b(?:(?P<length>{LENGTH}) )?{_DESCRIPTION}{PART}(?P<suffix>{suffix})", match[0]))
        parts = []
        for name in names:
            size, times = re.search(LENGTH, name["suffix"]), re.search(r"x ?(\d)", name["suffix"])
            parts += [sized(part_in(name), size and size[0])] * (int(times[1]) if times else 1)
        if _is_an_order(match[0], parts):
            reading.found.form += parts
            reading.blank(*match.span())


def _is_an_order(words: str, parts: list[Part]) -> bool:
    """Or else they are a list of features, as in "big chorus, guitar solo, breakdown"."""
    labels = [part.label for part in parts]
    if len(set(labels)) < len(labels) or re.search(r">|\bthen\b", words):
        return True
    is_plain = not re.search(rf"\b(?:and\b|{QUIET}|{LOUD}|{INSTRUMENT})|_", words)
    is_whole = (labels[0], labels[-1]) == ("intro", "outro")
    return (is_plain or is_whole) and not {"verse", "chorus", "hook"}.isdisjoint(labels)


def _read_lengths(reading: Reading) -> None:
    found, length = reading.found, rf"(?P<length>{LENGTH})"
    for pattern in (
        rf"{length}(?: long| of)? {_DESCRIPTION}{PART}(?! {INSTRUMENT})",
        rf"{PART}(?:(?: (?:of|lasting|lasts|is|should (?:be|last))|:) | \(| (?={BARS})){length}",
    ):
        found.sections += map(part_in, reading.take(pattern))
    for match in reading.take(rf"(?:every|each|first|the last|final|after) {LENGTH}|{LENGTH} (?:of )?(?:fade|silence)"):
        reading.note_unread(*match.span())
    reading.take(rf"{length} (?:chord|phrase|progression|pattern|riff|motif|melody|reverb|delay|decay)")
    for match in reading.take(rf"(?P<lead>lasting |for |length:? |duration:? )?{length}(?P<long> long)?"):
        if (n_bars := bars_in(match["length"])) is not None:
            found.lengths_in_bars.append(n_bars)
        elif match["long"] or match["lead"] not in (None, "for ") or not re.fullmatch(NOT_A_LENGTH, match["length"]):
            found.lengths_s.append(seconds_in(match["length"]))
    for match in reading.take(r"(?:length|duration) ?[:=] ?(?P<seconds>[0-9]{1,6})(?= ?(?:$|[,;]))"):
        found.lengths_s.append(float(match["seconds"]))


def _read_exclusives(reading: Reading) -> None:
    found = reading.found
    is_accompanied = re.search(r"\b(?:orchestra|band|ensemble|accompani|backing)", reading.text)
    for match in reading.take(
        rf"{ONLY} (?:an? |the |on |with |uses? )?{PLAYERS}|{PLAYERS} (?:only|alone)\b|solo {INSTRUMENT}"
    ):
        found.instruments += choices_in(match[0])
        found.exclusive |= not (is_accompanied and match[0].startswith("solo"))


def _read_wishes(reading: Reading) -> None:
    found = reading.found
    for match in reading.take(
        rf"(?P<n>one|single|(?:two|three|four|[2-4])(?= [\w ]{{1,30}}?s\b)) {_DESCRIPTION}{PART}"
    ):
        part = part_in(match)
        found.sections.append(part)
        found.counts[part.bare] = 1 if match["n"] == "single" else round(number_in(match["n"]))
        found.counted_labels |= set() if part.is_drop else {part.label}
    for match in reading.take(PART):
        # Several names are everyday verbs too: "strings that build slowly".
        earlier = match.string[max(0, match.start() - 40) : match.start("part")]
        is_noun = re.search(r"(?:\b(?:an?|the|with) (?:(?!that|which|to)\w+(?<!s) ){0,2}|, |^)$", earlier)
        if is_noun or match["player"] or not re.fullmatch(r"(?:build|drop|transition|hook|solo)s?", match["part"]):
            found.sections.append(part_in(match))
    found.instruments += choices_in(reading.text)
