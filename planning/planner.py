"""Planning: the LM makes every free choice, among options narrowed so that any of them meets the request."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import VARIATIONS, Layout, Section
from ..layout.time import COMMON_TIME, MAX_GENERATION_S
from ..models.interface import Model, Pick, PlanWriter, Text
from ..models.progress import Progress, no_progress
from ..models.sampling import sample_top_p
from .conflicts import accepted
from .constraints import END, START, Constraint, Cue, Firmness, Sections, Setting, Slot, Wish
from .form import Form, Leeway, Move
from .metadata import METRES, ON_THE_BAR, Metadata, MetadataOptions, fitting_tempi, key_options, misfit
from .pacing import prefer, sensible_moves
from .readback import notices, overruled
from .reading import Names, read_request
from .request import Request
from .roles import RolePlanner
from .script import BRISK, Script

log = logging.getLogger(__name__)
TEMPERATURE = 0.8
TOP_P = 0.95
_MAX_BLOCKS, _MAX_QUOTED = 100, 4
_FRAMING_LABELS = ("intro", "outro")


def plan(
    model: Model,
    prompt: str | Request,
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
    """A layout that obeys what the prompt plainly asks for. Explicit inputs win; a Request holds its own already."""
    if isinstance(prompt, Request):
        return Planner(prompt).plan(model, seed, progress)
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


class _Draft(NamedTuple):
    layout: Layout
    metadata: Metadata
    moves: list[Move]
    notes: list[str]


class Planner:
    """Making one needs no model, so what is impossible is refused before one is loaded.

    Its `request` is the given one without any wish that no song could meet beside the others.
    """

    def __init__(self, request: Request) -> None:
        if (n_blocks := len(Script(request).parts)) > _MAX_BLOCKS:
            raise MusicLayoutError(f"The lyrics take {n_blocks} sections. A plan has at most {_MAX_BLOCKS}.")
        self._options = MetadataOptions(request)
        leeway = self._options.leeway
        if leeway is None or (leeway >= Leeway.HASTE and any(map(_is_dispensable, request.wishes))):
            if MetadataOptions(replace(request, wishes=())).leeway is None:
                raise MusicLayoutError(f"The lyrics {_need(request)}, and one run makes at most {MAX_GENERATION_S} s.")
            self._options = MetadataOptions(accepted(request, request.wishes, _misfit))
        self.request = self._options.request
        for notice in notices(self.request):
            log.warning("%s", notice)

    def plan(self, model: Model, seed: int = 0, progress: Progress = no_progress) -> Layout:
        draft = self._write(model, seed, progress, None)
        if any(cue.looks_ahead for cue in self.request.asks(Cue)):
            # Which chorus is the last shows only at the end, so the roles are chosen again for the same sections.
            draft = self._write(model, seed, progress, draft)
        for note in draft.notes:
            log.warning("%s", note)
        return draft.layout

    def _write(self, model: Model, seed: int, progress: Progress, earlier: _Draft | None) -> _Draft:
        request, outline = self.request, earlier.moves if earlier else []
        has_edges = any(place.name in (START, END) for cue in request.asks(Cue) for place in cue.places)
        with model.plan_writer(Text(request.caption, request.lyrics), _sampler(seed)) as writer:
            metadata = earlier.metadata.dictated(writer) if earlier else self._options.choose(writer)
            form = metadata.form
            roles, families = RolePlanner(writer, request, form.duration_s), _Families(writer)
            moves: list[Move] = []
            sections: list[Section] = []
            while (start := moves[-1].end if moves else 0) < form.n_bars:
                progress("plan", start, form.n_bars)
                options = [outline[len(moves)]] if outline else sensible_moves(form, moves)
                if has_edges and not moves:  # or the start would be the end too
                    options = prefer(options, lambda move: move.end < form.n_bars)
                moves.append(move := _choose_move(writer, form, options))
                family, variation = families.choose(move)
                part, start_s, end_s = move.part, form.times_s[start], form.times_s[move.end]
                slots = _slots(form, outline or moves)
                played = roles.choose(part, slots, len(sections), end_s, _leads_to_drop(form, move))
                words = {"prompt": part.prompt, "lyrics": "\n".join(part.lines)}
                name = f"s{len(sections)}"
                sections.append(Section(name, start_s, end_s, part.label, played, f"fam_{family}", variation, **words))
        progress("plan", form.n_bars, form.n_bars)
        n_members = Counter(section.family for section in sections)
        sections = [section if n_members[section.family] > 1 else replace(section, family=None) for section in sections]
        layout = Layout(tuple(sections), metadata.bpm, metadata.key, metadata.time_signature)
        return _Draft(layout, metadata, moves, roles.notes)


def _is_dispensable(wish: Wish) -> bool:
    """A section that is only mentioned is not worth cramping the others for."""
    return wish.firmness == Firmness.MENTION and isinstance(wish.constraint, Sections)


def _shapes_the_form(constraint: Constraint) -> bool:
    if isinstance(constraint, Setting):
        return constraint.name not in ("key", "minor")
    return not isinstance(constraint, Cue) or bool(constraint.places)


def _misfit(request: Request, wish: Wish) -> str | None:
    if not _shapes_the_form(wish.constraint):
        return None
    leeway = MetadataOptions(replace(request, wishes=(*request.wishes, wish))).leeway
    if leeway is not None and (not _is_dispensable(wish) or leeway < Leeway.HASTE):
        return None
    others = [f"'{each}'" for each, _ in request.wishes if _shapes_the_form(each)][:_MAX_QUOTED]
    if request.blocks:
        others.append(f"the lyrics, which {_need(request)}" if isinstance(wish.constraint, Setting) else "the lyrics")
    return f"does not fit with {' and '.join(others)}" if others else f"does not fit in {MAX_GENERATION_S} s"


def _need(request: Request) -> str:
    needed_s = sum(block.min_duration_s for block in request.blocks)
    return f"need at least {needed_s:.0f} s and a bar for each section, or {BRISK * needed_s:.0f} s at a brisk pace"


def settle(model: Model, layout: Layout, request: Request, seed: int = 0) -> Layout:
    """Fill in a missing tempo, key or metre: from the request, or else by the LM, to fit the layout's boundaries."""
    bpm, key = layout.bpm or request.bpm, layout.key or request.key
    metre = layout.time_signature or request.time_signature
    if not (bpm and key and metre):
        spans_s = [section.duration_s for section in layout.sections]
        with model.plan_writer(Text(request.caption), _sampler(seed)) as writer:
            tempi = [bpm] if bpm else fitting_tempi(spans_s, metre or COMMON_TIME, request.settings.get("tempi"))
            bpm = writer.choose("bpm", tempi)
            writer.choose("duration", [layout.duration_s])
            key = writer.choose("key", [key] if key else key_options(request))
            metres = [metre] if metre else METRES
            tolerance = min(misfit(spans_s, bpm, each) for each in metres) + ON_THE_BAR
            metre = writer.choose("time_signature", [m for m in metres if misfit(spans_s, bpm, m) <= tolerance])
    layout = replace(layout, bpm=bpm, key=key, time_signature=metre)
    if unmet := overruled(request, layout):
        log.warning("The layout overrules what the prompt asks for: %s.", ", ".join(unmet))
    return layout


def _sampler(seed: int) -> Pick:
    generator = torch.Generator().manual_seed(seed % 2**32)  # the higher bits tell the takes of one plan apart

    def pick(logits: Tensor) -> int:
        return int(sample_top_p(logits.float().cpu(), torch.rand((), generator=generator), TEMPERATURE, TOP_P))

    return pick


def _choose_move(writer: PlanWriter, form: Form, moves: list[Move]) -> Move:
    end_s = writer.choose("end", sorted({form.times_s[move.end] for move in moves}))
    moves = [move for move in moves if form.times_s[move.end] == end_s]
    label = writer.choose("label", list(dict.fromkeys(move.part.label for move in moves)))
    # Where the section can be one that is asked for, it is.
    return max((move for move in moves if move.part.label == label), key=lambda move: move.next_index)


def _slots(form: Form, moves: Sequence[Move]) -> list[Slot]:
    slots = []
    for start, move in zip([0, *(move.end for move in moves)], moves, strict=False):
        edges = (name for name, is_at in ((START, start == 0), (END, move.end == form.n_bars)) if is_at)
        slots.append(Slot(frozenset({move.part.label, move.part.name, *edges}), form.times_s[start]))
    return slots


def _leads_to_drop(form: Form, move: Move) -> bool:
    following = form.parts[move.next_index : move.next_index + 1]
    is_next = any(part.is_drop for part in following) or form.drop_lines >> move.end & 1
    return bool(is_next) and move.part.label == "build"


class _Families:
    """A family belongs to one label, though an intro or an outro may share it. Equal words return as one family."""

    def __init__(self, writer: PlanWriter) -> None:
        self.writer = writer
        self._labels: list[str | None] = []
        self._by_words: dict[str, int] = {}

    def choose(self, move: Move) -> tuple[int, str | None]:
        label = None if move.part.label in _FRAMING_LABELS else move.part.label
        words = move.part.words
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
