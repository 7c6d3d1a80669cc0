"""Reading and writing a layout in either format."""

import re
from pathlib import Path

from ..files import MAX_TEXT_BYTES, read_text, write_bytes
from .errors import LayoutError, shown
from .json_format import from_json, to_json
from .paper_block import round_to_seconds
from .structure import Layout
from .text_format import from_text, to_text

_FENCE = re.compile(r"^[ \t]*```[\w-]*", re.MULTILINE)


def tidy_text(text: str, what: str) -> str:
    """Pasted text within the size limit, without a byte order mark and with plain line ends."""
    if len(text[: MAX_TEXT_BYTES + 1].encode(errors="replace")) > MAX_TEXT_BYTES:
        raise LayoutError(f"The {what} text is over the limit of 1 MB.")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def parse_layout(text: str) -> Layout:
    """Read JSON or the paper's text, alone or in the code fence of a language model's answer."""
    text = unfenced(tidy_text(text, "layout"))
    match text.lstrip()[:1]:
        case "{" | "[":
            return from_json(text)
        case "<":
            return from_text(text)
        case "":
            raise LayoutError("The layout is empty.")
    raise LayoutError(f"A layout starts with {{ (JSON) or <layout> (the paper's text), not {shown(text.strip())}.")


def is_composition_plan(text: str) -> bool:
    """Whether it is ElevenLabs' JSON, which `planning.import_layout` reads."""
    return re.search(r'(?<!\\)"(?:duration_ms|durationMs|song_id|songId)"\s*:', text) is not None


def read_layout(path: str | Path) -> Layout:
    return parse_layout(read_text(path))


def write_layout(layout: Layout, path: str | Path) -> Layout:
    """Write JSON or the paper's text, by suffix. Returns what the file holds, which differs if times were rounded."""
    match Path(path).suffix.lower():
        case ".json":
            text = to_json(layout)
        case ".txt":
            layout = round_to_seconds(layout)
            text = to_text(layout)
        case _:
            raise LayoutError(f"Cannot write a layout to {path}. Accepted: .json, .txt.")
    write_bytes(path, text.encode())
    return layout


def unfenced(text: str) -> str:
    before, *pieces = _FENCE.split(text)
    if len(pieces) > 2:
        raise LayoutError("The text has more than one code fence. Keep only the one with the layout.")
    # Blank lines stand in for the prose, so that messages count lines as the user's editor does.
    return "\n" * before.count("\n") + pieces[0].rstrip().removesuffix("```") if pieces else text
