"""A recording while it is being conformed."""

import numpy as np
from torch import Tensor

from ....layout import Layout, Section
from ...analysis import Hearing, hear
from ...analysis.bands import FRAME_S
from ...analysis.check import silence_level_db
from ..level import decibels, rms
from .settings import ConformSettings, Correction

SURE_BAR_LINE = 0.5


class Draft:
    """Each correction gives it a new waveform, and never writes to the old one. It is heard again when need be."""

    def __init__(self, waveform: Tensor, sample_rate: int, layout: Layout, settings: ConformSettings) -> None:
        self.waveform, self.sample_rate, self.layout, self.settings = waveform, sample_rate, layout, settings
        self.corrections: list[Correction] = []
        self._heard: tuple[Tensor, Hearing] | None = None

    @property
    def hearing(self) -> Hearing:
        if not self._heard or self._heard[0] is not self.waveform:
            self._heard = self.waveform, hear(self.waveform, self.sample_rate)
        return self._heard[1]

    def change_gain(self, waveform: Tensor) -> None:
        """For a waveform that differs too little to be worth hearing again."""
        if self._heard and self._heard[0] is self.waveform:
            self._heard = waveform, self._heard[1]
        self.waveform = waveform

    @property
    def most_stretch(self) -> float:
        return self.settings.stretch_percent / 100

    def may(self, kind: str) -> bool:
        return kind not in self.settings.skip

    def made(self, kind: str, section: Section | None, text: str) -> None:
        self.corrections.append(Correction(kind, section.id if section else "", text))

    def left(self, kind: str, section: Section | None, text: str) -> None:
        self.corrections.append(Correction(kind, section.id if section else "", text, is_made=False))

    def samples(self, time_s: float) -> int:
        return round(time_s * self.sample_rate)

    def level_db(self, start_s: float, end_s: float) -> float:
        return decibels(rms(self.waveform[:, self.samples(start_s) : self.samples(end_s)]))

    def sounding_s(self, over_silence_db: float = 0) -> np.ndarray:
        """The times, a frame apart, at which anything is heard."""
        hearing = self.hearing
        return np.flatnonzero(hearing.frame_levels_db > silence_level_db(hearing) + over_silence_db) * FRAME_S

    def bar_lines_s(self) -> np.ndarray:
        """Those that are heard with confidence."""
        return np.array([bar.start_s for bar in self.hearing.bars if bar.n_beats and bar.confidence > SURE_BAR_LINE])
