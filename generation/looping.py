"""Loops. The song is made with its own opening after its end, so the seam is a downbeat like any other."""

import logging
import math
from dataclasses import replace

from ..layout import Marker, SettledLayout, bar_seconds
from ..layout.errors import LayoutError
from ..layout.hits import accents
from ..layout.structure import MAX_MARKERS
from ..layout.time import MAX_GENERATION_S, MIN_GENERATION_S

log = logging.getLogger(__name__)
_MIN_OVERHANG_S = 4.0


def in_whole_bars(layout: SettledLayout) -> SettledLayout:
    """Move the end to the nearest bar line that leaves a last section, and a length that can be made."""
    bar_s, last = bar_seconds(layout.bpm, layout.time_signature), layout.sections[-1]
    fewest = max((last.start_s + bar_s / 4) // bar_s + 1, math.ceil(MIN_GENERATION_S / bar_s))
    most = (MAX_GENERATION_S + 1e-6) // bar_s
    if fewest > most:
        raise LayoutError(
            f"a loop is a whole number of bars, and the last bar line within {MAX_GENERATION_S} s is at "
            f"{most * bar_s:.3f} s. Start this section earlier, or remove it.",
            last.id,
        )
    end_s = min(min(max(round(last.end_s / bar_s), fewest), most) * bar_s, MAX_GENERATION_S)
    if abs(end_s - last.end_s) > 5e-4:
        log.warning("A loop is a whole number of bars, so this one lasts %.3f s, not %.3f s.", end_s, last.end_s)
    return replace(layout, sections=(*layout.sections[:-1], replace(last, end_s=end_s)))


def played_layout(layout: SettledLayout, loop: bool) -> SettledLayout:
    """What the networks see. A loop is followed by its first section, or by as many bars as the crossfade needs."""
    if not loop:
        return layout
    bar_s, first = bar_seconds(layout.bpm, layout.time_signature), layout.sections[0]
    start_s = layout.duration_s + first.start_s
    end_s = start_s + min(first.duration_s, (_MIN_OVERHANG_S // bar_s + 1) * bar_s)
    taken = {section.id for section in layout.sections}
    name = next(name for name in (f"loop{n}" for n in range(len(taken) + 1)) if name not in taken)
    overhang = replace(first, id=name, start_s=start_s, end_s=end_s, variation="same" if first.family else None)
    hits_s = [accent.time_s for accent in accents(layout)]  # a sting ends nothing here, and is one of them
    hits_s += [layout.duration_s + time_s for time_s in hits_s if layout.duration_s + time_s < end_s]
    hits = tuple(map(Marker, hits_s[:MAX_MARKERS]))
    return replace(layout, sections=(*layout.sections, overhang), hits=hits, sting_s=None)
