"""The names under which a list's songs are saved."""

import re
import string
import unicodedata
from collections.abc import Sequence

from .song_list import Row

_FORBIDDEN = re.compile(r'[<>:"/\\|?*%\x00-\x1f\x7f]+')  # by Windows, but for %, which ComfyUI expands
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")
_WORD = re.compile(f"[^\\s{re.escape(string.punctuation)}]+")  # \w would drop the vowel marks of Hindi or Thai
_MOST_BYTES = 180
_NAMING_WORDS = 6


def song_names(rows: Sequence[Row]) -> list[str]:
    """A file name for each that is safe on every system. Those that rows give may be the same as another's.

    A row that gives none is named by its title or its prompt, so that it keeps its name when rows are added above it.
    """
    given = [_file_name(row.cells.get("name", "")) for row in rows]
    taken, names = set(map(name_key, given)), []
    for row, name in zip(rows, given, strict=True):
        if not name:
            words = _WORD.findall(row.cells.get("prompt", "").lower())[:_NAMING_WORDS]
            name = first = _file_name(row.cells.get("title") or "-".join(words)) or "song"
            copy = 1
            while name_key(name) in taken:
                copy += 1
                name = f"{first} ({copy})"
            taken.add(name_key(name))
        names.append(name)
    return names


def name_key(name: str) -> str:
    """The same for names that Windows or macOS takes for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def _file_name(text: str) -> str:
    safe = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", text)).encode(errors="replace")[:_MOST_BYTES]
    name = safe.decode(errors="ignore").strip(". ")
    return f"_{name}" if _RESERVED.match(name) else name
