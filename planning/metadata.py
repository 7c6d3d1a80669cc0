"""The tempi, lengths, keys and metres that the LM may choose from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import TypeVar

from ..errors import MusicLayoutError
from ..layout import KEYS, bar_seconds, beats_per_bar, parse_key
from ..layout.time import COMMON_TIME, MAX_BPM, MAX_GENERATION_S, MIN_BPM, MIN_GENERATION_S
from ..models.interface import PlanWriter
from .constraints import Request
from .form import PACES, Form
from .prompt.lyrics import LyricBlock

Option = TypeVar("Option")

METRES = (COMMON_TIME, "3/4", "6/8")
ON_THE_BAR = 0.1  # a span this close to a whole number of bars counts as fitting
_SLOWEST_BPM, _FASTEST_BPM = 60, 180
_BPM_BAND = 4
_MIN_TEMPO_OPTIONS = 4
_SHORTEST_FREE_S, _LONGEST_FREE_S = 30, 240
_AFTER_LAST_EVENT_S = 12
_SHORTEST_FORM_PART_S = 10
_MAX_BLOCKS = 100


def prefer(options: Sequence[Option], is_better: Callable[[Option], object]) -> list[Option]:
    """The better options, or all of them if none is."""
    return [option for option in options if is_better(option)] or list(options)


def misfit(spans_s: Sequence[float], bpm: float, time_signature: str) -> float:
    """The mean distance of the spans from a whole number of bars, in bars."""
    bar_s = bar_seconds(bpm, time_signature)
    return sum(abs(span_s / bar_s - max(1, round(span_s / bar_s))) for span_s in spans_s) / max(1, len(spans_s))


def fitting_tempi(spans_s: Sequence[float], time_signature: str) -> list[float]:
    """Tempi from slow to fast that make the spans whole bars, as nearly as still leaves the LM a choice."""
    tempi = {float(bpm) for bpm in range(_SLOWEST_BPM, _FASTEST_BPM + 1)}
    if not spans_s:
        return sorted(tempi)[::2]
    for span_s in sorted(set(spans_s))[-4:]:
        step = 60 * beats_per_bar(time_signature) / span_s
        tempi |= {round(n * step, 2) for n in range(int(_SLOWEST_BPM / step) + 1, int(_FASTEST_BPM / step) + 1)}
    errors = {bpm: round(misfit(spans_s, bpm, time_signature), 2) for bpm in tempi}
    bands = groupby(sorted(tempi), lambda bpm: round(bpm / _BPM_BAND))
    best = [min(band, key=lambda bpm: (errors[bpm], bpm % 1 > 0)) for _, band in bands]
    tolerance = max(ON_THE_BAR / len(spans_s), sorted(errors[bpm] for bpm in best)[_MIN_TEMPO_OPTIONS - 1])
    return [bpm for bpm in best if errors[bpm] <= tolerance]


def key_options(request: Request) -> list[str]:
    return [request.key] if request.key else [key for key in KEYS if request.minor in (None, parse_key(key).minor)]


@dataclass(frozen=True)
class Metadata:
    bpm: float
    key: str
    time_signature: str
    form: Form


class MetadataOptions:
    """Offers only values that leave a song which meets the request. It refuses a request that leaves none."""

    def __init__(self, request: Request, blocks: Sequence[LyricBlock]) -> None:
        """`blocks` are the lyrics. Without any, the request's form stands in for them."""
        self.request = _with_implied_values(request)
        self.blocks = blocks or [LyricBlock(part.label, ()) for part in request.form]
        self._check_lyrics()
        self._metres = [self.request.time_signature] if self.request.time_signature else list(METRES)
        self._lengths_s = self._free_lengths_s()
        for pace in PACES:
            self._pace = pace
            for tempi in self._tempo_lists():
                self._tempi = [bpm for bpm in tempi if self._is_possible(bpm, self._lengths_at(bpm)[-1])]
                if self._tempi:
                    return
        raise MusicLayoutError(self._why_impossible())

    def choose(self, writer: PlanWriter) -> Metadata:
        bpm = writer.choose("bpm", self._tempi)
        length_s = writer.choose("duration", [s for s in self._lengths_at(bpm) if self._is_possible(bpm, s)])
        key = writer.choose("key", key_options(self.request))
        forms = {metre: self._form(bpm, length_s, metre) for metre in self._metres}
        metre = writer.choose("time_signature", [metre for metre, form in forms.items() if form.is_possible])
        return Metadata(bpm, key, metre, forms[metre])

    def _tempo_lists(self) -> list[list[float]]:
        """The tempi to offer, then those to fall back on."""
        if self.request.bpm:
            return [[self.request.bpm]]
        fixed_s = sorted({0, self.request.duration_s or 0, *(event.time_s for event in self.request.events)})
        spans_s = [end_s - start_s for start_s, end_s in pairwise(fixed_s)]
        spans_s += [part.length_s for part in self.request.all_parts if part.length_s]
        return [fitting_tempi(spans_s, self._metres[0]), fitting_tempi([], self._metres[0])[::5]]

    def _lengths_at(self, bpm: float) -> list[float]:
        if self.request.duration_s:
            return [self.request.duration_s]
        if self.request.n_bars is not None:
            return [round(self.request.n_bars * bar_seconds(bpm, self._metres[0]), 3)]
        return self._lengths_s

    def _free_lengths_s(self) -> list[float]:
        shortest_s, longest_s = float(_SHORTEST_FREE_S), float(_LONGEST_FREE_S)
        if self.request.form:
            shortest_s = max(shortest_s, _SHORTEST_FORM_PART_S * len(self.blocks))
            longest_s = max(longest_s, 2 * shortest_s)
        elif self.blocks:
            sung_s = sum(PACES[0] * block.min_duration_s or 8 for block in self.blocks)
            shortest_s, longest_s = 1.2 * sung_s + 8, 1.7 * sung_s + 30 + 16 * len(self.request.sections)
        for event in self.request.events:
            shortest_s = max(shortest_s, event.time_s + _AFTER_LAST_EVENT_S)
            longest_s = longest_s + event.time_s if self.blocks else max(longest_s, shortest_s + 30)
            if event.part and event.part.label == "outro":
                shortest_s, longest_s = event.time_s + 8, event.time_s + 20
        shortest_s, longest_s = min(shortest_s, MAX_GENERATION_S), min(longest_s, MAX_GENERATION_S)
        lengths_s = [longest_s]
        while lengths_s[-1] / 1.09 >= shortest_s:
            lengths_s.append(lengths_s[-1] / 1.09)
        return [round(length_s, 3) for length_s in reversed(lengths_s)]

    def _form(self, bpm: float, length_s: float, metre: str) -> Form:
        bar_s = bar_seconds(bpm, metre)
        if self.request.duration_s is None and self.request.n_bars is None:
            last_s = max((event.time_s for event in self.request.events), default=0)
            n_bars = max(1, round((length_s - last_s) / bar_s))
            # Rounding to whole bars stays inside the range that was offered.
            n_bars += last_s + n_bars * bar_s < min(self._lengths_s[0], _SHORTEST_FREE_S)
            n_bars -= n_bars > 1 and last_s + n_bars * bar_s > self._lengths_s[-1]
            length_s = min(round(last_s + n_bars * bar_s, 3), MAX_GENERATION_S)
        return Form(self.request, self.blocks, length_s, bar_s, self._pace)

    def _is_possible(self, bpm: float, length_s: float) -> bool:
        last_s = max((event.time_s for event in self.request.events), default=0)
        is_allowed = last_s < length_s and MIN_GENERATION_S <= length_s <= MAX_GENERATION_S
        return is_allowed and any(self._form(bpm, length_s, metre).is_possible for metre in self._metres)

    def _check_lyrics(self) -> None:
        needed_s = sum(block.min_duration_s for block in self.blocks)
        if needed_s > (length_s := self.request.duration_s or MAX_GENERATION_S):
            raise MusicLayoutError(
                f"The lyrics need at least {needed_s:.0f} s, and about {PACES[0] * needed_s:.0f} s at an easy pace, "
                f"but the song can last only {length_s:g} s. Shorten them or ask for a longer song."
            )
        if len(self.blocks) > _MAX_BLOCKS:
            raise MusicLayoutError(f"The lyrics have {len(self.blocks)} sections. A plan takes at most {_MAX_BLOCKS}.")
        if clash := self.request.banned_labels & {block.label for block in self.blocks}:
            raise MusicLayoutError(f"The request bans the {min(clash)}, but the lyrics have one.")

    def _why_impossible(self) -> str:
        request = self.request
        asked = [*(f"the {part}" for part in request.sections), *map(str, request.events)]
        if self.blocks:
            asked.append(f"the {'form' if request.form else 'lyrics'} ({', '.join(b.label for b in self.blocks)})")
        asked += [f"no {label}" for label in sorted(request.banned_labels)]
        length = f"{request.duration_s:g} s" if request.duration_s else f"{request.n_bars} bars"
        if request.duration_s is None and request.n_bars is None:
            length = f"up to {self._lengths_s[-1]:.0f} s"
        tempo = f" at {request.bpm:g} bpm" if request.bpm else ""
        if not asked:
            return f"Cannot plan {length}{tempo}. Accepted: {MIN_GENERATION_S} to {MAX_GENERATION_S} s, 1,600 bars."
        return (
            f"No song of {length}{tempo} can hold all of this: {'; '.join(asked)}. Change the length or ask for less."
        )


def _with_implied_values(request: Request) -> Request:
    """A sized form gives the length. A length in bars needs a metre now, and with one in seconds fixes the tempo."""
    if request.form and not (request.duration_s or request.n_bars or request.sections):
        bars, lengths_s = [part.n_bars or 0 for part in request.form], [part.length_s or 0 for part in request.form]
        request = replace(
            request, n_bars=sum(bars) if all(bars) else None, duration_s=sum(lengths_s) if all(lengths_s) else None
        )
    if (n_bars := request.n_bars) is None:
        return request
    request = replace(request, time_signature=request.time_signature or COMMON_TIME)
    if request.duration_s is None:
        return request
    bpm = round(n_bars * bar_seconds(1, request.time_signature or COMMON_TIME) / request.duration_s, 2)
    if not MIN_BPM <= bpm <= MAX_BPM or abs((request.bpm or bpm) / bpm - 1) * n_bars > 0.5:
        raise MusicLayoutError(
            f"The prompt asks for both {request.n_bars} bars and {request.duration_s:g} s, which takes {bpm:g} bpm."
        )
    return replace(request, bpm=request.bpm or bpm)
