"""Can the check be trusted? Other people's recordings are scored under their true layouts, and under wrong ones.

Run it as `python -m musiclayout.evaluation.experiments.checking`. It takes the folders that `ears` takes.
"""

import random
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from tqdm import tqdm

from ...audio.analysis.check import compare
from ...audio.analysis.families import FAMILIES
from ...audio.analysis.hearing import Hearing, hear
from ...audio.analysis.networks import Ears
from ...layout import MAX_BPM, MIN_BPM, Layout, Role, Section
from .ears import main
from .references import Reference
from .tables import Table, Value

N_MOVES = 10
_MOVED_BARS = (-2, -1, 1, 2)
_WRONG_TEMPO = 1.15
_DRUMS, _UNKNOWN = Role("drums", "mid", "med", "med"), Role("other", "mid", "med", "med")


def run(sources: Iterable[tuple[str, Iterable[Reference]]], ears: Ears) -> list[Table]:
    wins, verdicts = Table("The true layout scores higher than one with"), Table("Sections that fail")
    for source, pieces in sources:
        n_pieces = 0
        for piece in tqdm(pieces, source, mininterval=10):
            if piece.starts_s is not None:
                hearing = hear(torch.from_numpy(piece.samples)[None], piece.sample_rate, ears)
                for table, outcomes in zip((wins, verdicts), trials(piece, hearing), strict=True):
                    table.add(source, outcomes)
                n_pieces += 1
        wins.put(source, {"pieces": n_pieces})
    return [wins, verdicts]


def trials(piece: Reference, hearing: Hearing) -> tuple[dict[str, Value], dict[str, Value]]:
    """A tie is a loss."""
    layout, rng = true_layout(piece), random.Random(piece.name)
    wrong = {
        "boundaries moved": [
            moved(layout, piece.bar_lines_s, rng) for _ in range(N_MOVES * (len(layout.sections) > 1))
        ],
        "drums reversed": [drums_reversed(layout)],
        "another tempo": [replace(layout, bpm=min(MAX_BPM, _bpm(piece) * _WRONG_TEMPO))],
    }
    reports = {name: [compare(hearing, each) for each in layouts] for name, layouts in wrong.items()}
    own = compare(hearing, layout)
    wins: dict[str, Value] = {
        name: [(own.score or 0) > (report.score or 0) for report in each] for name, each in reports.items()
    }
    verdicts: dict[str, Value] = {
        name: [bool(section.faults) for report in each for section in report.sections]
        for name, each in ({"true layout": [own]} | reports).items()
    }
    return wins, verdicts


def true_layout(piece: Reference) -> Layout:
    """A section has the families that play in most of its known bars. Energy and repeats are not known."""
    assert piece.starts_s is not None
    lines_s, sections = piece.bar_lines_s, []
    inner_s = [start_s for start_s in piece.starts_s.tolist() if lines_s[1] - 0.01 < start_s < lines_s[-1] - 0.01]
    for index, (start_s, end_s) in enumerate(pairwise([0.0, *inner_s, float(lines_s[-1])])):
        inside = (lines_s[1:] > start_s + 0.01) & (lines_s[:-1] < end_s - 0.01)
        roles = [
            replace(_UNKNOWN, instrument=FAMILIES[family][0])
            for family, plays in piece.playing.items()
            if (plays[inside] == 1).sum() > (plays[inside] == 0).sum()
        ]
        sections.append(Section(f"s{index}", start_s, end_s, "verse", (_UNKNOWN, *roles)))
    n_beats = np.bincount(np.diff(np.searchsorted(piece.beats_s, lines_s - 0.01))).argmax()
    return Layout(tuple(sections), _bpm(piece), time_signature=f"{n_beats}/4")


def moved(layout: Layout, lines_s: np.ndarray, rng: random.Random) -> Layout:
    """Each boundary one or two bars earlier or later, so that it is still on a bar line."""
    bar_s, starts_s = float(np.median(np.diff(lines_s))), [0.0]
    for section in layout.sections[1:]:
        options_s = [section.start_s + n_bars * bar_s for n_bars in _MOVED_BARS]
        free_s = [each for each in options_s if starts_s[-1] + 0.1 < each < section.end_s - 0.1]
        starts_s.append(rng.choice(free_s or [section.start_s]))
    spans = zip(layout.sections, pairwise([*starts_s, layout.duration_s]), strict=True)
    return replace(layout, sections=tuple(replace(each, start_s=start, end_s=end) for each, (start, end) in spans))


def drums_reversed(layout: Layout) -> Layout:
    sections = (replace(each, roles=tuple(sorted({*each.roles} ^ {_DRUMS}, key=str))) for each in layout.sections)
    return replace(layout, sections=tuple(sections))


def _bpm(piece: Reference) -> float:
    return float(np.clip(60 / np.median(np.diff(piece.beats_s)), MIN_BPM, MAX_BPM))


if __name__ == "__main__":
    main(run=run)
