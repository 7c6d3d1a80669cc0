"""The timeline's value while a list of layouts passes through it: each layout as it came, and its edit if it has one.

web/editor/list.js reads and writes the same text.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import MusicLayoutError

_VERSION = 1
_OPENING = re.compile(r'\s*\{\s*"layouts"\s*:')


@dataclass(frozen=True)
class Entry:
    input: str
    edit: str | None = None

    @property
    def text(self) -> str:
        return self.input if self.edit is None else self.edit


def is_list(timeline: str) -> bool:
    return _OPENING.match(timeline) is not None


def read_list(timeline: str) -> list[Entry]:
    try:
        match json.loads(timeline):
            case {"layouts": [_, *_] as entries, "version": version} if version == _VERSION:
                return list(map(_entry, entries))
    except (ValueError, RecursionError):
        pass
    raise MusicLayoutError(
        "The timeline's list of layouts is damaged, or from a later MusicLayout. Turn `hold` off and run to fetch it."
    )


def _entry(written: object) -> Entry:
    match written:
        case {"input": str(text), "edit": str(edit)}:
            return Entry(text, edit)
        case {"input": str(text), **others} if "edit" not in others:
            return Entry(text)
    raise ValueError(written)


def write_list(entries: Sequence[Entry]) -> str:
    layouts = [{name: text for name, text in vars(entry).items() if text is not None} for entry in entries]
    return json.dumps({"layouts": layouts, "version": _VERSION})


def carry_edits(earlier: Sequence[Entry], inputs: Sequence[str]) -> list[Entry]:
    """`inputs` with the edits of an earlier list.

    An edit follows its layout to wherever that has moved. If the layout is gone, the edit outlasts a new plan in the
    same place, but does not pass to another of the earlier layouts.
    """
    known = {entry.input for entry in earlier}
    edits: dict[int, str] = {}
    for place, entry in enumerate(earlier):
        if entry.edit is None:
            continue
        same = [at for at, text in enumerate(inputs) if text == entry.input and at not in edits]
        if same:
            edits[place if place in same else same[0]] = entry.edit
        elif place < len(inputs) and inputs[place] not in known:
            edits[place] = entry.edit
    return [Entry(text, edits.get(place)) for place, text in enumerate(inputs)]
