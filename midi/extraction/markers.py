"""The sections that a MIDI file's own markers name. Markers also hold credits, chords, lyrics and loop points."""

import re
from dataclasses import dataclass

import numpy as np

from ...layout.label_names import label_in
from ..reading import Song

_NEAR_THE_END_S, _SAME_MOMENT_S = 4.0, 1.0
_LEAST_USUAL_GAP_S = 5.0
_MAX_NAME_LENGTH = 80
_LOOP_POINT = re.compile(r"loop[\s_-]*(start|begin|end|point)?|[\[\]]")
_REHEARSAL_MARK = re.compile(r"(?:(?:part|section|theme)\W*)?[a-h]\W*\d*\W*")
_NUMBERING = re.compile(r"[\W\d_]+|\b(?:i{1,3}|iv|reprise|repeat|final|last)\b")
_ENDINGS = ("conclusion", "end", "finale")


@dataclass(frozen=True, slots=True)
class SectionMarker:
    time_s: float
    label: str | None
    material: str | None  # equal for "Verse 1" and "Verse 2", and for A and A'


def section_markers(song: Song) -> list[SectionMarker]:
    """In time order. There are none unless the markers as a whole look like a form."""
    markers: list[SectionMarker] = []
    for marker in song.markers:
        name = marker.text[:_MAX_NAME_LENGTH].lower()
        if marker.time_s > song.duration_s - _NEAR_THE_END_S or _LOOP_POINT.fullmatch(name):
            continue
        label = "outro" if name in _ENDINGS else label_in(name, whole=False)
        material = _NUMBERING.sub("", name) if label or _REHEARSAL_MARK.fullmatch(name) else None
        found = SectionMarker(marker.time_s, label, material)
        if not markers or marker.time_s - markers[-1].time_s >= _SAME_MOMENT_S:
            markers.append(found)
        elif label and not markers[-1].label:
            markers[-1] = found
    labelled = [marker for marker in markers if marker.label]
    gaps = np.diff([marker.time_s for marker in markers] + [song.duration_s])
    if len(markers) >= 2 and np.median(gaps) >= _LEAST_USUAL_GAP_S:
        spans_the_song = len(markers) >= 3 and max(*gaps, markers[0].time_s) <= song.duration_s / 2
        if spans_the_song or sum(marker.material is not None for marker in markers) >= 2:
            return markers
    return labelled if len(labelled) >= 2 else []
