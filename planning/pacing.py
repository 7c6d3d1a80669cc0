"""Of the sections that may come next, the ones that make musical sense. The LM chooses among these."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..layout import LABELS
from .constraints import Part
from .form import MOST_STRETCH, NAMED_SECTION_BARS, Form, Move
from .picture.spotting import Spotting
from .script import FRAME_S, natural_s
from .steady import MOST_BEND, bend

Option = TypeVar("Option")
_RUN_UP_BARS = 24
_MANY_SECTIONS = 48
_NEAR = 0.2  # of a section's share of the time
_LONGEST_SHOT_S = 24  # that is played as one section
_LABELS = {
    "low": ("intro", "verse", "bridge", "breakdown", "outro"),
    "med": ("intro", "verse", "prechorus", "bridge", "build", "outro"),
    "high": ("chorus", "hook", "solo"),
    None: LABELS,
}


def prefer(options: Sequence[Option], is_better: Callable[[Option], object]) -> list[Option]:
    """The better options, or all of them if none is."""
    return [option for option in options if is_better(option)] or list(options)


def sensible_moves(form: Form, earlier: Sequence[Move]) -> list[Move]:
    start, index = (earlier[-1].end, earlier[-1].next_index) if earlier else (0, 0)
    moves = prefer(form.moves(start, index), lambda move: _leaves_it_steady(form, start, move))
    if form.script.is_lyrics:
        after_filler = bool(earlier) and index == (earlier[-2].next_index if len(earlier) > 1 else 0)
        return _in_proportion(form, moves, start, index, after_filler)
    # The LM does not know what is owed, and would leave it all to the end.
    is_due = start / form.n_bars > (index + 1) / (len(form.parts) + 1.5) and form.parts[index:][:1] != [Part("outro")]
    if form.script.is_whole or is_due:
        moves = prefer(moves, lambda move: move.next_index > index)
    if len(form.timed) > 2 and not form.drop_lines:  # a timeline, which lists all its sections
        moves = prefer(moves, lambda move: move.end == form.anchor_after(start))
    moves = prefer(moves, lambda move: _suits_next_time(form, start, move))
    if len(earlier) >= _MANY_SECTIONS:
        furthest = max(move.end for move in moves)
        moves = [move for move in moves if move.end == furthest]
    return moves


def following_picture(form: Form, start: int, moves: list[Move], spotting: Spotting) -> list[Move]:
    """A section runs to the next fixed time or to a turn in the picture, and has a label for its liveliness."""
    times_s, anchor, liveliness = form.times_s, form.anchor_after(start), spotting.liveliness
    start_s, room_s = times_s[start], 2 * form.bar_s
    turns_s = [s for s in (liveliness.turns_s if liveliness else ()) if start_s + room_s < s < times_s[anchor] - room_s]
    if turns_s and not form.script.is_whole:
        moves = prefer(moves, lambda move: abs(times_s[move.end] - turns_s[0]) <= form.bar_s / 2)
    elif len(form.anchors) > 2 and times_s[anchor] - start_s <= _LONGEST_SHOT_S and not form.script.is_whole:
        moves = prefer(moves, lambda move: move.end == anchor)
    return prefer(moves, lambda move: move.part.label in _LABELS[spotting.energy(start_s, times_s[move.end])])


def _leaves_it_steady(form: Form, start: int, move: Move) -> bool:
    """The last section takes up what the length has beyond whole beats, so a short one would bend its tempo."""
    is_near_end = move.end < form.n_bars == form.anchor_after(start)
    return not is_near_end or bend(form.duration_s - form.times_s[move.end], form.bpm) <= MOST_BEND


def _suits_next_time(form: Form, start: int, move: Move) -> bool:
    """The LM does not know that a fixed time is coming, so it would leave scraps before it or give a drop away."""
    anchor = form.anchor_after(start)
    if anchor in (form.n_bars, move.end):
        return True
    drop_is_near = form.drop_lines >> anchor & 1 and anchor - start <= _RUN_UP_BARS
    gives_it_away = drop_is_near and move.part.label in ("chorus", "hook", "build") and start not in form.timed
    return not gives_it_away and anchor - move.end >= NAMED_SECTION_BARS and move.end - start > 1


def _in_proportion(form: Form, moves: list[Move], start: int, index: int, after_filler: bool) -> list[Move]:
    """Each block of the lyrics gets its share of the time up to the next one that is timed, or to the end."""
    ahead, horizon = [], form.n_bars
    for part in form.parts[index:]:
        if part.start_s is not None and (line := form.line_at(part.start_s)) > start:
            horizon = line
            break
        ahead.append(part)
    free_s = (horizon - start - sum(part.n_bars or 0 for part in ahead)) * form.bar_s
    wanted_s = sum(natural_s(part) for part in ahead if not part.n_bars)
    frames = {"intro": start == 0, "outro": horizon == form.n_bars}
    frames = {label: is_open and form.has_frames and form.script.lacks(label) for label, is_open in frames.items()}
    stretch = free_s / max(1.0, wanted_s + FRAME_S * sum(frames.values()))
    fillers = [move for move in moves if move.next_index == index]
    takes_filler = frames["intro"] or (stretch > MOST_STRETCH - 0.3 and not after_filler and index > 0)
    moves = fillers if takes_filler and fillers else prefer(moves, lambda move: move.next_index > index)
    edge = "intro" if start == 0 else "outro" if index == len(form.parts) else None
    moves = prefer(moves, lambda move: move.part.label == edge)
    is_last = len(ahead) <= (moves[0].next_index > index) and not (frames["outro"] and ahead)
    share_s = natural_s(moves[0].part) * min(stretch, MOST_STRETCH)
    share = horizon - start if is_last else share_s / form.bar_s
    nearest = min(abs(move.end - start - share) for move in moves)
    moves = [move for move in moves if abs(move.end - start - share) <= max(nearest, _NEAR * share * (not is_last))]
    return prefer(prefer(moves, lambda move: (move.end - start) % 2 == 0), lambda move: (move.end - start) % 4 == 0)
