"""The corpus: an endless, repeatable sequence of pieces, each with an exact layout and a caption."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...layout import INSTRUMENTS, LABELS, Layout, Section
from ...models.mini.grid import BeatGrid
from ...models.mini.score import Score, Sketch
from ...models.wording import DENSITY_WORDS, INSTRUMENT_NAMES, label_name
from .form import draft_layout, edit_freely
from .performance import perform
from .sketch import Arranger
from .styles import common, styles, weighted

_RIVAL_MANNERS = ({"staccato", "legato"}, {"gentle", "fierce"}, {"swung", "lilting", "straight"})


@dataclass(frozen=True)
class Piece:
    name: str
    style: str
    manners: frozenset[str]
    character: str  # the caption's words for style, mood, tempo and manner
    caption: str
    layout: Layout

    @cached_property
    def grid(self) -> BeatGrid:
        return BeatGrid(self.layout)

    @cached_property
    def sketch(self) -> Sketch:
        return Arranger(self.grid, styles()[self.style], random.Random(f"notes of {self.name}")).sketch()

    @cached_property
    def score(self) -> Score:
        prompts = [span.section.prompt if span.section else "" for span in self.grid.spans]
        manners = [_overruled(self.manners, _manners_in(prompt)) for prompt in prompts]
        rng = np.random.default_rng(list(self.name.encode()))
        return perform(self.sketch, self.grid, styles()[self.style].timbre, list(manners), rng)


def draft_piece(name: str, edited_share: float = 0.0) -> Piece:
    """The piece that `name` seeds. A share of pieces have their layouts rewritten, as a person's might be.

    Half as many play a layout that another style drafted, so that the caption decides the style, and not the band.
    """
    rng = random.Random(name)
    style_name = rng.choice(list(styles()))
    style = styles()[style_name]
    mood = common().moods[weighted(rng, style.moods)]
    guests = [rng.choice(INSTRUMENTS)] * (rng.random() < 0.15)  # so that every instrument is heard in every style
    borrows_a_layout = rng.random() < edited_share / 2
    layout = draft_layout(rng.choice(list(styles().values())) if borrows_a_layout else style, mood, guests, rng)
    if rng.random() < edited_share:
        layout = edit_freely(layout, rng)
    layout = replace(layout, sections=tuple(_maybe_with_prompt(section, rng) for section in layout.sections))

    manners = set(style.manners)
    words = []
    if rng.random() < 0.8:  # a mood's manners are heard only where the caption names it
        words += rng.sample(mood.words, rng.choice((1, 1, 2)))
        manners = _overruled(manners, mood.manners)
    if rng.random() < 0.3:
        words.append(_manner_word(rng))
        manners = _overruled(manners, _manners_in(words[-1]))
    place_in_range = (layout.settled().bpm - style.bpm[0]) / (style.bpm[1] - style.bpm[0])
    if abs(place_in_range - 0.5) > 0.25 and rng.random() < 0.35:
        words.append(rng.choice(common().tempo_words["fast" if place_in_range > 0.5 else "slow"]))
    if borrows_a_layout or rng.random() < 0.9:
        words += [style.words[0]] if rng.random() < 0.25 else rng.sample(style.words, rng.choice((1, 1, 1, 2)))
    character = " ".join(words)
    instruments = instrument_names(layout.sections)
    featured = rng.sample(instruments, min(len(instruments), rng.choice((0, 0, 1, 2, 3))))
    featured += [INSTRUMENT_NAMES[guest] for guest in guests if INSTRUMENT_NAMES[guest] not in featured]
    if rng.random() < 0.25:
        section = rng.choice(layout.sections)
        featured.append(rng.choice((label_name(section.label), DENSITY_WORDS.get(section.roles[0].density, ""))))
    return Piece(name, style_name, frozenset(manners), character, ", ".join([character, *featured]), layout)


def instrument_names(sections: Sequence[Section]) -> list[str]:
    return list(dict.fromkeys(INSTRUMENT_NAMES[role.instrument] for section in sections for role in section.roles))


def caption_phrases() -> list[str]:
    """Everything that a caption or a section tag can say."""
    groups = [
        *(style.words for style in styles().values()),
        *(mood.words for mood in common().moods.values()),
        *common().manners.values(),
        *common().tempo_words.values(),
        list(INSTRUMENT_NAMES.values()),
        list(DENSITY_WORDS.values()),
        [label_name(label) for label in LABELS],
    ]
    return [phrase for group in groups for phrase in group]


def _overruled(manners: Collection[str], by: Collection[str]) -> set[str]:
    """Both sets, less those of `manners` that contradict one of `by`."""
    return set(manners).difference(*(group for group in _RIVAL_MANNERS if group.intersection(by))).union(by)


def _manner_word(rng: random.Random) -> str:
    return rng.choice(rng.choice(list(common().manners.values())))


def _manners_in(text: str) -> frozenset[str]:
    return frozenset(manner for manner, words in common().manners.items() if text in words)


def _maybe_with_prompt(section: Section, rng: random.Random) -> Section:
    return replace(section, prompt=_manner_word(rng)) if rng.random() < 0.06 else section
