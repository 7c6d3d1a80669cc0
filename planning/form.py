"""Which sections may come next, such that the rest of the song can still meet the request.

Positions are bar lines, counted from 0. Sets of them are the bits of an int, which makes it cheap to work out, from the
end backwards, where the song can still be finished from.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from ..layout import LABELS
from .constraints import Part, Request
from .prompt.lyrics import SUNG_LABELS, LyricBlock

MAX_SECTION_BARS = 32
PACES = (2.5, 1.6, 1.0)
"""How many times its shortest possible length a sung section gets at least: at ease, brisk, and as tight as can be."""

_SLOWEST_PACE = 5.5
_MAX_SONG_BARS = 1600  # with the limits on events and lyrics, this keeps a plan under 256 sections
_MAX_BLOCK_S = 18
_MAX_BUILD_BARS = 8
_NAMED_SECTION_BARS = 4
_RUN_UP_BARS = 24


class Owed(NamedTuple):
    """What the rest of the song has to hold."""

    next_block: int
    parts: tuple[Part, ...]
    drop: Part | None = None  # its build has just been placed


@dataclass(frozen=True)
class Move:
    """One possible next section."""

    end: int
    part: Part
    block: LyricBlock | None
    owed: Owed


def singable(blocks: Sequence[LyricBlock]) -> tuple[LyricBlock, ...]:
    """The blocks, with any that is too long for one section cut into even pieces."""
    pieces = []
    for block in blocks:
        if block.min_duration_s <= _MAX_BLOCK_S:
            pieces.append(block)
            continue
        lines = [piece for line in block.lines for piece in textwrap.wrap(line, 80)]
        size = math.ceil(len(lines) / math.ceil(block.min_duration_s / _MAX_BLOCK_S))
        pieces += [replace(block, lines=tuple(lines[at : at + size])) for at in range(0, len(lines), size)]
    return tuple(pieces)


class Form:
    """The bar lines of one song, and the ways through them. Each event starts a bar; the bar before takes the slack."""

    def __init__(
        self, request: Request, blocks: Sequence[LyricBlock], duration_s: float, bar_s: float, pace: float
    ) -> None:
        self.request, self.blocks, self.bar_s, self.pace = request, blocks, bar_s, pace
        self.times_s = [0.0]
        self._next_anchor: list[int] = []
        for start_s, end_s in pairwise(sorted({0.0, duration_s, *(event.time_s for event in request.events)})):
            n_bars = max(1, round((end_s - start_s) / bar_s))
            self.times_s += [*(round(start_s + bar * bar_s, 3) for bar in range(1, n_bars)), end_s]
            self._next_anchor += [len(self.times_s) - 1] * n_bars
        self.n_bars = len(self._next_anchor)
        self._timed = {self.times_s.index(event.time_s): event.part for event in request.events if event.part}
        self._drop_lines = sum(1 << line for line, part in self._timed.items() if part.is_drop)
        self._outro_line = min((at for at, part in self._timed.items() if part.label == "outro"), default=self.n_bars)
        self._written_labels = {block.label for block in blocks}
        self._block_s = [block.min_duration_s for block in blocks]
        self._block_parts = request.form or [Part(block.label) for block in blocks]
        barred = request.banned_labels | request.counted_labels | set(SUNG_LABELS if blocks else ())
        if request.form and pace > 1:  # other sections join a form only if it cannot fill the song without them
            barred = frozenset(LABELS)
        # "No drums until the chorus" needs a section before the chorus, and "after the bridge" one after the bridge.
        self._never_first = request.names_with("before") - {"intro", *map(str, request.form[:1])}
        self._never_last = request.names_with("after", "next") - {"outro", *map(str, request.form[-1:])}
        self._free_parts = [Part(label) for label in LABELS if label not in barred]
        self._finishable: dict[Owed, int] = {}
        self.opening = Owed(0, request.sections)

    @property
    def is_possible(self) -> bool:
        return self.n_bars <= _MAX_SONG_BARS and bool(self._finishable_from(self.opening) & 1)

    def moves(self, start: int, owed: Owed) -> list[Move]:
        moves = []
        for part, index, after in self._steps(start, owed, self._free_parts):
            ends = self._ends(start, part, index, after) & self._finishable_from(after)
            block = None if index is None else self.blocks[index]
            moves += [Move(end, part, block, after) for end in range(start, ends.bit_length()) if ends >> end & 1]
        return moves

    def suits_next_event(self, start: int, move: Move) -> bool:
        """The LM does not know that an event is coming, so it would leave scraps before it or give a drop away."""
        anchor = self._next_anchor[start]
        if anchor == self.n_bars or move.end == anchor or move.block:
            return True
        drop_is_near = self._drop_lines >> anchor & 1 and anchor - start <= _RUN_UP_BARS
        gives_it_away = drop_is_near and move.part.label in ("chorus", "hook", "build") and start not in self._timed
        return not gives_it_away and anchor - move.end >= _NAMED_SECTION_BARS and move.end - start > 1

    def leads_to_drop(self, move: Move) -> bool:
        is_next_in_form = any(part.is_drop for part in self.request.form[move.owed.next_block :][:1])
        return is_next_in_form or move.owed.drop is not None or bool(self._drop_lines >> move.end & 1)

    def _finishable_from(self, owed: Owed) -> int:
        if owed not in self._finishable:
            # Any other free label can go wherever the first ordinary one can.
            limited = {"intro", "outro", "build", *self._never_first, *self._never_last}
            special = [part for part in self._free_parts if part.label in limited]
            free_parts = special + [part for part in self._free_parts if part not in special][:1]
            self._finishable[owed] = (owed == Owed(len(self.blocks), ())) << self.n_bars
            for start in reversed(range(self.n_bars)):
                if any(
                    (ends := self._ends(start, part, index, after)) and ends & self._finishable_from(after)
                    for part, index, after in self._steps(start, owed, free_parts)
                ):
                    self._finishable[owed] |= 1 << start
        return self._finishable[owed]

    def _steps(self, start: int, owed: Owed, free_parts: list[Part]) -> Iterator[tuple[Part, int | None, Owed]]:
        """Each part that may start here, the index of its lyrics if it has any, and what is owed after it."""
        timed = self._timed.get(start)
        if timed and owed.drop:
            return
        if due := timed or owed.drop:
            candidates = [(due, owed.parts)]
        else:
            candidates = [(part, owed.parts) for part in free_parts]
            if owed.next_block < len(self.blocks):
                yield self._block_parts[owed.next_block], owed.next_block, Owed(owed.next_block + 1, owed.parts)
            for part in owed.parts:
                others = tuple(other for other in owed.parts if other is not part)
                if part.is_drop:
                    yield Part("build"), None, Owed(owed.next_block, others, part)
                else:
                    candidates.append((part, others))
        next_label = self.blocks[owed.next_block].label if owed.next_block < len(self.blocks) else None
        for part, parts in candidates:
            if (due or parts != owed.parts) and part.label == next_label:
                yield part, owed.next_block, Owed(owed.next_block + 1, parts)
            if part.is_drop or part.label not in self._written_labels or (not due and parts == owed.parts):
                yield part, None, Owed(owed.next_block, parts)

    def _ends(self, start: int, part: Part, index: int | None, after: Owed) -> int:
        anchor = self._next_anchor[start]
        fewest, most = self._size(start, part, index, after)
        ends = _span(start + fewest, min(start + most, anchor))
        if self.pace > 1:
            ends &= ~(1 << (anchor - 1))  # no one-bar stub
        is_build = part.label == "build" and (anchor - start <= _MAX_BUILD_BARS or self._is_named(part))
        if not (is_build or (start in self._timed and part.length_s)):
            ends &= ~self._drop_lines
        if part.label in self._never_last:
            ends &= ~(1 << self.n_bars)
        if part.label in self._never_first and start == 0 and start not in self._timed:
            return 0
        # Lyrics may put an intro or an outro anywhere, except that one which opens or closes them does so for the song.
        if part.label == "intro" and start and not index:
            return 0
        if start >= self._outro_line:
            return ends if part.label == "outro" else 0
        if part.label == "outro" and index in (None, len(self.blocks) - 1):
            return ends & 1 << self.n_bars
        if part.instrument and self.request.silent_at(self.times_s[start]).issuperset(part.instrument):
            return 0
        return ends

    def _is_named(self, part: Part) -> bool:
        return not any(part is free for free in self._free_parts)

    def _size(self, start: int, part: Part, index: int | None, after: Owed) -> tuple[int, int]:
        """The fewest and the most bars."""
        anchor = self._next_anchor[start]
        needed_s = 0.0 if index is None else self._block_s[index]
        slack_s = self.bar_s - (self.times_s[anchor] - self.times_s[anchor - 1])  # the last bar may be short
        needed = max(1, math.ceil((needed_s + max(0, slack_s)) / self.bar_s - 1e-3)) if needed_s else 1
        if asked := part.n_bars or (part.length_s and max(1, round(part.length_s / self.bar_s))):
            return max(needed, int(asked)), int(asked)
        most = _MAX_BUILD_BARS if after.drop else MAX_SECTION_BARS
        if self.pace == 1:
            return needed, most
        if needed_s:
            fewest = max(needed, min(most, round(needed_s * self.pace / self.bar_s)))
            return fewest, min(most, max(fewest + 2, math.ceil(needed_s * _SLOWEST_PACE / self.bar_s)))
        is_named = index is not None or after.drop or self._is_named(part)
        if start in self._timed:
            return min(_NAMED_SECTION_BARS, anchor - start), most
        return _NAMED_SECTION_BARS if is_named else 1, most


def _span(first: int, last: int) -> int:
    return (1 << (last + 1)) - (1 << first) if first <= last else 0
