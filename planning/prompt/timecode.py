"""Frames, timecode and the frame rate, as a prompt says them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...layout import LayoutError, Timebase, parse_time
from ...layout.time import parse_fps
from .tokens import Token

TIMECODE = r"(?<![\d:;.])\d{1,2}(?:[:;][0-5]\d){2}[:;]\d{2,3}(?![:;]?\d)"
_NUMBER = r"(?<![\d.:,/])(\d{1,3}(?:[.,]\d{1,4})?|\d{5,6}/1001)"
_RATE = re.compile(
    rf"(?:\b(?:at|in) |@ ?)?(?:{_NUMBER} ?(?:fps|frames (?:per|a) second|frames/s\w*|(?=n?df\b|(?:non )?drop frame))"
    r"|\b(23\.976|23\.98|24|25|29\.97|30|50|59\.94|60)p\b)"
    r"|(?<![\d:.])(23\.976|29\.97|59\.94)(?! ?(?:\d|s\b|sec|bpm))"
    rf"|\b(?:fps|frame ?rate)(?: is| of| ?[:=])? ?{_NUMBER}(?![\d:])(?: ?fps)?"
)
_DROP_FRAME = re.compile(r"\b(non ?|n(?=df))?(?:drop ?frame|df)\b(?: timecode)?")
_START = re.compile(
    r"\b(?:(?:the |my )?(?:timeline|timecode|tc|sequence|picture|video|clip|reel) (?:start|begin)(?:s|n?ing)?"
    rf"|start(?:ing)? (?:timecode|tc)|first frame)(?: at| of| is| on| ?[:=])* ?({TIMECODE})"
)
_COUNT = r"\d{1,3},\d{3}(?![\d,])|\d{1,6}"
_FRAME = rf"(?:{_COUNT})\b(?![:.]\d| ?(?:bpm|bars?|sec|min|s\b|/))"
_FRAME_TIMES = re.compile(
    rf"\bframes? ?#? ?{_FRAME}(?:(?:,? and |, ?| to | & | +)(?:frame )?{_FRAME}){{0,255}}|\bf\d{{2,6}}\b|{TIMECODE}"
)
_FRAME_LENGTH = re.compile(rf"(?<![\d.:,])({_COUNT}) ?frames?\b(?! \d)")


class Stated(NamedTuple):
    """What a prompt says of its picture."""

    fps: float | None
    start: str | None
    is_drop_frame: bool
    timecodes: list[str]


def stated_in(text: str) -> Stated:
    """`text` is scannable and in lower case."""
    rate, start = _RATE.search(text), _START.search(text)
    is_drop_frame = any(not match[1] for match in _DROP_FRAME.finditer(text))
    fps = None
    with suppress(LayoutError):  # "slow motion at 960 fps" is a description
        fps = rate and parse_fps(next(filter(None, rate.groups())))
    return Stated(fps, start and start[1], is_drop_frame, re.findall(TIMECODE, text))


def picture_tokens(text: str, timebase: Timebase | None) -> Iterator[tuple[range, list[Token]]]:
    """Each span of `text` that speaks of frames, with its tokens. An UNREAD token's value says what is wrong."""
    for pattern in (_RATE, _DROP_FRAME, _START):
        for match in pattern.finditer(text):
            yield range(*match.span()), []
            text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    for match in _FRAME_LENGTH.finditer(text):
        size = (timebase.seconds(int(match[1].replace(",", ""))), None) if timebase else None
        yield range(*match.span()), [Token("LENGTH" if size else "UNREAD", match[0], *match.span(), size)]
    for match in _FRAME_TIMES.finditer(text):
        tokens: list[Token] = []
        for word in re.compile(rf"{TIMECODE}|{_COUNT}|and|to|,").finditer(text, *match.span()):
            start = word.start() if tokens else match.start()
            kind, value = _time(word[0], timebase) if word[0][0].isdigit() else (word[0].upper(), None)
            tokens.append(Token(kind.replace(",", "COMMA"), text[start : word.end()], start, word.end(), value))
        yield range(*match.span()), tokens


def _time(text: str, timebase: Timebase | None) -> tuple[str, object]:
    text = text if re.fullmatch(TIMECODE, text) else f"frame {text.replace(',', '')}"
    try:
        return "CLOCK", (parse_time(text, None, timebase and timebase.for_timecode(text)), None)
    except LayoutError as error:
        return "UNREAD", error.reason
