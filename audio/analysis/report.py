"""What a check finds, section by section, and how that is scored and worded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from ...layout import Section

NOT_MEASURABLE = "not measurable"
_PASS_SCORE = 0.5
_FAILED_FACTOR = 0.5  # what a failing section keeps of its score
_LEAST_GAP = 0.005  # between two takes' scores, which are shown to two places


@dataclass(frozen=True)
class Finding:
    """One measure of one section."""

    score: float | None  # from 0 to 1, or None if it is not measurable
    text: str  # what was heard, or why nothing can be said
    fails: bool = False  # only on clear evidence, since a failing section may be made again
    values: Mapping[str, Any] = field(default_factory=dict)  # ready for JSON
    weight: float = 1  # in the section's mean. A measure of weight 0 earns nothing, and multiplies that mean instead

    @property
    def verdict(self) -> str:
        return _verdict(self.score, self.fails)

    @property
    def scored_text(self) -> str:
        return f"{NOT_MEASURABLE}: {self.text}" if self.score is None else f"{self.text} ({self.score:.2f})"

    def loss_to(self, other: "Finding") -> tuple[bool, float]:
        """Larger, the more this one costs a section beside `other`. A fault of its own counts first."""
        gap = (other.score or 0) - (self.score or 0) if self.score is not None else 0
        return self.fails and not other.fails, gap * (self.weight or 1)

    def as_data(self) -> dict[str, Any]:
        return {"score": _rounded(self.score), "verdict": self.verdict, "text": self.text, **self.values}


_ABSENT = Finding(None, "it was not checked")


@dataclass(frozen=True)
class SectionReport:
    section: Section
    findings: Mapping[str, Finding]  # by the name of the measure

    @property
    def faults(self) -> list[str]:
        return [finding.text for finding in self.findings.values() if finding.fails]

    @property
    def verdict(self) -> str:
        return _verdict(self.score, bool(self.faults))

    @property
    def score(self) -> float | None:
        measured = [(each.score, each.weight) for each in self.findings.values() if each.score is not None]
        total_weight = sum(weight for _, weight in measured)
        if not total_weight:
            return 0.0 if self.faults else None
        score = sum(score * weight for score, weight in measured) / total_weight
        for factor in (score for score, weight in measured if not weight):
            score *= factor
        return score * (_FAILED_FACTOR if self.faults else 1)

    @property
    def title(self) -> str:
        return f"{self.section.id} {self.section.label}"

    def lines(self) -> list[str]:
        span = f"{self.section.start_s:.2f} to {self.section.end_s:.2f} s"
        outcome = NOT_MEASURABLE if self.score is None else f"{self.verdict}, {self.score:.2f}"
        lines = [f"{self.title}, {span}: {outcome}"]
        for name, finding in self.findings.items():
            lines.append(f"  {name:<12}{'FAIL' if finding.fails else '':<6}{finding.scored_text}")
        return lines

    def as_data(self) -> dict[str, Any]:
        section = self.section
        return {
            "id": section.id,
            "score": _rounded(self.score),
            "verdict": self.verdict,
            "faults": self.faults,
            "label": section.label,
            "start": section.start_s,
            "end": section.end_s,
            "measures": {name: finding.as_data() for name, finding in self.findings.items()},
        }


@dataclass(frozen=True)
class Report:
    sections: tuple[SectionReport, ...]
    level_db: float  # of the whole recording

    @property
    def score(self) -> float | None:
        """From 0 to 1: the mean over the sections that can be measured, or None if none can."""
        return _mean(section.score for section in self.sections)

    @property
    def failing(self) -> list[SectionReport]:
        return [section for section in self.sections if section.faults]

    def measure_scores(self) -> dict[str, float]:
        """The mean of each measure over the sections where it earns something."""
        scores: dict[str, list[float]] = {name: [] for section in self.sections for name in section.findings}
        for section in self.sections:
            for name, finding in section.findings.items():
                if finding.score is not None and finding.weight:
                    scores[name].append(finding.score)
        return {name: fmean(each) for name, each in scores.items() if each}

    def with_measure(self, name: str, findings: Mapping[str, Finding]) -> "Report":
        """With one more measure, by section id. It counts in the scores and verdicts like the others."""
        sections = (
            replace(each, findings={**each.findings, name: findings[each.section.id]})
            if each.section.id in findings
            else each
            for each in self.sections
        )
        return replace(self, sections=tuple(sections))

    def summary(self) -> str:
        if self.score is None:
            return NOT_MEASURABLE
        n_failing = len(self.failing)
        verdict = f"{n_failing} of {len(self.sections)} sections failing" if n_failing else "no section fails"
        n_unsure = sum(section.verdict == "unsure" for section in self.sections)
        return f"score {self.score:.2f}, {verdict}" + (f", {n_unsure} unsure" if n_unsure else "")

    def notes(self) -> list[str]:
        measures = ", ".join(f"{name} {score:.2f}" for name, score in self.measure_scores().items())
        return [self.summary(), measures] if measures else [self.summary()]

    def warnings(self) -> list[str]:
        """A line for each fault, which names all the sections that have it."""
        titles: dict[str, list[str]] = {}
        for section in self.sections:
            for fault in section.faults:
                titles.setdefault(fault, []).append(section.title)
        return [f"{', '.join(sections)}: {fault}" for fault, sections in titles.items()]

    def as_text(self, heading: str) -> str:
        return "\n  ".join([heading, *self.notes(), *self.warnings()])

    def in_full(self, heading: str) -> str:
        return "\n  ".join([f"{heading}: {self.summary()}", *(line for each in self.sections for line in each.lines())])

    def as_data(self) -> dict[str, Any]:
        return {"version": 1, "score": _rounded(self.score), "sections": [each.as_data() for each in self.sections]}

    def why_behind(self, better: "Report", name: str) -> str:
        """Where this take loses most to `better`, which is called `name`, and what was heard there in each."""
        if (better.score or 0) - (self.score or 0) < _LEAST_GAP:
            return f"Level with {name}, so choose by ear."
        theirs = {each.section: each for each in better.sections}
        rivals = [(each, theirs[each.section]) for each in self.sections if each.section in theirs]
        if len(rivals) < len(self.sections) or self.score is None:
            return f"Behind {name}, whose sections cannot be compared with these one by one."
        own, other = max(rivals, key=lambda pair: (pair[1].score or 0) - (pair[0].score or 0))
        measure = max(own.findings, key=lambda each: own.findings[each].loss_to(other.findings.get(each, _ABSENT)))
        here, there = own.findings[measure], other.findings.get(measure, _ABSENT)
        return (
            f"Behind {name} mostly on {measure} in {own.title}. Here: {here.scored_text}. There: {there.scored_text}."
        )


def _verdict(score: float | None, fails: bool) -> str:
    if fails:
        return "fail"
    if score is None:
        return NOT_MEASURABLE
    return "pass" if score >= _PASS_SCORE else "unsure"


def _mean(scores: Iterable[float | None]) -> float | None:
    measured = [score for score in scores if score is not None]
    return fmean(measured) if measured else None


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)
