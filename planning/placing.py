"""Putting lyrics into a layout that the user brought."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..layout import Layout, LayoutError, Section
from ..layout.errors import shown
from .constraints import Part
from .request import Request
from .script import SUNG_LABELS


def assign_lyrics(layout: Layout, request: Request) -> Layout:
    """Give each sung part to the next section with its label. These lyrics replace any that the layout has."""
    blocks = [part for part in request.blocks if part.lines]
    already_there = Part("verse", lines=tuple(section.lyrics for section in layout.sections)).words
    if not blocks or (already_there and already_there == "".join(block.words for block in blocks)):
        return layout
    rules: list[Callable[[Part, Section], bool]] = [
        lambda block, section: section.label == block.label,
        lambda block, section: section.label == block.label or (not block.is_tagged and section.label in SUNG_LABELS),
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
    sections = []
    for section in layout.sections:
        block = placed.get(section.id, Part(section.label))
        if block.min_duration_s > section.duration_s:
            raise LayoutError(
                f"it lasts {section.duration_s:g} s, and its lyrics need at least {block.min_duration_s:.1f} s.",
                section.id,
            )
        sections.append(replace(section, lyrics="\n".join(block.lines), prompt=section.prompt or block.prompt))
    return replace(layout, sections=tuple(sections))


def _place(
    blocks: Sequence[Part], sections: Sequence[Section], fits: Callable[[Part, Section], bool]
) -> dict[str, Part]:
    placed: dict[str, Part] = {}
    for section in sections:
        if len(placed) < len(blocks) and fits(block := blocks[len(placed)], section):
            placed[section.id] = block
    return placed
