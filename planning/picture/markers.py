"""Reading the markers that editing programs export."""

import codecs
import re
from pathlib import Path

from ...errors import MusicLayoutError
from ...layout.structure import MAX_MARKERS
from .edl import is_edl, read_edl
from .marker_list import MarkerList
from .marker_tables import read_table
from .otio import read_otio

MARKER_SUFFIXES = (".csv", ".tsv", ".txt", ".edl", ".otio")
_MAX_BYTES = 20_000_000  # OpenTimelineIO takes several kilobytes for a clip


def read_markers(path: str | Path) -> MarkerList:
    """A table from Premiere, Resolve, Reaper or a spreadsheet, Audacity's labels, an EDL or OpenTimelineIO."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise MusicLayoutError(f"it is over the limit of {_MAX_BYTES // 10**6} MB.")
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as Premiere writes it
        return _parse(data.decode("utf-16" if is_wide else "utf-8-sig"), Path(path).name)
    except OSError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError:
        raise MusicLayoutError(f"Cannot read {path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except MusicLayoutError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error}") from None


def _parse(text: str, source: str) -> MarkerList:
    text = re.sub(r"\r\n?", "\n", text)
    if "\0" in text:
        raise MusicLayoutError("it is not UTF-8 text. Save it as UTF-8.")
    read = read_otio if text.lstrip().startswith("{") else read_edl if is_edl(text) else read_table
    markers = read(text, source)
    if not markers.entries:
        raise MusicLayoutError("it has no markers.")
    if len(markers.entries) > MAX_MARKERS:
        raise MusicLayoutError(f"it has more markers and clips than the limit of {MAX_MARKERS}.")
    return markers
