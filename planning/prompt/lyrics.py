"""Lyrics as the sections that they ask for. Nothing in them but their size is ever refused."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ...layout import MAX_SECTIONS, LayoutError
from ...layout.errors import shown
from ...layout.label_names import TIMES
from ..constraints import Part, Wish
from .lyric_lines import Line, lyric_lines
from .tags import Heading, directed, heading_in, names_an_instrument

_RETURNING_LABELS = ("prechorus", "chorus", "hook")
_STYLE = re.compile(
    r"(?i)(?:(?:genre|mood|style|vibe|tags)s?: *|(?=(?:bpm|tempo|key|instruments?|vocals?|exclude):))(.+)"
)
_END = re.compile(r"(?i)(?:the )?(?:end|fin|fine|stop)(?: of (?:the )?song)?|song ends?")
_WORDLESS = re.compile(r"(?i)\binstr|\binst\b|\bno (?:vocal|lyric|sing|voice)")
_SUNG_OPENING = re.compile(r"(?i)[,!?\u2026]|\.$|\b(?:yeah|oh+|ooh+|ah+|la|na|hey|uh|mm+|whoa|yo)\b")
_LONGEST_TITLE = 6  # words
_MAX_QUOTED = 5
_LRC_PAUSE_S, _LRC_LONGEST_S = 9, 32  # after either, timed lines start another section


@dataclass(frozen=True)
class Lyrics:
    parts: tuple[Part, ...] = ()  # a tag without words, such as [Intro], gives a part without lines
    style: str = ""  # what tags say of the whole song
    wishes: tuple[Wish, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass
class _Block:
    heading: Heading | None = None
    directions: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    times: int = 1
    start_s: float | None = None
    end_s: float | None = None


def parse_lyrics(lyrics: str) -> Lyrics:
    """Split at headings such as [Verse 1] or "Chorus:". Without any, at paragraphs: those that return are choruses."""
    lines, left_out = lyric_lines(lyrics)
    notes = [f"Left out of the lyrics, and not sung: {', '.join(left_out[:_MAX_QUOTED])}."] if left_out else []
    if title := _title(lines):
        lines.remove(title)
        notes.append(f"{shown(title.text)} is taken for a title, and is not sung. To sing it, put [Intro] above it.")
    style: list[str] = []
    blocks = _blocks(lines, style)
    for block, following in pairwise(blocks):  # timed lines that stop long before the next
        last_s = block.lines[-1].time_s if block.lines else None
        if last_s is not None and (following.start_s or 0) - last_s > 2 * _LRC_PAUSE_S:
            block.end_s = block.end_s or last_s + _LRC_PAUSE_S
    n_heard = Counter(_words(block) for block in blocks)
    parts: list[Part] = []
    wishes: list[Wish] = []
    last_sung: dict[str, tuple[str, ...]] = {}
    for block in blocks:
        heading, directions = block.heading, ", ".join(dict.fromkeys(filter(None, block.directions)))
        label = heading.label if heading else "chorus" if n_heard[_words(block)] > 1 else "verse"
        is_drop, sung = bool(heading and heading.is_drop), tuple(line.text for line in block.lines)
        if label in _RETURNING_LABELS and not is_drop and (sung or not _WORDLESS.search(directions)):
            sung = last_sung[label] = sung or last_sung.get(label, ())
        length_s = block.end_s - block.start_s if block.end_s and block.start_s is not None else None
        part = Part(
            label, is_drop=is_drop, length_s=length_s, start_s=block.start_s, lines=sung, is_tagged=bool(heading)
        )
        part, others = directed(part, directions)
        parts += [part, *[replace(part, start_s=None)] * (block.times - 1)]
        wishes += others
        _check_count(len(parts))
    if [(part.label, part.lines) for part in parts] == [("transition", ())]:
        parts = []  # [Instrumental] alone is how ACE-Step's users ask for no singing
    return Lyrics(tuple(parts), ", ".join(style), tuple(wishes), tuple(notes))


def _words(block: _Block) -> str:
    return Part("verse", lines=tuple(line.text for line in block.lines)).words


def _check_count(n_sections: int) -> None:
    if n_sections > MAX_SECTIONS:
        raise LayoutError(f"The lyrics are over the limit of {MAX_SECTIONS} sections.")


def _title(lines: list[Line]) -> Line | None:
    """A first line that stands alone, above a heading or, if it is marked or in capitals, above other paragraphs."""
    first = next((at for at, line in enumerate(lines) if line.kind != "break"), None)
    if first is None or lines[first].kind != "sung" or lines[first].time_s is not None:
        return None
    text, following = lines[first].text, [line for line in lines[first + 1 : first + 6] if line.kind != "break"]
    if not following or lines[first + 1].kind == "sung":
        return None
    is_marked = re.search(r'(?i)^[#*"\u201c《「]| lyrics$| - | by ', text)
    is_short = len(text.split()) <= _LONGEST_TITLE and not _SUNG_OPENING.search(text)
    if following[0].kind == "tag":
        return lines[first] if is_marked or is_short else None
    is_stanza = len(following) > 1 and lines[lines.index(following[0], first + 1) + 1].kind == "sung"
    return lines[first] if is_stanza and (is_marked or (is_short and " " in text and text.istitle())) else None


def _blocks(lines: list[Line], style: list[str]) -> list[_Block]:
    """What the tags before the first section say is added to `style`."""
    blocks: list[_Block] = []
    is_spaced = any(line.kind == "break" for line in lines[1:-1])
    for index, line in enumerate(lines):
        last = blocks[-1] if blocks else None
        opens_paragraph = index == 0 or lines[index - 1].kind == "break"
        if line.kind == "sung":
            if last is None or _starts_anew(last, line, opens_paragraph):
                blocks.append(_Block(last.heading if last and line.time_s is not None else None))
            if not blocks[-1].lines and blocks[-1].start_s is None:
                blocks[-1].start_s = line.time_s
            blocks[-1].lines.append(line)
        elif line.kind == "break" and last and last.lines and line.time_s is not None:
            last.end_s = last.end_s or line.time_s  # in LRC, a time without words ends the singing
        elif line.kind == "repeat" and last:
            last.times = _times(line.text) or 2
        elif line.kind == "tag" and not _END.fullmatch(line.text):
            has_words = next((each.kind for each in lines[index + 1 : index + 4] if each.kind != "tag"), "") == "sung"
            is_inside = line.is_inline or not opens_paragraph
            if block := _opened(line, last, is_inside, has_words, is_spaced):
                blocks.append(block)
            elif last is None or (_STYLE.fullmatch(line.text) and not any(each.lines for each in blocks)):
                style.append(_STYLE.sub(r"\1", line.text))
            else:
                last.directions.append(line.text)
        _check_count(len(blocks))
    return blocks


def _starts_anew(last: _Block, line: Line, opens_paragraph: bool) -> bool:
    if not last.lines:
        return False
    first_s, previous_s = last.lines[0].time_s, last.lines[-1].time_s
    if line.time_s is None or first_s is None or previous_s is None:
        return opens_paragraph and last.heading is None
    if last.end_s and line.time_s - last.end_s < 2:  # only a breath
        last.end_s = None
        return False
    is_long = line.time_s - previous_s > _LRC_PAUSE_S or line.time_s - first_s > _LRC_LONGEST_S
    return is_long or bool(last.end_s) or (opens_paragraph and last.heading is None)


def _opened(tag: Line, last: _Block | None, is_inside: bool, has_words: bool, is_spaced: bool) -> _Block | None:
    """The section that a tag starts, if it starts one."""
    heading = heading_in(tag.text)
    if heading and not heading.is_plain and is_inside and last:
        interrupts = has_words and not heading.is_of_a_song
        describes = is_spaced and (not last.lines or (last.heading and last.heading.label == "outro"))
        heading = None if interrupts or describes or tag.is_inline else heading
    if last and is_inside and not last.lines and tag.text.lower() == "instrumental":
        return None
    if heading:
        return _Block(heading, [heading.detail], times=_times(tag.text) or 1, start_s=tag.time_s)
    if _STYLE.fullmatch(tag.text) or (last and (is_inside or not last.lines)):
        return None
    if has_words:  # "[Singer B]", "[Spoken Word]"
        return _Block(None, [tag.text])
    is_over = (
        last is None
        or (last.heading and last.heading.label == "outro")
        or re.search(r"(?i)\b(?:fad|end|final|last)", tag.text)
    )
    return (
        None
        if is_over or not names_an_instrument(tag.text)
        else _Block(Heading("transition", "", True, False), [tag.text])
    )


def _times(text: str) -> int | None:
    times = TIMES.search(text.lower())
    return int("".join(times.groups(default=""))) if times else None
