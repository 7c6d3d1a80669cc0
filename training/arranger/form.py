"""Drafts the layout of a piece: its form, its band, and who plays how hard in each section."""

import random
from dataclasses import replace

from ...layout import (
    DENSITIES,
    ENERGIES,
    INSTRUMENTS,
    KEYS,
    LABELS,
    REGISTERS,
    Layout,
    Role,
    Section,
    bar_seconds,
    parse_key,
)
from .styles import Mood, Seat, Style, common, weighted

_Step = tuple[str, float]  # a label and its length in bars


def draft_layout(style: Style, mood: Mood, guests: list[str], rng: random.Random) -> Layout:
    """`guests` are instruments that join the style's own band."""
    slowest, fastest = style.bpm
    bpm = round(slowest + (fastest - slowest) * min(1, max(0, rng.gauss(mood.tempo, 0.17))))
    if rng.random() < 0.04:  # people ask for any style at any tempo
        bpm = rng.randint(50, 190)
    minor = rng.random() < mood.minor
    key = rng.choice([key for key in KEYS if parse_key(key).minor == minor])
    time_signature = weighted(rng, style.metres)
    bar_s = bar_seconds(bpm, time_signature)
    duration_s = weighted(rng, {rng.uniform(6, 40): 20, rng.uniform(40, 130): 52, rng.uniform(130, 260): 26, 480: 1})
    steps = _draft_form(style, max(2, round(duration_s / bar_s)), rng)

    band = [(seat, weighted(rng, seat.choices)) for seat in style.ensemble if rng.random() < seat.chance]
    band += [(Seat(chance=1, enters=rng.uniform(0, 0.5), choices={}), f"{guest}:mid") for guest in guests]

    sections: list[Section] = []
    prototypes: dict[str, Section] = {}
    start_s = 0.0
    for index, (label, bars) in enumerate(steps):
        intensity = common().intensity[label] + style.intensity + mood.intensity + rng.gauss(0, 0.04)
        section = Section(
            f"s{index}", start_s, start_s + bars * bar_s, label, _draft_roles(band, label, intensity, rng)
        )
        section = _join_family(section, prototypes, band, intensity, rng)
        sections.append(section)
        start_s = section.end_s
    return Layout(tuple(sections), bpm, key, time_signature)


def _draft_form(style: Style, n_bars: int, rng: random.Random) -> list[_Step]:
    def pick(candidates: list[tuple[str, float, list[int]]]) -> list[_Step]:
        return [(label, rng.choice(lengths)) for label, chance, lengths in candidates if rng.random() < chance]

    cycle, middle = pick(style.form.cycle), pick(style.form.middle)
    intro, outro = rng.choice(style.form.ends), rng.choice(style.form.ends)
    if n_bars < 28:  # a short cue gets to its point sooner
        cycle = [(label, min(bars, 4)) for label, bars in cycle[-3:]]
        intro = outro = 2
    if n_bars < 8:
        return [(rng.choice(cycle)[0], n_bars)]
    climax = [step for step in cycle if step[0] == "chorus"] or cycle[:1]
    cycle_bars = sum(bars for _, bars in cycle)
    room = n_bars - intro - outro
    body = cycle * (2 if room > 2.4 * cycle_bars else 1)
    while sum(bars for _, bars in body) < room:
        body += [*middle, *climax, *(cycle if room > 4 * cycle_bars else [])]
    steps: list[_Step] = [("intro", intro)]
    for label, bars in body:
        if room >= 3:
            steps.append((label, min(bars, room)))
            room -= int(bars)
    return [*steps, ("outro", outro + max(0, room))]


def _draft_roles(band: list[tuple[Seat, str]], label: str, intensity: float, rng: random.Random) -> tuple[Role, ...]:
    playing = [
        (seat, player)
        for seat, player in band
        if intensity + rng.gauss(0, 0.04) >= seat.enters and (not seat.only or label in seat.only)
    ]
    roles = []
    for seat, player in playing or band[:1]:
        instrument, register = player.split(":")
        soloist = label == "solo" and (register == "high" or instrument in ("sax", "synth_lead", "woodwind", "brass"))
        density = "dense" if soloist else _level(DENSITIES, intensity + seat.busy + rng.gauss(-0.03, 0.11))
        roles.append(Role(instrument, register, density, _level(ENERGIES, intensity + rng.gauss(0, 0.04))))
    return in_plan_order(roles)


def _level(scale: tuple[str, ...], intensity: float) -> str:
    return scale[(intensity > 0.36) + (intensity > 0.74)]


def _join_family(
    section: Section, prototypes: dict[str, Section], band: list[tuple[Seat, str]], intensity: float, rng: random.Random
) -> Section:
    """A label that comes back brings its material back. The outro often recalls the intro."""
    source = "intro" if section.label == "outro" and rng.random() < 0.6 else section.label
    if source not in prototypes:
        prototypes[section.label] = replace(section, family=f"fam_{len(prototypes)}")
        return prototypes[section.label]
    prototype = prototypes[source]
    variation = weighted(rng, {"same": 5, "light_var": 4, "strong_var": 1.5})
    roles = prototype.roles if variation == "same" else _draft_roles(band, section.label, intensity + 0.08, rng)
    return replace(section, family=prototype.family, variation=variation, roles=roles)


def in_plan_order(roles: list[Role]) -> tuple[Role, ...]:
    """The order in which the planner offers roles, each instrument and register once."""
    unique = {(INSTRUMENTS.index(role.instrument), REGISTERS.index(role.register)): role for role in roles}
    return tuple(unique[place] for place in sorted(unique))


def edit_freely(layout: Layout, rng: random.Random) -> Layout:
    """The layout as a person might rewrite it: any label, any roles, any length, repeats and rests."""
    beat_s = 60 / layout.settled().bpm
    boldness = rng.random()
    sections: list[Section] = []
    start_s = 0.0
    for section in layout.sections:
        if rng.random() < 0.04:
            start_s += rng.randint(1, 8) * beat_s
        duration_s = rng.randint(2, 44) * beat_s if rng.random() < 0.6 * boldness else section.duration_s
        roles = [role for role in section.roles if rng.random() > 0.7 * boldness]
        roles = [_random_role(rng, role.instrument) if rng.random() < boldness else role for role in roles]
        guests = rng.randint(0 if roles else 1, 1 + round(2 * boldness))
        roles += [_random_role(rng, rng.choice((*INSTRUMENTS, *["drums", "bass"] * 3))) for _ in range(guests)]
        label = rng.choice(LABELS) if rng.random() < 0.4 * boldness else section.label
        sections.append(
            replace(section, start_s=start_s, end_s=start_s + duration_s, label=label, roles=in_plan_order(roles))
        )
        start_s += duration_s
        if rng.random() < 0.12:
            again = replace(sections[-1], id=f"{section.id}b", variation=rng.choice(("same", "light_var")))
            sections.append(replace(again, start_s=start_s, end_s=start_s + duration_s))
            start_s += duration_s
    return replace(layout, sections=tuple(sections))


def _random_role(rng: random.Random, instrument: str) -> Role:
    return Role(instrument, rng.choice(REGISTERS), rng.choice(DENSITIES), rng.choice(ENERGIES))
