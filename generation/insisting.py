"""Insisting: making a take's failing sections again, and keeping each new version only if it is better."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from statistics import fmean

from ..audio.analysis.report import Finding, Report
from ..layout import Section
from ..layout.arrangement import MELODY, Part
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from ..models.whisper import Whisper
from ..models.wording import INSTRUMENT_NAMES
from .conforming import in_step
from .ranking import check
from .redo import remake
from .render import require_own_weights
from .revision import revise
from .settings import check_range, derive_seed
from .take import Take

log = logging.getLogger(__name__)
MAX_ROUNDS = 16
_LEAST_SHARE, _LEAST_SPARSE_SHARE = 0.9, 0.5  # of its section's bars, in which a part has to play


@dataclass(frozen=True, eq=False)
class Insisted:
    take: Take
    before: Report  # as `check` gives them
    after: Report
    still_failing: tuple[str, ...]  # a line for each fault, with the silent parts of a model that writes parts
    improved: tuple[str, ...]  # the ids of the sections that have a new version
    n_rounds: int
    n_redos: int

    def as_text(self) -> str:
        if not self.n_redos:
            return "No section fails, so none was made again."
        kept = f"kept new versions of {', '.join(self.improved)}" if self.improved else "none was better"
        done = f"Insisted for {_counted(self.n_rounds, 'round')}, with {_counted(self.n_redos, 'redo')}, and {kept}."
        scores = f"The score went from {self.before.score or 0:.2f} to {self.after.score or 0:.2f}." * bool(
            self.improved
        )
        lines = [f"Still failing: {line}" for line in self.still_failing] or ["No section fails now."]
        return "\n  ".join([f"{done} {scores}".strip(), *lines])


@dataclass(frozen=True, eq=False)
class _Version:
    take: Take
    heard: Report
    report: Report  # with what the model can say of its own parts
    silent_parts: dict[Section, list[str]]

    def failing(self, among: Collection[str] | None) -> list[str]:
        return [each.section.id for each in self.report.failing if among is None or each.section.id in among]

    def is_better(self, other: "_Version", least_score: float) -> bool:
        return (self.heard.score or 0) >= least_score and (self.report.score or 0) > (other.report.score or 0)


def check_rounds(rounds: int) -> None:
    check_range("insist", rounds, 0, MAX_ROUNDS)


def insist(
    model: Model,
    take: Take,
    rounds: int = 4,
    *,
    sections: Collection[str] | None = None,
    whisper: Whisper | None = None,
    progress: Progress = no_progress,
) -> Insisted:
    """In each round, every section that fails the check is made again once. The check's score never ends up lower.

    Given `sections`, which are ids, it leaves all others as they are.
    """
    check_rounds(rounds)
    require_own_weights(model, take)
    first = best = _judged(model, take, whisper, progress)
    ids = [section.id for section in take.layout.sections]
    improved: set[str] = set()
    tried: set[str] = set()  # those whose last new version was no better
    n_rounds = n_redos = 0
    while n_rounds < rounds and best.failing(sections):
        n_rounds += 1
        for index, name in enumerate(ids):
            if name not in best.failing(sections):
                continue
            progress("insist", (n_rounds - 1) * len(ids) + index, rounds * len(ids))
            best = replace(best, take=in_step(model, best.take, progress))
            seed = derive_seed("insist", take.insisted + n_rounds, name)
            version = _judged(model, _redone(model, best, index, name in tried, seed, progress), whisper, progress)
            n_redos += 1
            if version.is_better(best, first.heard.score or 0):
                best, improved, tried = version, improved | {name}, tried - {name}
            else:
                tried.add(name)
    if improved:  # the rounds make it again, so their many redo seeds need not be shown
        codes = replace(best.take.codes, redo_seeds=take.codes.redo_seeds)
        take = replace(best.take, codes=codes, insisted=take.insisted + n_rounds)
    still_failing = tuple(best.report.warnings())
    return Insisted(
        take, first.heard, best.heard, still_failing, tuple(filter(improved.__contains__, ids)), n_rounds, n_redos
    )


def insisted(
    model: Model,
    take: Take,
    rounds: int,
    *,
    sections: Collection[str] | None = None,
    whisper: Whisper | None = None,
    progress: Progress = no_progress,
) -> Take:
    """As a step after a render or a redo, which gives its report as a notice. With no rounds, nothing is checked."""
    if not rounds:
        return take
    result = insist(model, take, rounds, sections=sections, whisper=whisper, progress=progress)
    log.warning("The take with %s: %s", take.title, result.as_text())
    return result.take


def _redone(model: Model, version: _Version, index: int, has_failed: bool, seed: int, progress: Progress) -> Take:
    """Silent parts are written against the rest of the section. If that `has_failed`, it all gets new music."""
    take, report = version.take, version.report.sections[index]
    section, settings = report.section, take.codes.settings
    if (parts := version.silent_parts.get(section)) and not has_failed:
        revision = replace(revise(take, None, [section.id], "melody"), renewed={section: parts})
    else:
        revision = revise(take, None, [section.id])
        # An LM that never saw a layout cannot be asked for a repeat. Copied codes stay on the beat if it keeps time.
        if report.findings["likeness"].fails and model.keeps_time:
            copying = replace(settings, steering=replace(settings.steering, reuse=True))
            take = replace(take, codes=replace(take.codes, settings=copying))
    (redone,) = remake(model, take, revision, [seed], progress)
    return replace(redone, codes=replace(redone.codes, settings=settings))


def _judged(model: Model, take: Take, whisper: Whisper | None, progress: Progress) -> _Version:
    """The ears tell only drums and bass, but a model that writes parts knows which of them it has left silent."""
    heard, findings, silent_parts = check(take, whisper=whisper, progress=progress), {}, {}
    if isinstance(model, HasParts):
        scored = in_step(model, take)
        played = model.bars_played(scored.latents, scored.codes.played_layout)  # a loop's overhang is one more
        for section, shares in zip(take.layout.sections, played, strict=False):
            silent = {part: share for part, share in shares.items() if share < _least_share(part)}
            text = "; ".join(_silence(*each) for each in silent.items()) or "every part plays"
            findings[section.id] = Finding(fmean(shares.values()), text, bool(silent), weight=0)
            silent_parts[section] = [part.name for part in silent]
    return _Version(take, heard, heard.with_measure("parts", findings), silent_parts)


def _least_share(part: Part) -> float:
    return _LEAST_SPARSE_SHARE if part.density == "sparse" else _LEAST_SHARE


def _silence(part: Part, share: float) -> str:
    name = "melody" if part.name == MELODY else f"part for {INSTRUMENT_NAMES[part.players[0].instrument]}"
    return f"the {name} is silent" + (f" in {1 - share:.0%} of the bars" if share else "")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
