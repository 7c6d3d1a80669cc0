"""Does the shipped model follow layouts? Half are planned from prompts, and half extracted from real MIDI files."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...audio.analysis import hear
from ...audio.analysis.check import compare
from ...audio.analysis.report import Report
from ...generation import compose, plan, render
from ...layout import Layout
from ...midi.extraction import extract_file
from ...models.mini.grid import BeatGrid
from ...models.mini.playback import perform
from ..adherence import adherence, inner_boundaries_s, shuffled_layouts
from ..clip import describe
from ..musicality import musical_faults
from ..notes import played_outcomes, written_outcomes
from ..segmentation import boundary_f
from ..styles import N_TRAINING_PIECES, StyleClassifier
from .config import ExperimentConfig, midi_files, numbered
from .tables import Table, Value

N_PIECES = 100
_LONGEST_EXTRACTED_S = 180


def run(config: ExperimentConfig) -> list[Table]:
    model, prompts, seeds = config.model, config.prompts(), config.seeds
    extracted = list(islice(_extracted(config.midi, config.seed), len(prompts) // 2)) if config.midi else []
    n_planned = len(prompts) - len(extracted)
    layouts = [plan(model, prompt, seed=seed) for (_, prompt), seed in zip(prompts[:n_planned], seeds, strict=False)]
    layouts += extracted
    classifier = StyleClassifier(config.scaled(N_TRAINING_PIECES))

    heard, notes = Table("In the audio"), Table("In the notes")
    checks = Table("Failed checks")
    music, by_style = Table("Musical checks, on the decoded score"), Table("Each style")
    for index, control in numbered(shuffled_layouts(layouts, config.seed), "layouts"):
        (style, prompt), kind = prompts[index], "planned" if index < n_planned else "extracted"
        take = render(model, compose(model, prompt, layouts[index], seed=seeds[index])[0])
        hearing, clip = hear(take.waveform, take.sample_rate), describe(take.waveform, take.sample_rate)
        score, grid = model.score(take.latents), BeatGrid(take.layout)
        performance = perform(score, grid)
        for rows, layout in ((("all", kind), take.layout), (("shuffled layout",), control)):
            wanted_s, clustered_s = inner_boundaries_s(layout), clip.boundaries_s(len(clip.mel_db))
            clustered = boundary_f(wanted_s, clustered_s, clip.duration_s, count_ends=False)["boundary_f_0.5s"]
            measures = adherence(hearing, layout) | {"clustered_f_0.5s": clustered if wanted_s else None}
            played, written = played_outcomes(performance, layout), written_outcomes(score, grid, layout)
            for row in rows:
                heard.add(row, measures)
                notes.add(f"as played: {row}", played)
                notes.add(f"decoded score: {row}", written)
        named = {"style_named": float(classifier.name(score.notes, grid) == style)}
        faults = musical_faults(score, take.codes.indices[:, 0].numpy(), grid)
        report = compare(hearing, take.layout)
        for row in ("all", kind):
            music.add(row, named | faults)
            checks.add(row, _failures(report))
        checks.add("shuffled layout", _failures(compare(hearing, control)))
        by_style.add(style, named)
    return [heard, notes, music, by_style, checks]


def _failures(report: Report) -> dict[str, Value]:
    """Whether the take has a failing section, which sections fail, and which fail by each measure."""
    sections = report.sections
    by_measure = {name: [each.findings[name].fails for each in sections] for name in sections[0].findings}
    return {"takes": [bool(report.failing)], "sections": [bool(each.faults) for each in sections], **by_measure}


def _extracted(folder: Path, seed: int) -> Iterator[Layout]:
    """In a seeded order, those that have a boundary and are not too long."""
    paths = midi_files(folder)
    for path in random.Random(seed).sample(paths, len(paths)):
        layout = extract_file(path)
        if len(layout.sections) > 1 and layout.duration_s <= _LONGEST_EXTRACTED_S:
            yield layout
