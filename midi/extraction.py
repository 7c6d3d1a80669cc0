"""A Song's layout."""

from itertools import pairwise

import numpy as np

from ..errors import MusicLayoutError
from ..layout import Layout, Section
from .key_finding import find_key
from .reading import Song
from .roles import roles_between


def extract_layout(song: Song, *, use_markers: bool = True) -> Layout:
    """First version: a section every eight bars or so, with measured roles."""
    if not song.duration_s:
        raise MusicLayoutError("The MIDI file has no notes.")
    bars = song.bar_starts_s
    cuts = [0, *bars[:: 8 * max(1, round(len(bars) * 2 / song.duration_s))][1:-1].tolist(), song.duration_s]
    spans = [(start, end, roles) for start, end in pairwise(cuts) if (roles := roles_between(song.notes, start, end))]
    sections = [Section(f"s{n}", round(a, 3), round(b, 3), "verse", roles) for n, (a, b, roles) in enumerate(spans)]
    bpm = float(np.clip(round(60 * song.notes["end_beat"].max() / song.duration_s, 2), 30, 300))
    key, metre = find_key(song), song.metres[-1]
    return Layout(tuple(sections), bpm, str(key) if key else None, f"{metre.count}/{metre.unit}")
