"""Random layouts unlike those of the corpus: any label, any instruments, any length."""

import random
from collections.abc import Sequence
from dataclasses import replace

from ...layout import DENSITIES, ENERGIES, INSTRUMENTS, KEYS, LABELS, REGISTERS, Layout, Role, Section

PROMPTS = (
    "upbeat pop",
    "heavy rock",
    "dark techno",
    "calm ambient",
    "epic orchestral",
    "sad piano ballad",
    "playful game music",
    "",
)
_NOT_DRUMS = [instrument for instrument in INSTRUMENTS if instrument != "drums"]


def random_role(rng: random.Random, instrument: str) -> Role:
    return Role(instrument, rng.choice(REGISTERS), rng.choice(DENSITIES), rng.choice(ENERGIES))


def _random_roles(rng: random.Random) -> tuple[Role, ...]:
    instruments = rng.sample(_NOT_DRUMS, rng.randint(1, 4)) + ["drums"] * (rng.random() < 0.5)
    return tuple(random_role(rng, instrument) for instrument in instruments)


def random_layout(seed: int) -> tuple[str, Layout]:
    """A prompt and a layout: s0, then three unrelated sections, then a `same` repeat of s0, then one more.

    s1 has the label, roles and length of s0 but is not of its family, so only the notes tell the repeat's source.
    """
    rng = random.Random(seed)
    drafts = [(rng.choice(LABELS), _random_roles(rng), rng.uniform(6, 12)) for _ in range(4)]
    drafts = [drafts[0], *drafts[:-1], drafts[0], drafts[-1]]
    sections, start_s = [], 0.0
    for index, (label, roles, duration_s) in enumerate(drafts):
        sections.append(Section(f"s{index}", start_s, start_s + duration_s, label, roles))
        start_s += duration_s
    sections[0] = replace(sections[0], family="a")
    sections[-2] = replace(sections[-2], family="a", variation="same")
    metre = rng.choice(("4/4", "4/4", "4/4", "3/4"))
    return rng.choice(PROMPTS), Layout(tuple(sections), rng.randint(70, 160), rng.choice(KEYS), metre)


def with_roles(layout: Layout, **roles_by_id: Sequence[Role]) -> Layout:
    sections = (
        replace(section, roles=tuple(roles_by_id.get(section.id, section.roles))) for section in layout.sections
    )
    return replace(layout, sections=tuple(sections))
