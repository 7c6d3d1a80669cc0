"""Planning: the LM makes every free choice, among options narrowed so that any of them meets the request."""

import logging
import re
from collections import Counter
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ..layout import VARIATIONS, Layout, Section
from ..layout.errors import shown
from ..layout.time import COMMON_TIME
from ..models.interface import Model, Pick, PlanWriter, Text
from ..models.progress import Progress, no_progress
from ..models.sampling import sample_top_p
from .constraints import END, START, Request
from .form import Form, Move, singable
from .metadata import METRES, ON_THE_BAR, MetadataOptions, fitting_tempi, key_options, misfit, prefer
from .prompt.lyrics import SUNG_LABELS, parse_lyrics
from .request import Names, read_metadata, read_request
from .roles import RolePlanner

log = logging.getLogger(__name__)
TEMPERATURE = 0.8
TOP_P = 0.95
_MANY_SECTIONS = 48
_MAX_QUOTED = 5
_FRAMING_LABELS = ("intro", "outro")


def plan(
    model: Model,
    prompt: str,
    *,
    lyrics: str = "",
    seed: int = 0,
    duration_s: float | str | None = None,
    bpm: float | str | None = None,
    key: str | None = None,
    time_signature: str | None = None,
    instruments: Names = (),
    banned_instruments: Names = (),
    sections: Names = (),
    events: Names = (),
    progress: Progress = no_progress,
) -> Layout:
    """A layout that obeys what the prompt says outright. Explicit inputs win over the prompt."""
    request = read_request(
        prompt,
        lyrics=lyrics,
        duration_s=duration_s,
        bpm=bpm,
        key=key,
        time_signature=time_signature,
        instruments=instruments,
        banned_instruments=banned_instruments,
        sections=sections,
        events=events,
    )
    return Planner(request).plan(model, seed, progress)


class Planner:
    """Making one needs no model, so what is impossible is refused before one is loaded."""

    def __init__(self, request: Request) -> None:
        self._options = _plan_options(request)
        self.request = self._options.request

    def plan(self, model: Model, seed: int = 0, progress: Progress = no_progress) -> Layout:
        with model.plan_writer(Text(self.request.caption, self.request.lyrics), _sampler(seed)) as writer:
            metadata = self._options.choose(writer)
            planned = _write_sections(writer, metadata.form, progress)
        return Layout(planned, metadata.bpm, metadata.key, metadata.time_signature)


def _plan_options(request: Request) -> MetadataOptions:
    """All of planning that needs no model: it refuses the impossible, and says what will not be enforced."""
    blocks = parse_lyrics(request.lyrics)
    if blocks and request.form:
        sung = [[each.label for each in order if each.label in SUNG_LABELS] for order in (blocks, request.form)]
        if sung[0] != sung[1]:
            log.warning("The lyrics fix the order of the sections, so the prompt's order is not used.")
        others = [part for part in request.form if part.label not in SUNG_LABELS]
        request = replace(request, form=(), sections=tuple(dict.fromkeys([*request.sections, *others])))
    options = MetadataOptions(request, singable(blocks))
    if request.unread:
        n_more = len(request.unread) - _MAX_QUOTED
        log.warning(
            "The plan does not enforce %s. It reads English phrases such as '90 seconds', 'drop at 0:42' and "
            "'no drums until the chorus'. Reword that, or edit the layout.",
            ", ".join(map(shown, request.unread[:_MAX_QUOTED])) + f" and {n_more} more" * (n_more > 0),
        )
    if re.search(r"(?i)\bloopable|\b(?:seamless|perfect)\w* loop|\bloops? seamless", request.caption):
        log.warning("A prompt alone does not join the end to the start. The loop setting does.")
    return options


def settle(model: Model, layout: Layout, request: Request, seed: int = 0) -> Layout:
    """Fill in a missing tempo, key or metre: from the prompt, or else by the LM, to fit the layout's boundaries."""
    if layout.bpm and layout.key and layout.time_signature:
        return layout
    known = read_metadata(request.prompt, layout.bpm, layout.key, layout.time_signature)
    if known.bpm and known.key and known.time_signature:
        return replace(layout, bpm=known.bpm, key=known.key, time_signature=known.time_signature)
    spans_s = [section.duration_s for section in layout.sections]
    with model.plan_writer(Text(request.caption), _sampler(seed)) as writer:
        tempi = [known.bpm] if known.bpm else fitting_tempi(spans_s, known.time_signature or COMMON_TIME)
        bpm = writer.choose("bpm", tempi)
        writer.choose("duration", [layout.duration_s])
        key = writer.choose("key", key_options(known))
        metres = [known.time_signature] if known.time_signature else METRES
        tolerance = min(misfit(spans_s, bpm, metre) for metre in metres) + ON_THE_BAR
        metre = writer.choose("time_signature", [m for m in metres if misfit(spans_s, bpm, m) <= tolerance])
    return replace(layout, bpm=bpm, key=key, time_signature=metre)


def _sampler(seed: int) -> Pick:
    generator = torch.Generator().manual_seed(seed % 2**64)

    def pick(logits: Tensor) -> int:
        return int(sample_top_p(logits.float().cpu(), torch.rand((), generator=generator), TEMPERATURE, TOP_P))

    return pick


def _write_sections(writer: PlanWriter, form: Form, progress: Progress) -> tuple[Section, ...]:
    roles, families = RolePlanner(writer, form.request, form.times_s[-1]), _Families(writer)
    sections: list[Section] = []
    start, owed = 0, form.opening
    while start < form.n_bars:
        progress("plan", start, form.n_bars)
        moves = prefer(form.moves(start, owed), partial(form.suits_next_event, start))
        if start == 0 and any(place.name in (START, END) for cue in form.request.cues for place in cue.places):
            moves = prefer(moves, lambda move: move.end < form.n_bars)  # or the start would be the end too
        move = _choose_move(writer, form, _sensible(moves, sections))
        family, variation = families.choose(move)
        start_s, end_s = form.times_s[start], form.times_s[move.end]
        sections.append(
            Section(
                f"s{len(sections)}",
                start_s,
                end_s,
                move.part.label,
                roles.choose(move.part, start_s, end_s, form.leads_to_drop(move)),
                f"fam_{family}",
                variation,
                lyrics=move.block.text if move.block else "",
            )
        )
        start, owed = move.end, move.owed
    progress("plan", form.n_bars, form.n_bars)
    n_members = Counter(section.family for section in sections)
    return tuple(section if n_members[section.family] > 1 else replace(section, family=None) for section in sections)


def _sensible(moves: list[Move], sections: list[Section]) -> list[Move]:
    if sections and (not sections[-1].lyrics or len(sections) >= _MANY_SECTIONS):
        # The singer waits for one section at most, unless an event needs more.
        moves = prefer(moves, lambda move: move.block or move.part.is_drop)
    if len(sections) >= _MANY_SECTIONS:
        furthest = max(move.end for move in moves)
        moves = [move for move in moves if move.end == furthest]
    return moves


def _choose_move(writer: PlanWriter, form: Form, moves: list[Move]) -> Move:
    end_s = writer.choose("end", sorted({form.times_s[move.end] for move in moves}))
    moves = [move for move in moves if form.times_s[move.end] == end_s]
    label = writer.choose("label", list(dict.fromkeys(move.part.label for move in moves)))
    # Where the section can settle something that is owed, it does.
    fitting = (move for move in moves if move.part.label == label)
    return min(fitting, key=lambda move: (-move.owed.next_block, len(move.owed.parts)))


class _Families:
    """A family belongs to one label, though an intro or an outro may share it. Equal words return as one family."""

    def __init__(self, writer: PlanWriter) -> None:
        self.writer = writer
        self._labels: list[str | None] = []
        self._by_words: dict[str, int] = {}

    def choose(self, move: Move) -> tuple[int, str | None]:
        label = None if move.part.label in _FRAMING_LABELS else move.part.label
        words = move.block.words if move.block else ""
        new = len(self._labels)
        options = [*(family for family, own in enumerate(self._labels) if None in (label, own) or own == label), new]
        family = self.writer.choose("family", [self._by_words[words]] if words in self._by_words else options)
        if words:
            self._by_words[words] = family
        if family == new:
            self._labels.append(label)
            return family, None
        self._labels[family] = self._labels[family] or label
        return family, self.writer.choose("variation", [name for name in VARIATIONS if name != "unique"])
