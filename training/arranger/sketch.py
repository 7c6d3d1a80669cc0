"""Writes the chords and plain notes of a whole layout."""

import random
from dataclasses import dataclass, field

import numpy as np

from ...layout import DENSITIES, parse_key
from ...models.mini.cues import energy_step
from ...models.mini.grid import BeatGrid, Span
from ...models.mini.lanes import lane_levels
from ...models.mini.score import CHORDS, HELD, KIT, LANES, N_SLOTS, ONSET, STEPS_PER_BEAT, Sketch
from .accompaniment import play_drums, play_pattern
from .harmony import PHRASE_BARS, TONIC, chords_by_beat, draft_phrase
from .melody import Motif, draft_tune, nearest_slot, play_motif, vary_tune
from .styles import Metre, Style, common

_LEAD, _DRUMS = LANES.index("lead"), LANES.index("drums")
_HELD_SYMBOL = {"bass": "1", "comp": "C", "figure": "3", "pad": "C"}
_ACCENT = [KIT.index("kick"), KIT.index("crash")]
_SHORTEST_WITH_A_TURN = 6  # beats


@dataclass(frozen=True)
class _Material:
    """What the members of a family share."""

    chords: list[str]
    tune: list[Motif]
    patterns: dict[tuple[str, str], str] = field(default_factory=dict)  # by lane and density, as first needed


class Arranger:
    def __init__(self, grid: BeatGrid, style: Style, rng: random.Random) -> None:
        self.grid, self.style, self.rng = grid, style, rng
        self.mode = "minor" if parse_key(grid.layout.key).minor else "major"
        self.metre = Metre(grid.bar_beats, grid.compound)
        self.last_drawn: dict[str, str] = {}  # by lane
        self.materials: dict[str, _Material] = {}
        self.chords = np.zeros(grid.n_beats, dtype=np.int64)
        self.notes = np.zeros((grid.n_beats, len(LANES), STEPS_PER_BEAT, N_SLOTS), dtype=np.uint8)

    def sketch(self) -> Sketch:
        for span, after in zip(self.grid.spans, [*self.grid.spans[1:], None], strict=True):
            if span.section:
                self._write_section(span, is_last=after is None)
                if after and span.n_beats >= _SHORTEST_WITH_A_TURN:
                    self._lead_out(span, after)
        self._write_final_chord()
        return Sketch(self.chords, self.notes)

    def _material(self, span: Span) -> _Material:
        section, rng = span.section, self.rng
        assert section
        family = section.family or f"only {section.id}"
        if family not in self.materials:
            taken = [material.chords for material in self.materials.values()]
            phrase = draft_phrase(self.style, self.mode, section.label, taken, rng)
            self.materials[family] = _Material(phrase, draft_tune(section.label, rng))
            return self.materials[family]
        material = self.materials[family]
        variation = self.grid.layout.variation_of(section)
        if variation == "light_var":
            changed = rng.choice(("comp", "figure", "drums", "bass"))
            kept = {key: pattern for key, pattern in material.patterns.items() if key[0] != changed}
            return _Material(material.chords, vary_tune(material.tune, (3, 6, 7), rng), kept)
        if variation == "strong_var":
            other = draft_phrase(self.style, self.mode, section.label, [material.chords], rng)
            chords = material.chords[:2] + other[2:4] + material.chords[4:6] + other[6:]
            return _Material(chords, vary_tune(material.tune, (1, 2, 3, 5, 6, 7), rng))
        return material

    def _write_section(self, span: Span, is_last: bool) -> None:
        material, bar_beats = self._material(span), self.grid.bar_beats
        n_bars = -(-span.n_beats // bar_beats)
        names = [material.chords[bar % PHRASE_BARS] for bar in range(n_bars + 1)]
        final_bar = (self.grid.final_chord_beat - span.first_beat) // bar_beats
        if is_last and final_bar > 0:
            dominant = "G" if self.mode == "major" else self.rng.choice(("E", "G"))
            names[final_bar - 1 : final_bar + 1] = [
                f"{names[final_bar - 1].split('/')[0]}/{dominant}",
                TONIC[self.mode],
            ]
        bars = [chords_by_beat(name, self.style, self.metre) for name in names]
        self.chords[span.beats] = np.concatenate(bars)[: span.n_beats]
        for index, (level, _) in enumerate(lane_levels(span.section)):
            if level:
                lane = [self._play(LANES[index], DENSITIES[level - 1], material, bars, bar) for bar in range(n_bars)]
                self.notes[span.beats, index] = _by_beat(np.concatenate(lane))[: span.n_beats]
        if lane_levels(span.section)[_DRUMS][0]:
            self.notes[span.first_beat, _DRUMS, 0, _ACCENT] = ONSET
            self.notes[span.beats][4 * bar_beats - 1 :: 4 * bar_beats, _DRUMS, 2, KIT.index("open")] = ONSET

    def _play(self, lane: str, density: str, material: _Material, bars: list[list[int]], bar: int) -> np.ndarray:
        if lane == "lead":
            return play_motif(material.tune[bar % PHRASE_BARS], self.style, density, bars[bar], self.metre)
        if (lane, density) not in material.patterns:
            patterns = self.style.patterns[lane][density]
            fresh = [pattern for pattern in patterns if pattern != self.last_drawn.get(lane)]
            material.patterns[lane, density] = self.last_drawn[lane] = self.rng.choice(fresh or patterns)
        pattern = material.patterns[lane, density]
        if lane == "drums":
            return play_drums(pattern, self.metre)
        return play_pattern(lane, self.metre.fit(pattern), tuple(bars[bar]), bars[bar + 1][0] if lane == "bass" else 0)

    def _lead_out(self, span: Span, after: Span) -> None:
        """Drums lead out with a fill or a roll, which the band stops for if the music is about to grow.

        A band without drums holds its chord and takes a breath.
        """
        assert span.section
        notes, levels = self.notes[span.beats], lane_levels(span.section)
        if not levels[_DRUMS][0]:
            chords = tuple(self.chords[span.beats][-2:].tolist())
            for lane, symbol in _HELD_SYMBOL.items():
                if levels[LANES.index(lane)][0]:
                    notes[-2:, LANES.index(lane)] = _by_beat(play_pattern(lane, f"{symbol}-----..", chords))
            notes[-1, _LEAD, 2:] = 0
            return
        if span.section.label == "build":
            for n_beats, roll in zip((8, 4), common().rolls, strict=True):
                notes[-n_beats:, _DRUMS] = _by_beat(play_drums(roll, Metre(4)))[0]
        else:
            n_beats = min(2, levels[_DRUMS][0])
            fill = self.rng.choice(self.style.fills or common().fills)
            notes[-n_beats:, _DRUMS] = _by_beat(play_drums(fill, Metre(4)))[-n_beats:]
        if energy_step(span, after) > 0:
            notes[-1, :_DRUMS] = 0

    def _write_final_chord(self) -> None:
        start, tonic = self.grid.final_chord_beat, chords_by_beat(TONIC[self.mode], self.style, self.metre)[0]
        self.chords[start:] = tonic
        self.notes[start:] = 0
        for index, (level, _) in enumerate(lane_levels(self.grid.spans[-1].section)):
            if not level:
                continue
            if index == _DRUMS:
                self.notes[start, index, 0, _ACCENT] = ONSET
                continue
            if index == _LEAD:
                slots = np.array([nearest_slot(11, CHORDS[tonic][:1])])
            else:
                slots = play_pattern(LANES[index], _HELD_SYMBOL[LANES[index]], (tonic,))[0].nonzero()[0]
            self.notes[start:, index][..., slots] = HELD
            self.notes[start, index, 0, slots] = ONSET


def _by_beat(steps: np.ndarray) -> np.ndarray:
    return steps.reshape(-1, STEPS_PER_BEAT, N_SLOTS)
