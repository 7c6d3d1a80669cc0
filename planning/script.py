"""The sections that a request calls for, in their order and at their times, whatever the tempo."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from .constraints import Cue, LyricTimes, Part, Sections
from .request import Request

SUNG_LABELS = ("verse", "prechorus", "chorus", "bridge", "hook")
FRAME_S = 14  # the natural length of an intro or an outro
BRISK = 1.6  # times the shortest that its words can take
_MAX_BLOCK_S = 18


class Script:
    def __init__(self, request: Request) -> None:
        asked = request.asks(Sections)
        timed = [part for each in asked for part in each.parts if part.start_s is not None]
        form = next((each for each in asked if each.is_form), None)
        self.is_lyrics = bool(request.blocks)
        self.is_whole = self.is_lyrics or form is not None
        """Whether other sections join these only where they cannot fill the song."""
        keeps_times = bool(request.asks(LyricTimes))
        parts = list(_singable([block if keeps_times else block.untimed for block in request.blocks]))
        parts = parts or list(form.parts if form else ())
        for each in asked:
            if each.parts[0].start_s is None:
                parts = self._including(parts, _not_among(each.parts, [] if self.is_whole else timed))
        parts.sort(key=lambda part: 0 if self.is_whole else (part.label == "outro") - (part.label == "intro"))
        self.parts = list(_with_start_times(parts if self.is_whole else list(_with_builds(parts)), self.is_whole))
        cue_times_s = {
            t for cue in request.asks(Cue) for p in cue.places if not p.name for t in (p.start_s, p.end_s) if t
        }
        self.timed = [piece for part in timed for piece in _cut(part, cue_times_s)]
        """Those that have a time and no place in the order."""
        edges_s = {time_s for part in (*self.parts, *self.timed) for time_s in _edges_s(part)}
        self.times_s = sorted({round(time_s, 6) for time_s in (0, *cue_times_s, *edges_s)})
        """Where sections have to start or end."""
        self.barred = request.banned_labels | {each.parts[0].label for each in asked if each.is_count}
        # "No drums until the chorus" needs a section before the chorus, and "after the bridge" one after the bridge.
        places = [(cue, place) for cue in request.asks(Cue) for place in cue.places]
        self.never_first = {
            p.name for c, p in places if p.shift < 0 or (not p.shift and (c.action == "enters" or c.extent == "before"))
        }
        self.never_last = {place.name for _, place in places if place.shift > 0} - {"outro"}
        self.never_first -= {"intro", *(part.name for part in self.parts[:1] if self.is_whole)}
        self.never_last -= {part.name for part in self.parts[-1:] if self.is_whole}

    @property
    def end_s(self) -> float | None:
        """Where the last section is said to end."""
        edges_s = _edges_s(self.parts[-1]) if self.is_whole else []
        return edges_s[1] if len(edges_s) > 1 and not self.timed else None

    def lacks(self, label: str) -> bool:
        """Whether lyrics leave room for an intro or an outro of the planner's."""
        return label not in self.barred and self.parts[0 if label == "intro" else -1].label != label

    def _including(self, parts: list[Part], asked: Sequence[Part]) -> list[Part]:
        """`parts` with what `asked` says of them if they have those sections already, and else with those as well."""
        merged, at = list(parts), 0
        for part in asked:
            at = next((n for n in range(at, len(parts)) if _can_be(parts[n], part)), len(parts)) + 1
            if at <= len(parts):
                merged[at - 1] = parts[at - 1].told(part)
        if at <= len(parts):
            return merged
        if not self.is_whole:
            return [*_not_among(parts, asked), *asked]
        choruses = [n for n, part in enumerate(parts) if part.label == "chorus"]
        late = choruses[-1] if len(choruses) > 1 else len(parts) - (parts[-1].label == "outro")
        late -= late > 0 and parts[late - 1].label in ("prechorus", "build") and late < len(parts)
        at = {"intro": 0, "outro": len(parts)}.get(asked[0].label, late)
        return [*parts[:at], *_not_among(asked, parts), *parts[at:]]


def natural_s(part: Part) -> float:
    """How long a block of lyrics lasts in a song that has time for it. Four ordinary lines get about 27 s."""
    if part.length_s:
        return part.length_s
    if part.lines:
        return max(BRISK * part.min_duration_s, min(10 + 4 * part.min_duration_s, 32))
    return 24 if part.label in ("verse", "chorus") else FRAME_S


def _can_be(part: Part, asked: Part) -> bool:
    return part.label == asked.label and (not part.instrument or asked.instrument in ((), part.instrument))


def _not_among(parts: Sequence[Part], others: Sequence[Part]) -> list[Part]:
    """Without those that are only named, where `others` say the same or more: "a solo" beside "a guitar solo"."""
    free, left = list(others), []
    for part in parts:
        is_bare = part == Part(part.label, part.instrument, part.is_drop)
        same = (
            each
            for each in free
            if _can_be(each, part) and each.is_drop >= part.is_drop and each.instrument >= part.instrument
        )
        if is_bare and (twin := next(same, None)):
            free.remove(twin)
        else:
            left.append(part)
    return left


def _singable(blocks: Sequence[Part]) -> Iterator[Part]:
    """The blocks, with any that is too long for one section cut into even pieces."""
    for block in blocks:
        if block.min_duration_s <= _MAX_BLOCK_S or block.length_s or block.n_bars:
            yield block
            continue
        lines = [piece for line in block.lines for piece in textwrap.wrap(line, 80, break_on_hyphens=False)]
        size = math.ceil(len(lines) / math.ceil(block.min_duration_s / _MAX_BLOCK_S))
        for at in range(0, len(lines), size):
            piece = replace(block, lines=tuple(lines[at : at + size]))
            yield replace(piece, start_s=None, follows=True) if at else piece


def _with_builds(parts: list[Part]) -> Iterator[Part]:
    for before, part in pairwise([None, *parts]):
        assert part
        if part.is_drop and not (before and before.label == "build"):
            yield Part("build", follows=part.follows)
        yield replace(part, follows=True) if part.is_drop else part


def _with_start_times(parts: list[Part], is_whole: bool) -> Iterator[Part]:
    """Lengths in seconds give times, for as long as every section from the start has one."""
    end_s: float | None = 0 if parts and (parts[0].label == "intro" or (is_whole and parts[0].length_s)) else None
    for index, part in enumerate(parts):
        if part.start_s is None and (is_whole or not index) and part.length_s:
            part = replace(part, start_s=end_s)
        end_s = next(iter(_edges_s(part)[1:]), None)
        yield part


def _edges_s(part: Part) -> list[float]:
    if part.start_s is None:
        return []
    return [part.start_s, part.start_s + part.length_s] if part.length_s else [part.start_s]


def _cut(part: Part, times_s: set[float]) -> list[Part]:
    """A section's players do not change, so one in which they do becomes several."""
    start_s, *end = _edges_s(part)
    inside = sorted(time_s for time_s in times_s if end and start_s < time_s < end[0])
    if not inside:
        return [part]
    spans_s = pairwise([start_s, *inside, *end])
    return [replace(part, start_s=a, length_s=b - a, is_drop=part.is_drop and a == start_s) for a, b in spans_s]
