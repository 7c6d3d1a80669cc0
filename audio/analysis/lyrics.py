"""Lyrics against the words that were heard: how many are in their section, and when each line comes.

Texts are compared as letters, without spaces or punctuation. So "street lights" matches "streetlights", and scripts
that have no spaces need no rules of their own.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...layout import Layout, Section
from .report import Finding

# Thai and Lao, Tibetan and Myanmar, Khmer, kana and Han, and Hangul, whose spacing varies from writer to writer.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_DIRECTION = re.compile(r"[\[【][^\]】]*[\]】]")  # such as [whispered]
_AS_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}
_RUN_BYTES = 5  # shorter runs match by chance. In UTF-8 this is five Latin letters, or two Chinese characters
_HEARD_WORD, _HEARD_LINE = 0.6, 0.3  # shares of their letters
_EARLY_S, _LATE_S = 1.5, 1.0  # a pickup is sung before its section, and a last word may spill over
_FAILING_SHARE = 0.2
_BYTE_S = 0.08  # of singing, for letters that were not heard
_PAUSE_S = 0.3  # the least between two lines
_DISTANCE_COST = 1e-3  # for each second outside its section, which tells one chorus from the next


class Fragment(NamedTuple):
    """A word, or a part of one."""

    text: str
    time_s: float


class Passage(NamedTuple):
    """Lyrics, and when they are meant to be sung."""

    lyrics: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Line:
    text: str
    start_s: float
    end_s: float
    is_heard: bool  # if not, it was placed between its neighbours


def words_of(text: str) -> list[str]:
    """Without case, accents and punctuation. In a script without spaces, each character is a word."""
    decomposed = unicodedata.normalize("NFKD", _DIRECTION.sub(" ", text).casefold())
    kept = "".join(each for each in decomposed if each.isalnum() or each.isspace())
    return _WORD.findall(unicodedata.normalize("NFC", kept).translate(_AS_HIRAGANA))


def word_findings(heard: Sequence[Fragment], layout: Layout) -> dict[str, Finding]:
    return {section.id: _finding(heard, section) for section in layout.sections}


def _finding(heard: Sequence[Fragment], section: Section) -> Finding:
    words = words_of(section.lyrics)
    if len("".join(words).encode()) < _RUN_BYTES:
        return Finding(None, "it has too few words to listen for" if words else "it has no lyrics")
    within = [each for each in heard if section.start_s - _EARLY_S <= each.time_s < section.end_s + _LATE_S]
    times_s = _letter_times(words, [(section.start_s, section.end_s)] * len(words), within)
    n_heard = sum(bool(np.isfinite(each).mean() >= _HEARD_WORD) for each in times_s)
    share = n_heard / len(words)
    values = {"words": len(words), "words_heard": n_heard, "transcript": "".join(each.text for each in within).strip()}
    return Finding(share, f"{n_heard} of its {len(words)} words are heard", share < _FAILING_SHARE, values, weight=2)


def time_lines(heard: Sequence[Fragment], passages: Sequence[Passage]) -> list[Line]:
    """The lines as they were written, wherever in the song they are heard."""
    written = [(text.strip(), each) for each in passages for text in each.lyrics.splitlines() if words_of(text)]
    if not written:
        return []
    letters = ["".join(words_of(text)) for text, _ in written]
    times_s = _letter_times(letters, [(each.start_s, each.end_s) for _, each in written], heard)
    found = [_heard_span(*pair) for pair in zip(letters, times_s, strict=True)]
    spoken_s = np.array([each.time_s for each in heard if words_of(each.text)])
    lines: list[Line] = []
    for index, ((text, passage), span) in enumerate(zip(written, found, strict=True)):
        if span is None:
            after = next((later for later in range(index, len(found)) if found[later]), len(found))
            limit_s = next((each[0] for each in found[after:] if each), np.inf)
            n_waiting = sum(each is passage for _, each in written[index:after])
            span = _guessed_span(lines[-1].end_s if lines else 0, limit_s, passage, n_waiting, spoken_s)
        start_s = max(span[0], lines[-1].start_s if lines else 0.0)
        lines.append(Line(text, start_s, max(start_s, span[1]), found[index] is not None))
    return lines


def _guessed_span(
    after_s: float, before_s: float, passage: Passage, n_lines: int, spoken_s: np.ndarray
) -> tuple[float, float]:
    """The first of `n_lines` equal shares of a gap: of the words that were misheard there, or else of its time."""
    if max(after_s, passage.start_s) < min(before_s, passage.end_s):
        after_s, before_s = max(after_s, passage.start_s - _EARLY_S), min(before_s, passage.end_s)
    elif before_s == np.inf:
        before_s = after_s
    misheard_s = spoken_s[(after_s + _PAUSE_S < spoken_s) & (spoken_s < before_s)]
    if len(misheard_s) >= 2 * n_lines:
        return float(misheard_s[0]), float(misheard_s[len(misheard_s) // n_lines - 1])
    start_s = passage.start_s if after_s < passage.start_s < before_s else after_s
    return start_s, start_s + (before_s - start_s) / n_lines


def _heard_span(letters: str, times_s: np.ndarray) -> tuple[float, float] | None:
    places = np.flatnonzero(np.isfinite(times_s))
    if len(places) < _HEARD_LINE * len(letters):
        return None
    n_before, n_after = len(letters[: places[0]].encode()), len(letters[places[-1] :].encode())
    return float(times_s[places[0]] - n_before * _BYTE_S), float(times_s[places[-1]] + n_after * _BYTE_S)


def _letter_times(
    pieces: Sequence[str], spans: Sequence[tuple[float, float]], heard: Sequence[Fragment]
) -> list[np.ndarray]:
    """For each piece of text, when each of its letters is heard, or NaN. The order of the letters is kept."""
    sounds = [(letter, each.time_s) for each in heard for letter in "".join(words_of(each.text))]
    heard_s = np.array([time_s for _, time_s in sounds])
    wanted, lengths = _runs("".join(pieces)), [len(piece) for piece in pieces]
    numbers = {run: number for number, run in enumerate(wanted)}
    heard_runs = np.array([numbers.get(run, -1) for run in _runs("".join(letter for letter, _ in sounds))], int)
    runs_s = heard_s[: len(heard_runs)]
    gains = (
        (heard_runs == numbers[run]) / (1 + _DISTANCE_COST * np.abs(runs_s - runs_s.clip(*span)))
        for run, span in zip(wanted, np.repeat(spans, lengths, 0), strict=False)
    )
    times_s = np.full(sum(lengths), np.nan)
    for place, heard_place in _best_pairs(gains, len(heard_runs)):
        size = len(wanted[place])
        times_s[place : place + size] = heard_s[heard_place : heard_place + size]
    return np.split(times_s, list(accumulate(lengths))[:-1])


def _runs(letters: str) -> list[str]:
    """From each letter on, the fewest that fill _RUN_BYTES, as long as there are enough."""
    runs = []
    for first in range(len(letters)):
        choices = (letters[first : first + size] for size in range(1, _RUN_BYTES + 1))
        if run := next((each for each in choices if len(each.encode()) >= _RUN_BYTES), None):
            runs.append(run)
    return runs


def _best_pairs(gains: Iterable[np.ndarray], n_columns: int) -> list[tuple[int, int]]:
    """The (row, column) pairs, rising in both, with the greatest total gain."""
    totals, improvements = np.zeros(n_columns + 1), []
    for row in gains:
        paired = totals[:-1] + row
        best = np.maximum.accumulate(np.maximum(paired, totals[1:]))
        is_pair = (row > 0) & (paired == best) & (paired > np.append(0, best[:-1]))
        improvements.append((np.packbits(best > totals[1:]), np.packbits(is_pair)))
        totals[1:] = best
    pairs, stop = [], n_columns
    for index, packed in reversed(list(enumerate(improvements))):
        is_better, is_pair = (np.unpackbits(each, count=stop) for each in packed)
        if stop and is_better[-1]:
            stop = int(np.flatnonzero(is_pair)[-1])
            pairs.append((index, stop))
    return pairs[::-1]
