"""Lyrics: their blocks, the time that each needs, and their place in a layout."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from ...layout.errors import LayoutError, shown, unknown
from ...layout.formats import tidy_text
from ...layout.label_names import TIMES, label_in
from ...layout.structure import MAX_SECTIONS, Layout, Section
from ...layout.vocabulary import LABELS

SUNG_LABELS = ("verse", "prechorus", "chorus", "bridge", "hook")
_RETURNING_LABELS = ("prechorus", "chorus", "hook")
_BRACKETED = re.compile(r"[*#_ ]*[\[【]([^\]】]{1,80})[\]】][*_:]*(.*)")
_RULE_OR_FENCE = re.compile(r"(?:[-*_=\u2014] ?){3,}|```[\w-]*")  # as in a language model's answer
_CREDIT = re.compile(r"[*#_ ]*(?:title|artist)[*_ ]*:", re.IGNORECASE)
_MAX_TAG_LENGTH = 80
# The fastest plausible delivery, about six syllables a second. Bytes stand in for syllables in every script.
_BYTES_PER_SECOND = 24


@dataclass(frozen=True)
class LyricBlock:
    """The words of one section. A tag without words, such as [Intro], gives a block without lines."""

    label: str
    lines: tuple[str, ...]
    tagged: bool = True

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def words(self) -> str:
        """Equal for blocks that differ only in letter case, punctuation and line breaks."""
        return re.sub(r"\W+", "", self.text.casefold())

    @property
    def min_duration_s(self) -> float:
        return sum(max(1.0, len(line.encode(errors="replace")) / _BYTES_PER_SECOND) for line in self.lines)


def parse_lyrics(lyrics: str) -> tuple[LyricBlock, ...]:
    """Split at tags such as [Verse 1] or "Chorus:". Without any, at paragraphs: those that return are choruses."""
    text = unicodedata.normalize("NFC", tidy_text(lyrics, "lyrics"))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    lines = ["" if _RULE_OR_FENCE.fullmatch(line) else line for line in lines]
    blocks: list[LyricBlock] = []
    for block in _tagged_blocks(lines):
        blocks.append(block)
        if len(blocks) > MAX_SECTIONS:
            raise LayoutError(f"The lyrics are over the limit of {MAX_SECTIONS} sections.")
    if [(block.label, block.lines) for block in blocks] == [("transition", ())]:
        return ()  # [Instrumental] alone is how ACE-Step's users ask for no singing
    n_heard = Counter(block.words for block in blocks)
    return tuple(replace(b, label="chorus") if not b.tagged and n_heard[b.words] > 1 else b for b in blocks)


def assign_lyrics(layout: Layout, lyrics: str) -> Layout:
    """Give each block to the next section with its label. These lyrics replace any that the layout has."""
    blocks = [block for block in parse_lyrics(lyrics) if block.lines]
    already_there = "".join(LyricBlock(section.label, (section.lyrics,)).words for section in layout.sections)
    if not blocks or (already_there and already_there == "".join(block.words for block in blocks)):
        return layout
    rules: list[Callable[[LyricBlock, Section], bool]] = [
        lambda block, section: section.label == block.label,
        lambda block, section: section.label == block.label or (not block.tagged and section.label in SUNG_LABELS),
    ]
    placed = max((_place(blocks, layout.sections, rule) for rule in rules), key=len)
    if len(placed) < len(blocks):
        block = blocks[len(placed)]
        after = f" after {list(placed)[-1]}" if placed else ""
        raise LayoutError(
            f"The layout has no {block.label}{after} for the lyrics {shown(block.lines[0])}. "
            f"The lyrics go: {', '.join(b.label for b in blocks)}. "
            f"The layout goes: {', '.join(section.label for section in layout.sections)}."
        )
    for section in layout.sections:
        if section.id in placed and (needed_s := placed[section.id].min_duration_s) > section.duration_s:
            raise LayoutError(
                f"it lasts {section.duration_s:g} s, and its lyrics need at least {needed_s:.1f} s.", section.id
            )
    texts = {section_id: block.text for section_id, block in placed.items()}
    return replace(layout, sections=tuple(replace(s, lyrics=texts.get(s.id, "")) for s in layout.sections))


def _place(
    blocks: Sequence[LyricBlock], sections: Sequence[Section], fits: Callable[[LyricBlock, Section], bool]
) -> dict[str, LyricBlock]:
    placed: dict[str, LyricBlock] = {}
    for section in sections:
        if len(placed) < len(blocks) and fits(block := blocks[len(placed)], section):
            placed[section.id] = block
    return placed


def _read_tag(line: str, number: int, opens_paragraph: bool) -> tuple[str, int, str] | None:
    """The label, how many times it is sung, and any words after the tag. None for a sung line."""
    if match := _BRACKETED.fullmatch(line):
        tag, rest = match[1], match[2].strip()
        label = label_in(tag, whole=False)
        name = re.sub(r"[\W\d]", "", tag.lower())
        # Inside a block, brackets that are nothing like a tag hold a direction to the singer, such as [whispered].
        if label is None and not rest and (opens_paragraph or get_close_matches(name, LABELS, cutoff=0.8)):
            raise LayoutError(f"Line {number} of the lyrics: {unknown('tag', tag, LABELS)}")
    else:
        tag, _, rest = line.partition(":")
        label = label_in(tag, whole=True) if len(tag) <= _MAX_TAG_LENGTH else None
        rest = rest.strip("*_ ")
    if label is None:
        return None
    if TIMES.fullmatch(rest.lower().strip("()")):
        tag, rest = f"{tag} {rest}", ""
    times = TIMES.search(tag.lower())
    return label, int("".join(times.groups(default=""))) if times else 1, rest


def _paragraphs(lines: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(paragraph.split("\n")) for paragraph in re.split(r"\n{2,}", "\n".join(lines).strip()) if paragraph]


def _tagged_blocks(lines: Sequence[str]) -> Iterator[LyricBlock]:
    tags = {
        index: tag
        for index, line in enumerate(lines)
        if line and (tag := _read_tag(line, index + 1, opens_paragraph=index == 0 or not lines[index - 1]))
    }
    starts = [*tags, len(lines)]
    untagged = _paragraphs(lines[: starts[0]])
    if tags and untagged and (len(untagged[0]) == 1 or _CREDIT.match(untagged[0][0])):
        raise LayoutError(
            f"The lyrics have {shown(untagged[0][0])} before their first tag. "
            "If it is a title, remove it. If it is sung, put a tag such as [Intro] above it."
        )
    yield from (LyricBlock("verse", paragraph, tagged=False) for paragraph in untagged)
    last_sung: dict[str, tuple[str, ...]] = {}
    for (start, (label, times, rest)), end in zip(tags.items(), starts[1:], strict=True):
        sung = tuple(filter(None, [rest, *lines[start + 1 : end]]))
        if label in _RETURNING_LABELS:
            sung = last_sung[label] = sung or last_sung.get(label, ())
        yield from [LyricBlock(label, sung)] * times
