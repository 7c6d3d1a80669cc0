"""ElevenLabs composition plans as layouts. They have sections, times, styles and words, but no roles."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..layout import INSTRUMENTS, Layout, LayoutError, Role, Section, parse_layout
from ..layout.errors import in_section, shown
from ..layout.formats import is_composition_plan, tidy_text, unfenced
from ..layout.structure import check_section_count
from ..layout.time import is_number
from ..layout.vocabulary import squeezed
from .conflicts import MAX_ROLES
from .constraints import Choice, Cue, Part
from .prompt.lyrics import parse_lyrics
from .prompt.tags import heading_in
from .reading import read_request
from .request import Request

_BAND = (("acoustic_piano", "electric_piano"), ("synth_pad", "strings"), ("bass",), ("drums",))
"""Who plays where the styles name few or none. Quiet sections take the first two."""
_ENERGIES = {"intro": "low", "outro": "low", "breakdown": "low", "chorus": "high", "hook": "high", "solo": "high"}
_DENSITIES = {"low": "sparse", "med": "med", "high": "dense"}
_LOW_INSTRUMENTS = ("bass", "drums")


def import_layout(text: str) -> Layout:
    """A layout in either of our formats, or a composition plan, alone or in the request that holds it."""
    if not is_composition_plan(text):
        return parse_layout(text)
    try:
        plan = _fields(json.loads(unfenced(tidy_text(text, "layout"))))
    except (ValueError, RecursionError):
        return parse_layout(text)  # which says where the mistake is
    plan = _fields(plan.get("compositionplan")) or plan
    if not isinstance(entries := plan.get("chunks") or plan.get("sections"), list):
        raise LayoutError("A composition plan is an object with a list of sections or of chunks.")
    return _from_plan(plan, [_fields(entry) for entry in entries])


def _from_plan(plan: dict[str, Any], entries: list[dict[str, Any]]) -> Layout:
    check_section_count(len(entries))
    sections: list[Section] = []
    styles = _texts(plan, "positiveglobalstyles")
    song = _request(styles or _texts(entries[0], "positivestyles"), _texts(plan, "negativeglobalstyles"))
    for index, entry in enumerate(entries):
        with in_section(f"s{index}"):
            length_ms = entry.get("durationms")
            if not is_number(length_ms):
                raise LayoutError(
                    "it keeps part of a song stored at ElevenLabs. Write it out with a text and a duration_ms."
                    if "songid" in entry
                    else f"its duration_ms is {shown(length_ms)}. Accepted: a number of milliseconds."
                )
            start_s, part = sections[-1].end_s if sections else 0, _part(entry)
            own = [*filter(None, [part.prompt]), *_texts(entry, "positivelocalstyles", "positivestyles")]
            roles = _roles(part, _request(own, _texts(entry, "negativelocalstyles", "negativestyles")), song)
            words = {"prompt": ", ".join(dict.fromkeys([*styles, *own])), "lyrics": "\n".join(part.lines)}
            end_s = round(start_s + length_ms / 1000, 3)  # type: ignore[operator]
            sections.append(Section(f"s{index}", start_s, end_s, part.label, roles, part.label, **words))
    n_members = Counter(section.family for section in sections)
    sections = [each if n_members[each.family] > 1 else replace(each, family=None) for each in sections]
    return Layout(tuple(sections), song.bpm, song.key, song.time_signature)


def _fields(value: object) -> dict[str, Any]:
    """The JavaScript client writes the same names in camel case."""
    return {squeezed(name): each for name, each in value.items()} if isinstance(value, dict) else {}


def _texts(fields: dict[str, Any], *names: str) -> list[str]:
    values = [fields[name] for name in names if fields.get(name)]
    texts = [each for value in values for each in (value if isinstance(value, list) else [value])]
    if strangers := [each for each in texts if not isinstance(each, str)]:
        raise LayoutError(f"styles, names and lines must be text, not {shown(strangers[0])}.")
    return texts


def _request(wanted: list[str], unwanted: list[str]) -> Request:
    return read_request("; ".join([*wanted, *(f"no {style}" for style in unwanted)]))


def _part(entry: dict[str, Any]) -> Part:
    blocks = parse_lyrics("\n".join(_texts(entry, "text", "lines"))).parts
    heading = heading_in(" ".join(_texts(entry, "sectionname")))
    label = heading.label if heading else blocks[0].label if blocks else "verse"
    prompts = [heading.detail if heading else "", *(block.prompt for block in blocks)]
    lines = tuple(line for block in blocks for line in block.lines)
    return Part(label, lines=lines, prompt=", ".join(filter(None, prompts)))


def _roles(part: Part, own: Request, song: Request) -> tuple[Role, ...]:
    """By rule: the instruments that the styles name, or else a plain band, less those that they exclude."""
    energy, banned = _ENERGIES.get(part.label, "med"), own.banned_instruments | song.banned_instruments
    named = [choice for request in (own, song) for cue in request.asks(Cue) for choice in cue.needs]
    band = _BAND[:2] if energy == "low" else _BAND

    def allowed(choices: Sequence[Choice]) -> list[str]:
        names = (next((name for name in choice if name not in banned), None) for choice in choices)
        return list(dict.fromkeys(filter(None, names)))

    # One or two names are features of a band; three or more are the band.
    instruments = allowed(named) if len(allowed(named)) > 2 else allowed([*named, *band[len(allowed(named)) :]])
    instruments = instruments[:MAX_ROLES] or allowed([INSTRUMENTS])
    return tuple(
        Role(name, "low" if name in _LOW_INSTRUMENTS else "mid", _DENSITIES[energy], energy) for name in instruments
    )
