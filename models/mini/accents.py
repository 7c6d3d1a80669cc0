"""The rule that plays hits and a sting. The networks know nothing of them.

The players take a breath, and then strike together what they were playing, at exactly that time. A sting is the tonic
chord, and nothing follows it.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...layout import Layout, Section, parse_key
from ...layout.derive import mean_energy
from ...layout.hits import Accent, accents
from ...midi.performance import Part, Performance

_START, _END, _PITCH, _VELOCITY = range(4)
_BREATH_S, _CLEAR_S = 0.14, 0.1  # nothing else is struck this long before and after
_STAB_S, _STING_S, _RELEASE_S = 0.45, 2.0, 0.9
_VELOCITIES = (96, 122)  # in the quietest and in the loudest section
_LOUDER, _VOLUME = 1.0, 72  # than the part itself, or else the volume of the sound that stands in for it
_STRIKES = {
    "drums": ((36, 0.8), (38, 0.9), (42, 1.0), (49, 1.0), (57, 0.9)),
    "percussion": ((41, 1.0), (43, 0.9), (64, 0.8)),
}
# A sound that swells would be late, so another of its family strikes: plucked strings, timpani, a synth's brass.
_SHARPER = {"strings": 45, "orchestral": 47, "synth_strings": 62, "synth_pad": 62, "synth_fx": 62, "choir_voice": 53}
_SHARPER |= {"reverse_cymbal": 116, "sound_fx": 116, "other": 0}


def with_accents(performance: Performance, layout: Layout) -> Performance:
    if not (played := accents(layout)):
        return performance
    passages = performance.passages
    edges = np.array([*(passage.first_beat for passage in passages), performance.n_beats])
    edges_s = np.cumsum([0, *np.diff(edges) * [passage.beat_s for passage in passages]])
    if played[-1].is_sting and abs(played[-1].time_s - edges_s[-2]) < 2e-3 and len(passages) > 1:
        passages = [*passages[:-1], replace(passages[-1], beat_s=passages[-2].beat_s)]  # it has no beats to fit
    notes = [part.notes.copy() for part in performance.parts]
    stabs: dict[int, list[np.ndarray]] = defaultdict(list)  # by part
    for accent in played:
        at = int(np.searchsorted(edges_s, accent.time_s + 2e-3).clip(1, len(passages))) - 1
        beat_s, (first, last) = passages[at].beat_s, edges[at : at + 2]
        beat = first + max(0, accent.time_s - edges_s[at]) / beat_s
        section = _section_of(layout, accent)
        length_s = _length_s(layout, accent)
        strike = [beat, min(beat + length_s / beat_s, last), 0, np.interp(mean_energy(section), (0, 1), _VELOCITIES)]
        band = _band(performance.parts, *np.interp((section.start_s, section.end_s), edges_s, edges))
        is_tonic = accent.is_sting or not section.start_s - 2e-3 < accent.time_s < section.end_s
        for index, own in band.items():
            struck = _struck(performance.parts[index], own, np.array(strike), layout if is_tonic else None)
            stabs[index].append(struck)
        after = last if accent.is_sting else beat + _CLEAR_S / beat_s
        notes = [_cleared(each, first, last, beat - _BREATH_S / beat_s, after) for each in notes]
    parts = [replace(part, notes=each) for part, each in zip(performance.parts, notes, strict=True)]
    return replace(performance, parts=_joined(parts, stabs), passages=passages)


def _section_of(layout: Layout, accent: Accent) -> Section:
    """In a rest, the players of the section before it strike."""
    begun = (section for section in reversed(layout.sections) if section.start_s < accent.time_s + 2e-3)
    return next(begun, layout.sections[0])


def _length_s(layout: Layout, accent: Accent) -> float:
    left_s = layout.duration_s - accent.time_s
    return min(_STING_S, max(left_s - _RELEASE_S, left_s / 2)) if accent.is_sting else _STAB_S


def _band(parts: list[Part], first_beat: float, last_beat: float) -> dict[int, np.ndarray]:
    """The notes of each part that plays between two beats."""
    starts = (part.notes[:, _START] + 1e-3 for part in parts)
    inside = [(each >= first_beat) & (each < last_beat) for each in starts]
    return {index: parts[index].notes[rows] for index, rows in enumerate(inside) if rows.any()}


def _struck(part: Part, own: np.ndarray, strike: np.ndarray, tonic_of: Layout | None) -> np.ndarray:
    """The part's notes in one accent: those that it struck last, or the nearest notes of a layout's tonic chord."""
    if part.is_drums:
        keys, shares = np.array(_STRIKES[part.instrument]).T
    else:
        starts = own[:, _START]
        latest = starts[starts < strike[_START] + 0.1].max(initial=starts.min())
        keys = np.unique(own[(starts <= latest) & (own[:, _END] > latest + 1e-3), _PITCH])[-4:]
        if tonic_of:
            key, is_bass = parse_key(tonic_of.settled().key), part.name.endswith("bass")
            chord = key.tonic + np.array([0] if is_bass else [0, 4 - key.minor, 7])
            keys = chord + 12 * np.round((np.median(own[:, _PITCH]) - chord) / 12)
        elif len(keys) == 1:  # one note alone is no accent
            keys = np.array([keys[0], keys[0] + (12 if keys[0] < 60 else -12)])
        shares = np.ones(len(keys))
    notes = np.tile(strike, (len(keys), 1))
    notes[:, _PITCH], notes[:, _VELOCITY] = keys, (notes[:, _VELOCITY] * shares).round()
    return notes


def _cleared(notes: np.ndarray, first_beat: float, last_beat: float, start: float, end: float) -> np.ndarray:
    """Within one passage, nothing is struck from `start` to `end`. A note that lasts past it is struck again there."""
    is_here = (notes[:, _START] >= first_beat) & (notes[:, _START] < last_beat)
    touched = is_here & (notes[:, _START] < end) & (notes[:, _END] > start)
    before, after = notes[touched & (notes[:, _START] < start - 0.05)], notes[touched & (notes[:, _END] > end + 0.5)]
    before[:, _END], after[:, _START] = start, end
    return np.concatenate([notes[~touched], before, after])


def _joined(parts: list[Part], stabs: dict[int, list[np.ndarray]]) -> list[Part]:
    """Drums share one channel, so their strikes join their part. The others get a louder part of their own."""
    parts = list(parts)
    for index, struck in stabs.items():
        part, notes = parts[index], np.concatenate(struck)
        # A note that is still held when its key is struck again would end both.
        next_start = np.append(np.unique(notes[:, _START]), np.inf)
        notes[:, _END] = np.minimum(notes[:, _END], next_start[np.searchsorted(next_start, notes[:, _START], "right")])
        if part.is_drums:
            parts[index] = replace(part, notes=np.concatenate([part.notes, notes]))
        else:
            program = _SHARPER.get(part.instrument, part.program)
            volume = min(127, round(_LOUDER * part.volume)) if program == part.program else _VOLUME
            parts.append(replace(part, name=f"{part.name} hits", program=program, volume=volume, notes=notes))
    return [part for part in parts if len(part.notes)]
