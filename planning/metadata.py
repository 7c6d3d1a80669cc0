"""The tempi, lengths, keys and metres that the LM may choose from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from ..layout import KEYS, bar_seconds, beats_per_bar, parse_key
from ..layout.time import COMMON_TIME, MAX_BPM, MAX_GENERATION_S, MIN_BPM, MIN_GENERATION_S
from ..models.interface import PlanWriter
from .form import Form, Leeway
from .picture.spotting import Spotting
from .request import Request
from .script import FRAME_S, Script, natural_s
from .steady import steadiest

METRES = (COMMON_TIME, "3/4", "6/8")
ON_THE_BAR = 0.1  # a span this close to a whole number of bars counts as fitting
_TEMPI = (60, 180)
_BPM_BAND = 4
_MIN_TEMPO_OPTIONS = 4
_SHORTEST_FREE_S, _LONGEST_FREE_S = 30, 240
_AFTER_LAST_TIME_S = 12
_SHORTEST_PART_S = 10
_AFTER_STING_S, _AFTER_LAST_HIT_S = 3, 4


def misfit(spans_s: Sequence[float], bpm: float, time_signature: str) -> float:
    """The mean distance of the spans from a whole number of bars, in bars."""
    bar_s = bar_seconds(bpm, time_signature)
    return sum(abs(span_s / bar_s - max(1, round(span_s / bar_s))) for span_s in spans_s) / max(1, len(spans_s))


def fitting_tempi(
    spans_s: Sequence[float], time_signature: str, limits: tuple[float, float] | None = None
) -> list[float]:
    """Tempi from slow to fast that make the spans whole bars, as nearly as still leaves the LM a choice."""
    slowest, fastest = limits or _TEMPI
    tempi = {float(bpm) for bpm in range(math.ceil(slowest), int(fastest) + 1)} | {float(slowest)}
    if not spans_s:
        return sorted(tempi)[::2]
    for span_s in sorted(set(spans_s))[-4:]:
        step = 60 * beats_per_bar(time_signature) / span_s
        tempi |= {round(n * step, 2) for n in range(int(slowest / step) + 1, int(fastest / step) + 1)}
    errors = {bpm: round(misfit(spans_s, bpm, time_signature), 2) for bpm in tempi}
    bands = groupby(sorted(tempi), lambda bpm: round(bpm / _BPM_BAND))
    best = [min(band, key=lambda bpm: (errors[bpm], bpm % 1 > 0)) for _, band in bands]
    tolerance = max(ON_THE_BAR / len(spans_s), sorted(errors[bpm] for bpm in best)[:_MIN_TEMPO_OPTIONS][-1])
    return [bpm for bpm in best if errors[bpm] <= tolerance]


def key_options(request: Request) -> list[str]:
    minor = request.settings.get("minor")
    return [request.key] if request.key else [key for key in KEYS if minor in (None, parse_key(key).minor)]


@dataclass(frozen=True)
class Metadata:
    bpm: float
    key: str
    time_signature: str
    form: Form

    def dictated(self, writer: PlanWriter) -> "Metadata":
        """Have another writer read these values, with no choice."""
        writer.choose("bpm", [self.bpm])
        writer.choose("duration", [self.form.duration_s])
        writer.choose("key", [self.key])
        writer.choose("time_signature", [self.time_signature])
        return self


class MetadataOptions:
    """Offers only values that leave a song which meets the request."""

    def __init__(self, request: Request) -> None:
        self.request, self.script = request, Script(request)
        self._duration_s: float | None = request.duration_s
        self._n_bars: int | None = request.settings.get("n_bars")
        is_sized = self.script.is_whole and all(part.n_bars or part.length_s for part in self.script.parts)
        self._is_sum = is_sized and not (self._duration_s or self._n_bars or self.script.timed)
        if not (self._duration_s or self._n_bars):
            self._duration_s = self.script.end_s
        if request.sting_s and not (self._duration_s or self._n_bars or self._is_sum):
            self._duration_s = min(request.sting_s + _AFTER_STING_S, MAX_GENERATION_S)
        # A length in bars needs its metre now, and so do bar lines on cuts.
        is_settled = request.time_signature or self._n_bars or self._is_sum or request.scene.footage or request.hits
        self._metres = [request.time_signature or COMMON_TIME] if is_settled else list(METRES)

    @cached_property
    def leeway(self) -> Leeway | None:
        """The least that the request needs, or None if no song can meet it."""
        for leeway in Leeway:
            if any(self._suits(bpm, leeway) for tempi in self._tempo_lists for bpm in tempi[:: len(tempi) // 8 + 1]):
                return leeway
        return None

    @cached_property
    def spotting(self) -> Spotting:
        return Spotting(self.request, self.script.times_s, self._metres[0])

    def tempi(self) -> list[float]:
        return next(
            filter(None, ([bpm for bpm in tempi if self._suits(bpm, self._leeway)] for tempi in self._tempo_lists))
        )

    def choose(self, writer: PlanWriter, liked_bpm: float | None = None) -> Metadata:
        """Given the tempo that the style likes, the tempo is the one near it that fits the cuts and the hits."""
        leeway, tempi = self._leeway, self.tempi()
        if liked_bpm and len(tempi) > 1:
            fitting = (fit.bpm for fit in self.spotting.fits(liked_bpm) if self._suits(fit.bpm, leeway))
            tempi = [next(fitting, liked_bpm)]
        bpm = writer.choose("bpm", tempi)
        length_s = writer.choose("duration", [s for s in self._lengths_at(bpm) if self._fits(bpm, s, leeway)])
        key = writer.choose("key", key_options(self.request))
        # Lyrics and a given order have their own proportions. Their cuts carry hits instead.
        starts_s = self.spotting.fit(bpm).starts_s if self.spotting and not self.script.is_whole else ()
        forms: dict[str, Form] = {}
        for fixed_s in dict.fromkeys((starts_s, ())):
            tried = {metre: self._form(bpm, length_s, metre, leeway, fixed_s) for metre in self._metres}
            forms = forms or {metre: form for metre, form in tried.items() if form.is_possible}
        metre = writer.choose("time_signature", list(forms))
        return Metadata(bpm, key, metre, forms[metre])

    @property
    def _leeway(self) -> Leeway:
        return Leeway.ANY if self.leeway is None else self.leeway

    @cached_property
    def _tempo_lists(self) -> list[list[float]]:
        """The tempi to offer, then those to fall back on."""
        asked, limits, metre = self.request.bpm, self.request.settings.get("tempi"), self._metres[0]
        if self._n_bars and self._duration_s:
            bpm = round(self._n_bars * bar_seconds(1, metre) / self._duration_s, 2)
            agrees = MIN_BPM <= bpm <= MAX_BPM and abs((asked or bpm) / bpm - 1) * self._n_bars <= 0.5
            return [[asked or bpm]] if agrees else []
        if asked:
            return [[asked]]
        spans_s = [b - a for a, b in pairwise(sorted({*self.script.times_s, self._duration_s or 0}))]
        spans_s += [part.length_s for part in self.script.parts if part.length_s and part.start_s is None]
        inner_s = [b - a for a, b in pairwise(self.script.times_s)]
        any_tempo = fitting_tempi([], metre, limits)
        if self.spotting:
            return [any_tempo]
        return [steadiest(fitting_tempi(spans_s, metre, limits), inner_s), any_tempo]

    def _lengths_at(self, bpm: float) -> list[float]:
        if self._duration_s:
            return [self._duration_s]
        bar_s = bar_seconds(bpm, self._metres[0])
        if self._is_sum:
            return [round(sum(part.length_s or bar_s * (part.n_bars or 0) for part in self.script.parts), 3)]
        if self._n_bars is not None:
            return [round(self._n_bars * bar_s, 3)]
        return self._free_lengths_s

    @cached_property
    def _free_lengths_s(self) -> list[float]:
        script, last_s = self.script, self.script.times_s[-1]
        parts = script.parts[max((n for n, part in enumerate(script.parts) if part.start_s is not None), default=0) :]
        begun_s = (parts[0].start_s or 0) if parts else 0
        if script.is_lyrics:
            n_frames = script.lacks("outro") + (script.lacks("intro") and not begun_s)
            sung_s = begun_s + sum(map(natural_s, parts)) + FRAME_S * n_frames
            spread = 0.02 if begun_s else 0.12
            shortest_s, longest_s = (1 - spread / 2) * sung_s, (1 + spread) * sung_s
        else:
            least_s = sum(part.length_s or 2 * (part.n_bars or 0) or _SHORTEST_PART_S for part in parts)
            shortest_s = max(_SHORTEST_FREE_S, begun_s + least_s)
            longest_s = shortest_s + 20 * len(parts) if script.is_whole else max(_LONGEST_FREE_S, 1.5 * shortest_s)
        if last_s and last_s + _AFTER_LAST_TIME_S > shortest_s and not begun_s:
            shortest_s = last_s + _AFTER_LAST_TIME_S
            longest_s = max(longest_s + last_s if script.is_lyrics else longest_s, shortest_s + 30)
        if hits := self.request.hits:
            shortest_s = max(shortest_s, hits[-1].time_s + _AFTER_LAST_HIT_S)
            longest_s = max(longest_s, shortest_s)
        if (markers := self.request.scene.markers) and not script.is_whole:  # they span the picture
            shortest_s = max(last_s, max(markers).time_s, *(hit.time_s for hit in hits)) + _AFTER_LAST_HIT_S
            longest_s = shortest_s + _AFTER_LAST_TIME_S
        for part in script.timed:
            if part.label == "outro":
                shortest_s, longest_s = (last_s, last_s) if part.length_s else (last_s + 8, last_s + 20)
        shortest_s, longest_s = min(shortest_s, MAX_GENERATION_S), min(longest_s, MAX_GENERATION_S)
        lengths_s = [longest_s]
        while lengths_s[-1] / 1.09 >= shortest_s:
            lengths_s.append(lengths_s[-1] / 1.09)
        return [round(length_s, 3) for length_s in reversed(lengths_s)]

    def _form(self, bpm: float, length_s: float, metre: str, leeway: Leeway, starts_s: Sequence[float] = ()) -> Form:
        bar_s, last_s = bar_seconds(bpm, metre), max((self.script.times_s[-1], *starts_s))
        if self._duration_s is None and self._n_bars is None and not self._is_sum and length_s > last_s:
            n_bars = max(1, round((length_s - last_s) / bar_s))
            # Rounding to whole bars stays inside the range that was offered.
            n_bars += last_s + n_bars * bar_s < min(self._free_lengths_s[0], _SHORTEST_FREE_S)
            n_bars -= n_bars > 1 and last_s + n_bars * bar_s > self._free_lengths_s[-1]
            length_s = min(round(last_s + n_bars * bar_s, 3), MAX_GENERATION_S)
        return Form(self.script, length_s, bpm, metre, leeway, starts_s)

    def _suits(self, bpm: float, leeway: Leeway) -> bool:
        lengths_s = self._lengths_at(bpm)
        return any(self._fits(bpm, length_s, leeway) for length_s in {lengths_s[-1], lengths_s[len(lengths_s) // 3]})

    def _fits(self, bpm: float, length_s: float, leeway: Leeway) -> bool:
        is_allowed = MIN_GENERATION_S <= length_s <= MAX_GENERATION_S
        return is_allowed and any(self._form(bpm, length_s, metre, leeway).is_possible for metre in self._metres)
