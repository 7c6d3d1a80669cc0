"""Layouts as the paper's text. What its `<layout>` block has no place for goes in a `<think>` block before it.

The block spells out every derived value. Reading it back must not turn those into written ones, which would stop
following edits. So the line `written:` lists the values that were written although they equal the derived ones. Without
that line, a block that is derived throughout has no written values, and any other has only written ones.
"""

import json
import re
from dataclasses import replace
from typing import Any

from .errors import LayoutError, in_section, shown
from .fields import FORMAT_VERSION, check_version, plain_number, read_fields
from .json_format import load_json
from .paper_block import from_layout_block, paper_names, round_to_seconds, to_layout_block
from .structure import OPTIONAL_VOCABULARIES, Layout, Section
from .sync_fields import SYNC_FIELDS, read_sync, sync_values
from .time import parse_bpm

_HEADER = re.compile(r"\s*<think>(.*?)</think>", re.IGNORECASE | re.DOTALL)
_LAYOUT_FIELDS = ("version", "bpm", "key", "time_signature", *SYNC_FIELDS, "written")
_SECTION_FIELDS = ("id", "family", "prompt", "lyrics")


def to_text(layout: Layout) -> str:
    """Sections are rounded to whole seconds, as `round_to_seconds` does. Nothing else is lost."""
    layout = round_to_seconds(layout)
    block = to_layout_block(layout)
    metadata = {
        "bpm": layout.bpm and plain_number(layout.bpm),
        "key": layout.key,
        "time_signature": layout.time_signature,
    }
    lines = [f"{name}: {value}" for name, value in metadata.items() if value]
    if sync := sync_values(layout):
        lines = [f"version: {FORMAT_VERSION}", *lines, *(f"{name}: {_quoted(value)}" for name, value in sync.items())]
    written = []
    for section, (section_id, family) in zip(layout.sections, paper_names(layout), strict=True):
        in_block = {"id": section_id, "family": family}
        for name in _SECTION_FIELDS:
            if (value := getattr(section, name)) and value != in_block.get(name):
                lines.append(f"{section_id}.{name}: {_quoted(value)}")
        written += [f"{section_id}.{name}" for name in _derivable(layout, section) if getattr(section, name)]
    if from_text(_joined(lines, block)) != layout:
        lines.append(f"written: {' '.join(written) or 'none'}")
    return _joined(lines, block)


def from_text(text: str) -> Layout:
    header = _HEADER.match(text)
    fields, by_section = _read_header(header[1] if header else "")
    block = from_layout_block(text, header.end() if header else 0)
    if strangers := by_section.keys() - {section.id for section in block.sections}:
        raise LayoutError(f"<think> mentions the section {shown(min(strangers))}, which is not in <segments>.")

    layout = _without_derived(block, set(fields.get("written", "").lower().split()))
    if "written" not in fields and not _is_derived_throughout(layout, block):
        layout = block
    sections = tuple(_with_header(section, by_section.get(section.id, [])) for section in layout.sections)
    bpm = parse_bpm(fields["bpm"]) if "bpm" in fields else None
    as_json = {name: load_json(fields[name]) for name in SYNC_FIELDS if fields.get(name, "").startswith(("[", '"'))}
    return Layout(sections, bpm, fields.get("key"), fields.get("time_signature"), **read_sync(fields | as_json, None))


def _joined(header_lines: list[str], block: str) -> str:
    return "\n".join(["<think>", *header_lines, "</think>", block] if header_lines else [block]) + "\n"


def _quoted(value: object) -> str:
    """One line that holds no tag, whatever the user wrote."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def _derivable(layout: Layout, section: Section) -> list[str]:
    """The fields that would have the same value in the block if they were left unwritten."""
    blank = replace(section, variation=None, texture=None, change=None, family_role=None)
    names = [
        name for name in OPTIONAL_VOCABULARIES if getattr(section, name) in (None, getattr(layout, f"{name}_of")(blank))
    ]
    return ["family", *names] if len(layout.members_of(section)) == 1 and "variation" in names else names


def _without_derived(block: Layout, written: set[str]) -> Layout:
    def unwritten(section: Section) -> dict[str, Any]:
        return {name: None for name in _derivable(block, section) if f"{section.id}.{name}" not in written}

    return Layout(tuple(replace(section, **unwritten(section)) for section in block.sections))


def _is_derived_throughout(stripped: Layout, block: Layout) -> bool:
    has_written_values = any(getattr(section, name) for section in stripped.sections for name in OPTIONAL_VOCABULARIES)
    return not has_written_values and paper_names(stripped) == paper_names(block)


def _read_header(text: str) -> tuple[dict[str, str], dict[str, list[tuple[str, str]]]]:
    """The layout's own fields, and the pairs of each section."""
    pairs: dict[str, list[tuple[str, str]]] = {"": []}
    for line in filter(str.strip, text.split("\n")):
        name, colon, value = line.partition(":")
        if not colon:
            raise LayoutError(f"<think> has the line {shown(line.strip())}. Write one 'name: value' a line.")
        section_id, _, name = name.strip().lower().rpartition(".")
        is_json = section_id or name == "clip"
        pairs.setdefault(section_id, []).append((name, value.strip() if is_json else value.strip().strip("\"'")))
    own = pairs.pop("")
    if "version" in dict(own):
        check_version(dict(own)["version"])
    return read_fields(own, _LAYOUT_FIELDS), pairs


def _with_header(section: Section, pairs: list[tuple[str, str]]) -> Section:
    with in_section(section.id):
        values = {}
        for name, value in read_fields(pairs, _SECTION_FIELDS).items():
            try:
                values[name] = json.loads(value) if value.startswith('"') else value
            except json.JSONDecodeError:
                raise LayoutError(f"its {name} {shown(value)} must be one quoted line, with \\n for a break.") from None
        return replace(section, **values)
