"""Layouts extracted from MIDI files: against annotated sections, and beside MusicLayout's Table 10."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mir_eval
import numpy as np

from ...errors import MusicLayoutError
from ...layout import Layout, parse_layout, to_text
from ...midi.extraction import extract_layout
from ...midi.reading import read_midi
from ..segmentation import TOLERANCES_S
from .annotations import Annotation, Segmentation, read_annotations
from .config import ExperimentConfig, midi_files, numbered
from .tables import Table

_METHODS = {"default": False, "plain": True}
_HALVES = ("tuning", "held out")


def run(config: ExperimentConfig) -> list[Table]:
    if not (config.sections or config.midi):
        raise MusicLayoutError("The experiment extraction needs --sections, --midi or both.")
    tables = []
    if config.sections:
        tables += _against_annotations(read_annotations(config.sections)[: config.n_pieces])
    if config.midi:
        tables.append(_sizes(midi_files(config.midi)[: config.n_pieces]))
    return tables


def _against_annotations(pieces: Sequence[tuple[Path, Annotation]]) -> list[Table]:
    tables = [Table(f"Against the annotations: {half} half") for half in _HALVES]
    for index, (published, annotation) in numbered(pieces, "annotated pieces"):
        source, barred = annotation.source, published.parent / "barred" / published.name
        files = {barred if barred.exists() else published: ["all", source]}
        files.setdefault(published, [f"{source} with wrong bars"])
        for path, groups in files.items():
            song = replace(read_midi(path), markers=())
            estimates = {name: _segments(extract_layout(song, plain=plain)) for name, plain in _METHODS.items()}
            for method, estimate in (estimates | {"every 8 true bars": _every_eight_bars(annotation)}).items():
                scores = _scores(annotation.merged, *estimate)
                for group in groups:
                    tables[index % 2].add(f"{group}: {method}", scores)
    return tables


def _segments(layout: Layout) -> tuple[np.ndarray, list[str]]:
    intervals = np.array([(section.start_s, section.end_s) for section in layout.sections])
    return intervals, [section.family or section.id for section in layout.sections]


def _every_eight_bars(annotation: Annotation) -> tuple[np.ndarray, list[str]]:
    end_s = annotation.merged.boundaries[-1]
    times_s = [0, *(time_s for time_s in annotation.downbeats[8::8] if time_s < end_s), end_s]
    return mir_eval.util.boundaries_to_intervals(np.array(times_s)), ["one"] * (len(times_s) - 1)


def _scores(truth: Segmentation, intervals: np.ndarray, families: list[str]) -> dict[str, float]:
    """Boundary F without the first and last boundary, and pairwise F of the families."""
    reference = mir_eval.util.boundaries_to_intervals(np.array(truth.boundaries))
    scores = {
        name: mir_eval.segment.detection(reference, intervals, window_s, trim=True)[2]
        for name, window_s in TOLERANCES_S.items()
    }
    fitted = mir_eval.util.adjust_intervals(intervals, families, t_min=0, t_max=reference.max())
    return scores | {"families_f": mir_eval.segment.pairwise(reference, truth.labels, *fitted, frame_size=0.25)[2]}


def _sizes(paths: Sequence[Path]) -> Table:
    table = Table("The size of the layouts")
    for _, path in numbered(paths, "files"):
        for method, plain in _METHODS.items():
            try:
                layout = extract_layout(read_midi(path), plain=plain)
                parse_layout(to_text(layout))  # the paper's text of it must be valid too
            except MusicLayoutError:
                table.add(method, {"valid": False})
                continue
            sizes = {"sections": len(layout.sections), "families": len(layout.families)}
            n_recurring = sum(len(members) > 1 for members in layout.families.values())
            table.add(method, {"valid": True, **sizes, "recurring": n_recurring, "duration_s": layout.duration_s})
    return table
