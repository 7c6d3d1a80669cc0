"""CMX 3600 edit decision lists: the cuts of an edit, Resolve's markers and Avid's locators."""

import re

from ...errors import MusicLayoutError
from ...layout.errors import shown
from .marker_list import Entry, MarkerList

_TIMECODE = r"(\d\d[:;]\d\d[:;]\d\d[:;.,]\d\d)"
# A number, a reel, the track, the transition and its length, then the source's in and out and the timeline's.
_EVENT = re.compile(
    rf"\d+\s+\S+\s+(\S+)\s+([CDWK]\S*)\s+(?:\S+\s+){{0,2}}?{_TIMECODE}\s+{_TIMECODE}\s+{_TIMECODE}\s+{_TIMECODE}",
    re.IGNORECASE,
)
_LOOKS_LIKE_AN_EVENT = re.compile(r"\d{3,6}\s+\S+\s+(?:V|A\d?|AA|B|\w+/V)\s+[CDWK]", re.IGNORECASE)
_RESOLVE_MARKER = re.compile(r"\|M:(.*)\|D:\s*(\d{1,9})$", re.IGNORECASE)
_LOCATOR = re.compile(rf"\*\s*LOC:\s*{_TIMECODE}\s*\S*(.*)", re.IGNORECASE)  # the colour comes before the name


def is_edl(text: str) -> bool:
    return any(_LOOKS_LIKE_AN_EVENT.match(line.strip()) or _LOCATOR.match(line.strip()) for line in text.split("\n"))


def read_edl(text: str, source: str) -> MarkerList:
    entries: list[Entry] = []
    events: list[tuple[Entry, str]] = []  # with their tracks
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        where = f"line {number}"
        if event := _EVENT.match(line):
            track, transition, *_, start, end = event.groups()
            clip = Entry(where, _tidy(start), _tidy(end), is_clip=True, is_cut=transition.upper() == "C")
            events.append((clip, track.upper()))
        elif (marker := _RESOLVE_MARKER.search(line)) and events:  # the event before it only carries its time
            entries.append(Entry(where, events.pop()[0].start, name=marker[1], n_frames=int(marker[2])))
        elif locator := _LOCATOR.match(line):
            entries.append(Entry(where, _tidy(locator[1]), name=locator[2]))
        elif _LOOKS_LIKE_AN_EVENT.match(line) or re.search(r"\|M:|^\*\s*LOC:", line, re.IGNORECASE):
            raise MusicLayoutError(f"{where} is no whole event or marker: {shown(line)}.")
    # A dissolve is listed as a clip of no length, and then the clip that it leads to.
    clips = [clip for clip, track in events if ("V" in track or track == "B") and clip.start != clip.end]
    is_drop_frame = re.search(r"(?im)^\s*FCM:\s*DROP", text) is not None
    return MarkerList(source, (*clips, *entries), is_drop_frame=is_drop_frame)


def _tidy(timecode: str) -> str:
    """Some programs mark drop-frame with a comma, and a field with a full stop."""
    return timecode.replace(",", ";").replace(".", ":")
