"""Reading a request: the prompt, the lyrics and the explicit inputs, which win."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import MusicLayoutError
from ..layout import LABELS, LayoutError, Timebase, parse_key, parse_time, parse_time_signature
from ..layout.errors import shown, unknown
from ..layout.instrument_names import CATEGORIES_BY_NAME, unknown_instrument
from ..layout.time import COMMON_TIME, clock, parse_bpm
from .conflicts import reconciled
from .constraints import Choice, Constraint, Cue, Firmness, Hits, LyricTimes, NoSection, Sections, Setting, Sting, Wish
from .picture.footage import Footage, read_video
from .picture.marker_list import MarkerList
from .picture.markers import read_markers
from .picture.scene import asked_by_markers, chosen_timebase, scene_of
from .prompt.caption import caption_of
from .prompt.lyrics import parse_lyrics
from .prompt.numbers import TIME, scannable, seconds_in
from .prompt.parts import section_named
from .prompt.reader import Reading
from .prompt.timecode import stated_in
from .prompt.words import named
from .request import Request
from .steady import with_cues_on_beats

MAX_PROMPT_LENGTH = 50_000
_AUTOMATIC = ("", "auto", "n/a", "none", "-1", "-1.0")  # the last three as ACE-Step's own tools write it
# Not the semicolon of a timecode, nor a comma in a list of times.
_SEPARATOR = re.compile(
    r"\n|(?<!\d);|;(?!\d\d(?!\d|:))|,(?! *(?:and |frame )?\d[\d:;. ]*(?:s|seconds)? *(?:$|[,\n]|and ))"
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
    video: Footage | str | Path | None = None,
    markers: MarkerList | str | Path | None = None,
    fps: float | str | None = None,
    start_timecode: str | None = None,
) -> Request:
    """An explicit input that is None, empty, "auto" or -1 leaves the matter to the prompt."""
    given = {name: value for name, value in locals().items() if name != "prompt"}
    sung = parse_lyrics(lyrics)
    described, entries = ", ".join(filter(None, (prompt.strip(), sung.style))), _entries(events)
    _check_text(described)
    markers = read_markers(markers) if isinstance(markers, str | Path) else markers
    footage = read_video(video) if isinstance(video, str | Path) else video
    timebase, bad_times = _timebase([described, *entries], fps, start_timecode, footage, markers)
    settings = [
        Setting(name, parse(value))  # type: ignore[arg-type]
        for name, parse, value in (
            ("duration_s", lambda length: _seconds(length, timebase), duration_s),
            ("bpm", parse_bpm, bpm),
            ("key", lambda text: str(parse_key(text)), key),
            ("time_signature", parse_time_signature, time_signature),
        )
        if _is_given(value)
    ]
    reading = Reading(described, settings, timebase=timebase)
    known = [*settings, *(wish.constraint for wish in reading.wishes if isinstance(wish.constraint, Setting))]
    tempo, metre = (next((each.value for each in known if each.name == n), None) for n in ("bpm", "time_signature"))
    spans = list(markers.spans(timebase, tempo, metre or COMMON_TIME)) if markers else []
    scene, notes = scene_of(timebase, footage, spans, markers.source if markers else ""), list(sung.notes)
    if scene.footage and not _is_given(duration_s):
        settings.insert(0, Setting("duration_s", scene.footage.duration_s))
        known.insert(0, settings[0])
        reading = Reading(described, settings, timebase=timebase)  # "the last 3 seconds" are the picture's
    elif scene.footage and abs(scene.footage.duration_s - settings[0].value) > 0.5 / scene.footage.fps:
        notes.append(f"The duration is set to {settings[0]}, but the picture lasts {clock(scene.footage.duration_s)}.")
    inputs: list[Constraint] = [
        *settings,
        *(Cue("plays", (choice,)) for choice in _choices(instruments)),
        *(Cue("rests", (choice,)) for choice in _choices(banned_instruments)),
        *map(_section, _entries(sections)),
    ]
    wishes = [Wish(each, Firmness.INPUT) for each in inputs]
    wishes += [wish for entry in entries for wish in _event(entry, known, timebase)]
    if any(part != part.untimed for part in sung.parts):
        wishes.append(Wish(LyricTimes()))
    request = Request(
        prompt,
        lyrics,
        blocks=sung.parts,
        unread=tuple(dict.fromkeys(reading.unread)),
        notes=tuple(notes),
        scene=scene,
        inputs=given | {"video": footage, "markers": markers},
        bad_times=(*bad_times, *reading.bad_times),
    )
    request = reconciled(request, [*wishes, *reading.wishes, *map(Wish, asked_by_markers(spans)), *sung.wishes])
    return with_cues_on_beats(replace(request, caption=caption_of(reading, request.banned_instruments)))


def as_request(prompt: str | Request) -> Request:
    return read_request(prompt) if isinstance(prompt, str) else prompt


def _check_text(prompt: str) -> None:
    if half := re.search("[\ud800-\udfff]", prompt):
        raise MusicLayoutError(f"Character {half.start() + 1} of the prompt is not valid Unicode.")
    if len(prompt) > MAX_PROMPT_LENGTH:
        raise MusicLayoutError(f"The prompt has {len(prompt):,} characters. The limit is {MAX_PROMPT_LENGTH:,}.")


def _timebase(
    texts: list[str], fps: float | str | None, start: str | None, footage: Footage | None, markers: MarkerList | None
) -> tuple[Timebase | None, list[str]]:
    """With what is wrong in what `texts` say of it. Only the explicit inputs and the files are refused."""
    fps, start = fps if _is_given(fps) else None, str(start).strip() if _is_given(start) else None
    try:
        return chosen_timebase(fps, start, stated_in(scannable(", ".join(texts)).lower()), footage, markers), []
    except LayoutError as error:
        return chosen_timebase(fps, start, stated_in(""), footage, markers), [error.reason]


def _is_given(value: object) -> bool:
    return str(value).strip().lower() not in _AUTOMATIC


def _seconds(duration: float | str, timebase: Timebase | None) -> float:
    text = scannable(str(duration)).strip().lower()
    if isinstance(duration, str) and re.fullmatch(TIME, text):
        return seconds_in(text)
    return parse_time(duration, None, timebase and timebase.for_timecode(text))


def _entries(names: Names) -> list[str]:
    text = names if isinstance(names, str) else ",".join(names)
    _check_text(text)
    return [entry for piece in _SEPARATOR.split(scannable(text).lower()) if (entry := " ".join(piece.split()))]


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


def _event(entry: str, known: list[Setting], timebase: Timebase | None) -> list[Wish]:
    # Here a bare number can only be a time.
    text = (
        entry if "frame" in entry else re.sub(r"(?<= )(?<!verse )(?<!chorus )(?<!bar )([0-9.]+)$", r"\1 seconds", entry)
    )
    reading = Reading(text, known, timebase=timebase)
    if reading.bad_times:
        raise MusicLayoutError(f"In the events: {reading.bad_times[0]}")
    placed: list[Constraint] = [each for each, _ in reading.wishes if isinstance(each, Cue) and each.places]
    placed += [each for each, _ in reading.wishes if isinstance(each, Hits | Sting)]
    timed = [each for each, _ in reading.wishes if isinstance(each, Sections) and each.parts[0].start_s is not None]
    if reading.unread or not (placed or timed):
        raise MusicLayoutError(
            f"Cannot read the event {shown(entry)}. Write it like 'drop at 0:42', 'hit at 0:21.5', "
            "'drums come in at 0:20', 'drums drop out at 1:00' or 'no drums until the chorus'. "
            "A time in bars needs a tempo."
        )
    return [Wish(each, Firmness.INPUT if each in (*placed, *timed) else firmness) for each, firmness in reading.wishes]
