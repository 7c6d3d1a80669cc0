"""How well a recording follows a layout. docs/checking.md gives each measure and when it fails."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...layout import DENSITIES, ENERGIES, Layout, Section
from .bands import FRAME_S
from .families import FAMILIES, family_of
from .hearing import SILENCE_DB, Hearing
from .pulse import usual_bpm
from .report import Finding, Report, SectionReport

# Only what the ears get right in other people's music. A piano's left hand is often taken for a bass.
_TOLD_WHEN_ASKED, _TOLD_WHEN_BANNED = ("drums", "bass"), ("drums",)
_DRUM_LIKE = {"reverse_cymbal", "sound_fx"}
_SURELY_ABSENT, _SURELY_PRESENT = 0.2, 0.85  # chances

_SEARCH_S, _ON_TIME_S, _TIMING_S = 3.0, 0.5, 0.3
_NO_CHANGE, _HEARD_CHANGE, _CLEAR_CHANGE = 0.05, 0.3, 0.7  # chances

_CLEARLY_LOUDER = 1.6  # the ratio of planned powers from which one section should be heard as the louder
_HALF_CREDIT_DB, _WRONG_LEVEL_DB = 1.5, 3.0

_LIKENESS_HOP_S, _SHORTEST_REPEAT_S, _LEAST_MOVEMENT = 0.125, 3.0, 0.1
_FULL_LIKENESS, _UNLIKE = {"same": 0.9, "light_var": 0.6}, 0.1

_TEMPO_TOLERANCE, _FEWEST_BEATS = 0.04, 8

_SILENT_UNDER_DB, _LOUD_PERCENTILE = 45, 90
LONGEST_SILENCE_S, LONGEST_RING_OUT_S = 1.5, 3.0
_SHORTEST_REST_S, _REST_UNDER_DB = 2.0, 10
_STEADY_DB, _STEADY_STEPS, _STEADY_RANGE_DB = 0.6, 8, 40


def compare(hearing: Hearing, layout: Layout) -> Report:
    """The hearing never saw the layout, so it can be compared with any."""
    recorded = [section for section in layout.sections if _is_recorded(hearing, section)]
    levels_db = {section: hearing.level_db(section.start_s, section.end_s) for section in recorded}
    silent_db = silence_level_db(hearing)
    sounding_db = {section: level_db for section, level_db in levels_db.items() if level_db > silent_db}

    def findings(section: Section) -> dict[str, Finding]:
        if section not in levels_db:
            silence = Finding(0, f"the recording ends at {hearing.duration_s:.1f} s", True, weight=0)
        else:
            silence = _silence(hearing, layout, section, silent_db)
        if silence.score == 0:
            unheard = Finding(None, "there is no music to measure")
            return dict.fromkeys(("start", "instruments", "level", "likeness", "tempo"), unheard) | {"silence": silence}
        return {
            "start": _start(hearing, layout, section),
            "instruments": _instruments(hearing, section),
            "level": _level(section, levels_db[section], sounding_db),
            "likeness": _likeness(hearing, layout, section, sounding_db),
            "tempo": _tempo(hearing, layout, section),
            "silence": silence,
        }

    sections = tuple(SectionReport(section, findings(section)) for section in layout.sections)
    return Report(sections, hearing.level_db(0, hearing.duration_s))


def silence_level_db(hearing: Hearing) -> float:
    return max(SILENCE_DB, np.percentile(hearing.steps.level_db, _LOUD_PERCENTILE) - _SILENT_UNDER_DB)


def _is_recorded(hearing: Hearing, section: Section) -> bool:
    return hearing.duration_s - section.start_s > min(section.duration_s / 2, _ON_TIME_S)


def asked_families(section: Section) -> list[str]:
    asked = {family_of(role.instrument) for role in section.roles}
    return [family for family in FAMILIES if family in asked]


def _start(hearing: Hearing, layout: Layout, section: Section) -> Finding:
    index = layout.index_of(section)
    before = layout.sections[index - 1] if index else None
    follows_rest = section.start_s - (before.end_s if before else 0) > _ON_TIME_S
    if not (before or follows_rest):
        return Finding(None, "it opens the song")
    if before and not follows_rest and before in layout.members_of(section) and {*before.roles} == {*section.roles}:
        return Finding(None, "it repeats the section before it, so nothing changes")
    errors_s, chances = hearing.steps.edges_s[:-1] - section.start_s, hearing.steps.start_chances
    # A change that is nearer to another boundary belongs to that one.
    earliest_s = -min(_SEARCH_S, (section.start_s - (before.start_s if before else 0)) / 2)
    chances = chances * (errors_s > earliest_s) * (errors_s < min(_SEARCH_S, section.duration_s / 2))
    credits = np.sqrt(chances) / (1 + (errors_s / _TIMING_S) ** 2)
    on_time = chances * (np.abs(errors_s) <= _ON_TIME_S)
    step = int((on_time if on_time.max() >= _HEARD_CHANGE else chances).argmax())
    error_s, chance = float(errors_s[step]), float(chances[step])
    if chance < _HEARD_CHANGE:
        # A change of harmony or of a quiet part often goes unheard, but drums that come or go do not.
        is_plain = follows_rest or (before is not None and _has_kit(before) != _has_kit(section))
        text = "no change is heard at its start" if chance < _NO_CHANGE else "only a faint change is heard at its start"
        fails, values = is_plain and chance < _NO_CHANGE, {"error_s": None, "chance": round(chance, 3)}
    else:
        timing = f"{abs(error_s):.2f} s {'late' if error_s > 0 else 'early'}" if abs(error_s) >= 0.05 else "on time"
        text = f"starts {timing}, {chance:.0%} sure"
        fails = abs(error_s) > _ON_TIME_S and chance > _CLEAR_CHANGE and on_time.max() < _NO_CHANGE
        values = {"error_s": round(error_s, 3), "chance": round(chance, 3)}
    return Finding(float(credits.max()), text, bool(fails), values, weight=2)


def _has_kit(section: Section) -> bool:
    return any(role.instrument == "drums" and role.density != "sparse" for role in section.roles)


def _instruments(hearing: Hearing, section: Section) -> Finding:
    chances = hearing.steps.family_chances[hearing.steps.between(section.start_s, section.end_s)]
    by_family, asked = dict(zip(FAMILIES, chances.T, strict=True)), asked_families(section)
    may_drum = any(role.instrument in _DRUM_LIKE for role in section.roles)
    lists: dict[str, list[str]] = {"heard": [], "missing": [], "banned_heard": [], "banned_absent": []}
    agreements, faults = [], []
    for family in (each for each in asked if each in _TOLD_WHEN_ASKED):
        # A part may rest for some bars, so it is judged by the quarter of the section in which it is clearest.
        clearest = float(np.quantile(by_family[family], 0.75))
        lists["heard" if clearest > 0.5 else "missing"].append(family)
        agreements.append((clearest + float(by_family[family].mean())) / 2)
        if clearest < _SURELY_ABSENT and _is_plain(section, family):
            faults.append(f"no {family} heard")
    for family in (each for each in _TOLD_WHEN_BANNED if each not in asked and not may_drum):
        chance = float(by_family[family].mean())
        lists["banned_heard" if chance > 0.5 else "banned_absent"].append(family)
        agreements.append(1 - chance**2)
        if chance > _SURELY_PRESENT:
            faults.append(f"{family} heard, which the layout leaves out")
    untold = [role.instrument for role in section.roles if family_of(role.instrument) not in _TOLD_WHEN_ASKED]
    lists["not_measurable"] = list(dict.fromkeys(untold))
    if not agreements:
        return Finding(None, f"{_listed(lists['not_measurable'])} cannot be told apart in a mix", values=lists)
    text = "; ".join(faults or _instrument_phrases(lists))
    # Any sound at all can lack drums, so keeping a ban earns nothing by itself.
    weight = 2 if lists["heard"] or lists["missing"] else 0
    return Finding(math.prod(agreements), text, bool(faults), lists, weight)


def _is_plain(section: Section, family: str) -> bool:
    """A sparse or soft part, or hand percussion, may well go unheard under the others."""
    return any(
        role.instrument == family and role.density != "sparse" and role.energy != "low" for role in section.roles
    )


def _instrument_phrases(lists: dict[str, list[str]]) -> Iterator[str]:
    phrases = {
        "heard": "{} heard",
        "missing": "{} not clearly heard",
        "banned_heard": "perhaps {}, which the layout leaves out",
        "banned_absent": "no {}, as planned",
        "not_measurable": "not measurable: {}",
    }
    return (phrases[kind].format(_listed(names)) for kind, names in lists.items() if names)


def _listed(instruments: list[str]) -> str:
    return ", ".join(instruments).replace("_", " ")


def planned_order(first: Section, second: Section) -> int:
    """1 if the first is planned clearly louder than the second, -1 if clearly quieter, or else 0."""
    ratio = _planned_power(first) / _planned_power(second)
    return (ratio > _CLEARLY_LOUDER) - (ratio < 1 / _CLEARLY_LOUDER)


def _planned_power(section: Section) -> float:
    return sum(3 ** ENERGIES.index(role.energy) * (2 + DENSITIES.index(role.density)) for role in section.roles)


def _level(section: Section, level_db: float, others_db: dict[Section, float]) -> Finding:
    orders = {other: order for other in others_db if (order := planned_order(section, other))}
    values = {"level_db": round(level_db, 1)}
    if not orders:
        return Finding(None, f"{level_db:.0f} dB, and no section is planned clearly louder or quieter", values=values)
    margins_db = np.array([order * (level_db - others_db[other]) for other, order in orders.items()])
    score = float(np.mean(1 / (1 + np.exp(1 - margins_db / _HALF_CREDIT_DB))))
    worst, worst_db = list(orders)[int(margins_db.argmin())], float(margins_db.min())
    heard = "louder" if level_db > others_db[worst] else "quieter"
    planned = "as planned" if worst_db > 0 else f"though planned {'louder' if orders[worst] > 0 else 'quieter'}"
    # One wrong section puts a pair out of order for every other, so only a section that is mostly wrong fails.
    fails = bool(np.mean(margins_db < -_WRONG_LEVEL_DB) > 0.5)
    return Finding(
        score, f"{level_db:.0f} dB: {abs(worst_db):.1f} dB {heard} than {worst.id}, {planned}", fails, values
    )


def likeness(hearing: Hearing, first: Section, second: Section) -> float:
    """How alike two sections' notes are, moment by moment from their starts: a correlation, from -1 to 1."""
    steps, times_s = hearing.steps, np.arange(0, min(first.duration_s, second.duration_s), _LIKENESS_HOP_S)
    centre = steps.chroma.mean(0)  # what the whole song shares says nothing
    a, b = (
        (steps.chroma[np.searchsorted(steps.edges_s[1:-1], each.start_s + times_s + _LIKENESS_HOP_S / 2)] - centre)
        for each in (first, second)
    )
    return float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))


def _likeness(hearing: Hearing, layout: Layout, section: Section, sounding: dict[Section, float]) -> Finding:
    prototype, variation = layout.prototype_of(section), layout.variation_of(section)
    if prototype is None:
        return Finding(None, "it repeats no earlier section")
    if variation not in _FULL_LIKENESS:
        return Finding(None, f"it is planned as a strong variation of {prototype.id}")
    has_notes = all({*asked_families(each)} - {"drums"} for each in (section, prototype))
    if prototype not in sounding or not has_notes or min(section.duration_s, prototype.duration_s) < _SHORTEST_REPEAT_S:
        return Finding(None, f"it shares too few notes with {prototype.id} to compare")
    if max(_note_movement(hearing, each) for each in (section, prototype)) < _LEAST_MOVEMENT:
        return Finding(None, "the whole song keeps to the same notes")
    alike = likeness(hearing, section, prototype)
    fails = variation == "same" and alike < _UNLIKE
    text = f"{'does not repeat' if fails else 'repeats'} {prototype.id}, with a likeness of {alike:.2f}"
    score = min(max(alike / _FULL_LIKENESS[variation], 0), 1)
    return Finding(score, text, fails, {"of": prototype.id, "likeness": round(alike, 3)})


def _note_movement(hearing: Hearing, section: Section) -> float:
    """How far its notes stray from the song's usual ones. Over one held chord, likeness would compare only noise."""
    chroma = hearing.steps.chroma
    own = chroma[hearing.steps.between(section.start_s, section.end_s)]
    return float(np.linalg.norm(own - chroma.mean(0), axis=1).mean())


def _tempo(hearing: Hearing, layout: Layout, section: Section) -> Finding:
    if not layout.bpm:
        return Finding(None, "the layout gives no tempo")
    steps = hearing.steps
    span = steps.between(section.start_s, section.end_s)
    lengths_s = np.diff(steps.edges_s)[span][steps.is_beat[span]]
    if len(lengths_s) < _FEWEST_BEATS:
        return Finding(None, "too few beats are heard")
    pulse_bpm = usual_bpm(lengths_s)
    # The layout counts quarter notes, but the ears may follow halves, eighths or, in a bar of three, dotted notes.
    in_threes = int((layout.time_signature or "4/4").split("/")[0]) % 3 == 0
    plain, dotted = (_nearest_octave(pulse_bpm * factor, layout.bpm) for factor in (1, 1.5))
    bpm = dotted if in_threes and abs(dotted - layout.bpm) < abs(plain - layout.bpm) else plain
    # Half a beat over the section is what it takes to end it on time.
    tolerance = _TEMPO_TOLERANCE + 30 / layout.bpm / section.duration_s
    error = abs(bpm / layout.bpm - 1)
    if error > tolerance:
        crossed = (dotted, _nearest_octave(pulse_bpm / 1.5, layout.bpm))
        if min(abs(each / layout.bpm - 1) for each in crossed) < _TEMPO_TOLERANCE / 2:
            return Finding(None, "the pulse heard is three against two of the planned one, which may be a cross-rhythm")
        if not hearing.families(section.start_s, section.end_s)["drums"].plays and not _is_steady(hearing, pulse_bpm):
            return Finding(None, "the beat is unclear")
    text = f"{bpm:.0f} bpm" + (f", not the planned {layout.bpm:g}" if error > tolerance else "")
    return Finding(1 / (1 + (error / tolerance) ** 4), text, error > tolerance, {"bpm": round(bpm, 2)})


def _nearest_octave(bpm: float, planned: float) -> float:
    return bpm * 2.0 ** round(math.log2(planned / bpm))


def _is_steady(hearing: Hearing, pulse_bpm: float) -> bool:
    """Whether the whole recording clearly keeps this pulse."""
    bpm = hearing.bpm or math.inf
    return hearing.beat_confidence > _CLEAR_CHANGE and abs(pulse_bpm / bpm - 1) < _TEMPO_TOLERANCE


def _silence(hearing: Hearing, layout: Layout, section: Section, silent_db: float) -> Finding:
    """It earns nothing. Its score is the share of the section that holds music, by which the rest is multiplied."""
    first, stop = int(section.start_s / FRAME_S), math.ceil(section.end_s / FRAME_S)
    is_silent = (hearing.frame_levels_db[first:stop] <= silent_db).tolist()
    is_silent += [True] * (stop - first - len(is_silent))  # past the end of the recording
    if all(is_silent):
        return Finding(0, "it is silent", True, {"silence_s": round(section.duration_s, 2)}, 0)
    # A sparse section may be one held chord, as long as the whole song is not.
    judged_s = (0, hearing.duration_s) if _is_sparse(section) else (section.start_s, section.end_s)
    if asked_families(section) and _is_unchanging(hearing, hearing.steps.between(*judged_s)):
        return Finding(0, "a steady tone or noise is heard, and no music", True, {"silence_s": 0}, 0)
    *inner_s, last_s = (sum(run) * FRAME_S for _, run in groupby(is_silent))
    next_s = next((each.start_s for each in layout.sections if each.start_s > section.start_s), math.inf)
    # Notes may die away for longer in a sparse section, and before a rest or the end.
    limit_s = longest_silence_s(section)
    last_limit_s = LONGEST_RING_OUT_S if next_s - section.end_s > _ON_TIME_S else limit_s
    too_long_s = [each for each in inner_s if each > limit_s] + [last_s] * (last_s > last_limit_s)
    values = {"silence_s": round(max([*inner_s, last_s]), 2)}
    if too_long_s:
        share = max(1 - sum(too_long_s) / section.duration_s, 0.01)
        return Finding(share, f"{sum(too_long_s):.1f} s of unplanned silence", True, values, 0)
    if _plays_through_rest(hearing, section, next_s):
        return Finding(1, "the music plays on through the rest after it", True, values, 0)
    return Finding(1, "no unplanned silence", False, values, 0)


def longest_silence_s(section: Section) -> float:
    return LONGEST_RING_OUT_S if _is_sparse(section) else LONGEST_SILENCE_S


def _is_sparse(section: Section) -> bool:
    return all(role.density == "sparse" for role in section.roles)


def _is_unchanging(hearing: Hearing, span: slice) -> bool:
    """Mostly no pulse, and a spectrum that stays as it is. A short section is judged with its neighbours."""
    steps, reach = hearing.steps, max(0, _STEADY_STEPS - (span.stop - span.start))
    span = slice(max(0, span.start - reach), span.stop + reach)
    mels_db = steps.mels_db[span]
    usual_db = np.median(mels_db, 0)
    wobbles_db = np.median(np.abs(mels_db - usual_db), 0)[usual_db > usual_db.max() - _STEADY_RANGE_DB]
    return bool(steps.is_beat[span].mean() < 0.5 and np.median(wobbles_db) < _STEADY_DB)


def _plays_through_rest(hearing: Hearing, section: Section, next_s: float) -> bool:
    """Judged on the middle of the rest, after the last notes have faded and before any pickup."""
    rest_s = next_s - section.end_s
    if not (rest_s >= _SHORTEST_REST_S and next_s <= hearing.duration_s):
        return False
    rest_db = hearing.level_db(section.end_s + 0.4 * rest_s, next_s - 0.15 * rest_s)
    return rest_db > hearing.level_db(section.start_s, section.end_s) - _REST_UNDER_DB
