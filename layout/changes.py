"""Which sections of an edited layout are still those of the old one."""

from collections.abc import Collection

from . import Layout, Section

SAME_LENGTH_S = 1.5e-3  # times that went through a file may have been rounded to the millisecond


def unchanged_sections(old: Layout, new: Layout, named: Collection[str]) -> dict[Section, Section]:
    """The old section for each new one that is neither `named` nor different in anything that a person wrote.

    Ids decide first. What is left is matched by content, since inserting a section renumbers those that have no id.
    """
    if (old.bpm, old.key, old.time_signature) != (new.bpm, new.key, new.time_signature):
        return {}
    matched: dict[Section, Section] = {}
    free = list(old.sections)
    for by_id in (True, False):
        for section in (section for section in new.sections if section not in matched):
            candidates = (before for before in free if not by_id or before.id == section.id)
            if before := next((each for each in candidates if _is_unchanged(old, each, new, section)), None):
                matched[section] = before
                free.remove(before)
    return {section: matched[section] for section in new.sections if section in matched and section.id not in named}


def _is_unchanged(old: Layout, before: Section, new: Layout, after: Section) -> bool:
    """A derived field counts only where it is now written, and says something else than it did."""
    repeated, repeats = (
        prototype and prototype.id for prototype in (old.prototype_of(before), new.prototype_of(after))
    )
    return (
        abs(before.duration_s - after.duration_s) < SAME_LENGTH_S
        and (before.label, set(before.roles)) == (after.label, set(after.roles))
        and (before.prompt.split(), before.lyrics.split()) == (after.prompt.split(), after.lyrics.split())
        and (before.family == after.family or repeated == repeats)
        and (after.variation in (None, old.variation_of(before)) or not (repeated and repeats))
        and after.texture in (None, old.texture_of(before))
        and after.change in (None, old.change_of(before))
        and after.family_role in (None, old.family_role_of(before))
    )
