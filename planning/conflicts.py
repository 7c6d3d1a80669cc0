"""Wishes that cannot both be met. The firmer or the earlier one stays; only explicit inputs are ever refused."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..errors import MusicLayoutError
from ..layout import INSTRUMENTS, MAX_BPM, MIN_BPM, Marker, parse_key
from ..layout.hits import LONGEST_ENDING_S
from ..layout.structure import MAX_MARKERS
from ..layout.time import MAX_GENERATION_S, MIN_GENERATION_S
from .constraints import Choice, Constraint, Cue, Firmness, Hits, NoSection, Part, Sections, Setting, Sting, Wish
from .request import Request

MAX_ROLES = 8
MAX_MOMENTS = 32
MAX_PARTS = 32
_MAX_NOTES = 8

Objection = Callable[[Request, Wish], str | None]
"""Why a wish cannot join those of a request, as words that follow "it"."""


def reconciled(request: Request, wishes: Sequence[Wish]) -> Request:
    """The request with all the wishes that do not plainly conflict."""
    needed = [choice for wish in wishes if wish.firmness == Firmness.INPUT for choice in _needs(wish.constraint)]
    needed += [choice for block in request.blocks for cue in block.cues for choice in cue.needs]
    wishes, notes = _with_hits_together(wishes)
    adjusted = []
    for constraint, firmness in wishes:
        match constraint:
            case Cue(action="plays alone", places=()):  # what is asked for elsewhere plays too
                constraint = replace(constraint, players=tuple(dict.fromkeys([*constraint.players, *needed])))
            case Setting(name="duration_s") if firmness and constraint.value > MAX_GENERATION_S:
                notes.append(f"The prompt asks for {constraint}. One run makes at most {MAX_GENERATION_S} s.")
                constraint = Setting("duration_s", MAX_GENERATION_S)
        adjusted.append(Wish(constraint, firmness))
    return accepted(replace(request, notes=(*request.notes, *notes)), adjusted, _plain_objection)


def _with_hits_together(wishes: Sequence[Wish]) -> tuple[list[Wish], list[str]]:
    """As one wish of each firmness, with notes. Only the last sting can be one, and no hit follows the end."""
    settings = (each for each, _ in sorted(wishes, key=_precedence) if isinstance(each, Setting))
    length_s = next((each.value for each in settings if each.name == "duration_s"), 0)
    end_s = min(length_s or MAX_GENERATION_S, MAX_GENERATION_S)
    times_s = [time_s for each, _ in wishes for time_s in (*_times_s(each), *_accents_s(each)) if time_s < end_s]
    earliest_sting_s = max((*times_s, length_s - LONGEST_ENDING_S))
    hits: dict[Firmness, set[Marker]] = defaultdict(set)
    others, notes = [], []
    for wish in wishes:
        match wish.constraint:
            case Hits(markers):
                hits[wish.firmness].update(markers)
            case Sting(time_s) if time_s is not None and time_s < earliest_sting_s:
                notes.append(f"The {wish.constraint} is not at the end, so it is played as a hit.")
                hits[wish.firmness].add(Marker(time_s))
            case _:
                others.append(wish)
    for firmness, asked in hits.items():
        kept = sorted(hit for hit in asked if hit.time_s < end_s or firmness == Firmness.INPUT)[:MAX_MARKERS]
        if left_out := tuple(sorted(asked.difference(kept))):
            reason = "the music ends before that" if left_out[0].time_s >= end_s else f"the limit is {MAX_MARKERS}"
            notes.append(f"Left out '{Hits(left_out)}': {reason}.")
        others += [Wish(Hits(tuple(kept)), firmness)] if kept else []
    return others, notes[-_MAX_NOTES:]


def accepted(request: Request, wishes: Sequence[Wish], objection: Objection) -> Request:
    """The request with each of `wishes` that meets no objection from the firmer ones, and a note of the others."""
    request, seen = replace(request, wishes=()), set()
    for wish in sorted(wishes, key=_precedence):
        if wish.constraint in seen:
            continue
        seen.add(wish.constraint)
        if (reason := objection(request, wish)) is None:
            request = replace(request, wishes=(*request.wishes, wish))
        elif wish.firmness == Firmness.INPUT:
            raise MusicLayoutError(f"Cannot plan '{wish.constraint}': it {reason}.")
        elif reason and len(request.notes) < _MAX_NOTES:
            request = replace(request, notes=(*request.notes, f"Left out '{wish.constraint}': it {reason}."))
    return replace(request, wishes=tuple(dict.fromkeys(wish for wish in wishes if wish in request.wishes)))


def _precedence(wish: Wish) -> tuple[int, int]:
    """All else is fitted to the length, tempo and key. A ban comes next, so that no stray mention can undo it."""
    is_ban = isinstance(wish.constraint, Cue) and wish.constraint.action == "rests" and not wish.constraint.places
    return wish.firmness, 0 if isinstance(wish.constraint, Setting) else 1 if is_ban else 2


def _plain_objection(request: Request, wish: Wish) -> str | None:
    """An empty reason is for a description that gave way, which needs no note."""
    new = wish.constraint
    for kept in request.wishes:
        if _is_the_same_length(kept.constraint, new):
            return ""
        if _clash(kept.constraint, new) or _clash(new, kept.constraint) or _replaces(kept, wish):
            return "" if wish.firmness == Firmness.MENTION else f"conflicts with '{kept.constraint}'"
    if reason := _past_a_limit([*(kept.constraint for kept in request.wishes), new]):
        return reason
    labels = [block.label for block in request.blocks]
    match new:
        case Setting(name="duration_s") if not MIN_GENERATION_S <= new.value <= MAX_GENERATION_S:
            return f"is out of range. Accepted: {MIN_GENERATION_S} to {MAX_GENERATION_S} s"
        case Setting(name="bpm" | "tempi") if not MIN_BPM <= min(_tempi(new)) <= max(_tempi(new)) <= MAX_BPM:
            return f"is out of range. Accepted: {MIN_BPM} to {MAX_BPM} bpm"
        case Hits() | Sting() if max(_accents_s(new), default=0) >= MAX_GENERATION_S:
            return f"is past the {MAX_GENERATION_S} s that one run makes"
        case Cue() if not new.places and request.banned_instruments | new.silenced >= set(INSTRUMENTS):
            return "leaves no instrument to play"
        case NoSection() if new.name in (block.name for block in request.blocks) or new.label in labels:
            return "conflicts with the lyrics, which have one"
        case Sections() if labels and wish.firmness == Firmness.MENTION:
            return ""
        case Sections() if labels and wish.firmness and new.parts[0].start_s is None:
            asked, later = [part.label for part in new.parts], iter(["intro", *labels, "outro"])
            is_miscounted = new.is_count and labels.count(asked[0]) != len(asked)
            if is_miscounted or new.parts[0].window or not all(label in later for label in asked):
                return "differs from the lyrics, which fix the sections"
    return None


def _is_the_same_length(first: Constraint, second: Constraint) -> bool:
    """As "47.3 seconds" is for a video of 47.292 s."""
    match first, second:
        case Setting("duration_s", first_s), Setting("duration_s", second_s):
            return abs(first_s - second_s) <= 0.05
    return False


def _clash(first: Constraint, second: Constraint) -> bool:
    match first, second:
        case Setting(name="key"), Setting(name="minor"):
            return parse_key(first.value).minor != second.value
        case Setting(name="bpm"), Setting(name="tempi"):
            return not second.value[0] <= first.value <= second.value[1]
        case Setting(), Setting():
            return first.name == second.name
        case Setting(name="duration_s"), Sections() | Cue():
            return any(time_s >= first.value for time_s in _times_s(second))
        case Setting(name="duration_s"), Hits() | Sting():
            return any(time_s >= first.value for time_s in _accents_s(second))
        case Cue(places=()), Sections() | Cue():
            return any(first.silenced.issuperset(choice) for choice in _needs(second))
        case Cue(), Cue() if (first.places, first.extent) == (second.places, second.extent):
            is_opposed = (first.action, second.action) in (("quiet", "loud"), ("enters", "leaves"))
            is_silenced = first.action == "rests" and any(first.silenced.issuperset(each) for each in second.needs)
            return is_silenced or (is_opposed and first.players == second.players)
        case NoSection(), Sections():
            return any(
                first.name in (part.label, part.name) or (first.label == "build" and part.is_drop)
                for part in second.parts
            )
        case Sections(), Sections():
            is_timed = first.parts[0].start_s is not None and first.parts[0].start_s == second.parts[0].start_s
            return is_timed or (first.is_form and second.is_form)
    return False


def _replaces(kept: Wish, wish: Wish) -> bool:
    """An explicit input takes the place of what the prompt says on the same subject."""
    if kept.firmness != Firmness.INPUT or wish.firmness == Firmness.INPUT:
        return False
    match kept.constraint, wish.constraint:
        case Setting(name="duration_s"), Setting(name="n_bars"):
            return True
        case Sections(parts=(first,)), Sections(parts=(second,)):
            return first.name == second.name and None not in (first.start_s, second.start_s)
        case Cue() as first, Cue() as second:
            return bool(first.places and second.places and first.named & second.named)
    return False


def _past_a_limit(constraints: list[Constraint]) -> str | None:
    n_moments = sum(bool(_times_s(each) or (isinstance(each, Cue) and each.places)) for each in constraints)
    n_parts = sum(len(_parts(each)) for each in constraints if not _times_s(each))
    n_wanted = sum(isinstance(each, Cue) and each.action == "plays" and not each.places for each in constraints)
    for what, count, limit in (
        ("times, entries and exits", n_moments, MAX_MOMENTS),
        ("named sections", n_parts, MAX_PARTS),
        ("instruments", n_wanted, MAX_ROLES),
    ):
        if count > limit:
            return f"is past the limit of {limit} {what}"
    return None


def _tempi(setting: Setting) -> tuple[float, ...]:
    return setting.value if setting.name == "tempi" else (setting.value,)


def _parts(constraint: Constraint) -> tuple[Part, ...]:
    return constraint.parts if isinstance(constraint, Sections) else ()


def _needs(constraint: Constraint) -> Sequence[Choice]:
    soloists = [part.instrument for part in _parts(constraint) if part.instrument]
    return constraint.needs if isinstance(constraint, Cue) else soloists


def _accents_s(constraint: Constraint) -> list[float]:
    if isinstance(constraint, Sting):
        return [] if constraint.time_s is None else [constraint.time_s]
    return [hit.time_s for hit in constraint.markers] if isinstance(constraint, Hits) else []


def _times_s(constraint: Constraint) -> list[float]:
    if isinstance(constraint, Cue):
        return [place.start_s for place in constraint.places if not place.name]
    return [part.start_s for part in _parts(constraint) if part.start_s is not None]
