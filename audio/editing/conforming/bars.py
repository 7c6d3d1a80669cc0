"""Mending with a recording's own bars: a repeat that is none, and music that stops early."""

from itertools import combinations, pairwise

import numpy as np
import torch
from torch import Tensor

from ....layout import Section
from ....layout.hits import accents_in
from ...analysis.bands import FRAME_S
from ...analysis.check import LONGEST_RING_OUT_S, compare
from ..level import fade_start_s
from ..stretch import stretch
from .draft import Draft, longest_silence_s

_JOIN_S, _BEFORE_ATTACK_S = 0.03, 0.01  # a join is faded across just before its bar line
_UNLIKE, _ON_LINE_S, _MOST_TEMPO_CHANGE, _ENDING_BARS = 0.3, 0.05, 0.04, 2
_LONGEST_FILL_S, _MOST_PLAYS, _PICKUP_S = 20, 3, 0.1
_WORST_JOIN_DB, _HEARD_RANGE_DB, _CHROMA_DB = 8.0, 40, 10


def copy_repeats(draft: Draft) -> None:
    """A `same` repeat that does not have the notes of its prototype is made from it, unless either is sung."""
    layout, lines_s, waveform = draft.layout, draft.bar_lines_s(), draft.waveform
    for report in compare(draft.hearing, layout).sections:
        section, likeness = report.section, report.findings["likeness"].values.get("likeness", 1)
        prototype = layout.prototype_of(section)
        if not prototype or layout.variation_of(section) != "same" or likeness >= _UNLIKE:
            continue
        fault = f"It does not repeat {prototype.id}"
        if reason := _why_not_copied(draft, section, prototype):
            draft.left("repeats", section, f"{fault}, and is not copied from it because {reason}.")
            continue
        source_s, target_s = (_lines_of(lines_s, each) for each in (prototype, section))
        has_ending = section is layout.sections[-1] and not draft.settings.loop
        n_bars = min(len(source_s), len(target_s) - _ENDING_BARS * has_ending) - 1
        if (
            n_bars < 1
            or np.abs(np.diff(target_s[: n_bars + 1]) / np.diff(source_s[: n_bars + 1]) - 1).max() > _MOST_TEMPO_CHANGE
        ):
            draft.left(
                "repeats", section, f"{fault}, and is not copied from it because their bars are not heard alike."
            )
            continue
        source, target = (_joined_span(draft, each[0], each[n_bars]) for each in (source_s, target_s))
        clip = stretch(_read(waveform, source), draft.sample_rate, len(target))
        waveform = _pasted(draft, waveform, clip, target.start)
        draft.made(
            "repeats",
            section,
            f"It did not repeat {prototype.id}, so its first {n_bars} bars are now those of {prototype.id}.",
        )
    draft.waveform = waveform


def _why_not_copied(draft: Draft, section: Section, prototype: Section) -> str:
    if _is_sung(section) or _is_sung(prototype):
        return "it is sung"
    if ({*section.roles}, section.prompt) != ({*prototype.roles}, prototype.prompt):
        return "it has other roles or another prompt"
    if accents_in(draft.layout, section) != accents_in(draft.layout, prototype):
        return "it has other hits"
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
    lines_s = draft.bar_lines_s()
    lines_s = lines_s[(lines_s > earliest_s - _ON_LINE_S) & (lines_s < min(latest_s, stop_s - 1))]
    options = [
        (cost + (wanted_s[1] - added_s) / 2 + n_plays, (float(first_s), float(last_s), n_plays))
        for first_s, last_s in combinations(lines_s, 2)
        for n_plays in range(1, _MOST_PLAYS + 1)
        if wanted_s[0] <= (added_s := n_plays * (last_s - first_s)) <= wanted_s[1] + _ON_LINE_S
        and (cost := _join_cost_db(draft, first_s, last_s)) < _WORST_JOIN_DB
    ]
    return min(options)[1] if options else None


def _join_cost_db(draft: Draft, first_s: float, last_s: float) -> float:
    """How much the two beats from each line differ, in their spectra and their notes."""
    steps = draft.hearing.steps
    a, b = (np.searchsorted(steps.edges_s, each) + np.arange(2) for each in (first_s, last_s))
    b = b.clip(max=len(steps.is_beat) - 1)
    mels_db = steps.mels_db[[a, b]]
    mels_db = mels_db.clip(mels_db.max() - _HEARD_RANGE_DB)
    notes = np.linalg.norm(steps.chroma[a] - steps.chroma[b], axis=1).mean()
    return float(np.abs(mels_db[0] - mels_db[1]).mean() + _CHROMA_DB * notes)


def _played_again(draft: Draft, waveform: Tensor, first_s: float, last_s: float, n_plays: int, end_s: float) -> Tensor:
    source, stop = waveform, draft.samples(end_s - _BEFORE_ATTACK_S)
    start, n_between = _joined_span(draft, first_s, last_s).start, draft.samples(last_s - first_s)
    for play in range(1, n_plays + 1):
        shift = play * n_between
        waveform = _pasted(draft, waveform, _read(source, range(start, stop - shift)), start + shift)
    return waveform


def _joined_span(draft: Draft, start_s: float, end_s: float) -> range:
    return range(draft.samples(start_s - _BEFORE_ATTACK_S - _JOIN_S), draft.samples(end_s - _BEFORE_ATTACK_S))


def _read(waveform: Tensor, span: range) -> Tensor:
    """With silence before the first sample."""
    return torch.nn.functional.pad(waveform[:, : span.stop], (-span.start, 0))


def _pasted(draft: Draft, waveform: Tensor, clip: Tensor, start: int) -> Tensor:
    """A copy with `clip` at `start`. The two are different sounds, so they are faded across at equal power."""
    n_faded, angles = draft.samples(_JOIN_S), torch.full(clip.shape[1:], torch.pi / 2)
    angles[:n_faded] = torch.linspace(0, torch.pi / 2, n_faded)
    angles[-n_faded:] = torch.linspace(torch.pi / 2, 0, n_faded)
    result = waveform.clone()
    result[:, start : start + clip.shape[1]].mul_(angles.cos()).add_(clip * angles.sin())
    return result
