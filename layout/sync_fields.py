"""The fields that tie a layout to a picture, as both formats read and write them."""

import re
from collections.abc import Iterator
from typing import Any

from .errors import LayoutError, shown
from .fields import plain_number, read_fields
from .structure import Layout, Marker
from .time import Timebase, parse_time

SYNC_FIELDS = ("clip", "fps", "start_timecode", "hits", "sting", "cuts", "markers")


def read_timebase(fields: dict[str, Any]) -> Timebase | None:
    if "fps" in fields:
        return Timebase(fields["fps"], fields.get("start_timecode"))
    if "start_timecode" in fields:
        raise LayoutError("a start timecode needs a frame rate. Give the fps, such as 24.")
    return None


def read_sync(fields: dict[str, Any], bar_s: float | None) -> dict[str, Any]:
    """As arguments of Layout."""
    timebase = read_timebase(fields)

    def markers(name: str) -> tuple[Marker, ...]:
        try:
            return tuple(Marker(parse_time(time, bar_s, timebase), text) for time, text in _entries(fields, name))
        except LayoutError as error:
            raise LayoutError(f"In the {name}: {error.reason}") from None

    return {
        "hits": markers("hits"),
        "sting_s": parse_time(fields["sting"], bar_s, timebase) if "sting" in fields else None,
        "timebase": timebase,
        "clip": fields.get("clip", ""),
        "cuts_s": tuple(cut.time_s for cut in markers("cuts")),
        "markers": markers("markers"),
    }


def written_times(fields: dict[str, Any]) -> list[Any]:
    return [fields.get("sting"), *(time for name in ("hits", "cuts", "markers") for time, _ in _entries(fields, name))]


def sync_values(layout: Layout) -> dict[str, Any]:
    """Those that the layout has, as JSON values."""
    values = {
        "clip": layout.clip or None,
        "fps": layout.timebase and plain_number(layout.timebase.rounded_fps),
        "start_timecode": layout.timebase and layout.timebase.start,
        "hits": list(map(_value, layout.hits)),
        "sting": layout.sting_s and plain_number(layout.sting_s),
        "cuts": list(map(plain_number, layout.cuts_s)),
        "markers": list(map(_value, layout.markers)),
    }
    return {name: value for name, value in values.items() if value not in (None, [])}


def _entries(fields: dict[str, Any], name: str) -> Iterator[tuple[Any, str]]:
    """The time and the name of each. A JSON object comes as its pairs."""
    entries = fields.get(name, [])
    if isinstance(entries, str):
        entries = re.split(r", |,(?=\d+[:.])", entries)  # "8,2" may have a decimal comma, and is refused
    if not isinstance(entries, list):
        raise LayoutError(f'the field {name} must be a list, such as [8.2, "0:21.5"], not {shown(entries)}.')
    for entry in entries:
        given = read_fields(entry, ("time", "name"), ("time",)) if isinstance(entry, tuple) else {"time": entry}
        yield given["time"], given.get("name", "")


def _value(marker: Marker) -> object:
    time_s = plain_number(marker.time_s)
    return {"time": time_s, "name": marker.name} if marker.name else time_s
