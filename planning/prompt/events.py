"""What a prompt puts at a time: "drop at 0:42", "no bass until 0:30", "0:00-0:15 intro"."""

import re
from dataclasses import replace

from ..constraints import Event, Part
from .numbers import CLOCK, NUMBER, TIME, seconds_in
from .reading import Reading
from .subjects import Subject
from .words import PART, PART_NAME, part_in

_TIMED_VERB = rf"(?:{PART_NAME}|\b(?:in|out|enters?|starts?|hits?|stops?))"


def take_times(reading: Reading) -> list[re.Match[str]]:
    # "Around 2 minutes" is a length unless something happens then.
    for vague in reading.find(rf"{_TIMED_VERB} (?P<when>around|about|near|on|in|@ ?|~ ?)(?= ?{TIME}(?! long))"):
        if vague["when"] != "in" or vague[0].startswith(("drop", "climax")):
            reading.blank(*vague.span("when"), filler="@")
    return reading.take(
        r"(?:(?P<when>at|after|from|between|until|till?|before|by|(?:for|in|during) the first) |@+ ?)"
        r"(?:(?:about|around|roughly|approximately|exactly|the) |~)*"
        rf"(?P<time>{TIME}|{NUMBER}(?= ?(?:$|[,;])))"
        rf"(?:(?: (?:to|until) | +(?={CLOCK}))(?P<until>{TIME})"
        rf"|(?P<again>(?:, {TIME}){{0,30}},? and (?:again )?(?:at )?{TIME})(?= ?(?:$|[,.;])))?(?: mark| in\b)?"
        rf"|(?P<elapsed>{TIME}) in(?= ?(?:$|[,.;]))"
    )


def read_event(reading: Reading, moment: re.Match[str], subject: Subject | None) -> bool:
    """Returns whether the moment is understood."""
    said = moment["time"] or moment["elapsed"]
    if not re.fullmatch(TIME, said):  # "at 120" is more likely a tempo than a time
        return subject is None or not (subject.part or subject.enters or subject.leaves)
    times_s = [seconds_in(said), *map(seconds_in, re.findall(TIME, moment["until"] or moment["again"] or ""))]
    before = reading.text[max(0, moment.start() - 40) : moment.start()]
    is_about_song = subject is None or re.search(r"\b(?:that|song|track|it) ends $", before)
    if is_about_song and re.search(r"\b(?:end|stop|finish|clock)\w*(?: in)? $", before):
        reading.found.lengths_s.append(times_s[0])
        return True
    if subject is None:
        return False
    when = moment["when"] or ""
    is_deadline = when in ("until", "till", "til", "before") or "first" in when
    is_range = bool(moment["until"]) or (when == "between" and len(times_s) == 2)
    if is_range and times_s[1] <= times_s[0]:
        return False
    if subject.part:
        events = _section_events(subject, subject.part, times_s, is_deadline, is_range)
    else:
        events = _player_events(subject, times_s, is_deadline, is_range)
    if events:
        reading.found.events += events
        reading.blank(*subject.span)
    return bool(events)


def _section_events(
    subject: Subject, part: Part, times_s: list[float], is_deadline: bool, is_range: bool
) -> list[Event]:
    if is_deadline or re.search(r"\b(?:end|stop|finish)", subject.verb):
        return [Event(0, replace(part, length_s=times_s[0]))] if part.label == "intro" else []
    if re.search(r"\b(?:no|not|without)(?: \w+)?$", subject.lead):
        return []
    if is_range:
        return [Event(times_s[0], replace(part, length_s=times_s[1] - times_s[0]))]
    return [Event(time_s, part) for time_s in times_s]


def _player_events(subject: Subject, times_s: list[float], is_deadline: bool, is_range: bool) -> list[Event]:
    is_plain = not re.sub(r"\b(?:play(?:s|ing)?|only|should|will|right|exactly)\b", "", subject.verb).strip()
    is_alone = subject.is_alone or (is_deadline and is_plain and "only" in subject.verb)
    if is_alone or subject.has_doubtful_negation or len(times_s) > 1 + is_range:
        return []
    if not (is_plain or subject.enters or subject.leaves or subject.waits):  # "the drums get louder at 0:30"
        return []
    if is_deadline and subject.enters and not subject.waits:  # "come in before 0:30" names no moment
        return []
    enters = (subject.is_absent or (subject.waits and is_deadline)) == is_deadline
    return [
        Event(time_s, None, choice, enters != (index == 1))
        for choice in subject.players
        for index, time_s in enumerate(times_s)
    ]


def read_timeline(reading: Reading) -> float | None:
    """Sections beside clock times, with no "at". Returns where a timeline of several ranges ends."""
    span = rf"(?P<time>{CLOCK})(?: +(?:to )?(?P<until>{CLOCK}))?"
    time_first = reading.find(rf"(?<!\ba )(?<!\bat ){span}[])]?[:=]? +\[?(?:the )?{PART}(?! at\b)")
    name_first = reading.find(rf"{PART}(?: [1-9])?\]?[:=]? +[(\[]?{span}(?! long)")
    orders = [entries for entries in (time_first, name_first) if entries]
    entries = min(orders, key=lambda entries: (-len(entries), entries[0].start()), default=[])
    end_s = None
    for entry in entries:
        part, start_s = part_in(entry), seconds_in(entry["time"])
        end_s = seconds_in(entry["until"]) if entry["until"] else None
        if end_s is not None and end_s <= start_s:
            reading.note_unread(*entry.span())
        elif part.label == "intro" and start_s and end_s is None:
            reading.found.events.append(Event(0, replace(part, length_s=start_s)))
        else:
            reading.found.events.append(Event(start_s, replace(part, length_s=end_s and end_s - start_s)))
        reading.blank(*entry.span())
    return end_s if len(entries) > 1 else None
