"""Do edits keep the music? Random edits of roles, stems, layers, stingers and returning choruses, read from MIDI."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ...generation import (
    ComposeSettings,
    Take,
    compose,
    layers,
    plan,
    render,
    stems_of,
    stingers,
    with_intro_and_outro,
)
from ...generation.redo import remake
from ...generation.revision import Revision, revise
from ...layout import INSTRUMENTS, Layout, Section, parse_key
from ...layout.intensity import intensities
from ...midi.performance import TICKS_PER_BEAT
from ...models.mini.grid import BeatGrid
from ...models.mini.lanes import UNPITCHED
from ...models.mini.model import MiniModel
from ...models.mini.score import CHORDS
from ...models.progress import no_progress
from ..played_notes import Note, notes_by_instrument, share_kept, without_octaves
from .config import ExperimentConfig, numbered
from .random_layouts import random_role, with_roles
from .tables import Table, Value

N_PIECES = 30
_DURATION_S, _LOOP_S = 40, 16
_EDITS = ("remove", "swap", "add")
_PIECES_PER_SET = 3  # stems, layers and the rest are measured on every third piece
_FADE_AFTER_S, _FADE_BEFORE_S = 0.5, 0.1


def run(config: ExperimentConfig) -> list[Table]:
    model = config.model
    edits, stems, themes = Table("Edits of roles"), Table("Stems against the take, in dB"), Table("Themes that return")
    layered = Table("Three layers of a loop")
    kept_shares = []
    for index, (_, prompt) in numbered(config.prompts(), "songs"):
        seed, kind = config.seeds[index], _EDITS[index % len(_EDITS)]
        take = _made(model, prompt, plan(model, prompt, seed=seed, duration_s=_DURATION_S), seed)
        layout, gone, come = _edited(take.layout, kind, random.Random(seed))
        names = [new.id for old, new in zip(take.layout.sections, layout.sections, strict=True) if old != new]
        edited, remade = (_redone(model, take, revise(take, layout, named)) for named in ((), names))
        outcome = _kept(model, take, edited, names, gone, come)
        edits.add(kind, outcome)
        edits.add("control: the edited sections made anew", _kept(model, take, remade, names, gone, come))
        kept_shares.append(outcome["other_pitched_notes_kept"])
        if index % _PIECES_PER_SET == index // _PIECES_PER_SET % _PIECES_PER_SET:
            _measure_returns(model, take, themes)
            loop = _loop(model, prompt, seed)
            _measure_layers(model, loop, layered)
            framed = with_intro_and_outro(model, loop)
            for row, each in (("a take", take), ("after a redo", remade), ("a loop", loop), ("a loop region", framed)):
                stems.add(row, _stem_errors(model, each))
    edits.put(
        "the worst edit", {"other_pitched_notes_kept": min(each for each in kept_shares if isinstance(each, float))}
    )
    return [edits, stems, layered, themes]


def _made(model: MiniModel, prompt: str, layout: Layout, seed: int, loop: bool = False) -> Take:
    return render(model, compose(model, prompt, layout, seed=seed, settings=ComposeSettings(loop=loop))[0])


def _redone(model: MiniModel, take: Take, revision: Revision) -> Take:
    """As `redo`, without its notice."""
    return remake(model, take, revision, [0], no_progress)[0]


def _edited(layout: Layout, kind: str, rng: random.Random) -> tuple[Layout, str, str]:
    """In one section or in all, with the instrument that goes and the one that comes."""
    playing = {role.instrument for section in layout.sections for role in section.roles}
    come = rng.choice(
        [each for each in INSTRUMENTS if each not in playing and (kind == "add" or each not in UNPITCHED)]
    )
    choices = [
        (section, role.instrument)
        for section in layout.sections
        for role in section.roles
        if kind == "add"
        or (role.instrument not in UNPITCHED if kind == "swap" else _can_lose(section, role.instrument))
    ]
    if not choices:  # a solo has nothing to remove
        return _edited(layout, "add", rng)
    chosen, gone = rng.choice(choices)
    added, roles = random_role(rng, come), {}
    for section in layout.sections if rng.random() < 0.5 else [chosen]:
        if kind == "add":
            roles[section.id] = [*section.roles, added]
        elif kind == "swap":
            roles[section.id] = [replace(r, instrument=come) if r.instrument == gone else r for r in section.roles]
        elif _can_lose(section, gone):
            roles[section.id] = [role for role in section.roles if role.instrument != gone]
    return with_roles(layout, **roles), "" if kind == "add" else gone, "" if kind == "remove" else come


def _can_lose(section: Section, instrument: str) -> bool:
    return any(role.instrument != instrument for role in section.roles)


def _kept(model: MiniModel, old: Take, new: Take, names: list[str], gone: str, come: str) -> dict[str, Value]:
    """Notes are counted in the edited sections only, since the others would flatter any method."""
    before, after = (_notes_in(model, take, names) for take in (old, new))
    was, now = (
        {(name, *note) for name in notes if name not in {*UNPITCHED, gone, come} for note in notes[name]}
        for notes in (before, after)
    )
    tune = without_octaves(before.get(gone, set())) if come else set()
    rate = old.sample_rate
    untouched = [
        slice(round((section.start_s + _FADE_AFTER_S) * rate), round((section.end_s - _FADE_BEFORE_S) * rate))
        for section in old.layout.sections
        if section.id not in names
    ]
    return {
        "other_pitched_notes_kept": len(was & now) / len(was) if was else None,
        "swapped_tune_kept": share_kept(tune, without_octaves(after.get(come, set()))) if tune else None,
        "newcomer_plays": float(come in after) if come else None,
        "unedited_sections_identical": [
            torch.equal(old.waveform[:, each], new.waveform[:, each]) for each in untouched
        ],
    }


def _notes_in(model: MiniModel, take: Take, names: list[str]) -> dict[str, set[Note]]:
    """Those of the named sections, as if these followed one another from the start."""
    spans = [span for span in BeatGrid(take.layout).spans if span.section and span.section.id in names]
    found: dict[str, set[Note]] = {}
    for name, notes in notes_by_instrument(model, take).items():
        for span, first in zip(spans, np.cumsum([0, *(span.n_beats for span in spans)]).tolist(), strict=False):
            for tick, pitch in notes:
                if 0 <= tick // TICKS_PER_BEAT - span.first_beat < span.n_beats:
                    found.setdefault(name, set()).add((tick + (first - span.first_beat) * TICKS_PER_BEAT, pitch))
    return found


def _pitched(notes: dict[str, set[Note]]) -> set[Note]:
    return {note for name in notes if name not in UNPITCHED for note in notes[name]}


def _measure_returns(model: MiniModel, take: Take, table: Table) -> None:
    first = max(take.layout.sections[:-1] or take.layout.sections, key=lambda each: each.label in ("chorus", "hook"))
    if first.label not in ("intro", "outro"):
        longer = _redone(model, take, revise(take, None, append=f"{first.label}, bridge 2"))
        new = next(each for each in longer.layout.sections if each.id not in [old.id for old in take.layout.sections])
        now = _pitched(_notes_in(model, longer, [new.id]))
        earlier = [
            _pitched(_notes_in(model, take, [each.id])) for each in take.layout.sections if each.label == new.label
        ]
        table.add("an appended chorus has its notes", {"share": max(share_kept(each, now) for each in earlier if each)})
    tonic, outcomes = parse_key(take.layout.key).tonic, []
    for stinger in stingers(model, take):
        last_bar = BeatGrid(stinger.layout).final_chord_beat * TICKS_PER_BEAT
        chord = {pitch % 12 for tick, pitch in _pitched(notes_by_instrument(model, stinger)) if tick >= last_bar}
        third = 3 if parse_key(take.layout.key).minor else 4
        outcomes.append(tonic in chord and chord <= {(tonic + step) % 12 for step in (0, third, 7, 10, 11)})
    table.add("a stinger closes on the tonic chord, with or without a seventh", {"share": outcomes})


def _loop(model: MiniModel, prompt: str, seed: int) -> Take:
    layout = plan(model, f"{prompt}, no intro, no outro", seed=seed, duration_s=_LOOP_S)
    return _made(model, prompt, layout, seed, loop=True)


def _measure_layers(model: MiniModel, loop: Take, table: Table) -> None:
    grid, key = BeatGrid(loop.layout), parse_key(loop.layout.key)
    chords = loop.codes.indices[: grid.n_beats, 0]
    apart = [
        _made(model, loop.codes.prompt, layout, loop.codes.seed, loop=True) for layout in intensities(loop.layout, 3)
    ]
    for row, made in (("layers", layers(model, loop)), ("control: each made alone, with one seed", apart)):
        others = [each for each in made if each.layout != loop.layout]
        same = torch.stack([each.codes.indices[: grid.n_beats, 0] == chords for each in others]).all(0)
        notes = [note for each in others for note in _pitched(notes_by_instrument(model, each))]
        classes = [
            (int(chords[tick // TICKS_PER_BEAT]), (pitch - key.tonic + 9 * key.minor) % 12) for tick, pitch in notes
        ]
        table.add(
            row,
            {
                "bars_with_the_same_chords": [bool(bar.all()) for bar in same.split(grid.bar_beats)],
                "notes_in_the_loops_chord": [pitch in CHORDS[chord] for chord, pitch in classes],
                "smallest_step_db": min(_db(upper.waveform, lower.waveform) for lower, upper in pairwise(made)),
            },
        )


def _stem_errors(model: MiniModel, take: Take) -> dict[str, Value]:
    """The fit makes the sum right whatever it is given, so how far it moved the stems from their solos counts too."""
    stems = stems_of(model, take)
    alone = next(model.play_stems(take.latents, take.codes.played_layout, no_progress))
    fitted = torch.stack(list(stems.values()))
    solos = torch.stack([alone[name][:, : fitted.shape[2]] for name in stems]) * take.gain
    return {
        "sum": _db(fitted.sum(0) - take.waveform, take.waveform),
        "each_against_its_solo": _db(fitted - solos, solos),
    }


def _db(part: Tensor, whole: Tensor) -> float:
    return float(20 * (part.norm() / whole.norm()).clamp(min=1e-6).log10())
