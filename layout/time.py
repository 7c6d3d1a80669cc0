"""Tempo, metre and time. A beat is a quarter note in every metre, and times are in seconds."""

import re
from typing import cast

from .errors import LayoutError, shown

MIN_BPM = 30
MAX_BPM = 300
MAX_DURATION_S = 3600
MIN_GENERATION_S, MAX_GENERATION_S = 1, 600  # of the music that one run makes
COMMON_TIME = "4/4"

_TIME_SIGNATURE = re.compile(r"\s*([1-9]|[12][0-9]|3[0-2])\s*/\s*(1|2|4|8|16|32)\s*")
_BY_BEATS = {"2": "2/4", "3": "3/4", "4": COMMON_TIME, "6": "6/8"}
_NUMBER = r"[+-]?[0-9]{1,9}(?:\.[0-9]{0,20})?"
_SECONDS = re.compile(rf"({_NUMBER}) ?(?:s|secs?|seconds?)?")
_CLOCK = re.compile(r"(?:([0-9]{1,2}) ?: ?)?([0-9]{1,3}) ?: ?([0-5][0-9](?:\.[0-9]{1,20})?)")
_BAR = re.compile(rf"bar ?({_NUMBER})")
_BPM = re.compile(rf"({_NUMBER}) ?(?:bpm)?")


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def check_bpm(bpm: float) -> None:
    if not (is_number(bpm) and MIN_BPM <= bpm <= MAX_BPM):
        raise LayoutError(f"the bpm is {shown(bpm)}. Accepted: {MIN_BPM} to {MAX_BPM} quarter notes a minute.")


def parse_time_signature(text: str) -> str:
    """The canonical spelling, such as "6/8". ACE-Step's users give only the beats: 2, 3, 4 or 6."""
    match = _TIME_SIGNATURE.fullmatch(_BY_BEATS.get(str(text).strip(), str(text)))
    if match is None:
        raise LayoutError(
            f"unknown time signature {shown(text)}. Write it like '4/4' or '6/8': 1 to 32 over 1, 2, 4, 8, 16 or 32."
        )
    return f"{match[1]}/{match[2]}"


def beats_per_bar(time_signature: str) -> float:
    """In quarter notes: 6/8 has 3."""
    count, unit = parse_time_signature(time_signature).split("/")
    return 4 * int(count) / int(unit)


def bar_seconds(bpm: float, time_signature: str) -> float:
    return beats_per_bar(time_signature) * 60 / bpm


def parse_bpm(value: object) -> float:
    """Read 120, "120" or "120 bpm"."""
    match = _BPM.fullmatch(_tidied(value))
    bpm = float(match[1]) if match else cast(float, value)
    check_bpm(bpm)
    return bpm


def names_a_bar(value: object) -> bool:
    return _BAR.fullmatch(_tidied(value)) is not None


def parse_time(value: object, bar_s: float | None = None) -> float:
    """Read seconds, "m:ss" or, given the length of a bar, "bar 9": the start of the ninth."""
    if is_number(value):
        return cast(float, value)
    text = _tidied(value)
    if match := _SECONDS.fullmatch(text):
        return float(match[1])
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = match.groups(default="0")
        return round(3600 * int(hours) + 60 * int(minutes) + float(seconds), 9)
    if match := _BAR.fullmatch(text):
        if bar_s is None:
            raise LayoutError(f"the time {shown(value)} needs a tempo. Give the layout a bpm, or write seconds.")
        if float(match[1]) < 1:
            raise LayoutError(f"there is no {shown(value)}. The first bar is 'bar 1'.")
        return round((float(match[1]) - 1) * bar_s, 3)
    raise LayoutError(f"unknown time {shown(value)}. Accepted: seconds (11.5), m:ss ('0:42') or a bar ('bar 9').")


def clock(time_s: float) -> str:
    """Such as "0:42" or "1:08.25"."""
    minutes, seconds = divmod(round(time_s, 3), 60)
    return f"{minutes:.0f}:{seconds:06.3f}".rstrip("0").rstrip(".")


def _tidied(value: object) -> str:
    return " ".join(value.lower().split()) if isinstance(value, str) else ""
