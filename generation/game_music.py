"""What a game needs of one theme: layers, an intro and an outro around its loop, and stingers."""

import math
from dataclasses import replace

from ..layout import Layout, Section, bar_seconds
from ..layout.changes import SAME_LENGTH_S, Source
from ..layout.derive import mean_energy
from ..layout.hits import with_moved_hits
from ..layout.intensity import MAX_LAYERS, calmer, intensities
from ..layout.region import free_names
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .loop_region import with_region
from .redo import remake
from .revision import Revision, sounding_as_before, with_ending_at_the_end
from .settings import check_duration, check_range, take_seeds
from .take import Take

MAX_INTRO_BARS, MAX_STINGERS = 16, 16
_OUTRO_BARS = 4
_STINGER_RING_S = 1.5  # at least


def layers(model: Model, take: Take, count: int = 3, *, seed: int = 0, progress: Progress = no_progress) -> list[Take]:
    """The take at `count` intensities, calmest first, with its length, chords and loop points, and under one gain."""
    check_range("layers", count, 1, MAX_LAYERS)
    made: list[Take] = []
    ladder = intensities(take.layout, count)
    for place, layout in enumerate(ladder):
        if layout == take.layout:
            made.append(take)
            continue
        # Each stronger layer grows from the one below, so that the parts that they have added stay the same.
        base = made[-1] if place > ladder.index(take.layout) else take
        pairs = zip(layout.sections, base.layout.sections, strict=True)
        sources = {section: Source(before, 0, before.duration_s) for section, before in pairs}
        revision = Revision(base.layout, layout, take.codes.conditions, take.codes.settings.loop, sources)
        made += remake(model, base, revision, take_seeds(seed, 1), progress)
    gain = min(layer.gain for layer in made)
    return [replace(layer, waveform=layer.waveform * (gain / layer.gain), gain=gain) for layer in made]


def with_intro_and_outro(
    model: Model, take: Take, intro_bars: int = 4, *, seed: int = 0, progress: Progress = no_progress
) -> Take:
    """The take as a loop region, after an intro and before an outro. One that is no loop keeps those that it has.

    A new intro is the region's last bars, which lead into its first, played softly. A new outro opens as it does.
    """
    check_range("intro_bars", intro_bars, 1, MAX_INTRO_BARS)
    old, bar_s = take.layout, bar_seconds(take.layout.bpm, take.layout.time_signature)
    body, ids = list(old.sections), free_names("s", {section.id for section in old.sections})
    has_intro, has_outro = (
        not take.codes.settings.loop and len(body) > 1 and body[end].label == label and body.pop(end)
        for end, label in ((0, "intro"), (-1, "outro"))
    )
    first, last = body[0], body[-1]
    intro_s = 0 if has_intro else intro_bars * bar_s
    sources = {
        replace(each, start_s=each.start_s + intro_s, end_s=each.end_s + intro_s): Source(each, 0, each.duration_s)
        for each in old.sections
    }
    if not has_intro:
        intro = Section(next(ids), 0, intro_s, "intro", calmer(last.roles), prompt=last.prompt)
        offset_s = max(0, _whole_bars(last, bar_s) - intro_bars) * bar_s
        sources = {intro: Source(last, offset_s, min(intro_s, last.duration_s - offset_s))} | sources
    if not has_outro:
        start_s, outro_s = old.duration_s + intro_s, _OUTRO_BARS * bar_s
        outro = Section(next(ids), start_s, start_s + outro_s, "outro", calmer(first.roles), prompt=first.prompt)
        sources[outro] = Source(first, 0, min(outro_s, first.duration_s))
    new = with_moved_hits(old, replace(old, sections=tuple(sources))).settled()
    check_duration(new.duration_s)
    lasting = with_ending_at_the_end(take, new, sources, loop=False)
    revision = Revision(old, new, take.codes.conditions, False, lasting, sounding_as_before(old, new, lasting))
    (framed,) = remake(model, replace(take, loop_sections=None), revision, take_seeds(seed, 1), progress)
    return with_region(model, framed, first.id, last.id, progress)


def stingers(
    model: Model, take: Take, count: int = 3, *, seed: int = 0, progress: Progress = no_progress
) -> list[Take]:
    """Short pieces in the take's key and tempo. Each plays another bar of its fullest section, then a closing chord."""
    check_range("stingers", count, 1, MAX_STINGERS)
    old, bar_s = take.layout, bar_seconds(take.layout.bpm, take.layout.time_signature)
    fullest = max(old.sections, key=lambda section: (len(section.roles), mean_energy(section), section.duration_s))
    # The last bar of a phrase comes first, since it is written to lead somewhere.
    bars = sorted(range(max(1, _whole_bars(fullest, bar_s))), key=lambda bar: (bar // 4, (bar + 1) % 4))
    end_s = bar_s * (1 + math.ceil(_STINGER_RING_S / bar_s))
    # Under any other label, the LM often closes on another chord than the tonic.
    section = Section("stinger", 0, end_s, "outro", fullest.roles, prompt=fullest.prompt)
    layout = Layout((section,), old.bpm, old.key, old.time_signature).settled()
    conditions = replace(take.codes.conditions, lyrics="")
    made: list[Take] = []
    for index, each in enumerate(take_seeds(seed, count)):
        source = Source(fullest, bars[index % len(bars)] * bar_s, min(bar_s, fullest.duration_s))
        revision = Revision(old, layout, conditions, False, {section: source})
        made += remake(model, replace(take, loop_sections=None), revision, [each], progress)
    return made


def _whole_bars(section: Section, bar_s: float) -> int:
    return int((section.duration_s + SAME_LENGTH_S) // bar_s)
