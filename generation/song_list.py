"""A list of songs as a spreadsheet saves it: a header, and a row for each song. Here every cell is still text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import read_text
from ..layout.errors import shown

MAX_ROWS = 5000
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_OTHER_NAMES = {
    **dict.fromkeys(("prompts", "caption"), "prompt"),
    **dict.fromkeys(("file", "filename", "file-name", "output"), "name"),
    **dict.fromkeys(("meter", "metre", "timesignature"), "time-signature"),
    **dict.fromkeys(("note", "comment", "comments", "remarks"), "notes"),
    "length": "duration",
    "tempo": "bpm",
    "banned-instruments": "without",
}
_COMMON_COLUMNS = {*_OTHER_NAMES.values(), "seed", "takes", "lyrics", "key", "loop", "instruments", "events", "model"}
_FREE_TEXT = ("prompt", "name", "lyrics", "title", "artist", "album")  # never tidied, since any text may be meant
_FORMULA_ERROR = re.compile(r"#(REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!|N/A|ERROR!|SPILL!|#+)|Err:5\d\d")
_CLOCK_TIME = re.compile(r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)(?: ?[AP]M)?")


@dataclass(frozen=True)
class Row:
    number: int  # as the spreadsheet counts
    cells: dict[str, str]  # by column, without the empty ones
    problem: str = ""  # why the cells cannot be trusted


def read_song_list(path: Path) -> list[Row]:
    """A .txt file may instead have one prompt a line."""
    if path.suffix.lower() in _WORKBOOKS:
        raise MusicLayoutError(f"{path} is a workbook. Save its sheet as CSV UTF-8, and give that file.")
    text = read_text(path)
    try:
        rows = parse_song_list(text) if path.suffix.lower() != ".txt" or has_header(text) else prompt_lines(text)
    except MusicLayoutError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error}") from error
    if not 0 < len(rows) <= MAX_ROWS:
        raise MusicLayoutError(f"{path} has {len(rows):,} songs. Accepted: 1 to {MAX_ROWS:,}.")
    return rows


def prompt_lines(text: str) -> list[Row]:
    return [Row(number, {"prompt": line.strip()}) for number, line in enumerate(text.splitlines(), 1) if line.strip()]


def has_header(text: str) -> bool:
    """For text that may instead be one prompt a line, where "rock, prompt entries" is no header."""
    header = _find_header(text)
    if header is None:
        return False
    columns = list(filter(None, header.columns))
    return 2 * sum(column in _COMMON_COLUMNS for column in columns) > len(columns) or (
        header.number == 1 and " " not in "".join(columns) and header.delimiter != ","
    )


def parse_song_list(text: str) -> list[Row]:
    header = _find_header(text)
    if header is None:
        raise MusicLayoutError("it has no column called prompt. Its first row names the columns, as in name,prompt.")
    named = [column for column in header.columns if column not in ("", "notes")]
    if twice := [column for column in named if named.count(column) > 1]:
        raise MusicLayoutError(f"it has two columns for {twice[0]}. Keep one.")
    records = {
        number: cells
        for number, cells in enumerate(_records(text, header.delimiter, header.number), 1)
        if number > header.number and _is_song(cells, header)
    }
    n_cells = max(len(header.columns), min(map(len, records.values()), default=0))  # all may end in a delimiter
    return _with_sure_durations([_row(number, cells, header, n_cells) for number, cells in records.items()])


def column_name(heading: str) -> str:
    """The option's name without its dashes: "Time signature" is time-signature."""
    words = re.sub(r"[(\[](s|secs?|seconds|bpm|m+:ss)[)\]]", "", heading.casefold())
    name = re.sub(r"[\s_-]+", "-", words).strip("-:*\ufeff")
    return "notes" if name.startswith("#") else _OTHER_NAMES.get(name, name)


def whole_number(column: str, cell: str) -> int:
    if match := re.fullmatch(r"([+-]?\d{1,30})(?:[.,]00?)?", cell):
        return int(match[1])
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3}){0,9}", cell)
    if is_grouped and not re.fullmatch(r"\d+[.,]000", cell):  # which may be three decimal places
        return int(re.sub(r"\D", "", cell))
    raise MusicLayoutError(
        f"{column} is {shown(cell)}. Accepted: a whole number in plain digits. Format the column as text to keep it so."
    )


def yes_or_no(column: str, cell: str) -> bool:
    """The last words of each list are TRUE and FALSE as spreadsheets save them in other languages."""
    word = cell.casefold()
    if word in ("yes", "y", "true", "on", "1", "x", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"):
        return True
    if word in ("no", "n", "false", "off", "0", "falsch", "faux", "falso", "onwaar"):
        return False
    raise MusicLayoutError(f"{column} is {shown(cell)}. Accepted: yes or no.")


def is_lyrics_file(cell: str) -> bool:
    """A cell holds the lyrics themselves, or the name of their file."""
    return (
        re.fullmatch(r"[^\n\[]*(\w\.(txt|lrc|md|srt|rtf|docx?|pdf)|\S[/\\]\S*\.\w+)", cell, re.IGNORECASE) is not None
    )


@dataclass(frozen=True)
class _Header:
    number: int
    delimiter: str
    columns: list[str]  # "" where there is no heading


def _records(text: str, delimiter: str, n_lax: int) -> Iterator[list[str]]:
    """After the first `n_lax`, a stray quote is refused, since it could swallow the rows below it."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    n_read = 0
    try:
        for strict, n_records in ((False, n_lax), (True, None)):
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
            for cells in islice(reader, n_records):
                n_read += 1
                yield cells
    except csv.Error as error:
        raise MusicLayoutError(
            f"row {n_read + 1} has a stray quote or too long a cell ({error}). Inside a quoted cell, double each quote."
        ) from error


def _find_header(text: str) -> _Header | None:
    """The first row with a cell that says prompt, under the delimiter that gives it most columns."""
    found = [
        _Header(number, delimiter, columns)
        for delimiter in _DELIMITERS
        for number, cells in enumerate(islice(_records(text, delimiter, _MOST_TITLE_ROWS), _MOST_TITLE_ROWS), 1)
        if "prompt" in (columns := list(map(column_name, cells)))
    ]
    return min(found, key=lambda header: (header.number, -len(header.columns)), default=None)


def _is_song(cells: list[str], header: _Header) -> bool:
    """Not an empty row, a remark, a chat's code fence, or the header again."""
    pairs = zip_longest(header.columns, cells, fillvalue="")
    if not any(cell.strip() for column, cell in pairs if column != "notes"):
        return False
    return not re.match(r"#(\s|$)|```", cells[0]) and list(map(column_name, cells)) != header.columns


def _row(number: int, cells: list[str], header: _Header, n_cells: int) -> Row:
    if len(header.columns) == 1:
        cells = [", ".join(cells).rstrip(", ")]  # with one column, a comma can only be the prompt's own
    named, problem = {}, ""
    for index, (column, cell) in enumerate(zip_longest(header.columns, map(str.strip, cells), fillvalue="")):
        is_row_number = index == 0 and cell.isdigit()
        if index >= n_cells or (cell and not column and not is_row_number):
            problem = f"It has more cells than the header names. Put a cell that holds {header.delimiter!r} in quotes."
        elif column not in ("", "notes") and (value := _tidied(column, cell)):
            named[column] = value
            if _FORMULA_ERROR.fullmatch(value):
                problem = f"{column} is {value}, which is a spreadsheet's error."
    if re.fullmatch(r"(grand |sub)?totals?:?|sum", named.get("prompt", ""), re.IGNORECASE):
        problem = "It looks like a row of totals, not a song."
    return Row(number, named, problem)


def _tidied(column: str, cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a page or a Mac
    if protected := re.fullmatch(r'="([^"]*)"', cell):
        cell = protected[1]
    if column != "prompt" and cell.casefold() in ("-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "null", "nan"):
        return ""
    if column in _FREE_TEXT:
        return cell
    cell = cell.removeprefix("'").replace("\N{MINUS SIGN}", "-")
    # A decimal comma. Before three digits it could mark thousands, which only a frame rate cannot have.
    has_comma = re.fullmatch(r"-?[\d:]+,(\d+)", cell)
    return cell.replace(",", ".") if has_comma and (len(has_comma[1]) != 3 or column == "fps") else cell


def _with_sure_durations(rows: list[Row]) -> list[Row]:
    """A spreadsheet takes 1:30 for a time of day, and may save it as 01:30:00. So 00:05:00 may have been 5 seconds."""
    times = {row.number: time for row in rows if (time := _CLOCK_TIME.fullmatch(row.cells.get("duration", "")))}
    if any(float(time[3]) for time in times.values()):
        return rows  # the column has seconds, so it does mean hours, minutes and seconds
    advice = "which a spreadsheet may have made from minutes and seconds. Write it in seconds, such as 90."
    return [
        replace(row, problem=f"duration is {times[row.number][0]}, {advice}") if row.number in times else row
        for row in rows
    ]
