"""Planning: the LM makes every free choice, among options narrowed so that any of them meets the request."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import VARIATIONS, Layout, Section
from ..layout.hits import accents
from ..layout.structure import MAX_MARKERS
from ..layout.time import COMMON_TIME, MAX_GENERATION_S, clock
from ..models.interface import Model, Pick, PlanWriter, Text
from ..models.progress import Progress, no_progress
from ..models.sampling import sample_top_p
from .conflicts import accepted
from .constraints import END, SAME_TIME_S, START, Constraint, Cue, Firmness, Hits, Sections, Setting, Slot, Sting, Wish
from .form import Form, Leeway, Move
from .metadata import METRES, ON_THE_BAR, Metadata, MetadataOptions, fitting_tempi, key_options, misfit
from .pacing import following_picture, prefer, sensible_moves
from .readback import notices, overruled
from .reading import read_request
from .request import Request
from .roles import RolePlanner
from .script import BRISK, Script
from .steady import bent_sections, evened

log = logging.getLogger(__name__)
TEMPERATURE = 0.8
TOP_P = 0.95
LOOP_ID = "loop"
_MAX_BLOCKS, _MAX_QUOTED = 100, 4
_FRAMING_LABELS = ("intro", "outro")


def plan(
    model: Model, prompt: str | Request, *, seed: int = 0, progress: Progress = no_progress, **inputs: Any
) -> Layout:
    """A layout that obeys what the prompt plainly asks for. `inputs` are those of `read_request`, and win over it."""
    if not isinstance(prompt, Request):
        prompt = read_request(prompt, **inputs)
    elif inputs:
        prompt = read_request(prompt.prompt, **{**prompt.inputs, **inputs})
    return Planner(prompt).plan(model, seed, progress)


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
        if request.bad_times:
            raise MusicLayoutError(f"In the prompt: {request.bad_times[0]}")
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
        layout = self._with_accents(draft)
        for note in (*draft.notes, *bent_sections(layout)[:1], *_unplayed(layout)):
            log.warning("%s", note)
        return layout

    def _with_accents(self, draft: _Draft) -> Layout:
        request, spotting, form = self.request, self._options.spotting, draft.metadata.form
        layout, scene = (
            evened(draft.layout, form.fixed_s if spotting else form.fixed_s[:-1], always=bool(spotting)),
            request.scene,
        )
        sting_s = spotting.sting_s(layout.sections[-1], form.bar_s) if request.asks(Sting) else None
        starts_s = [*(section.start_s for section in layout.sections), *filter(None, [sting_s])]
        on_cuts = [hit for hit in spotting.hits_on_cuts(starts_s) if hit.time_s < (sting_s or layout.duration_s)]
        hits = tuple(hit for hit in (*request.hits, *on_cuts) if hit.time_s != sting_s)[:MAX_MARKERS]
        layout = replace(layout, hits=hits, sting_s=sting_s, timebase=scene.timebase, markers=scene.markers)
        if footage := scene.footage:
            layout = replace(layout, cuts_s=tuple(cut.time_s for cut in footage.cuts), clip=footage.name)
        return layout

    def _liked_bpm(self, model: Model, seed: int) -> float | None:
        """What the LM would choose if there were no cuts or hits to meet."""
        if not self._options.spotting or self.request.bpm:
            return None
        with model.plan_writer(Text(self.request.caption, self.request.lyrics), _sampler(seed)) as writer:
            return writer.choose("bpm", self._options.tempi())

    def _next_moves(self, form: Form, moves: list[Move]) -> list[Move]:
        options, start = sensible_moves(form, moves), moves[-1].end if moves else 0
        if (sting_s := self.request.sting_s) is not None:  # it is in the last section
            is_in_time = [time_s < sting_s + SAME_TIME_S for time_s in form.times_s[:-1]] + [True]
            options = prefer(options, lambda move: is_in_time[move.end])
            options = prefer(options, lambda move: form.times_s[start] != sting_s or move.part.label == "outro")
        if self.request.scene.footage:
            options = following_picture(form, start, options, self._options.spotting)
        return options

    def _write(self, model: Model, seed: int, progress: Progress, earlier: _Draft | None) -> _Draft:
        request, outline = self.request, earlier.moves if earlier else []
        has_edges = any(place.name in (START, END) for cue in request.asks(Cue) for place in cue.places)
        liked_bpm = None if earlier else self._liked_bpm(model, seed)
        with model.plan_writer(Text(request.caption, request.lyrics), _sampler(seed)) as writer:
            metadata = earlier.metadata.dictated(writer) if earlier else self._options.choose(writer, liked_bpm)
            form = metadata.form
            roles, families = RolePlanner(writer, request, form.duration_s), _Families(writer)
            moves: list[Move] = []
            sections: list[Section] = []
            while (start := moves[-1].end if moves else 0) < form.n_bars:
                progress("plan", start, form.n_bars)
                options = [outline[len(moves)]] if outline else self._next_moves(form, moves)
                if has_edges and not moves:  # or the start would be the end too
                    options = prefer(options, lambda move: move.end < form.n_bars)
                moves.append(move := _choose_move(writer, form, options))
                family, variation = families.choose(move)
                part, start_s, end_s = move.part, form.times_s[start], form.times_s[move.end]
                slots = _slots(form, outline or moves)
                energy = "high" if start_s == request.sting_s else self._options.spotting.energy(start_s, end_s)
                played = roles.choose(part, slots, len(sections), end_s, _leads_to_drop(form, move), energy)
                words = {"prompt": part.prompt, "lyrics": "\n".join(part.lines)}
                is_the_loop = part.is_loop and all(section.id != LOOP_ID for section in sections)
                name = LOOP_ID if is_the_loop else f"s{len(sections)}"
                sections.append(Section(name, start_s, end_s, part.label, played, f"fam_{family}", variation, **words))
        progress("plan", form.n_bars, form.n_bars)
        n_members = Counter(section.family for section in sections)
        sections = [section if n_members[section.family] > 1 else replace(section, family=None) for section in sections]
        layout = Layout(tuple(sections), metadata.bpm, metadata.key, metadata.time_signature)
        return _Draft(layout, metadata, moves, roles.notes)


def _unplayed(layout: Layout) -> Iterator[str]:
    played = {accent.time_s: accent for accent in accents(layout)}
    asked_s = [*(hit.time_s for hit in layout.hits), *filter(None, [layout.sting_s])]
    if late := [clock(time_s) for time_s in asked_s if time_s not in played]:
        yield f"The music ends before the hit at {', '.join(late[:_MAX_QUOTED])}, so it is not played."
    if layout.sting_s in played and not played[layout.sting_s].is_sting:
        yield f"The sting at {clock(layout.sting_s)} is not at the end, so it is played as a hit."


def _is_dispensable(wish: Wish) -> bool:
    """A section that is only mentioned is not worth cramping the others for."""
    return wish.firmness == Firmness.MENTION and isinstance(wish.constraint, Sections)


def _shapes_the_form(constraint: Constraint) -> bool:
    if isinstance(constraint, Setting):
        return constraint.name not in ("key", "minor")
    return bool(constraint.places) if isinstance(constraint, Cue) else not isinstance(constraint, Hits)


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
    for note in _unplayed(layout):
        log.warning("%s", note)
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
