"""Joining what a prompt says outright with the explicit inputs, which win."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ..errors import MusicLayoutError
from ..layout import INSTRUMENTS, LABELS, parse_key, parse_time, parse_time_signature
from ..layout.errors import shown, unknown
from ..layout.instrument_names import unknown_instrument
from ..layout.time import COMMON_TIME, bar_seconds, parse_bpm
from .constraints import Choice, Cue, Event, Part, Request
from .prompt.numbers import TIME, bpm_in, key_in, minor_in, scannable, seconds_in, the_one, time_signature_in
from .prompt.phrases import read_phrases
from .prompt.reading import Phrases
from .prompt.words import BARS, bars_in, instrument_named, part_named

MAX_PROMPT_LENGTH = 50_000
_COUNTS_BARS = (
    r"(?i)\b(?:(?P<when>at|on|in|from|to|until|till|by) (?:bar|measure) (?P<bar>[1-9][0-9]{0,3})\b"
    rf"|(?P<span>after|(?:for|in|during) the first) (?P<bars>{BARS})(?! (?:of|intro)))"
)

Names = str | Iterable[str]
"""A list, or one text with commas, semicolons or line breaks between its entries."""


def read_request(
    prompt: str,
    *,
    lyrics: str = "",
    duration_s: float | str | None = None,
    bpm: float | str | None = None,
    key: str | None = None,
    time_signature: str | None = None,
    instruments: Names = (),
    banned_instruments: Names = (),
    sections: Names = (),
    events: Names = (),
) -> Request:
    """An explicit input that is None, empty or "auto" leaves the matter to the prompt."""
    metadata = read_metadata(prompt, bpm, key, time_signature)
    event_entries = _entries(events)
    if any(re.search(_COUNTS_BARS, text) for text in (prompt, *event_entries)):
        metadata = replace(metadata, time_signature=metadata.time_signature or COMMON_TIME)
    said = read_phrases(_bars_as_seconds(prompt, metadata))
    if _is_given(duration_s):
        said.lengths_s, said.lengths_in_bars = [_seconds(duration_s)], []
    given = [_read_event(_bars_as_seconds(entry, metadata)) for entry in event_entries]
    _override_cues(said, given)
    _override_sections(said, _entries(sections), [event for each in given for event in each.events])
    _override_instruments(said, _choices(instruments), _choices(banned_instruments))

    request = replace(
        metadata,
        prompt=prompt,
        lyrics=lyrics,
        caption=said.caption,
        duration_s=the_one("length in seconds", said.lengths_s),
        n_bars=the_one("length in bars", said.lengths_in_bars),
        instruments=tuple(dict.fromkeys(said.instruments)),
        sections=_unplaced_sections(said),
        counted_labels=frozenset(said.counted_labels),
        form=tuple(said.form),
        energies=tuple(said.energies.items()),
        banned_labels=frozenset(said.banned_labels),
        events=tuple(sorted(dict.fromkeys(said.events), key=lambda event: event.time_s)),
        cues=tuple(dict.fromkeys(said.cues)),
        unread=tuple(dict.fromkeys(said.unread)),
    )
    named = {instrument for choice in request.all_choices for instrument in choice}
    if "percussion" in said.banned_instruments and "drums" not in named:
        said.banned_instruments.add("drums")
    if said.exclusive and named:
        said.banned_instruments |= set(INSTRUMENTS) - named
    return replace(request, banned_instruments=frozenset(said.banned_instruments))


def as_request(prompt: str | Request) -> Request:
    return read_request(prompt) if isinstance(prompt, str) else prompt


def read_metadata(prompt: str, bpm: float | str | None, key: str | None, time_signature: str | None) -> Request:
    """Tempo, key and metre alone. The prompt is read only for those that are not given."""
    _check_text(prompt)
    text = " ".join(scannable(prompt).split())
    bpm = bpm if _is_given(bpm) else bpm_in(text)
    key = key if _is_given(key) else key_in(text)
    time_signature = time_signature if _is_given(time_signature) else time_signature_in(text)
    return Request(
        bpm=None if bpm is None else parse_bpm(bpm),
        key=None if key is None else str(parse_key(key)),
        minor=minor_in(text),
        time_signature=None if time_signature is None else parse_time_signature(time_signature),
    )


def _bars_as_seconds(text: str, metadata: Request) -> str:
    def seconds(match: re.Match[str]) -> str:
        if not (metadata.bpm and metadata.time_signature):
            raise MusicLayoutError(f"{shown(match[0])} needs a tempo. Add one, such as 120 bpm, or give a time.")
        n_bars = int(match["bar"]) - 1 if match["bar"] else bars_in(match["bars"].lower()) or 0
        when = match["span"] or re.sub(r"(?i)^[oi]n$", "at", match["when"])
        return f"{when} {round(n_bars * bar_seconds(metadata.bpm, metadata.time_signature), 6):.12g} seconds"

    return re.sub(_COUNTS_BARS, seconds, text)


def _check_text(prompt: str) -> None:
    if half := re.search("[\ud800-\udfff]", prompt):
        raise MusicLayoutError(f"Character {half.start() + 1} of the prompt is not valid Unicode.")
    if len(prompt) > MAX_PROMPT_LENGTH:
        raise MusicLayoutError(f"The prompt has {len(prompt):,} characters. The limit is {MAX_PROMPT_LENGTH:,}.")


def _is_given(value: object) -> bool:
    return value is not None and str(value).strip().lower() not in ("", "auto")


def _seconds(duration: float | str | None) -> float:
    text = scannable(str(duration)).strip().lower()
    return seconds_in(text) if isinstance(duration, str) and re.fullmatch(TIME, text) else parse_time(duration)


def _entries(names: Names) -> list[str]:
    text = names if isinstance(names, str) else ",".join(names)
    _check_text(text)
    return [entry for piece in re.split(r"[,;\n]", scannable(text).lower()) if (entry := " ".join(piece.split()))]


def _choices(names: Names) -> list[Choice]:
    choices = []
    for entry in _entries(names):
        for name in re.split(r" (?:and|or|&) ", entry.removeprefix("and ")):
            if (choice := instrument_named(name)) is None:
                raise MusicLayoutError(f"In the instruments asked for or banned: {unknown_instrument(name)}")
            choices.append(choice)
    return choices


def _read_event(entry: str) -> Phrases:
    # Here a bare number can only be a time.
    given = read_phrases(re.sub(r"(?<= )(?<!verse )(?<!chorus )([0-9.]+)$", r"\1 seconds", entry))
    if given.unread or not (given.events or given.cues):
        raise MusicLayoutError(
            f"Cannot read the event {shown(entry)}. Write it like 'drop at 0:42', 'guitar solo at 1:10', "
            "'drums come in at 0:20', 'drums drop out at 1:00' or 'no drums until the chorus'."
        )
    return given


def _override_cues(said: Phrases, given: list[Phrases]) -> None:
    cues = [cue for each in given for cue in each.cues]
    players = {choice for cue in cues for choice in cue.players}
    said.cues = [cue for cue in said.cues if players.isdisjoint(cue.players)] + cues
    said.events = [event for event in said.events if event.instrument not in players]
    for each in filter(lambda each: each.cues, given):
        said.instruments += each.instruments
        said.sections += each.sections
        said.counts |= each.counts
        said.banned_labels.difference_update(*(part.labels for part in each.sections))
    for choice in (choice for cue in cues if cue.action != "rests" for choice in cue.players):
        _lift_ban(said, choice)


def _override_sections(said: Phrases, entries: list[str], events: list[Event]) -> None:
    wanted, banned = [], set()
    for entry in entries:
        if (part := part_named(entry.removeprefix("no "))) is None:
            raise MusicLayoutError(f"In the sections asked for: {unknown('section', entry, (*LABELS, 'drop'))}")
        if entry.startswith("no "):
            banned.add("build" if part.is_drop else part.label)
        else:
            wanted.append(part)

    def subject(event: Event) -> object:
        return str(event.part) if event.part else (event.instrument, event.enters)

    def labels(part: Part | None) -> set[str]:
        return set(part.labels if part else ())

    replaced = set(map(subject, events))
    said.events = [e for e in said.events if subject(e) not in replaced and not labels(e.part) & banned] + events
    said.sections = [part for part in said.sections if not labels(part) & banned] + wanted
    said.form = [part for part in said.form if not labels(part) & banned]
    said.counts = Counter({part: n for part, n in said.counts.items() if not labels(part) & banned})
    gone = banned | ({"drop"} if banned & {"build", "chorus"} else set())
    said.cues = [cue for cue in said.cues if gone.isdisjoint(place.name for place in cue.places)]
    said.banned_labels.difference_update(*map(labels, [*wanted, *(event.part for event in events)]))
    said.banned_labels |= banned
    for choice in [*(part.instrument for part in wanted), *(event.instrument for event in events)]:
        _lift_ban(said, choice)


def _override_instruments(said: Phrases, wanted: list[Choice], banned_choices: list[Choice]) -> None:
    banned = {instrument for choice in banned_choices for instrument in choice}

    def is_banned(choice: Choice) -> bool:
        return bool(choice) and banned.issuperset(choice)

    def unbanned(part: Part) -> Part:
        return replace(part, instrument=()) if is_banned(part.instrument) else part

    def with_fewer(cue: Cue) -> Cue:
        return replace(cue, players=tuple(choice for choice in cue.players if not is_banned(choice)))

    for choice in wanted:
        _lift_ban(said, choice)
    said.instruments = [choice for choice in said.instruments if not is_banned(choice)] + wanted
    said.sections, said.form = list(map(unbanned, said.sections)), list(map(unbanned, said.form))
    said.cues = [cue for cue in map(with_fewer, said.cues) if cue.players]
    said.events = [replace(e, part=e.part and unbanned(e.part)) for e in said.events if not is_banned(e.instrument)]
    said.banned_instruments |= banned


def _lift_ban(said: Phrases, choice: Choice) -> None:
    if said.banned_instruments.issuperset(choice):
        said.banned_instruments -= set(choice)


def _unplaced_sections(said: Phrases) -> tuple[Part, ...]:
    """Those that the song owes beyond its events and its form."""
    placed = [*said.form, *(event.part for event in dict.fromkeys(said.events) if event.part)]
    parts = list(dict.fromkeys(said.sections))
    unplaced = [part for part in parts if not _is_covered(part, placed, parts)]
    missing = said.counts - Counter(part.bare for part in (*placed, *unplaced))
    # A copy each, since the planner tells the sections that it owes apart by identity.
    return (*unplaced, *map(replace, missing.elements()))


def _is_covered(part: Part, placed: list[Part], parts: list[Part]) -> bool:
    """Whether another mention says the same or more: "a solo" beside "a guitar solo at 1:00"."""
    mentions = [*placed, *(other for other in parts if other != part)]
    return part in placed or any(other.bare == part for other in mentions)
