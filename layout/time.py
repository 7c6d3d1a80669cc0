"""Tempo, metre, time and timecode. A beat is a quarter note in every metre, and times are in seconds."""

import re
from dataclasses import dataclass
from typing import cast

from .errors import LayoutError, shown

MIN_BPM = 30
MAX_BPM = 300
MAX_DURATION_S = 3600
MIN_GENERATION_S, MAX_GENERATION_S = 1, 600  # of the music that one run makes
MIN_FPS, MAX_FPS = 1, 240
COMMON_TIME = "4/4"

_TIME_SIGNATURE = re.compile(r"\s*([1-9]|[12][0-9]|3[0-2])\s*/\s*(1|2|4|8|16|32)\s*")
_BY_BEATS = {"2": "2/4", "3": "3/4", "4": COMMON_TIME, "6": "6/8"}
_NUMBER = r"[+-]?[0-9]{1,9}(?:\.[0-9]{0,20})?"
_SECONDS = re.compile(rf"({_NUMBER}) ?(?:s|secs?|seconds?)?")
_CLOCK = re.compile(r"(?:([0-9]{1,2}) ?: ?)?([0-9]{1,3}) ?: ?([0-5][0-9](?:\.[0-9]{1,20})?)")
_BAR = re.compile(rf"bar ?({_NUMBER})")
_BPM = re.compile(rf"({_NUMBER}) ?(?:bpm)?")
_FPS = re.compile(r"([0-9]{1,6}(?:[.,][0-9]{1,20})?)(?: ?/ ?([1-9][0-9]{0,5}))? ?(?:fps|p)?")
_FRAME = re.compile(r"frame ?([0-9]{1,9})|([0-9]{1,9}) ?(?:f|frames?)")
_TIMECODE = re.compile(r"([0-9]{1,2})[:;]([0-5][0-9])[:;]([0-5][0-9])[:;]([0-9]{2,3})")
_NTSC_BASES = (24, 30, 48, 60, 120)  # each has a rate that is slower by 1000/1001, such as 29.97
_DROP_FRAME_BASES = (30, 60)


@dataclass(frozen=True, slots=True)
class Timebase:
    """A picture's frame rate, and the timecode of its frame 0. A semicolon in a timecode means drop-frame.

    Without a `start`, a timecode counts from its own hour, as timelines start at 01:00:00:00 or 10:00:00:00.
    """

    fps: float
    start: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "fps", parse_fps(self.fps))
        if self.start is not None:
            if not names_a_timecode(self.start):
                raise LayoutError(f"the start timecode is {shown(self.start)}. Write it like '01:00:00:00'.")
            object.__setattr__(self, "start", self._label(self._count(self.start, self.is_drop_frame)))

    @property
    def is_drop_frame(self) -> bool:
        return ";" in (self.start or "")

    @property
    def rounded_fps(self) -> float:
        """As editors write it: 23.976 or 29.97."""
        return round(self.fps, 3)

    def seconds(self, n_frames: int) -> float:
        return round(n_frames / self.fps, 6)

    def frame_at(self, time_s: float) -> int:
        return round(time_s * self.fps)

    def timecode_at(self, time_s: float) -> str:
        return self._label(self.frame_at(time_s) + self._count(self.start or "00:00:00:00", self.is_drop_frame))

    def for_timecode(self, timecode: str) -> "Timebase":
        """One in hour 0 is no place on a timeline that starts later. It is a length, or the time elapsed."""
        is_elapsed = re.match("0?0[:;]", timecode) and not (self.start or "00").startswith("00")
        return Timebase(self.fps, "00:00:00;00" if self.is_drop_frame else None) if is_elapsed else self

    def frame_of(self, timecode: str) -> int:
        drops = self.is_drop_frame or ";" in timecode
        start = self.start or re.split("[:;]", timecode)[0] + ":00:00:00"
        frame = self._count(timecode, drops) - self._count(start, drops)
        if frame < 0:
            raise LayoutError(f"the timecode {shown(timecode)} is before the start, which is {self.start}.")
        return frame

    def _count(self, timecode: str, drops: bool) -> int:
        """The frames since 00:00:00:00."""
        hours, minutes, seconds, frames = map(int, re.split("[:;]", timecode))
        base, minutes = round(self.fps), 60 * hours + minutes
        if drops and (base not in _DROP_FRAME_BASES or self.fps == base):
            raise LayoutError(f"{shown(timecode)} is drop-frame, which is for 29.97 or 59.94 fps, not {self.fps:.5g}.")
        if frames >= base:
            raise LayoutError(f"there is no {shown(timecode)} at {self.fps:.5g} fps. Frames count up to {base - 1}.")
        n_skipped = base // 15 if drops else 0  # frame numbers, at the start of each minute but every tenth
        if minutes % 10 and not seconds and frames < n_skipped:
            raise LayoutError(f"there is no {shown(timecode)}: drop-frame timecode skips that number.")
        return (60 * minutes + seconds) * base + frames - n_skipped * (minutes - minutes // 10)

    def _label(self, count: int) -> str:
        base = round(self.fps)
        n_skipped = base // 15 if self.is_drop_frame else 0
        tens, rest = divmod(count, 600 * base - 9 * n_skipped)
        count += n_skipped * (9 * tens + max(0, rest - n_skipped) // (60 * base - n_skipped))
        seconds, frames = divmod(count, base)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if n_skipped else ':'}{frames:02}"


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


def parse_fps(value: object) -> float:
    """Read 25, "29.97 fps" or "30000/1001". A rate such as 23.976 or 23.98 stands for the exact one."""
    match = _FPS.fullmatch(_tidied(value))
    fps = float(match[1].replace(",", ".")) / int(match[2] or 1) if match else cast(float, value)
    if not (is_number(fps) and MIN_FPS <= fps <= MAX_FPS):
        raise LayoutError(f"the frame rate is {shown(value)}. Accepted: {MIN_FPS} to {MAX_FPS} frames a second.")
    return next((base / 1.001 for base in _NTSC_BASES if abs(fps - base / 1.001) < 0.007), round(float(fps), 3))


def names_a_timecode(value: object) -> bool:
    return _TIMECODE.fullmatch(_tidied(value)) is not None


def names_a_bar(value: object) -> bool:
    return _BAR.fullmatch(_tidied(value)) is not None


def parse_time(value: object, bar_s: float | None = None, timebase: Timebase | None = None) -> float:
    """Read seconds or "m:ss". "bar 9", the start of the ninth, needs `bar_s`. "frame 516" and timecode need a rate."""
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
    if (match := _FRAME.fullmatch(text)) or names_a_timecode(text):
        if timebase is None:
            raise LayoutError(
                f"the time {shown(value)} needs a frame rate. Give the fps, such as 24, or write seconds."
            )
        return timebase.seconds(int(match[1] or match[2]) if match else timebase.frame_of(text))
    raise LayoutError(
        f"unknown time {shown(value)}. Accepted: seconds (11.5), m:ss ('0:42'), a bar ('bar 9'), a frame ('frame 516') "
        "or timecode ('01:00:21:12')."
    )


def clock(time_s: float) -> str:
    """Such as "0:42" or "1:08.25"."""
    minutes, seconds = divmod(round(time_s, 3), 60)
    return f"{minutes:.0f}:{seconds:06.3f}".rstrip("0").rstrip(".")


def _tidied(value: object) -> str:
    return " ".join(value.lower().split()) if isinstance(value, str) else ""
