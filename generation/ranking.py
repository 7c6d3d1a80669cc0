"""Checking takes against their layouts, and putting them in order."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ..audio.analysis import analyse
from ..audio.analysis.check import Report, compare
from .take import Take

_reports: "WeakKeyDictionary[Take, Report]" = WeakKeyDictionary()


def check(take: Take) -> Report:
    if take not in _reports:
        _reports[take] = compare(analyse(take.waveform, take.sample_rate), take.layout)
    return _reports[take]


def rank(takes: Iterable[Take]) -> list[Take]:
    """Best first."""
    return sorted(takes, key=lambda take: -check(take).score)
