"""Lyrics as people paste them, sorted into sung lines, tags and breaks. Chords and page furniture are left out."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...layout.errors import shown
from ...layout.formats import tidy_text
from ...layout.label_names import TIMES, label_in
from .numbers import CHORD
from .tags import heading_in, is_direction

_BRACKETED = re.compile(r"[\[【\uff3b{]((?:[^\[\]【】\uff3b\uff3d{}]|\[[^\[\]]{0,80}\]){0,600})[\]】\uff3d}]")
_WRAPPED = re.compile(r"\[(?:[^\[\]\n]{1,200}\n){1,2}[^\[\]\n]{1,200}\]")
_STAMP = r"\[(\d{1,3}):([0-5]\d)(?:[.:](\d{1,3}))?\]"
_SILENT = re.compile(
    rf"{_STAMP}|<\d+:\d\d(?:\.\d+)?>|\[(?:{CHORD}|N\.?C\.?|[a-z]{{2}}|yue)\]"
)  # word times, chords, languages
_OFFSET = re.compile(r"(?im)^\[offset: *([+-]?\d{1,6})\]")
_RULE_OR_FENCE = re.compile(r"(?:[-*_=~\u2014] ?){3,}|```[\w-]*")  # as in a language model's answer
_FURNITURE = re.compile(
    r"(?i)\d+ contributors?\b.*|translations?|you might also like|see .{1,60} live|get tickets as low as.*|\d*embed"
    r"|(?:song )?lyrics:?|capo:? .{1,20}|[eadgb]\|[-\d|hpb/\\~x ]{8,}|https?://\S+|©.*"
    r"|\[?(?:(?:song )?title|artist|album|tuning|(?:written|lyrics|music|words|produced) by"
    r"|作词|作曲|作詞|编曲) ?[:\uff1a].*"
    r"|\[(?:ti|ar|al|au|by|re|ve|id|la|tool|length|offset):[^\]]*\]"
)
_SINGER = re.compile(r"(?i)((?:wo)?man|(?:fe)?male|both|duet|choir|(?:singer|voice) \w)[:\uff1a] *(?=\S)")
_MAX_HEADING = 120


@dataclass(frozen=True)
class Line:
    kind: Literal["sung", "tag", "break", "repeat"]
    text: str = ""
    time_s: float | None = None  # from LRC
    is_inline: bool = False  # a tag that follows sung words on their line


def lyric_lines(lyrics: str) -> tuple[list[Line], list[str]]:
    """The lines, and the names of what was left out."""
    text = unicodedata.normalize("NFC", tidy_text(lyrics, "lyrics"))
    text = _WRAPPED.sub(lambda match: match[0].replace("\n", " "), text)
    offset_s = int(offset[1]) / 1000 if (offset := _OFFSET.search(text)) else 0
    typed = [" ".join(line.split()) for line in text.splitlines()]
    has_chord_lines = any(" " in line and _is_chords(line) for line in typed)
    left_out = ["the chords"] if has_chord_lines or re.search(rf"\[{CHORD}\]", text) else []
    rows: list[tuple[float, list[Line]]] = []
    for line in typed:
        stamps = re.match(rf"(?:{_STAMP} ?)*", line)[0]  # type: ignore[index]
        times_s = [max(0, 60 * int(m) + float(f"{s}.{part}") - offset_s) for m, s, part in re.findall(_STAMP, stamps)]
        words = " ".join(_SILENT.sub("", line.removeprefix(stamps)).split())
        if _FURNITURE.fullmatch(bare := re.sub(r"[*_#]", "", words).strip()):
            left_out.append(shown(bare))
        elif (words or times_s or not line) and not (has_chord_lines and _is_chords(words)):
            words = re.sub(r"\d{0,9}Embed$", "", words)
            rows += [(time_s, list(_lines_in(words, time_s))) for time_s in times_s]
            rows += [] if times_s else [(rows[-1][0] if rows else 0, list(_lines_in(words, None)))]
    if re.search(rf"(?m)^{_STAMP} ?{_STAMP}", text):  # a line that returns is written once, with all its times
        rows.sort(key=lambda row: row[0])
    return [line for _, lines in rows for line in lines], list(dict.fromkeys(left_out))


def _is_chords(line: str) -> bool:
    symbols = [symbol for symbol in re.split(r"[|()/,.%: -]+|x\d", line) if symbol]
    return bool(symbols) and all(re.fullmatch(rf"{CHORD}|N", symbol) for symbol in symbols)


def _lines_in(text: str, time_s: float | None) -> Iterator[Line]:
    if not text or _RULE_OR_FENCE.fullmatch(text):
        yield Line("break", time_s=time_s)
        return
    if TIMES.fullmatch(text.lower().strip("()[]* ").removeprefix("repeat ")) or text.lower() == "(repeat)":
        yield Line("repeat", text)
        return
    pieces, sung = _BRACKETED.split(text), ""
    if len(pieces) == 1:
        pieces = _unbracketed(text)
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            sung += piece
            continue
        starts_a_section = (heading := heading_in(piece)) is not None and heading.is_plain
        if starts_a_section:
            yield from _sung(sung, time_s, True)
            sung = ""
        yield Line("tag", piece.strip(), time_s, is_inline=bool(re.search(r"\w", sung)))
    yield from _sung(sung, time_s, len(pieces) > 1)


def _sung(text: str, time_s: float | None, was_tagged: bool) -> Iterator[Line]:
    text = " ".join((text.strip(" *_#;:|>") if was_tagged else text).split())
    repeat = re.search(r"(?i)(?:^| )\(?(?:[x\u00d7] ?([2-9])|([2-9]) ?[x\u00d7])\)?$", text)
    if repeat and repeat.start() == 0:
        yield Line("repeat", text)
    elif was_tagged and re.fullmatch(r"\(.*\)", text) and (is_direction(text) or re.search(r"\d", text)):
        yield Line("tag", text[1:-1])
    elif text and (re.search(r"\w", text) or not was_tagged):
        times = int(repeat[1] or repeat[2]) if repeat else 1
        yield from [Line("sung", text[: repeat.start()] if repeat else text, time_s)] * times


def _unbracketed(text: str) -> list[str]:
    """As `split` gives them: words, a tag, and words. Without square brackets, a tag has to be unmistakable."""
    bare = re.sub(r"^[#*_ \[]+|\*\*|[*_\]]+$", "", text)
    if aside := re.fullmatch(r"[(\uff08]([^()\uff08\uff09]{1,120})[)\uff09]:?", bare):
        heading = heading_in(aside[1])
        is_tag = is_direction(aside[1]) or (heading and heading.is_plain and not heading.is_drop)
        return ["", aside[1], ""] if is_tag else [text]
    if numbered := re.match(r"[1-9]\. (?=\w)", text):  # as in a hymn book
        return ["", "Verse", text[numbered.end() :]]
    if singer := _SINGER.match(bare):
        return ["", singer[1], bare[singer.end() :]]
    tag, *rest = re.split(r"(?<!\d)[:\uff1a]|[:\uff1a](?!\d)", bare, maxsplit=1)
    heading = heading_in(tag) if len(tag) <= _MAX_HEADING else None
    is_marked = bare != text or rest == [""] or re.search(r"(?i)(?: solo|instrumental(?: break)?)$", text)
    if heading and (label_in(re.split(r"[(\uff08]", tag)[0], whole=True) or (is_marked and _is_heading(tag))):
        words = "".join(rest).strip()
        is_detail = re.fullmatch(r"\(.*\)", words) and is_direction(words)
        return ["", f"{tag}: {words.strip('()')}", ""] if is_detail else ["", tag, "" if _is_chords(words) else words]
    return [text]


def _is_heading(tag: str) -> bool:
    heading = heading_in(tag)
    return heading is not None and (heading.is_plain or is_direction(heading.detail))
