"""Adding sections to the end of a finished layout."""

from dataclasses import replace

from .form import rewrite_form
from .hits import with_moved_hits
from .region import free_names, listed
from .structure import Layout
from .vocabulary import LABELS, respelled


def extended(layout: Layout, form: str) -> Layout:
    """With the sections of a typed form after its own, but before its outro. A section returns at its old length."""
    *body, last = layout.sections
    has_outro = last.label == "outro" and bool(body)
    entries = listed(form)
    if has_outro and len(entries) > 1 and respelled(entries[-1], LABELS) == "outro":
        entries.pop()
    lengths = {section.label: f"{section.label} {section.duration_s:.6f}s" for section in reversed(layout.sections)}
    typed = ",".join(lengths.get(respelled(entry, LABELS), entry) for entry in entries)
    longer = rewrite_form(replace(layout, sections=tuple(body)) if has_outro else layout, "", typed)
    n_kept = len(layout.sections) - has_outro
    ids = free_names("s", {section.id for section in layout.sections})
    sections = [*longer.sections[:n_kept], *(replace(each, id=next(ids)) for each in longer.sections[n_kept:])]
    if has_outro:
        later_s = longer.duration_s - body[-1].end_s
        sections.append(replace(last, start_s=last.start_s + later_s, end_s=last.end_s + later_s))
    return with_moved_hits(layout, replace(longer, sections=tuple(sections)))
