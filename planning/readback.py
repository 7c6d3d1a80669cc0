"""A request in words: what was understood, what was not, and what a layout overrules."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..layout import Layout, Section, bar_seconds, parse_key
from ..layout.derive import mean_energy
from ..layout.time import parse_fps
from .constraints import (
    END,
    START,
    Choice,
    Constraint,
    Cue,
    Firmness,
    Hits,
    NoSection,
    Part,
    Sections,
    Setting,
    Slot,
    Sting,
)
from .request import Request

_MAX_QUOTED, _LONGEST_QUOTE = 6, 160
_NEAR_S = 0.05
_KINDS = (Setting, NoSection, Cue, Sections, Hits, Sting)


def understood(request: Request) -> str:
    """Such as "Understood: 90 s, F# minor, no drums, drop at 0:42", and a line for what is only preferred."""
    wishes = sorted(request.wishes, key=lambda wish: [*_KINDS, type(wish.constraint)].index(type(wish.constraint)))
    firm = [str(each) for each, firmness in wishes if firmness < Firmness.MENTION]
    mentions = (str(each) for each, firmness in wishes if firmness == Firmness.MENTION)
    preferred = [each for each in mentions if not re.search(rf"\b{each.partition(' > ')[0]}\b", ", ".join(firm))]
    if request.blocks:
        firm.append(f"lyrics of {len(request.blocks)} sections" if len(request.blocks) > 1 else "lyrics")
    if footage := request.scene.footage:
        firm = [str(footage), *(each for each in firm if each != str(Setting("duration_s", footage.duration_s)))]
    if (timebase := request.scene.timebase) and (
        timebase.start or not footage or timebase.fps != parse_fps(footage.fps)
    ):
        firm.append(f"{timebase.fps:.5g} fps" + (f" from {timebase.start}" if timebase.start else ""))
    lines = [f"Understood: {', '.join(firm) or 'a description, which leaves the plan free'}"]
    return "\n".join([*lines, f"Preferred: {', '.join(preferred)}"] if preferred else lines)


def notices(request: Request) -> list[str]:
    found = list(request.notes)
    if request.unread:
        quotes = [
            f"'{each}'" if len(each) <= _LONGEST_QUOTE else f"'{each[:_LONGEST_QUOTE]}...'" for each in request.unread
        ]
        more = f" and {len(quotes) - _MAX_QUOTED} more" if len(quotes) > _MAX_QUOTED else ""
        found.append(
            f"The plan does not enforce {', '.join(quotes[:_MAX_QUOTED])}{more}. Reword that, or edit the layout."
        )
    if re.search(r"(?i)\bloopable|\b(?:seamless|perfect)\w* loop|\bloops? seamless", request.caption):
        found.append("A prompt alone does not join the end to the start. The loop setting does.")
    return found


def overruled(request: Request, layout: Layout) -> list[str]:
    """What is asked for and not in the layout. Of what is only described, just instruments that never play."""
    slots = _slots(layout)
    return [
        str(constraint)
        for constraint, firmness in request.wishes
        if (firmness < Firmness.MENTION or (isinstance(constraint, Cue) and not constraint.places))
        and not _is_met(constraint, layout, slots)
    ]


def _slots(layout: Layout) -> list[Slot]:
    slots = []
    for before, section in pairwise([None, *layout.sections]):
        assert section
        is_drop = section.label == "chorus" and (mean_energy(section) == 1 or (before and before.label == "build"))
        edges = {"drop": is_drop, START: before is None, END: section is layout.sections[-1]}
        slots.append(Slot(frozenset({section.label, *filter(edges.get, edges)}), section.start_s))
    return slots


def _is_met(constraint: Constraint, layout: Layout, slots: list[Slot]) -> bool:
    match constraint:
        case Setting():
            return _has_setting(constraint, layout)
        case NoSection():
            return all(section.label != constraint.label for section in layout.sections)
        case Sections():
            later = iter(zip(layout.sections, slots, strict=True))
            return all(any(_is(part, *each, layout) for each in later) for part in constraint.parts)
        case Cue():
            return _follows(constraint, layout.sections, constraint.covers(slots))
        case Hits(markers):
            return all(any(abs(asked.time_s - hit.time_s) < _NEAR_S for hit in layout.hits) for asked in markers)
        case Sting(time_s):
            return layout.sting_s is not None and (time_s is None or abs(time_s - layout.sting_s) < _NEAR_S)
    return True


def _bar_s(layout: Layout) -> float:
    return bar_seconds(layout.bpm or 120, layout.time_signature or "4/4")


def _has_setting(setting: Setting, layout: Layout) -> bool:
    match setting.name:
        case "duration_s":
            return abs(layout.duration_s - setting.value) < _NEAR_S
        case "n_bars":
            return round(layout.duration_s / _bar_s(layout)) == setting.value
        case "tempi":
            return setting.value[0] <= layout.bpm <= setting.value[1]
        case "minor":
            return parse_key(layout.key or "C").minor == setting.value
    return getattr(layout, setting.name) == setting.value


def _is(part: Part, section: Section, slot: Slot, layout: Layout) -> bool:
    length_s = part.length_s or (part.n_bars or 0) * _bar_s(layout)
    return (
        part.name in slot.names
        and (part.start_s is None or abs(part.start_s - section.start_s) < _NEAR_S)
        and (not length_s or part.start_s is not None or abs(length_s - section.duration_s) <= _bar_s(layout) / 2)
        and (not part.instrument or _plays(part.instrument, section))
    )


def _plays(choice: Choice, section: Section) -> bool:
    return any(role.instrument in choice for role in section.roles)


def _follows(cue: Cue, sections: Sequence[Section], covers: list[bool]) -> bool:
    covered = [section for section, is_covered in zip(sections, covers, strict=True) if is_covered]
    match cue.action:
        case "quiet" | "loud":
            return all((mean_energy(each) - 0.5) * (1 if cue.action == "loud" else -1) >= 0 for each in covered)
        case "plays":
            return all((all if cue.places else any)(_plays(choice, each) for each in covered) for choice in cue.players)
        case "enters" | "leaves" if covered:
            at = covers.index(True)
            here, before = (any(_plays(tuple(cue.named), each) for each in sections[n : n + 1]) for n in (at, at - 1))
            return here and not before if cue.action == "enters" else not here
        case "enters" | "leaves":
            return False
    return not any(_plays(tuple(cue.silenced), section) for section in covered)
