"""Markers as a table: from Premiere, Resolve's edit index, Reaper, a spreadsheet, or Audacity, which has no header."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import MusicLayoutError
from ...layout.errors import shown
from ...layout.time import names_a_timecode
from .marker_list import Entry, MarkerList

# The headings of each column, in letters alone and the likeliest first.
_STARTS = "recordin|in|inpoint|start|starttime|timecode|tc|time|timestamp|position|seconds|startframe|frame"
_ENDS = "recordout|out|outpoint|end|endtime|endframe"
_NAMES = "markername|name|label|title|marker|event|notes|note|description|comment|comments|text|cue"
_UNITS = {"s": "", "sec": "", "seconds": "", "timecode": "", "tc": "", "frame": " frames", "frames": " frames"}
_PREMIERE = ["markername", "description", "in", "out", "duration", "markertype"]
_STARTS_WITH_A_TIME = re.compile(r"[0-9][0-9:;.,]*")


class _Row(NamedTuple):
    where: str
    cells: list[str]


def read_table(text: str, source: str) -> MarkerList:
    for delimiter in "\t;,|":
        rows = _rows(text, delimiter)
        for index, row in enumerate(rows):
            header, body = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells], rows[index + 1 :]
            if body and len(row.cells) == len(_PREMIERE) and _is_premieres(row, body[0]):
                header = _PREMIERE  # in the language of its menus
            if _column(header, _STARTS) and (len(header) > 1 or delimiter == "|"):
                _check_nothing_above(rows[:index])
                return MarkerList(source, tuple(_entries(header, [each for each in body if each.cells != row.cells])))
    return MarkerList(source, tuple(_labels(text)))


def _rows(text: str, delimiter: str) -> list[_Row]:
    """Without empty rows, and without empty cells at the end of a row."""
    rows, reader = [], csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    if delimiter == "\t" and not re.search(r'(?m)(?:^|\t)"[^"]*(?:""[^"]*)*"(?:\t|$)', text):  # Premiere quotes nothing
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            rows += [_Row(f"line {reader.line_num}", cells)] if cells else []
    except csv.Error:  # with this delimiter
        return []
    return rows


def _is_premieres(header: _Row, first: _Row) -> bool:
    is_named = _column([re.sub(r"[\W_]", "", cell.lower()) for cell in header.cells], _STARTS)
    has_times = len(first.cells) > 4 and all(map(names_a_timecode, first.cells[2:5]))
    return has_times and not is_named and not any(map(names_a_timecode, header.cells))


def _check_nothing_above(rows: list[_Row]) -> None:
    """A title may stand above the header, but no marker."""
    for row in rows:
        if len(row.cells) > 1 and any(re.fullmatch(r"\d+(?:[:;]\d\d){3}|\d+:\d\d\.\d+", cell) for cell in row.cells):
            raise MusicLayoutError(f"{row.where} has a time, but comes before the row of headings.")


def _column(header: list[str], names: str) -> tuple[int, str] | None:
    """Its index, and the unit that its heading gives to bare numbers."""
    for name in names.split("|"):
        for suffix, unit in {"": " frames" * name.endswith("frame"), **_UNITS}.items():
            if name + suffix in header:
                return header.index(name + suffix), unit
    return None


def _entries(header: list[str], rows: list[_Row]) -> Iterator[Entry]:
    start, end = _column(header, _STARTS), _column(header, _ENDS)
    is_edit_index = "recordin" in header and "v" in header
    for where, cells in rows:
        if len(cells) > len(header):
            raise MusicLayoutError(
                f"{where} has more cells than there are headings. Put a cell in quotes if it holds the separator."
            )
        named = {heading: cell for heading, cell in zip(header, cells, strict=False) if cell}
        times = [_time(cells[each[0]], each[1]) if each and each[0] < len(cells) else "" for each in (start, end)]
        if is_edit_index and "M2" in cells[:2]:  # a change of speed in the clip above
            continue
        if re.fullmatch(r"(?:grand |sub)?(?:total|sum):?", next(filter(None, cells)).lower()):
            continue
        if not times[0]:
            raise MusicLayoutError(f"{where} has no time: {shown(', '.join(filter(None, cells)))}.")
        name = next((named[heading] for heading in _NAMES.split("|") if heading in named), "")
        if not (is_edit_index and "v" in named and "color" not in named):
            yield Entry(where, times[0], times[1], named.get("notes", name) if is_edit_index else name)
        elif named["v"].upper().startswith("V"):
            yield Entry(where, times[0], times[1], is_clip=True, is_cut=named.get("c", "C").upper() == "C")


def _labels(text: str) -> Iterator[Entry]:
    """Each line has a time, after a tab perhaps an end, and a name. Audacity puts frequencies after a backslash."""
    for number, line in enumerate(text.split("\n"), 1):
        first, *rest = (re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.strip().split("\t"))
        if not first or first.startswith("\\"):
            continue
        if rest and _STARTS_WITH_A_TIME.fullmatch(first):
            end = rest.pop(0) if _STARTS_WITH_A_TIME.fullmatch(rest[0]) else ""
            yield Entry(f"line {number}", _time(first, ""), _time(end, ""), " ".join(rest))
        elif match := re.fullmatch(r"([0-9][0-9:;.]*[0-9]|[0-9])(?:[ ,;]+(?:- )?([^\d\s,;-].*))?", first):
            yield Entry(f"line {number}", match[1], name=" ".join([match[2] or "", *rest]))
        else:
            raise MusicLayoutError(
                f"line {number} is {shown(line.strip())}. Accepted: a table with a column such as Time, Start or In, "
                "Audacity's labels, a time and a name on each line, an EDL or OpenTimelineIO."
            )


def _time(cell: str, unit: str) -> str:
    """No marker lies at 1,000 s or later, so a comma is a decimal comma. Frames are whole numbers."""
    if unit and re.fullmatch(r"[\d.,\s]+", cell):
        return re.sub(r"[.,]00?$|[,\s](?=\d{3}$)", "", cell) + unit
    return cell.replace(",", ".")
