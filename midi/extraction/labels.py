"""What each section is for (Algorithm 1, line 34). The paper gives no rules, so these are ours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .bars import Bars
from .roles import note_levels

_CLEAR_STEP = 0.25  # in intensity: about one more part in four, or half as much playing again
_LONGEST_FRAME_S, _LONGEST_LINK_S = 48.0, 10.0
_SOLO_ATTACKS_PER_S = 4.0
_BAND_PARTS = 5  # with this many the tune passes from part to part, so the rests of any one say little


@dataclass(frozen=True, eq=False)
class BarTraits:
    """What labels are chosen by. Each array has a value for each bar."""

    seconds: np.ndarray
    intensity: np.ndarray  # a logarithm
    has_drums: np.ndarray
    has_melody: np.ndarray
    melody_pitch: np.ndarray  # 0 where it is not known
    n_melody_attacks: np.ndarray
    has_one_singer: bool  # so that a section without the melody is no verse or chorus


def traits_of(bars: Bars) -> BarTraits:
    seconds = np.diff(bars.edges_s)
    playing = bars.total(note_levels(bars.notes) ** 2)[:, 0] / seconds.clip(0.5)
    return BarTraits(
        seconds,
        0.5 * np.log(playing + 0.2) + 0.5 * np.log(bars.part_activity.sum(1) + 0.5),
        bars.total(bars.notes["is_drum"])[:, 0] > 1,
        bars.has_melody,
        bars.melody_pitch,
        bars.melody_attacks.sum(1),
        bool(bars.part_activity.shape[1] < _BAND_PARTS and bars.has_melody.mean() > 0.5),
    )


@dataclass(frozen=True)
class _Profile:
    family: int
    duration_s: float
    intensity: float
    rise: float  # of intensity, from its first half to its second
    melody_share: float
    melody_pitch: float
    melody_attacks_per_s: float
    drum_share: float


def label_sections(bars: BarTraits, spans: Sequence[slice], families: Sequence[int]) -> list[str]:
    profiles = _profiles(bars, spans, families)
    labels = _intro_and_outro(profiles, bars.has_one_singer)
    body = {index: profile for index, profile in enumerate(profiles) if index not in labels}
    themes = _themes(body, bars.has_one_singer)
    labels |= _verses_and_choruses(themes)
    for index in body:
        if index not in labels:
            labels[index] = _episode(profiles, index, labels, index in themes)
    return [labels[index] for index in range(len(profiles))]


def _profiles(bars: BarTraits, spans: Sequence[slice], families: Sequence[int]) -> list[_Profile]:
    profiles = []
    for rows, family in zip(spans, families, strict=True):
        own, pitches, duration_s = bars.intensity[rows], bars.melody_pitch[rows], bars.seconds[rows].sum()
        half = (len(own) + 1) // 2
        profiles.append(
            _Profile(
                family,
                duration_s,
                own.mean(),
                own[-half:].mean() - own[:half].mean(),
                bars.has_melody[rows].mean(),
                pitches.sum() / max(1, np.count_nonzero(pitches)),
                bars.n_melody_attacks[rows].sum() / duration_s,
                bars.has_drums[rows].mean(),
            )
        )
    return profiles


def _intro_and_outro(profiles: Sequence[_Profile], has_one_singer: bool) -> dict[int, str]:
    """The first and last sections, unless they are full statements of something that the middle has too."""
    if len(profiles) < 2:
        return {}
    usual = np.median([profile.intensity for profile in profiles])
    labels: dict[int, str] = {}
    for index, label in ((0, "intro"), (len(profiles) - 1, "outro")):
        profile = profiles[index]
        is_thin = profile.intensity < usual - _CLEAR_STEP / 2 or (has_one_singer and profile.melody_share < 0.4)
        is_alone = len(profiles) > 3 and all(other.family != profile.family for other in profiles[1:-1])
        if profile.duration_s <= _LONGEST_FRAME_S and (is_thin or is_alone) and len(labels) < len(profiles) - 1:
            labels[index] = label
    return labels


def _themes(body: dict[int, _Profile], has_one_singer: bool) -> dict[int, _Profile]:
    """The sections that could be a verse or a chorus: not a short link, and not a rest of the only singer."""
    themes = {
        index: profile
        for index, profile in body.items()
        if profile.duration_s > _LONGEST_LINK_S and (profile.melody_share > 0.5 or not has_one_singer)
    }
    return themes or body


def _verses_and_choruses(themes: dict[int, _Profile]) -> dict[int, str]:
    members: dict[int, list[_Profile]] = {}
    for profile in themes.values():
        members.setdefault(profile.family, []).append(profile)
    riff = max(members.values(), key=len)
    softest, fullest = min(p.intensity for p in riff), max(p.intensity for p in riff)
    least = max((softest + fullest) / 2, softest + _CLEAR_STEP)
    if len(members) == 1 or (len(riff) > 0.75 * len(themes) and fullest >= least):
        # One riff throughout: its fuller statements are the choruses.
        statements = {index: profile for index, profile in themes.items() if profile.family == riff[0].family}
        return {index: "chorus" if profile.intensity >= least else "verse" for index, profile in statements.items()}
    opening = next(iter(members))
    usual_pitch = np.median([profile.melody_pitch for profile in themes.values() if profile.melody_pitch] or [0])

    def chorus_score(family: int) -> float:
        """A chorus returns, is the fullest and the highest, and seldom comes first."""
        heights = [p.melody_pitch - usual_pitch if p.melody_pitch else 0 for p in members[family]]
        lift = np.mean([p.intensity for p in members[family]]) + np.clip(np.mean(heights), -6, 6) / 30
        return float(lift + 0.25 * np.log(len(members[family])) - 0.25 * (family == opening))

    chorus = max(members, key=chorus_score)
    others = [family for family in members if family != chorus]
    verse = max(others, key=lambda family: len(members[family]) > 1)
    first_chorus = next(index for index, profile in themes.items() if profile.family == chorus)
    labels = {}
    for index, profile in themes.items():
        if profile.family == chorus:
            labels[index] = "chorus"
        elif profile.family == verse or (index == min(themes) and index < first_chorus):
            labels[index] = "verse"
    return labels


def _episode(profiles: Sequence[_Profile], index: int, labels: dict[int, str], is_theme: bool) -> str:
    profile, following = profiles[index], profiles[min(index + 1, len(profiles) - 1)]
    usual = np.median([other.intensity for other in profiles])
    has_lost_drums = profile.drum_share < 0.25 and np.median([other.drum_share for other in profiles]) > 0.75
    if profile.rise > _CLEAR_STEP and following.intensity > profile.intensity + _CLEAR_STEP / 2:
        return "build"
    if profile.intensity < usual - 2 * _CLEAR_STEP or (has_lost_drums and profile.intensity < usual):
        return "breakdown"
    if not is_theme:
        return "intro" if index == 0 else "outro" if index == len(profiles) - 1 else "transition"
    relatives = Counter(label for other, label in labels.items() if profiles[other].family == profile.family)
    if label := next((label for label in ("prechorus", "hook", "verse") if relatives[label]), None):
        return label
    if labels.get(index - 1) == "verse" and labels.get(index + 1) == "chorus":
        return "prechorus"
    if sum(other.family == profile.family for other in profiles) > 1:
        return "hook" if profile.intensity >= usual else "verse"
    usual_attacks = np.median([other.melody_attacks_per_s for other in profiles])
    if profile.melody_attacks_per_s > max(_SOLO_ATTACKS_PER_S, 1.5 * usual_attacks):
        return "solo"
    return "bridge" if any(label == "chorus" and other < index for other, label in labels.items()) else "verse"
