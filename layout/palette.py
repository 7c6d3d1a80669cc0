"""The colours of families, which the picture and the editor share."""

from .structure import Layout

# Light enough for dark text, on a white page or a dark one.
_COLOURS = (
    *("#7fb2f0", "#f5a962", "#7fd1a0", "#ee8fa6", "#b79cf0", "#ead264"),
    *("#6fd0d8", "#d9a58a", "#b4d36f", "#e39be0", "#9fb0d0", "#f08a78"),
)


def section_colours(layout: Layout) -> list[str]:
    """One for each section. A family shares one, and a section outside any family has its own."""
    firsts = [layout.members_of(section)[0].id for section in layout.sections]
    materials = list(dict.fromkeys(firsts))
    return [_COLOURS[materials.index(first) % len(_COLOURS)] for first in firsts]
