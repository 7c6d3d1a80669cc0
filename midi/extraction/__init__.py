"""A Song's layout. docs/midi.md says where this departs from the paper's Algorithm 1."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...errors import MusicLayoutError
from ...layout import Layout
from ..reading import Song, read_midi
from .bars import Bars, bar_edges
from .families import group_by_likeness, likeness
from .form import Span, cut_spans, form_of
from .grid import find_grid
from .key_finding import find_key
from .labels import label_sections, traits_of
from .markers import SectionMarker, section_markers
from .plain_algorithm import plain_boundaries, plain_families
from .roles import roles_between, sounding_ends_s
from .sections import MAX_SECTION_BARS, find_boundaries

_SHORTEST_SONG_S, _SHORTEST_REST_S = 0.1, 4.0
_EARLY_S, _TAIL_S = 0.04, 0.3  # how far a note may reach into a rest, before its bar and after it


def extract_file(path: str | Path, *, use_markers: bool = True) -> Layout:
    song = read_midi(path)
    try:
        return extract_layout(song, use_markers=use_markers)
    except MusicLayoutError as error:
        raise MusicLayoutError(f"Cannot extract a layout from {path}. {error}") from error


def extract_layout(song: Song, *, use_markers: bool = True, plain: bool = False) -> Layout:
    """The layout on the song's own time axis. `plain` finds boundaries and families as the paper does."""
    if not len(song.notes) or song.duration_s - song.notes["start_s"][0] < _SHORTEST_SONG_S:
        raise MusicLayoutError("The MIDI file has no notes" + (" that last." if len(song.notes) else "."))
    grid = find_grid(song)
    bars = Bars(song.notes, bar_edges(song.bar_starts_s if plain else grid.bar_starts_s, song))
    markers = section_markers(song) if use_markers else []
    times_s = plain_boundaries(song, bars) if plain else bars.edges_s[find_boundaries(bars)].tolist()
    inner_s = _marked_times(markers, times_s[1:-1], bars) if markers else times_s[1:-1]
    spans = cut_spans(inner_s, _rests(bars), (bars.edges_s[0], float(bars.edges_s[-1])))
    played = {span: roles for span in spans if (roles := roles_between(song.notes, *span))}
    rows = [bars.rows(*span) for span in played]
    alike = likeness(bars.matches, rows)
    named = [_marker_of(span, markers) for span in played]
    families = _marked_families(plain_families(bars, rows) if plain else group_by_likeness(alike), named)
    labels = [
        m.label if m and m.label else label
        for m, label in zip(named, label_sections(traits_of(bars), rows, families), strict=True)
    ]
    key = find_key(song)
    return replace(
        form_of(played, labels, families, alike),
        bpm=grid.bpm,
        key=str(key) if key else None,
        time_signature=grid.time_signature,
    )


def _marked_times(markers: Sequence[SectionMarker], found_s: Sequence[float], bars: Bars) -> list[float]:
    """The markers, and the boundaries found in any long stretch that they leave unmarked."""
    times_s = [marker.time_s for marker in markers]
    for start_s, end_s in pairwise([0, *times_s, bars.edges_s[-1]]):
        rows = bars.rows(start_s, end_s)
        if rows.stop - rows.start > MAX_SECTION_BARS:
            times_s += [time_s for time_s in found_s if start_s + _SHORTEST_REST_S < time_s < end_s - _SHORTEST_REST_S]
    return sorted(times_s)


def _rests(bars: Bars) -> list[Span]:
    """Long runs of whole bars in which nothing sounds."""
    attacks_s = bars.notes["start_s"]
    heard_until_s = np.maximum(sounding_ends_s(bars.notes) - _TAIL_S, attacks_s + _EARLY_S + 0.01)
    silent_from_s = np.append(0, np.maximum.accumulate(heard_until_s)[:-1])
    is_long = attacks_s - silent_from_s >= _SHORTEST_REST_S
    edges_s = np.append(0, bars.edges_s[:-1])
    starts_s = edges_s[np.searchsorted(edges_s[:-1], silent_from_s[is_long])]
    ends_s = edges_s[np.searchsorted(edges_s[1:], attacks_s[is_long] + _EARLY_S)]
    return [(a, b) for a, b in zip(starts_s.tolist(), ends_s.tolist(), strict=True) if b - a >= _SHORTEST_REST_S]


def _marker_of(span: Span, markers: Sequence[SectionMarker]) -> SectionMarker | None:
    return next((marker for marker in reversed(markers) if span[0] - 1 < marker.time_s < span[1] - 0.5), None)


def _marked_families(found: Sequence[int], named: Sequence[SectionMarker | None]) -> list[int]:
    """Sections whose markers name the same material are one family, whatever their notes."""
    materials = [
        marker.material if marker and marker.material else family for marker, family in zip(named, found, strict=True)
    ]
    in_order = list(dict.fromkeys(materials))
    return [in_order.index(material) for material in materials]
