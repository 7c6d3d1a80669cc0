"""A layout on `mini`'s time grid, which has one frame a beat."""

from dataclasses import dataclass

from ...layout import Layout, Section, beats_per_bar

MAX_BAR_BEATS = 7
_COMPOUND_METRES = ("6/8", "12/8")  # felt in dotted quarters, though the grid counts quarters


@dataclass(frozen=True)
class Span:
    """A section, or a rest between two. It starts on a downbeat; its last bar may be short."""

    section: Section | None
    start_s: float
    end_s: float
    first_beat: int
    n_beats: int

    @property
    def beat_s(self) -> float:
        return (self.end_s - self.start_s) / self.n_beats

    @property
    def beats(self) -> slice:
        return slice(self.first_beat, self.first_beat + self.n_beats)


class BeatGrid:
    """Gives each section a whole number of beats and bends its tempo by the remainder, so boundaries are exact."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout = layout.settled()
        self.beat_s, bar_beats = 60 / layout.bpm, beats_per_bar(layout.time_signature)
        while bar_beats % 1:  # 7/8 is counted in eighth notes
            self.beat_s, bar_beats = self.beat_s / 2, bar_beats * 2
        self.bar_beats = _felt_bar(int(bar_beats))
        self.compound = layout.time_signature in _COMPOUND_METRES
        self.spans: list[Span] = []
        self.n_beats = 0
        reached_s = 0.0
        for section in layout.sections:
            if section.start_s - reached_s > self.beat_s / 2:  # a shorter gap is a breath, and gets no frame
                self._append(None, reached_s, section.start_s)
            self._append(section, section.start_s, section.end_s)
            reached_s = section.end_s

    def _append(self, section: Section | None, start_s: float, end_s: float) -> None:
        n_beats = max(1, round((end_s - start_s) / self.beat_s))
        self.spans.append(Span(section, start_s, end_s, self.n_beats, n_beats))
        self.n_beats += n_beats

    @property
    def final_chord_beat(self) -> int:
        """The last downbeat that leaves the closing chord time to ring."""
        last = self.spans[-1]
        ring_beats = min(3, self.bar_beats)
        return last.first_beat + max(0, last.n_beats - ring_beats) // self.bar_beats * self.bar_beats


def _felt_bar(n_beats: int) -> int:
    """Bars longer than any in the corpus are played as several shorter ones, and bars of one beat in fours."""
    if 2 <= n_beats <= MAX_BAR_BEATS:
        return n_beats
    return next((part for part in (4, 3, 5, 7, 2) if n_beats % part == 0), 4)
