"""Reading a request: the prompt, the lyrics and the explicit inputs, which win."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..errors import MusicLayoutError
from ..layout import LABELS, parse_key, parse_time, parse_time_signature
from ..layout.errors import shown, unknown
from ..layout.instrument_names import CATEGORIES_BY_NAME, unknown_instrument
from ..layout.time import parse_bpm
from .conflicts import reconciled
from .constraints import Choice, Constraint, Cue, Firmness, LyricTimes, NoSection, Sections, Setting, Wish
from .prompt.caption import caption_of
from .prompt.lyrics import parse_lyrics
from .prompt.numbers import TIME, scannable, seconds_in
from .prompt.parts import section_named
from .prompt.reader import Reading
from .prompt.words import named
from .request import Request

MAX_PROMPT_LENGTH = 50_000
_AUTOMATIC = ("", "auto", "n/a", "none", "-1", "-1.0")  # the last three as ACE-Step's own tools write it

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
    """An explicit input that is None, empty, "auto" or -1 leaves the matter to the prompt."""
    sung = parse_lyrics(lyrics)
    described = ", ".join(filter(None, (prompt.strip(), sung.style)))
    _check_text(described)
    settings = [
        Setting(name, parse(value))  # type: ignore[arg-type]
        for name, parse, value in (
            ("duration_s", _seconds, duration_s),
            ("bpm", parse_bpm, bpm),
            ("key", lambda text: str(parse_key(text)), key),
            ("time_signature", parse_time_signature, time_signature),
        )
        if str(value).strip().lower() not in _AUTOMATIC
    ]
    reading = Reading(described, settings)
    known = [*settings, *(wish.constraint for wish in reading.wishes if isinstance(wish.constraint, Setting))]
    inputs: list[Constraint] = [
        *settings,
        *(Cue("plays", (choice,)) for choice in _choices(instruments)),
        *(Cue("rests", (choice,)) for choice in _choices(banned_instruments)),
        *map(_section, _entries(sections)),
    ]
    wishes = [Wish(each, Firmness.INPUT) for each in inputs]
    wishes += [wish for entry in _entries(events) for wish in _event(entry, known)]
    if any(part != part.untimed for part in sung.parts):
        wishes.append(Wish(LyricTimes()))
    request = Request(prompt, lyrics, blocks=sung.parts, unread=tuple(dict.fromkeys(reading.unread)), notes=sung.notes)
    request = reconciled(request, [*wishes, *reading.wishes, *sung.wishes])
    return replace(request, caption=caption_of(reading, request.banned_instruments))


def as_request(prompt: str | Request) -> Request:
    return read_request(prompt) if isinstance(prompt, str) else prompt


def _check_text(prompt: str) -> None:
    if half := re.search("[\ud800-\udfff]", prompt):
        raise MusicLayoutError(f"Character {half.start() + 1} of the prompt is not valid Unicode.")
    if len(prompt) > MAX_PROMPT_LENGTH:
        raise MusicLayoutError(f"The prompt has {len(prompt):,} characters. The limit is {MAX_PROMPT_LENGTH:,}.")


def _seconds(duration: float | str) -> float:
    text = scannable(str(duration)).strip().lower()
    return seconds_in(text) if isinstance(duration, str) and re.fullmatch(TIME, text) else parse_time(duration)


def _entries(names: Names) -> list[str]:
    text = names if isinstance(names, str) else ",".join(names)
    _check_text(text)
    return [entry for piece in re.split(r"[,;\n]", scannable(text).lower()) if (entry := " ".join(piece.split()))]


def _choices(names: Names) -> Iterator[Choice]:
    for entry in _entries(names):
        for name in re.split(r" (?:and|or|&) ", entry.removeprefix("and ")):
            if not named(name, CATEGORIES_BY_NAME):
                raise MusicLayoutError(f"In the instruments asked for or banned: {unknown_instrument(name)}")
            yield CATEGORIES_BY_NAME[named(name, CATEGORIES_BY_NAME)]


def _section(entry: str) -> Sections | NoSection:
    if (part := section_named(entry.removeprefix("no "))) is None:
        raise MusicLayoutError(f"In the sections asked for: {unknown('section', entry, (*LABELS, 'drop'))}")
    return NoSection(part.name) if entry.startswith("no ") else Sections((part,))


def _event(entry: str, known: list[Setting]) -> list[Wish]:
    # Here a bare number can only be a time.
    reading = Reading(re.sub(r"(?<= )(?<!verse )(?<!chorus )(?<!bar )([0-9.]+)$", r"\1 seconds", entry), known)
    placed = [each for each, _ in reading.wishes if isinstance(each, Cue) and each.places]
    timed = [each for each, _ in reading.wishes if isinstance(each, Sections) and each.parts[0].start_s is not None]
    if reading.unread or not (placed or timed):
        raise MusicLayoutError(
            f"Cannot read the event {shown(entry)}. Write it like 'drop at 0:42', 'guitar solo at 1:10', "
            "'drums come in at 0:20', 'drums drop out at 1:00' or 'no drums until the chorus'. "
            "A time in bars needs a tempo."
        )
    return [Wish(each, Firmness.INPUT if each in (*placed, *timed) else firmness) for each, firmness in reading.wishes]
