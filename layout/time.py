"""Tempo, metre and time. A beat is a quarter note in every metre, and times are in seconds."""

import re

from .errors import LayoutError, shown

MIN_BPM = 30
MAX_BPM = 300
MAX_DURATION_S = 3600

_TIME_SIGNATURE = re.compile(r"\s*([1-9]|[12][0-9]|3[0-2])\s*/\s*(1|2|4|8|16|32)\s*")


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def check_bpm(bpm: float) -> None:
    if not (is_number(bpm) and MIN_BPM <= bpm <= MAX_BPM):
        raise LayoutError(f"bpm is {shown(bpm)}. Accepted: {MIN_BPM} to {MAX_BPM} quarter notes a minute.")


def parse_time_signature(text: str) -> str:
    """The canonical spelling, such as "6/8"."""
    match = _TIME_SIGNATURE.fullmatch(text) if isinstance(text, str) else None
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
