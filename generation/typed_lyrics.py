"""Lyrics as the user typed them, for a model that reads tags and marks such as [ko] itself.

Only text in the model's own form is passed on. Chords, times, page furniture and "(x2)" would be sung, so lyrics that
have any are written out again from the layout.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from ..layout import Layout, Section
from ..planning.constraints import Part
from ..planning.prompt.lyric_lines import lyric_lines
from ..planning.prompt.lyrics import parse_lyrics
from ..planning.prompt.tags import heading_in

_TAG_LINE = re.compile(r"\s*\[([^\[\]]+)\]\s*")


def tagged_lyrics(typed: str, layout: Layout, tag: Callable[[Section], str | None]) -> str:
    """`typed` itself while the layout follows it. After an edit, the blocks and lines that still hold are as typed.

    `tag` gives the tag of any other section, or None to leave it out.
    """
    parts = _parts_in_form(typed)
    if parts is not None and _follows(layout, parts):
        return typed
    blocks, marked = _blocks_by_content(typed), _marked_lines(typed)
    written = []
    for section in layout.sections:
        if same := blocks.get((section.label, section.prompt, _squeezed([section.lyrics]))):
            written.append(same.pop(0) if len(same) > 1 else same[0])
        elif heading := tag(section):
            written.append("\n".join([heading, *(marked.get(line, line) for line in section.lyrics.splitlines())]))
    return "\n\n".join(written)


def untimed_lyrics(typed: str, heading: Callable[[str], str]) -> str:
    """For audio in which no section is known to have them. `heading` names a label."""
    if _parts_in_form(typed) is not None:
        return typed
    return "\n\n".join("\n".join([f"[{heading(part.label)}]", *part.lines]) for part in parse_lyrics(typed).parts)


@lru_cache(maxsize=256)
def _parts_in_form(typed: str) -> tuple[Part, ...] | None:
    """None unless sections are headed by tags in square brackets, and the rest is to be sung just as it stands."""
    if not any(map(_is_heading, typed.splitlines())):
        return None
    lyrics, characters = parse_lyrics(typed), iter(_squeezed(_lines(typed)))
    is_written_out = all(character in characters for character in _sung(lyrics.parts))
    is_untimed = all(part == part.untimed for part in lyrics.parts)
    return lyrics.parts if is_written_out and is_untimed and not lyrics.notes else None


def _follows(layout: Layout, parts: tuple[Part, ...]) -> bool:
    """The layout may have more wordless sections, as the planner adds to fill the length."""
    sections = iter(layout.sections)
    return _sung(parts) == _squeezed(each.lyrics for each in layout.sections) and all(
        any(each.label == part.label and part.prompt in each.prompt for each in sections) for part in parts
    )


def _blocks_by_content(typed: str) -> dict[tuple[str, str, str], list[str]]:
    """The text of each section, from its tag to the next, by its label, prompt and words."""
    blocks: list[list[str]] = []
    for line in typed.splitlines():
        if _is_heading(line):
            blocks.append([line])
        elif blocks:
            blocks[-1].append(line)
    by_content = defaultdict(list)
    for text in ("\n".join(lines).strip() for lines in blocks):
        match _parts_in_form(f"{text}\n\n[Outro]"):  # alone, an instrumental tag would speak of the whole song
            case (part, _):
                by_content[part.label, part.prompt, _sung([part])].append(text)
    return by_content


def _marked_lines(typed: str) -> dict[str, str]:
    """Lines that open with a language mark, by their words."""
    marked = re.findall(r"(?m)^[ \t]*(\[(?:[a-z]{2}|yue)\] *(\S.*?))\s*$", typed)
    return {" ".join(words.split()): line for line, words in marked}


def _is_heading(line: str) -> bool:
    return bool((tag := _TAG_LINE.fullmatch(line)) and heading_in(tag[1]))


def _lines(typed: str) -> Iterator[str]:
    """Each sung line once, however often it is to be sung."""
    for line in typed.splitlines():
        yield from dict.fromkeys(each.text for each in lyric_lines(line)[0] if each.kind == "sung")


def _sung(parts: Iterable[Part]) -> str:
    return _squeezed(line for part in parts for line in part.lines)


def _squeezed(texts: Iterable[str]) -> str:
    """Without any space, since the planner breaks long lines."""
    return "".join(word for text in texts for word in text.split())
