"""Insisting: making a take's failing sections again, and keeping each new version only if it is better."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..audio.analysis.report import Finding, Report, SectionReport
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
from .revision import Revision, revise
from .settings import check_range, derive_seed
from .take import Take

log = logging.getLogger(__name__)
MAX_ROUNDS = 16
_LEAST_SHARE, _LEAST_SPARSE_SHARE = 0.9, 0.5  # of its section's bars, in which a part has to play
_PARTS = "parts"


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

    def judged(take: Take) -> _Version:
        heard = check(take, whisper=whisper, progress=progress)
        # Another model would have to encode a conformed take for this, and has nothing to say.
        return (
            _with_parts(model, in_step(model, take), heard)
            if isinstance(model, HasParts)
            else _Version(take, heard, heard, {})
        )

    first = best = judged(take)
    improved, n_rounds, n_redos = set(), 0, 0

    def may_redo(report: SectionReport) -> bool:
        return bool(report.faults) and (sections is None or report.section.id in sections)

    while n_rounds < rounds and any(map(may_redo, best.report.sections)):
        n_rounds += 1
        for index, section in enumerate(take.layout.sections):
            if not may_redo(best.report.sections[index]):
                continue
            progress("insist", (n_rounds - 1) * len(take.layout.sections) + index, rounds * len(take.layout.sections))
            best = replace(best, take=in_step(model, best.take, progress))
            own_seed = derive_seed("insist", take.insisted + n_rounds, section.id)
            (redone,) = remake(model, best.take, _revision(best, section), [own_seed], progress)
            n_redos += 1
            if (version := judged(redone)).is_better(best, first.heard.score or 0):
                best = version
                improved.add(section.id)
    if improved:  # the rounds make it again, so their many redo seeds need not be shown
        codes = replace(best.take.codes, redo_seeds=take.codes.redo_seeds)
        take = replace(best.take, codes=codes, insisted=take.insisted + n_rounds)
    ids = tuple(section.id for section in take.layout.sections if section.id in improved)
    return Insisted(take, first.heard, best.heard, tuple(best.report.warnings()), ids, n_rounds, n_redos)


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


def _revision(version: _Version, section: Section) -> Revision:
    """Silent parts are written against the rest of the section, which is kept. Other faults need new music."""
    if parts := version.silent_parts.get(section):
        return replace(revise(version.take, None, [section.id], "melody"), renewed={section: parts})
    return revise(version.take, None, [section.id])


def _with_parts(model: HasParts, take: Take, heard: Report) -> _Version:
    """The ears tell only drums and bass, but a model that writes parts knows which of them it left silent."""
    findings, silent_parts = {}, {}
    for section, shares in zip(
        take.layout.sections, model.bars_played(take.latents, take.codes.played_layout), strict=False
    ):
        silent = {part: share for part, share in shares.items() if share < _least_share(part)}
        text = "; ".join(_silence(*each) for each in silent.items()) or "every part plays"
        findings[section.id] = Finding(sum(shares.values()) / len(shares), text, bool(silent), weight=0)
        silent_parts[section] = [part.name for part in silent]
    return _Version(take, heard, heard.with_measure(_PARTS, findings), silent_parts)


def _least_share(part: Part) -> float:
    return _LEAST_SPARSE_SHARE if part.density == "sparse" else _LEAST_SHARE


def _silence(part: Part, share: float) -> str:
    name = "melody" if part.name == MELODY else f"part for {INSTRUMENT_NAMES[part.players[0].instrument]}"
    return f"the {name} is silent" + (f" in {1 - share:.0%} of the bars" if share else "")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
