"""What a marker file holds. Its times stay as they were written until the frame rate and the tempo are known."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import MusicLayoutError
from ...layout import LayoutError, Timebase, bar_seconds, parse_time
from ...layout.errors import shown
from ...layout.structure import MAX_MARKER_NAME_LENGTH
from ...layout.time import MAX_DURATION_S, names_a_timecode

_BAR_AND_BEAT = re.compile(r"([1-9][0-9]{0,3})\.([1-9][0-9]?)\.([0-9]{2,3})")  # Reaper's ruler, by default


class Entry(NamedTuple):
    """A marker, or a clip of the edit."""

    where: str  # for messages, such as "line 3"
    start: float | str
    end: float | str = ""
    name: str = ""
    is_clip: bool = False
    is_cut: bool = True  # or else the clip dissolves in
    n_frames: int = 0  # its length, where no end is given


class Span(NamedTuple):
    """An entry in seconds. A point ends where it starts."""

    start_s: float
    end_s: float
    name: str
    is_clip: bool
    is_cut: bool


@dataclass(frozen=True)
class MarkerList:
    source: str  # the file's name
    entries: tuple[Entry, ...]
    fps: float | None = None
    start: str | None = None  # the timecode of the timeline's first frame, if the file shows it
    is_drop_frame: bool = False

    @property
    def timecodes(self) -> list[str]:
        return [str(entry.start) for entry in self.entries if names_a_timecode(entry.start)]

    def spans(self, timebase: Timebase | None, bpm: float | None, time_signature: str) -> Iterator[Span]:
        def seconds(time: float | str) -> float:
            if not (match := _BAR_AND_BEAT.fullmatch(str(time))):
                time_s = parse_time(time, None, timebase)
                # A project that starts at 1:00:00.000, like a timeline
                return round(time_s % 3600, 6) if str(time).count(":") == 2 and is_offset else time_s
            if bpm is None:
                raise LayoutError(f"{shown(time)} counts bars and beats. Give the bpm, or export minutes and seconds.")
            bars = int(match[1]) - 1 + (int(match[2]) - 1 + float(f"0.{match[3]}")) / int(time_signature.split("/")[0])
            return round(bars * bar_seconds(bpm, time_signature), 3)

        is_offset = all(re.match(r"0?1:0\d:\d\d(?:\.|$)", str(entry.start)) for entry in self.entries)
        for entry in self.entries:
            try:
                start_s = seconds(entry.start)
                end_s = start_s + seconds(f"{entry.n_frames}f") if entry.n_frames else seconds(entry.end or entry.start)
                if not 0 <= start_s <= MAX_DURATION_S:
                    raise LayoutError(f"the time {shown(entry.start)} is not from 0 to {MAX_DURATION_S} seconds.")
                if end_s < start_s:
                    raise LayoutError(f"its end, {shown(entry.end)}, is before its start, {shown(entry.start)}.")
            except LayoutError as error:
                raise MusicLayoutError(f"In {self.source}, {entry.where}: {error.reason}") from None
            name = " ".join(re.sub("[\0-\x1f\ud800-\udfff]", " ", entry.name).split())[:MAX_MARKER_NAME_LENGTH]
            yield Span(start_s, end_s, name, entry.is_clip, entry.is_cut)
