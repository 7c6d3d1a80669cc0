"""OpenTimelineIO files: the markers of the timeline, its tracks and its clips, and the cuts of its picture."""

import json
from collections.abc import Iterator
from typing import Any

from ...errors import MusicLayoutError
from ...layout import Timebase
from .marker_list import Entry, MarkerList

Item = dict[str, Any]


def read_otio(text: str, source: str) -> MarkerList:
    try:
        timeline = json.loads(text)
        if _kind(timeline) != "Timeline":
            raise MusicLayoutError("it is JSON, but no OpenTimelineIO timeline.")
        stack, start = timeline["tracks"], timeline.get("global_start_time")
        entries = tuple(_entries(stack, 0, is_picture=False))
        rate = start["rate"] if start else next(_rates(stack), None)
        timecode = Timebase(rate).timecode_at(_seconds(start)) if start and rate else None
    except json.JSONDecodeError as error:
        raise MusicLayoutError(f"it is not valid JSON at line {error.lineno}: {error.msg}.") from None
    except KeyError as error:
        raise MusicLayoutError(f"its timeline lacks the field {error}.") from None
    except (ArithmeticError, AttributeError, RecursionError, TypeError, ValueError) as error:
        raise MusicLayoutError(f"its timeline has a value of the wrong kind ({error}).") from None
    return MarkerList(source, entries, rate, timecode)


def _entries(item: Item, start_s: float, is_picture: bool) -> Iterator[Entry]:
    """Of an item that starts at `start_s` of the timeline. Its own times count in its source, which may be trimmed."""
    trim_s, length_s = _range_s(item)
    if item.get("enabled") is False:
        return

    def is_shown(entry: Entry) -> bool:
        return not item.get("source_range") or start_s <= float(entry.start) + 1e-6 < start_s + length_s

    found = []
    for marker in item.get("markers") or ():
        at_s, name = start_s + _seconds(marker["marked_range"]["start_time"]) - trim_s, marker.get("name") or ""
        end_s = at_s + _seconds(marker["marked_range"]["duration"])
        found.append(Entry(f"the marker {name!r}", round(at_s, 6), round(end_s, 6), str(name)))
    at_s, dissolves = start_s - trim_s, False
    is_picture = item["kind"] == "Video" if _kind(item) == "Track" else is_picture
    for child in item.get("children") or ():
        if _kind(child) != "Transition":
            end_s = at_s + _range_s(child)[1]
            if _kind(item) == "Track" and is_picture and _kind(child) != "Gap" and child.get("enabled") is not False:
                found.append(Entry("a clip", round(at_s, 6), round(end_s, 6), is_clip=True, is_cut=not dissolves))
            found += _entries(child, at_s, is_picture)
            at_s = end_s if _kind(item) == "Track" else at_s  # the children of a stack start together
        dissolves = _kind(child) == "Transition"
    yield from filter(is_shown, found)


def _range_s(item: Item) -> tuple[float, float]:
    """Where in its source it starts, and how long it lasts."""
    span = item.get("source_range")
    if not span and _kind(item) == "Clip":
        media = item.get("media_reference") or item["media_references"][item["active_media_reference_key"]]
        span = media["available_range"]
    if span:
        return _seconds(span["start_time"]), _seconds(span["duration"])
    lengths_s = [_range_s(child)[1] for child in item["children"] if _kind(child) != "Transition"]
    return 0, sum(lengths_s) if _kind(item) == "Track" else max(lengths_s, default=0)


def _rates(item: Item) -> Iterator[float]:
    if item.get("source_range"):
        yield item["source_range"]["duration"]["rate"]
    for child in item.get("children") or ():
        yield from _rates(child) if child.get("kind") != "Audio" else ()


def _kind(item: Item) -> str:
    return item.get("OTIO_SCHEMA", "").partition(".")[0]


def _seconds(time: Item) -> float:
    return float(time["value"]) / float(time["rate"])
