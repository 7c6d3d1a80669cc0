"""How well a recording follows a layout, judged from the audio alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations, groupby, pairwise
from statistics import fmean

import torch

from ...layout import DENSITIES, ENERGIES, Layout, Section
from .features import FRAME_S, Analysis, find_tempo, similarity

SILENCE_DB, MAX_SILENCE_S = -50, 1.0
MISSED_S = 2.0  # a change further than this from a boundary is not that boundary
_CLEARLY_DIFFERENT = 1.6  # the ratio of planned powers from which one section should be heard as the louder
_TEMPO_TOLERANCE = 0.04


@dataclass(frozen=True)
class Report:
    """A share is None where the layout asks for no such contrast."""

    boundary_errors_s: dict[str, float | None]  # by section id: heard minus planned start, None if none was heard
    energy_share: float | None  # of pairs of sections planned at different levels, those heard in that order
    drums_share: float | None  # of pairs with and without drums, those where the first is the more percussive
    repeats_share: float | None  # of comparisons, those where a repeat is more like its prototype than like the other
    heard_bpm: float | None  # folded to the octave of the planned tempo
    planned_bpm: float | None
    unplanned_silence_s: float  # the longest stretch
    level_db: float

    @property
    def tempo_is_off(self) -> bool:
        return bool(
            self.heard_bpm and self.planned_bpm and abs(self.heard_bpm / self.planned_bpm - 1) > _TEMPO_TOLERANCE
        )

    @property
    def score(self) -> float:
        """From 0 to 1, the mean of the measures that apply, with timing counted twice. Unplanned silence costs 1."""
        hits = [0 if error is None else 1 / (1 + (error / 0.25) ** 2) for error in self.boundary_errors_s.values()]
        timing = fmean(hits) if hits else None
        measures = [timing, timing, self.energy_share, self.drums_share, self.repeats_share, not self.tempo_is_off]
        return fmean(each for each in measures if each is not None) - (self.unplanned_silence_s > MAX_SILENCE_S)

    def notes(self) -> list[str]:
        shares = {"energy": self.energy_share, "drums": self.drums_share, "repeats": self.repeats_share}
        summary = [f"score {self.score:.2f}", *(f"{name} {x:.0%}" for name, x in shares.items() if x is not None)]
        if self.heard_bpm:
            summary.append(f"{self.heard_bpm:.0f} bpm")
        errors = [
            f"{name} {'not heard' if error is None else f'{error:+.2f} s'}"
            for name, error in self.boundary_errors_s.items()
        ]
        return [", ".join(summary), *(["starts: " + ", ".join(errors)] if errors else [])]

    def warnings(self) -> list[str]:
        faults = {
            f"{self.unplanned_silence_s:.1f} s of unplanned silence": self.unplanned_silence_s > MAX_SILENCE_S,
            "a section without drums sounds more percussive than one with them": self.drums_share not in (None, 1),
            "the tempo heard is not the one planned": self.tempo_is_off,
        }
        return [fault for fault, found in faults.items() if found]

    def as_text(self, heading: str) -> str:
        return "\n  ".join([heading, *self.notes(), *self.warnings()])


def compare(analysis: Analysis, layout: Layout) -> Report:
    frames = {section: analysis.frames(section.start_s, section.end_s) for section in layout.sections}
    levels = {section: analysis.level_db(span) for section, span in frames.items()}
    attacks = {section: analysis.percussive_db(span) for section, span in frames.items()}
    return Report(
        _boundary_errors(analysis.hearing.starts_s, layout),
        _share_in_order(levels, lambda a, b: _planned_power(a) > _CLEARLY_DIFFERENT * _planned_power(b)),
        _share_in_order(attacks, lambda a, b: _has(a, "drums") and not _has(b, "drums", "percussion")),
        _repeats_share(analysis, layout, frames),
        _near_octave(find_tempo(analysis), layout.bpm),
        layout.bpm,
        _longest_silence_s(analysis, frames.values()),
        analysis.level_db(),
    )


def _boundary_errors(heard_s: Iterable[float], layout: Layout) -> dict[str, float | None]:
    errors: dict[str, float | None] = {}
    for before, section in pairwise(layout.sections):
        if set(before.roles) != set(section.roles) or section.start_s - before.end_s > FRAME_S:  # else nothing changes
            nearest = min((time_s - section.start_s for time_s in heard_s), key=abs, default=MISSED_S)
            errors[section.id] = nearest if abs(nearest) < MISSED_S else None
    return errors


def _share_in_order(measured: dict[Section, float], exceeds: Callable[[Section, Section], bool]) -> float | None:
    pairs = [(a, b) for pair in combinations(measured, 2) for a, b in (pair, pair[::-1]) if exceeds(a, b)]
    return fmean(measured[a] > measured[b] for a, b in pairs) if pairs else None


def _planned_power(section: Section) -> float:
    return sum(3 ** ENERGIES.index(role.energy) * (2 + DENSITIES.index(role.density)) for role in section.roles)


def _has(section: Section, *instruments: str) -> bool:
    return any(role.instrument in instruments for role in section.roles)


def _repeats_share(analysis: Analysis, layout: Layout, frames: dict[Section, slice]) -> float | None:
    prototypes = [section for section in layout.sections if layout.prototype_of(section) is None]
    outcomes = []
    for section in layout.sections:
        if (prototype := layout.prototype_of(section)) and layout.variation_of(section) != "strong_var":
            likeness = {other: similarity(analysis, frames[section], frames[other]) for other in prototypes}
            outcomes += [likeness[prototype] > likeness[other] for other in prototypes if other != prototype]
    return fmean(outcomes) if outcomes else None


def _near_octave(heard: float | None, planned: float | None) -> float | None:
    if not (heard and planned):
        return heard
    return min((heard * factor for factor in (0.25, 0.5, 1, 2, 4)), key=lambda bpm: max(bpm / planned, planned / bpm))


def _longest_silence_s(analysis: Analysis, planned_sound: Iterable[slice]) -> float:
    silent = torch.zeros(len(analysis.power), dtype=torch.bool)
    for frames in planned_sound:
        silent[frames] = analysis.power[frames] < 10 ** (SILENCE_DB / 10)
    return max((sum(run) for _, run in groupby(silent.tolist())), default=0) * FRAME_S
