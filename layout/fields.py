"""Named values as people type them. Both formats read theirs through these functions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from .errors import LayoutError, shown, unknown
from .structure import OPTIONAL_VOCABULARIES, Role, Section
from .vocabulary import LABELS, respelled

FORMAT_VERSION = 2  # which added the fields of `sync_fields`. A layout without them is written as version 1
PAPER_ID = re.compile(r"s[0-9]+")
PAPER_FAMILY = re.compile(r"fam_[0-9]+")


def read_fields(pairs: Iterable[tuple[str, Any]], names: Sequence[str], required: Sequence[str] = ()) -> dict[str, Any]:
    """The values that were given, under their proper names. An empty one counts as not given."""
    fields: dict[str, Any] = {}
    for typed, value in pairs:
        name = respelled(typed, names)
        if name.lower() in ("energy", "density"):
            raise LayoutError(
                f"the {name} belongs to each role (instrument:register:density:energy), not to a section."
            )
        if name not in names:
            raise LayoutError(unknown("field", name, names))
        if name in fields:
            raise LayoutError(f"the field {name} is given twice.")
        fields[name] = value
    fields = {name: value for name, value in fields.items() if value not in (None, "")}
    if missing := [name for name in required if name not in fields]:
        raise LayoutError(f"the field {missing[0]} is missing. Required: {', '.join(required)}.")
    return fields


def check_version(version: object) -> None:
    if str(version).strip().removesuffix(".0") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise LayoutError(
            f"unknown format version {shown(version)}. This release reads up to version {FORMAT_VERSION}."
        )


def plain_number(number: float) -> float:
    return int(number) if number == int(number) else float(number)


def read_name(value: Any) -> Any:
    """An id or a family. The paper's own are read in any letter case, and a number will do."""
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        return value
    lower = value.strip().lower()
    return lower if PAPER_ID.fullmatch(lower) or PAPER_FAMILY.fullmatch(lower) else value.strip()


def read_section(
    section_id: str, start_s: float, end_s: float, roles: Iterable[Role], fields: dict[str, Any]
) -> Section:
    """`fields` holds the label and any optional fields, under the names of Section's."""
    words = {
        name: respelled(fields[name], vocabulary) if isinstance(fields[name], str) else fields[name]
        for name, vocabulary in {"label": LABELS, **OPTIONAL_VOCABULARIES}.items()
        if name in fields
    }
    return Section(
        section_id,
        start_s,
        end_s,
        roles=tuple(roles),
        family=read_name(fields.get("family")),
        prompt=fields.get("prompt", ""),
        lyrics=fields.get("lyrics", ""),
        **words,
    )
