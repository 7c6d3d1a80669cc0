"""Which sections may come next, such that the rest of the song can still meet the request.

Positions are bar lines, counted from 0. Sets of them are the bits of an int, which makes it cheap to work out, from the
end backwards, where the song can still be finished from.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..layout import LABELS, bar_seconds
from .constraints import SAME_TIME_S, Part
from .script import BRISK, FRAME_S, Script, natural_s

MAX_SECTION_BARS = 32
NAMED_SECTION_BARS = 4
MOST_STRETCH = 1.9  # of a block's natural length
_MAX_SONG_BARS = 1600  # with the limits on times and lyrics, this keeps a plan under 256 sections
_MAX_BUILD_BARS = 8
_ROOM_FOR_FRAMES_S = 12  # to spare, from which lyrics get an intro and an outro
_FILLERS = {label: Part(label) for label in LABELS}
_INTERLUDES = ("transition", "solo", "breakdown")


class Leeway(IntEnum):
    """What a plan may do to fit. Each allows more than the last, and the first that suffices is used."""

    NONE = 0
    FRAMES = 1  # lyrics get an intro and an outro even where they have little time to spare
    INTERLUDES = 2  # other sections come between those of lyrics or of a form
    HASTE = 3  # sections are as short as they can be
    ANY = 4  # equal words may differ in length


class Move(NamedTuple):
    """One possible next section."""

    end: int
    part: Part
    next_index: int  # in the script


class _Step(NamedTuple):
    part: Part
    next_index: int
    fewest: int  # bars
    most: int
    starts: int
    ends: int


class Form:
    """One song's bar lines, and the ways through them. A fixed time starts a bar; the bar before takes the slack."""

    def __init__(
        self, script: Script, duration_s: float, bpm: float, metre: str, leeway: Leeway, starts_s: Sequence[float] = ()
    ) -> None:
        """`starts_s` are fixed times besides the script's, such as cuts."""
        self.script, self.duration_s, self.bpm, self.leeway = script, duration_s, bpm, leeway
        self.bar_s = bar_s = bar_seconds(bpm, metre)
        self.fixed_s = [*sorted(s for s in {*script.times_s, *starts_s} if s < duration_s - SAME_TIME_S), duration_s]
        n_bars = (max(1, round((end_s - start_s) / bar_s)) for start_s, end_s in pairwise(self.fixed_s))
        self.anchors = [0, *accumulate(n_bars)]
        self.n_bars = self.anchors[-1]
        self.timed = {self.line_at(part.start_s or 0): part for part in script.timed}
        self.drop_lines = sum(1 << line for line, part in self.timed.items() if part.is_drop)
        self._outro_line = min((at for at, part in self.timed.items() if part.label == "outro"), default=self.n_bars)
        self.has_frames = script.is_lyrics and duration_s - sum(map(natural_s, script.parts)) >= _ROOM_FOR_FRAMES_S
        self.parts = self._with_equal_lengths() if script.is_lyrics and leeway < Leeway.ANY else script.parts

    @cached_property
    def times_s(self) -> list[float]:
        segments = zip(self.fixed_s, pairwise(self.anchors), strict=False)
        inner = ([s, *(round(s + bar * self.bar_s, 3) for bar in range(1, b - a))] for s, (a, b) in segments)
        return [*(time_s for times_s in inner for time_s in times_s), self.duration_s]

    @property
    def is_possible(self) -> bool:
        is_inside = self.script.times_s[-1] <= self.duration_s + SAME_TIME_S and self.n_bars not in self.timed
        return is_inside and self.n_bars <= _MAX_SONG_BARS and bool(self._finishable[0] & 1)

    def line_at(self, time_s: float) -> int:
        return self.anchors[bisect_right(self.fixed_s, time_s + SAME_TIME_S) - 1]

    def anchor_after(self, line: int) -> int:
        return self.anchors[bisect_right(self.anchors, line)]

    def moves(self, start: int, index: int) -> list[Move]:
        moves = []
        for step in self._steps(index, bisect_right(self.anchors, start) - 1, every_filler=True):
            if step.starts >> start & 1:
                ends = _span(start + step.fewest, start + step.most) & step.ends & self._finishable[step.next_index]
                moves += [
                    Move(end, step.part, step.next_index) for end in range(start, ends.bit_length()) if ends >> end & 1
                ]
        return moves

    @cached_property
    def _finishable(self) -> list[int]:
        """For each index of the script, the lines from which the song can be finished with the parts from there on."""
        lines = [0] * len(self.parts) + [1 << self.n_bars]
        for index in reversed(range(len(lines))):
            for segment in reversed(range(len(self.anchors) - 1)):
                steps, known = list(self._steps(index, segment, every_filler=False)), -1
                while known != lines[index]:
                    known = lines[index]
                    for step in steps:
                        lines[index] |= (
                            _widened(lines[step.next_index] & step.ends, step.fewest, step.most) & step.starts
                        )
            if not lines[index]:
                break
        return lines

    def _steps(self, index: int, segment: int, every_filler: bool) -> Iterator[_Step]:
        """The ways to go on from within a segment between two fixed times."""
        first, last = self.anchors[segment : segment + 2]
        due, timed = self.parts[index] if index < len(self.parts) else None, self.timed.get(first)
        untimed = _span(first + bool(timed), last - 1)
        if timed and due and self.script.is_whole and due.label == timed.label:
            yield self._step(replace(due, n_bars=None).told(timed), index, index + 1, 1 << first, segment)
        is_written = timed and self.script.is_whole and any(part.label == timed.label for part in self.parts)
        if timed and not (due and due.follows) and not (is_written and self.leeway < Leeway.ANY):
            yield self._step(timed, index, index, 1 << first, segment)
        if due:
            starts = untimed if due.start_s is None else untimed & 1 << self.line_at(due.start_s)
            yield self._step(due, index, index + 1, starts, segment)
        if not (due and due.follows):
            for label in self._fillers(index, every_filler):
                yield self._step(_FILLERS[label], index, index, untimed, segment)

    def _fillers(self, index: int, every_filler: bool) -> list[str]:
        script, labels = self.script, list(LABELS)
        if script.is_whole:
            before = self.parts[index - 1].label if index else None
            labels = ["build"] if self.drop_lines and before != "prechorus" else []
            if self.has_frames or self.leeway >= (Leeway.FRAMES if script.is_lyrics else Leeway.INTERLUDES):
                edges = {"intro": 0, "outro": len(self.parts)}
                labels += [label for label, at in edges.items() if index == at and script.lacks(label)]
            is_a_gap = index < len(self.parts) and self.parts[index].start_s is not None
            if self.leeway >= Leeway.INTERLUDES and (before not in ("prechorus", "build") or is_a_gap):
                labels += _INTERLUDES
        counted = {part.label for part in self.parts[index:] if part.number}
        labels = [label for label in labels if label not in script.barred and label not in counted]
        # Any other label can go wherever the first ordinary one can.
        special = {"intro", "outro", "build", *script.never_first, *script.never_last}
        ordinary = next((label for label in labels if label not in special), None)
        return [label for label in labels if every_filler or label in special or label == ordinary]

    def _step(self, part: Part, index: int, next_index: int, starts: int, segment: int) -> _Step:
        first, last = self.anchors[segment : segment + 2]
        is_filler, is_scripted = part is _FILLERS[part.label], next_index > index
        ends = _span(first + 1, last)
        fewest, most = self._size(part, is_filler, segment)
        if part.start_s is not None and part.length_s:
            ends &= 1 << self.line_at(part.start_s + part.length_s)
        elif self.leeway < Leeway.HASTE:
            ends &= ~(1 << (last - 1))  # no one-bar stub
        if part.label == "build":
            leads_to_drop = self.drop_lines >> last & 1 or (
                next_index < len(self.parts) and self.parts[next_index].is_drop
            )
            most = min(most, _MAX_BUILD_BARS) if leads_to_drop and part == part.untimed else most
            ends &= self.drop_lines if is_filler and self.script.is_whole else ends
        elif not (self.script.is_lyrics or (part.start_s is not None and part.length_s)):
            ends &= ~self.drop_lines
        if part.window:
            starts &= _span(*(round(share * self.n_bars) for share in part.window))
        if part.name in self.script.never_first and part.start_s is None:
            starts &= ~1
        if part.name in self.script.never_last:
            ends &= ~(1 << self.n_bars)
        # Lyrics may put an intro or an outro anywhere, except that one which opens or closes them does so for the song.
        if part.label == "intro" and not (is_scripted and index) and not (part.start_s and part.length_s):
            starts &= 1
        if part.label != "outro":
            starts &= _span(0, self._outro_line - 1)
        elif first < self._outro_line and not (is_scripted and next_index < len(self.parts)):
            ends &= 1 << self.n_bars
        return _Step(part, next_index, fewest, most, starts, ends)

    def _size(self, part: Part, is_filler: bool, segment: int) -> tuple[int, int]:
        """The fewest and the most bars."""
        n_bars = self.anchors[segment + 1] - self.anchors[segment]
        shortfall_s = max(0.0, n_bars * self.bar_s - (self.fixed_s[segment + 1] - self.fixed_s[segment]))
        needed = self._bars_for(part.min_duration_s + shortfall_s) if part.lines else 1
        if part.start_s is not None and part.length_s:
            return needed, n_bars
        if asked := part.n_bars or (part.length_s and max(1, round(part.length_s / self.bar_s))):
            return max(needed, int(asked)), int(asked)
        longest = max(MAX_SECTION_BARS, self._bars_for(natural_s(part)) if part.lines else 0)
        if self.leeway >= Leeway.HASTE or is_filler:
            return needed, longest
        if not self.script.is_lyrics:
            return min(NAMED_SECTION_BARS, n_bars if part.start_s is not None else NAMED_SECTION_BARS), longest
        fewest = max(needed, 2, round(BRISK * part.min_duration_s / self.bar_s)) if part.start_s is None else needed
        return fewest, max(fewest + 1, self._bars_for(MOST_STRETCH * natural_s(part)))

    def _bars_for(self, length_s: float) -> int:
        return math.ceil(length_s / self.bar_s - 1e-3)

    def _with_equal_lengths(self) -> list[Part]:
        """Words that return get their size now, as their share of the song. The others then make up the length."""
        parts = self.script.parts
        frames_s = FRAME_S * sum(map(self.script.lacks, ("intro", "outro"))) * self.has_frames
        stretch = min(self.duration_s / (sum(map(natural_s, parts)) + frames_s), MOST_STRETCH - 0.3)
        n_heard = Counter(part.words for part in parts if part.lines and part == part.untimed)
        sizes: dict[str, int] = {}
        for part in (part for part in parts if n_heard[part.words] > 1):
            share = natural_s(part) * stretch / self.bar_s
            phrase = next((n for n in (4, 2) if abs(round(share / n) * n - share) <= 0.15 * share), 1)
            needed = self._bars_for(part.min_duration_s + self.bar_s / 2)
            sizes.setdefault(
                part.words, max(needed, round(share / phrase) * phrase if self.leeway < Leeway.HASTE else int(share))
            )
        return [
            replace(part, n_bars=sizes[part.words]) if part.words in sizes and part == part.untimed else part
            for part in parts
        ]


def _span(first: int, last: int) -> int:
    return (1 << (last + 1)) - (1 << first) if first <= last else 0


def _widened(ends: int, fewest: int, most: int) -> int:
    """The lines that lie from `fewest` to `most` bars before any of `ends`."""
    lines, width = ends >> fewest if fewest <= most else 0, 1
    while lines and width <= most - fewest:
        shift = min(width, most - fewest + 1 - width)
        lines, width = lines | lines >> shift, width + shift
    return lines
