"""Reading, saving and listing layouts for the commands."""

import logging
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import atomic_write, check_writable, read_text
from ..layout import Layout, parse_layout, write_layout
from ..layout.formats import is_composition_plan
from ..layout.hits import accents
from ..layout.time import clock

log = logging.getLogger(__name__)
LAYOUT_SUFFIXES = (".json", ".txt", ".png")


def read_any_layout(path: Path) -> Layout:
    if path.suffix.lower() in (".wav", ".flac"):
        from ..generation import load_take

        return load_take(path).layout
    if path.suffix.lower() in (".mid", ".midi"):
        raise MusicLayoutError(f"{path} is a MIDI file. `musiclayout extract` finds its layout.")
    if is_composition_plan(text := read_text(path)):
        from ..planning import import_layout

        return import_layout(text)
    return parse_layout(text)


def check_layout_path(path: Path) -> None:
    if path.suffix.lower() not in LAYOUT_SUFFIXES:
        raise MusicLayoutError(f"Cannot write a layout to {path}. Accepted: {', '.join(LAYOUT_SUFFIXES)}.")
    check_writable(path)


def save_layout(layout: Layout, path: Path) -> None:
    if path.suffix.lower() == ".png":
        from ..layout.picture import draw_layout

        with atomic_write(path) as temporary:
            draw_layout(layout).save(temporary)
    elif write_layout(layout, path) != layout:
        log.warning("The paper's text has whole seconds, so the times were rounded. JSON keeps them exactly.")


def summary(layout: Layout) -> str:
    facts = [f"{layout.bpm:g} bpm" if layout.bpm else None, layout.key, layout.time_signature]
    count = f"{len(layout.sections)} sections" if len(layout.sections) > 1 else "1 section"
    lines = [", ".join([count, f"{round(layout.duration_s, 2):g} s", *filter(None, facts)])]
    for section in layout.sections:
        prototype = layout.prototype_of(section)
        repeat = f"{layout.variation_of(section)} {prototype.id}" if prototype else ""
        instruments = ", ".join(dict.fromkeys(role.instrument for role in section.roles))
        times = f"{section.start_s:7.2f} {section.end_s:7.2f}"
        lines.append(f"  {section.id:<4}{times}  {section.label:<11}{repeat:<15}{instruments}")
    for kind, is_sting in (("hits", False), ("sting", True)):
        if at := [clock(each.time_s) for each in accents(layout) if each.is_sting == is_sting]:
            lines.append(f"  {kind} at {', '.join(at)}")
    return "\n".join(lines)
