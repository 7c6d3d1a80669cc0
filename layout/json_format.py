"""Layouts as JSON, the form that people and language models write. layout.schema.json describes it."""

import json
import re
from itertools import count
from typing import Any, NoReturn

from .errors import LayoutError, in_section, shown
from .fields import FORMAT_VERSION, check_version, plain_number, read_fields, read_name, read_section
from .structure import OPTIONAL_VOCABULARIES, Layout, Role, Section, check_section_count
from .sync_fields import SYNC_FIELDS, read_sync, read_timebase, sync_values, written_times
from .time import COMMON_TIME, Timebase, bar_seconds, names_a_bar, parse_bpm, parse_time
from .vocabulary import squeezed

LAYOUT_FIELDS = ("$schema", "version", "bpm", "key", "time_signature", *SYNC_FIELDS, "sections")
REQUIRED_FIELDS = ("start", "end", "label", "roles")
SECTION_FIELDS = ("id", *REQUIRED_FIELDS, "family", *OPTIONAL_VOCABULARIES, "prompt", "lyrics")
ROLE_FIELDS = ("instrument", "register", "density", "energy")


class _Object(tuple[tuple[str, Any], ...]):
    """A JSON object as its pairs, because a dict would hide a field that is given twice."""

    def get(self, name: str) -> Any:
        return next((value for typed, value in self if squeezed(typed) == name), None)


def from_json(text: str) -> Layout:
    document = load_json(text)
    if not isinstance(document, _Object):
        raise LayoutError('A JSON layout is an object with a list of sections: {"sections": [...]}.')
    # Before the fields are read, since a later version may have others.
    if (version := document.get("version")) is not None:
        check_version(version)
    fields = read_fields(document, LAYOUT_FIELDS, required=("sections",))
    entries = fields["sections"]
    if not isinstance(entries, list) or not all(isinstance(entry, _Object) for entry in entries):
        raise LayoutError(f"the field sections must be a list of objects, each with {', '.join(REQUIRED_FIELDS)}.")
    check_section_count(len(entries))

    bpm = parse_bpm(fields["bpm"]) if "bpm" in fields else None
    time_signature = fields.get("time_signature")
    times = [*(entry.get(edge) for entry in entries for edge in ("start", "end")), *written_times(fields)]
    if time_signature is None and any(map(names_a_bar, times)):
        time_signature = COMMON_TIME  # kept, so that no other metre is chosen later and moves the bar lines
    bar_s = bar_seconds(bpm, time_signature) if bpm and time_signature else None
    timebase = read_timebase(fields)
    sections = (_section(entry, name, bar_s, timebase) for entry, name in zip(entries, _ids(entries), strict=True))
    return Layout(tuple(sections), bpm, fields.get("key"), time_signature, **read_sync(fields, bar_s))


def to_json(layout: Layout) -> str:
    """The canonical form: times in seconds, and only the fields that were written."""
    sync = sync_values(layout)
    header = {
        "version": FORMAT_VERSION if sync else 1,
        "bpm": layout.bpm and plain_number(layout.bpm),
        "key": layout.key,
        "time_signature": layout.time_signature,
        **sync,
    }
    sections = ",\n".join(map(_section_json, layout.sections))
    return "{\n  " + _members(header, ",\n  ") + ',\n  "sections": [\n' + sections + "\n  ]\n}\n"


def load_json(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise LayoutError(f"The layout holds {constant}. Every number must be finite.")

    def integer(digits: str) -> float:
        return int(digits) if len(digits) < 16 else float(digits)  # int() is slow on huge numbers, or refuses them

    try:
        return json.loads(text, object_pairs_hook=_Object, parse_constant=refuse, parse_int=integer)
    except json.JSONDecodeError as error:
        near = shown(text[max(0, error.pos - 20) : error.pos + 20].strip())
        raise LayoutError(
            f"Not valid JSON at line {error.lineno}, column {error.colno}, near {near}: {error.msg}. "
            'JSON has "straight double quotes", no comments and no comma before a closing bracket.',
            position=(error.lineno, error.colno),
        ) from None
    except RecursionError:
        raise LayoutError("The JSON is nested too deeply to be a layout.") from None


def _ids(entries: list[_Object]) -> list[str]:
    """A section without an id is named after its position, or the next number that is free."""
    written = [read_name(entry.get("id")) for entry in entries]
    ids: list[str] = []
    for index, name in enumerate(written):
        if name in (None, ""):
            name = next(f"s{n}" for n in count(index) if f"s{n}" not in written and f"s{n}" not in ids)
        elif not isinstance(name, str):
            raise LayoutError(f"the id {shown(name)} must be text, such as 's{index}'.")
        ids.append(name)
    return ids


def _section(entry: _Object, section_id: str, bar_s: float | None, timebase: Timebase | None) -> Section:
    with in_section(section_id):
        fields = read_fields(entry, SECTION_FIELDS, REQUIRED_FIELDS)
        start_s, end_s = (parse_time(fields[edge], bar_s, timebase) for edge in ("start", "end"))
        roles = re.split(r"[|,]", fields["roles"]) if isinstance(fields["roles"], str) else fields["roles"]
        if not isinstance(roles, list):
            raise LayoutError(f'roles must be a list, such as ["drums:low:dense:high"], not {shown(roles)}.')
        return read_section(section_id, start_s, end_s, map(_role, roles), fields)


def _role(value: Any) -> Role:
    if isinstance(value, _Object):
        fields = {squeezed(name): part for name, part in value}
        if len(value) == len(ROLE_FIELDS) and all(isinstance(fields.get(name), str) for name in ROLE_FIELDS):
            return Role.parse(":".join(fields[name] for name in ROLE_FIELDS))
    return Role.parse(value)


def _members(values: dict[str, Any], separator: str = ", ") -> str:
    return separator.join(
        f'"{name}": {json.dumps(value, ensure_ascii=False)}'
        for name, value in values.items()
        if value not in (None, "")
    )


def _section_json(section: Section) -> str:
    times = {"start": plain_number(section.start_s), "end": plain_number(section.end_s)}
    lines: list[dict[str, Any]] = [
        {"id": section.id, **times, "label": section.label, "family": section.family, "variation": section.variation},
        {"texture": section.texture, "change": section.change, "family_role": section.family_role},
        {"roles": [str(role) for role in section.roles]},
        {"prompt": section.prompt},
        {"lyrics": section.lyrics},
    ]
    return "    {" + ",\n     ".join(filter(None, map(_members, lines))) + "}"
