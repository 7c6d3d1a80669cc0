"""A recording's layout. The ears find its bars and sections, and the rules for MIDI files do the rest."""

import logging
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from torch import Tensor

from ...errors import MusicLayoutError
from ...layout import Layout
from ...layout.time import MAX_DURATION_S
from ...midi.extraction.bars import rows_between
from ...midi.extraction.families import group_by_likeness, likeness
from ...midi.extraction.form import Span, cut_spans, form_of
from ...midi.extraction.grid import accepted_bpm
from ...midi.extraction.labels import label_sections
from ...midi.extraction.sections import MAX_SECTION_BARS
from ..analysis.bands import RATE, Spectrogram
from ..analysis.check import LONGEST_RING_OUT_S, LONGEST_SILENCE_S, silence_level_db
from ..analysis.hearing import SILENCE_DB, Hearing, hear_spectrogram
from ..recording import check_extent
from .bars import bar_edges, bar_matches, bar_traits
from .key_finding import find_key
from .roles import find_roles

log = logging.getLogger(__name__)
_SHORTEST_PART_BARS = 8


def extract_recording(path: str | Path) -> Layout:
    """The layout of an audio file or of a video's sound."""
    spectrogram = Spectrogram.read(path)
    check_extent(str(path), round(spectrogram.duration_s * RATE), RATE, MAX_DURATION_S)
    return layout_heard(spectrogram, str(path))


def extract_audio(waveform: Tensor, sample_rate: int, title: str = "the recording") -> Layout:
    """The layout of [channels, samples], on its own time axis. Without a beat it has no tempo and no metre."""
    check_extent(title, waveform.shape[1], sample_rate, MAX_DURATION_S)
    return layout_heard(Spectrogram.of(waveform, sample_rate), title)


def layout_heard(spectrogram: Spectrogram, title: str, hearing: Hearing | None = None) -> Layout:
    hearing, bands = hearing or hear_spectrogram(spectrogram), spectrogram.bands.numpy()
    if hearing.steps.level_db.max() <= SILENCE_DB:
        raise MusicLayoutError(f"Cannot find a layout in {title}: it is silent.")
    key = find_key(bands)
    if not (key or hearing.bpm):
        raise MusicLayoutError(f"Cannot find a layout in {title}: neither a beat nor any notes are heard.")
    if not hearing.bpm:
        log.warning("No beat is heard in %s, so its layout has no tempo or metre.", title)
    edges_s = bar_edges(hearing)
    spans = cut_spans(_starts_s(hearing, edges_s), _rests(hearing), (0, hearing.duration_s))
    rows = [rows_between(edges_s, *span) for span in spans]
    alike = likeness(bar_matches(hearing, edges_s), rows)
    families = group_by_likeness(alike)
    labels = label_sections(bar_traits(hearing, edges_s), rows, families)
    form = form_of(find_roles(hearing, bands, spans), labels, families, alike)
    return replace(
        form, bpm=_quarter_bpm(hearing), key=str(key) if key else None, time_signature=hearing.time_signature
    )


def _starts_s(hearing: Hearing, edges_s: np.ndarray) -> list[float]:
    """The heard starts and, in any stretch too long for one section, the bar lines that are most like one."""
    chances = np.interp(edges_s, hearing.steps.edges_s[:-1], hearing.steps.start_chances)
    starts_s = list(hearing.starts_s)
    stretches = list(pairwise([0, *starts_s, hearing.duration_s]))
    while stretches:
        start_s, end_s = stretches.pop()
        rows = rows_between(edges_s, start_s, end_s)
        if rows.stop - rows.start > MAX_SECTION_BARS:
            first, last = rows.start + _SHORTEST_PART_BARS, rows.stop - _SHORTEST_PART_BARS
            starts_s.append(cut_s := float(edges_s[first + chances[first : last + 1].argmax()]))
            stretches += [(start_s, cut_s), (cut_s, end_s)]
    return sorted(starts_s)


def _quarter_bpm(hearing: Hearing) -> float | None:
    if not (hearing.bpm and hearing.time_signature):
        return None
    quarters_per_beat = 1.5 if hearing.time_signature.endswith("/8") else 1
    return accepted_bpm(round(quarters_per_beat * hearing.bpm, 1))


def _rests(hearing: Hearing) -> list[Span]:
    """The silences that the check would otherwise take for faults."""
    steps = hearing.steps
    changes = np.flatnonzero(np.diff(steps.level_db <= silence_level_db(hearing), prepend=False, append=False))
    return [
        (start_s, end_s)
        for start_s, end_s in steps.edges_s[changes].reshape(-1, 2).tolist()
        if end_s - start_s > (LONGEST_RING_OUT_S if end_s == hearing.duration_s else LONGEST_SILENCE_S)
    ]
