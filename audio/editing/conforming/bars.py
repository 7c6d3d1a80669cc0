"""Mending with a recording's own bars: a repeat that is none, and music that stops early."""

from itertools import combinations, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....layout import Section
from ....layout.hits import accents_in
from ...analysis.bands import FRAME_S, read_bands
from ...analysis.check import LONGEST_RING_OUT_S, compare, longest_silence_s
from ..cutting import heard_lines
from ..joins import aligned, join_costs, joined
from ..level import fade_start_s
from ..stretch import stretch
from .draft import SURE_BAR_LINE, Draft

_JOIN_S = 0.2  # what a join reads before its bar line
_UNLIKE, _ON_LINE_S, _MOST_TEMPO_CHANGE, _ENDING_BARS = 0.3, 0.05, 0.04, 2
_LONGEST_FILL_S, _MOST_PLAYS, _PICKUP_S = 20, 3, 0.1
_WORST_JOIN, _SILENCE_COST, _PLAY_COST = 3.5, 0.2, 0.3  # as joins cost; for each second left, and each repetition


def copy_repeats(draft: Draft) -> None:
    """A `same` repeat that does not have the notes of its prototype is made from it, unless either is sung."""
    layout, lines_s, waveform = draft.layout, draft.bar_lines_s(), draft.waveform
    for report in compare(draft.hearing, layout).sections:
        section, likeness = report.section, report.findings["likeness"].values.get("likeness", 1)
        prototype = layout.prototype_of(section)
        if not prototype or layout.variation_of(section) != "same" or likeness >= _UNLIKE:
            continue
        source_s, target_s = (_lines_of(lines_s, each) for each in (prototype, section))
        has_ending = section is layout.sections[-1] and not draft.settings.loop
        n_lines = max(0, min(len(source_s), len(target_s) - _ENDING_BARS * has_ending))
        source_s, target_s, name = source_s[:n_lines], target_s[:n_lines], prototype.id
        are_alike = n_lines > 1 and np.abs(np.diff(target_s) / np.diff(source_s) - 1).max() <= _MOST_TEMPO_CHANGE
        if reason := _why_not_copied(draft, section, prototype, are_alike):
            draft.left("repeats", section, f"It does not repeat {name}, and is not copied from it because {reason}.")
        else:
            source, target = (range(draft.samples(each[0]), draft.samples(each[-1])) for each in (source_s, target_s))
            waveform = _copied(draft, waveform, source, target)
            draft.made("repeats", section, f"It did not repeat {name}, so {n_lines - 1} bars are copied from there.")
    draft.waveform = waveform


def _copied(draft: Draft, waveform: Tensor, source: range, target: range) -> Tensor:
    n_before, n_samples = draft.samples(_JOIN_S), waveform.shape[1]
    clip = functional.pad(waveform[:, : source.stop], (n_before - source.start, 0))
    clip = stretch(clip, draft.sample_rate, n_before + len(target), [(n_before, n_before)])
    pieces = [
        range(target.start),
        range(n_samples + n_before, n_samples + clip.shape[1]),
        range(target.stop, n_samples),
    ]
    return joined(torch.cat([waveform, clip], 1), draft.sample_rate, pieces, [True, True])


def _why_not_copied(draft: Draft, section: Section, prototype: Section, have_like_bars: bool) -> str:
    if _is_sung(section) or _is_sung(prototype):
        return "it is sung"
    if ({*section.roles}, section.prompt) != ({*prototype.roles}, prototype.prompt):
        return "it has other roles or another prompt"
    if accents_in(draft.layout, section) != accents_in(draft.layout, prototype):
        return "it has other hits"
    if not have_like_bars:
        return "their bars are not heard alike"
    return "" if draft.settings.copy_repeats else "a recording's music is replaced only if you ask (--copy-repeats)"


def _is_sung(section: Section) -> bool:
    return bool(section.lyrics) or any(role.instrument == "choir_voice" for role in section.roles)


def _lines_of(lines_s: np.ndarray, section: Section) -> np.ndarray:
    """Its bar lines, with the one that ends it. There are none unless it starts on one."""
    own_s = lines_s[(lines_s > section.start_s - _ON_LINE_S) & (lines_s < section.end_s + _ON_LINE_S)]
    return own_s if len(own_s) and own_s[0] < section.start_s + _ON_LINE_S else own_s[:0]


def fill_silences(draft: Draft) -> None:
    """Where the music stops early, some of its last bars are played again, so that its own ending comes on time."""
    layout, sounding_s, waveform = draft.layout, draft.sounding_s(), draft.waveform
    rests_s = [a.end_s for a, b in pairwise(layout.sections) if b.start_s > a.end_s + _PICKUP_S]
    for section in layout.sections:
        stop_s = float(sounding_s[sounding_s < section.end_s - _PICKUP_S].max(initial=0)) + FRAME_S
        resumes_s = float(sounding_s[sounding_s > stop_s].min(initial=layout.duration_s))
        # The silence may take in whole sections after this one, but no rest.
        ends_s = [each.end_s for each in layout.sections if section.end_s <= each.end_s < resumes_s + _PICKUP_S]
        if stop_s <= section.start_s + _PICKUP_S or not ends_s:
            continue
        end_s = next((each for each in ends_s if each in rests_s), ends_s[-1])
        rings_out = end_s in rests_s or (end_s == layout.duration_s and not draft.settings.loop)
        allowed_s = LONGEST_RING_OUT_S if rings_out else longest_silence_s(section)
        accents = accents_in(layout, section)
        if (silent_s := end_s - stop_s) <= allowed_s or any(each.is_sting for each in accents):
            continue
        # The bars before a hit stay where they are, and so does the hit.
        earliest_s = section.start_s + max([0, *(each.time_s for each in accents)])
        fault = f"The music stops {silent_s:.1f} s early"
        if silent_s > _LONGEST_FILL_S or _is_sung(section):
            reason = "sung bars are not repeated" if _is_sung(section) else f"the limit is {_LONGEST_FILL_S} s"
            draft.left("silences", section, f"{fault}, and {reason}. Redo it.")
        elif jump := _best_jump(draft, earliest_s, stop_s, (silent_s - allowed_s, silent_s)):
            waveform = _played_again(draft, waveform, *jump, min(end_s, resumes_s))
            added_s = (jump[1] - jump[0]) * jump[2]
            draft.made(
                "silences",
                section,
                f"The music stopped {silent_s:.1f} s early, so {added_s:.1f} s of its bars are repeated.",
            )
        else:
            draft.left("silences", section, f"{fault}, and no heard bars can be repeated smoothly. Redo it.")
    draft.waveform = waveform


def _best_jump(
    draft: Draft, earliest_s: float, stop_s: float, wanted_s: tuple[float, float]
) -> tuple[float, float, int] | None:
    """Two bar lines that begin alike, before the ending, and how many more times the bars between them are played."""
    audio = draft.waveform[:, draft.samples(earliest_s) : draft.samples(stop_s)]
    latest_s = earliest_s + fade_start_s(audio, draft.sample_rate) if audio.shape[1] > draft.sample_rate else 0
    lines = heard_lines(draft.hearing, [earliest_s])
    costs, times_s = join_costs(read_bands(draft.waveform, draft.sample_rate), lines), lines.times_s
    is_usable = (times_s > earliest_s - _ON_LINE_S) & (times_s < min(latest_s, stop_s - 1))
    options = [
        (costs[last, first] + _SILENCE_COST * (wanted_s[1] - added_s) + _PLAY_COST * n_plays, first, last, n_plays)
        for first, last in combinations(np.flatnonzero(is_usable & (lines.trust > SURE_BAR_LINE)), 2)
        for n_plays in range(1, _MOST_PLAYS + 1)
        if wanted_s[0] <= (added_s := n_plays * (times_s[last] - times_s[first])) <= wanted_s[1] + _ON_LINE_S
        and costs[last, first] < _WORST_JOIN
    ]
    if not options:
        return None
    _, first, last, n_plays = min(options)
    return float(times_s[first]), float(times_s[last]), n_plays


def _played_again(draft: Draft, waveform: Tensor, first_s: float, last_s: float, n_plays: int, end_s: float) -> Tensor:
    """What is added is taken from the silence before `end_s`, so that nothing after it moves."""
    last, end = draft.samples(last_s), min(draft.samples(end_s), waveform.shape[1])
    bars = range(aligned(waveform, draft.sample_rate, last, draft.samples(first_s)), last)
    ending = range(bars.start, end - n_plays * len(bars))
    pieces = [range(last), *[bars] * (n_plays - 1), ending, range(end, waveform.shape[1])]
    pieces = [piece for piece in pieces if piece]
    return joined(waveform, draft.sample_rate, pieces, [True] * (len(pieces) - 1))
