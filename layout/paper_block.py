"""The `<layout>` block: the grammar of MusicLayout's Appendix A.1, with the checks of A.4."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, pairwise

from .errors import LayoutError, in_section, shown
from .fields import PAPER_FAMILY, PAPER_ID, read_fields, read_name, read_section
from .structure import MAX_SECTIONS, Layout, Role, Section
from .time import parse_time

_FAMILY_FIELDS = ("id", "members", "count", "adj")
_SEGMENT_FIELDS = ("id", "time", "label", "texture", "change", "fam", "fam_role", "variation", "repeat")
_TAG = re.compile(r"<[^<>]*>")
_FIELD_NAME = re.compile(r"(?<!\S)(\w+) ?= ?")


def round_to_seconds(layout: Layout) -> Layout:
    """The layout as the paper's text holds it: whole seconds, and at least one for each section (A.5)."""
    sections, end_s = [], 0
    for section in layout.sections:
        start_s = max(int(round(section.start_s, 3) + 0.5), end_s)
        end_s = max(int(round(section.end_s, 3) + 0.5), start_s + 1)
        sections.append(replace(section, start_s=start_s, end_s=end_s))
    return replace(layout, sections=tuple(sections))


def paper_names(layout: Layout) -> list[tuple[str, str]]:
    """Each section's id and family as the grammar spells them. Every section has a family there."""
    ids = [section.id for section in layout.sections]
    if not all(map(PAPER_ID.fullmatch, ids)):
        ids = [f"s{index}" for index in range(len(ids))]
    names = {family: family for family in layout.families if PAPER_FAMILY.fullmatch(family)}
    unused = (name for n in count() if (name := f"fam_{n}") not in layout.families)
    families = []
    for section in layout.sections:
        families.append(names.get(section.family or "") or next(unused))
        if section.family is not None:
            names[section.family] = families[-1]
    return list(zip(ids, families, strict=True))


def to_layout_block(layout: Layout) -> str:
    """The paper's grammar and nothing else, in whole seconds. No text of the user's is in it."""
    layout = round_to_seconds(layout)
    names = paper_names(layout)
    lines = ["<layout>", "<families>"]
    for family in dict.fromkeys(family for _, family in names):
        indices = [index for index, (_, name) in enumerate(names) if name == family]
        members = ",".join(names[index][0] for index in indices)
        lines.append(
            f"<fam> id={family} members={members} count={len(indices)} adj={_flag(all(_touch(indices)))} </fam>"
        )
    lines += ["</families>", "<segments>"]
    for section, (section_id, family) in zip(layout.sections, names, strict=True):
        lines.append(
            f"<seg> id={section_id} time={section.start_s}-{section.end_s} label={section.label} "
            f"texture={layout.texture_of(section)} change={layout.change_of(section)} fam={family} "
            f"fam_role={layout.family_role_of(section)} variation={layout.variation_of(section)} "
            f"repeat={_flag(len(layout.members_of(section)) > 1)} "
            f"<roles> {' | '.join(map(str, section.roles))} </roles> </seg>"
        )
    return "\n".join([*lines, "</segments>", "</layout>"])


def from_layout_block(text: str, position: int = 0) -> Layout:
    """Read the block that fills `text` from `position` on. Every field in it counts as written."""
    tags = _Tags(text, position)
    with tags.element("layout"):
        declared = _read_families(tags) if tags.next_is("families") else None
        segments = []
        with tags.element("segments"):
            while tags.next_is("seg"):
                segments.append(_read_segment(tags, has_families=declared is not None))
                if len(segments) > MAX_SECTIONS:
                    raise LayoutError(f"The layout is over the limit of {MAX_SECTIONS} sections.")
    tags.expect_end()
    layout = Layout(tuple(section for section, _ in segments))
    if declared is not None:
        _check_families(layout, declared)
    for section, repeat in segments:
        # The paper does not say which flag the first member of a recurring family has, so both are read.
        n_members = len(layout.members_of(section))
        if (repeat and n_members == 1) or (not repeat and layout.prototype_of(section)):
            raise LayoutError(f"repeat={_flag(repeat)}, but its family has {n_members} member(s).", section.id)
    return layout


class _Tags:
    """A cursor over the tags of a text."""

    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self._position = position

    def next_is(self, name: str) -> bool:
        tag = _TAG.search(self._text, self._position)
        return tag is not None and "".join(tag[0].lower().split()) == f"<{name}>"

    def text_before(self, name: str) -> str:
        """Move past the next tag, which must be `name`, and return the text on the way."""
        tag = _TAG.search(self._text, self._position)
        if tag is None:
            raise LayoutError(f"the text ends where <{name}> is expected.")
        if not self.next_is(name):
            found = "the audio code" if "audio_code" in tag[0].lower() else "the tag"
            raise self._mistake(tag.start(), f"has {found} {shown(tag[0])} where <{name}> is expected.")
        text, self._position = self._text[self._position : tag.start()], tag.end()
        return " ".join(text.split())

    def expect(self, name: str) -> None:
        if stray := self.text_before(name):
            raise self._mistake(self._position, f"has stray text before <{name}>: {shown(stray)}.")

    def expect_end(self) -> None:
        if stray := self._text[self._position :].strip():
            raise LayoutError(f"there is stray text after </layout>: {shown(stray)}.")

    @contextmanager
    def element(self, name: str) -> Iterator[None]:
        self.expect(name)
        yield
        self.expect(f"/{name}")

    def _mistake(self, position: int, reason: str) -> LayoutError:
        line, column = self._text.count("\n", 0, position) + 1, position - self._text.rfind("\n", 0, position)
        return LayoutError(f"line {line} {reason}", position=(line, column))


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _read_flag(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise LayoutError(f"the flag {name} is {shown(text)}. Accepted: true, false.")
    return text.lower() == "true"


def _touch(indices: Sequence[int]) -> list[bool]:
    return [after == before + 1 for before, after in pairwise(indices)]


def _pairs(text: str) -> list[tuple[str, str]]:
    stray, *parts = _FIELD_NAME.split(text)
    if stray:
        raise LayoutError(f"expected name=value, found {shown(stray)}.")
    return [(name.lower(), value.strip(" \"'")) for name, value in zip(parts[::2], parts[1::2], strict=True)]


def _read_families(tags: _Tags) -> dict[str, dict[str, str]]:
    declared = {}
    with tags.element("families"):
        while tags.next_is("fam"):
            tags.expect("fam")
            text = tags.text_before("/fam")
            try:
                fields = read_fields(_pairs(text), _FAMILY_FIELDS, required=_FAMILY_FIELDS)
            except LayoutError as error:
                raise LayoutError(f"In the family {shown(text)}: {error}") from None
            if (family := read_name(fields["id"])) in declared:
                raise LayoutError(f"The family {shown(family)} is declared twice.")
            declared[family] = fields
    return declared


def _read_segment(tags: _Tags, has_families: bool) -> tuple[Section, bool]:
    tags.expect("seg")
    pairs = _pairs(tags.text_before("roles"))
    section_id = read_name(dict(pairs).get("id"))
    if not section_id:
        raise LayoutError(f"The segment {shown(' '.join(map('='.join, pairs)))} has no id.")
    with in_section(section_id):
        if {"bar", "bars"} & dict(pairs).keys():
            raise LayoutError("bar spans are not accepted. Write whole seconds, such as time=0-12.")
        required = [name for name in _SEGMENT_FIELDS if has_families or name != "fam"]
        fields = read_fields(pairs, _SEGMENT_FIELDS, required)
        roles = tags.text_before("/roles")
        tags.expect("/seg")
        fields |= {"family": fields.get("fam"), "family_role": fields["fam_role"]}
        start_s, end_s = _read_span(fields["time"])
        section = read_section(section_id, start_s, end_s, map(Role.parse, roles.split("|") if roles else ()), fields)
        return section, _read_flag("repeat", fields["repeat"])


def _read_span(text: str) -> tuple[float, float]:
    edges = re.split(r"[-\u2013]", text)
    if len(edges) == 2 and all(edge.strip()[:1].isdigit() for edge in edges):
        start_s, end_s = map(parse_time, edges)
        if start_s % 1 == end_s % 1 == 0:
            return start_s, end_s
    raise LayoutError(f"time is {shown(text)}. Write whole seconds, such as time=0-12. JSON takes fractions and bars.")


def _check_families(layout: Layout, declared: dict[str, dict[str, str]]) -> None:
    for family, members in layout.families.items():
        if family not in declared:
            raise LayoutError(f"its family {family} is not declared in <families>.", members[0].id)
    for family, fields in declared.items():
        listed = [read_name(member) for member in fields["members"].split(",")]
        members = layout.families.get(family, ())
        if fields["count"] != str(len(listed)):
            raise LayoutError(f"The family {family} has count={fields['count']} but lists {len(listed)} member(s).")
        if sorted(listed) != sorted(member.id for member in members):
            raise LayoutError(
                f"The family {family} lists the members {shown(fields['members'])}, but the segments with "
                f"fam={family} are: {', '.join(member.id for member in members) or 'none'}."
            )
        # The paper does not say whether all members must touch or only two, so a mixed family may have either flag.
        touching = _touch([layout.index_of(member) for member in members]) or [True]
        if (adjacent := _read_flag("adj", fields["adj"])) not in touching:
            raise LayoutError(
                f"The family {family} has adj={_flag(adjacent)}. Its members make it {_flag(not adjacent)}."
            )
