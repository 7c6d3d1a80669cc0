"""The picture that a request is for: a video, a marker file and a frame rate, put together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...errors import MusicLayoutError
from ...layout import LayoutError, Marker, Timebase
from ...layout.errors import shown
from ...layout.structure import MAX_MARKERS
from ...layout.time import MAX_GENERATION_S, clock, parse_fps
from ..constraints import SAME_TIME_S, Constraint, Cue, Hits, Place, Sections, Sting
from ..prompt.parts import section_named
from ..prompt.reader import Reading
from ..prompt.timecode import Stated
from ..request import Scene
from .cuts import Cut
from .footage import Footage
from .marker_list import MarkerList, Span

_SHORTEST_RANGE_S = 1.0
_SPEECH = re.compile(r"(?:vo|v\.o\.|voice[ -]?over|dialog(?:ue)?|narrat(?:ion|or)|speech|interview)\b")
_AMBIGUOUS = ("hit", "impact", "peak", "break", "head", "transition", "solo")  # in a marker, these name no section


def chosen_timebase(
    fps: float | str | None, start: str | None, stated: Stated, footage: Footage | None, markers: MarkerList | None
) -> Timebase | None:
    """Explicit inputs come first, then the prompt, the marker file and the video."""
    start = start or stated.start
    fps = fps or stated.fps or next((each.fps for each in (markers, footage) if each and each.fps), None)
    if not fps:
        if start:
            raise LayoutError(f"the start timecode {shown(start)} needs a frame rate. Give the fps, such as 24.")
        return None
    fps, timecodes = parse_fps(fps), [*stated.timecodes, *(markers.timecodes if markers else ())]
    is_drop_frame = stated.is_drop_frame or (markers and markers.is_drop_frame) or ";" in "".join(timecodes)
    start = start or (markers and markers.start) or _likely_start(Timebase(fps), timecodes, footage, markers)
    if is_drop_frame:
        start = re.sub(r":(?=\d+$)", ";", start or "00:00:00:00")
    return Timebase(fps, start)


def _likely_start(
    timebase: Timebase, timecodes: Sequence[str], footage: Footage | None, markers: MarkerList | None
) -> str | None:
    """The video's own, if the timecodes fall in it, or the hour in which they lie, or else the edit's first frame."""

    def order(timecode: str) -> list[int]:
        return list(map(int, re.split("[:;]", timecode)))

    def reaches(start: str, length_s: float) -> bool:
        try:
            return timebase.seconds(replace(timebase, start=start).frame_of(first)) <= length_s
        except LayoutError:
            return False

    if not timecodes:
        return footage.timecode if footage else None
    clips = [str(entry.start) for entry in markers.entries if entry.is_clip] if markers else []
    first = min(clips, key=order) if clips else max(timecodes, key=order)
    if footage and footage.timecode and reaches(footage.timecode, footage.duration_s):
        return footage.timecode
    hour = f"{order(first)[0]:02}:00:00:00"
    return first if clips and not reaches(hour, MAX_GENERATION_S) else hour


def scene_of(timebase: Timebase | None, footage: Footage | None, spans: Sequence[Span], source: str) -> Scene:
    """Without a video, the clips of an edit give the cuts and the length. With one, they add to its cuts."""
    clips = [span for span in spans if span.is_clip]
    length_s = footage.duration_s if footage else MAX_GENERATION_S
    if spans and (first_s := min(span.start_s for span in spans)) >= length_s:
        raise MusicLayoutError(
            f"All of {source} lies after the end, from {clock(first_s)} on. Check its frame rate and start timecode."
        )
    if clips and timebase:
        footage = footage or Footage(max(clip.end_s for clip in clips), timebase.fps)
        dissolves_s = [clip.start_s for clip in clips if not clip.is_cut]
        cuts = list(footage.cuts)
        for edge_s in sorted({edge_s for clip in clips for edge_s in clip[:2]}):
            known_s = [0, footage.duration_s, *dissolves_s, *(cut.time_s for cut in cuts)]
            if edge_s < footage.duration_s and all(abs(edge_s - each) > 0.6 / timebase.fps for each in known_s):
                cuts.append(Cut(edge_s))
        footage = replace(footage, cuts=tuple(sorted(cuts)))
    if footage and len(footage.cuts) > MAX_MARKERS:
        strongest = sorted(footage.cuts, key=lambda cut: -cut.strength)[:MAX_MARKERS]
        footage = replace(footage, cuts=tuple(sorted(strongest)))
    return Scene(timebase, footage, tuple(Marker(span.start_s, span.name) for span in spans if not span.is_clip))


def asked_by_markers(spans: Sequence[Span]) -> Iterator[Constraint]:
    """A marker is a hit, unless its whole name is a section, a sting, speech or a direction such as "drums out"."""
    hits = []
    for span in sorted(span for span in spans if not span.is_clip):
        if asked := _asked_by_name(span):
            yield from asked
        else:
            hits.append(Marker(span.start_s, span.name))
    yield from [Hits(tuple(hits))] if hits else ()


def _asked_by_name(span: Span) -> list[Constraint]:
    name = re.sub(r"[ #]*\d+$", "", span.name.lower())
    is_range = span.end_s - span.start_s > _SHORTEST_RANGE_S - SAME_TIME_S
    if re.fullmatch(r"(?:(?:logo|end|final) )?sting(?:er)?", name):
        return [Sting(span.start_s)]
    if is_range and _SPEECH.match(name):
        return [Cue("quiet", places=(Place(start_s=span.start_s, end_s=span.end_s),))]
    if not name or name.endswith(_AMBIGUOUS[:3]) or name in _AMBIGUOUS or len(name.split()) > 4:
        return []
    if part := section_named(name):
        length_s = round(span.end_s - span.start_s, 6) if is_range else None
        return [Sections((replace(part, start_s=span.start_s, length_s=length_s),))]
    when = f"from {span.start_s:.6f} to {span.end_s:.6f}" if is_range else f"at {span.start_s:.6f}"
    reading = Reading(f"{re.sub(r' in$', ' enters', name)} {when} seconds", [])
    words = reading.words
    is_direction = name in ("quiet", "loud") or (words.of("PLAYER") and words.of("ENTERS", "LEAVES", "NO", "OUT"))
    cues = [each for each, _ in reading.wishes if isinstance(each, Cue) and each.places]
    return list(cues) if is_direction and not (words.of("WORD") or reading.unread) else []
