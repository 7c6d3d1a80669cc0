"""Pictures of recordings: recurrence plots (MusicLayout, G.1) and spectrograms on one scale (Figure 4)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageColor, ImageDraw, ImageFont
from torch import Tensor
from torch.nn import functional

from ...errors import MusicLayoutError
from ..recording import Recording
from .recurrence import HOP_S, pitch_class_profiles, recurrence
from .spectra import centred, mel_filters, mel_of, power_spectra

MAX_RECORDINGS = 8
RANGE_DB = 80
_GAMMA, _MOST_CELLS = 0.45, 160
_WINDOW_S, _N_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 0.064, 128, 30, 16_000
_PAPER, _INK, _FAINT_INK, _MARK = "#ffffff", "#1c2026", "#687080", "#18a0e0"
_DENSITY_COLOURS = (_PAPER, "#10141c")
_LEVEL_COLOURS = ("#000004", "#3b0f70", "#8c2981", "#de4968", "#fe9f6d", "#fcfdbf")
# Sizes are in points: pixels of a picture that is 1600 wide.
_WIDTH, _LEFT, _RIGHT, _ABOVE, _BELOW, _SPECTROGRAM_HEIGHT, _KEY_WIDTH = 1600, 76, 28, 52, 36, 300, 96
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300)
_TICKS_HZ = (250, 1000, 2000, 4000, 8000)
_Box = tuple[float, float, float, float]


def draw_recurrence(recordings: Sequence[Recording], width: int = _WIDTH, cell_frames: int = 0) -> Image.Image:
    """A square for each recording, all cut to the shortest. Each is scaled by itself: compare shapes, not darkness.

    A cell is the density of a block of `cell_frames` frames a side. Figure 5 has 16; 0 fits it to the length.
    """
    _check_count(recordings)
    duration_s = min(recording.duration_s for recording in recordings)
    cell_frames = cell_frames or math.ceil(duration_s / HOP_S / _MOST_CELLS)
    n_columns = math.ceil(len(recordings) / math.ceil(len(recordings) / 4))
    n_points = max(_WIDTH // 2 * min(n_columns, 2), 500 * n_columns)  # text keeps in proportion to the squares
    side = n_points / n_columns - _LEFT - _RIGHT
    sheet = _Sheet(width, n_points, math.ceil(len(recordings) / n_columns) * (_ABOVE + side + _BELOW))
    for index, recording in enumerate(recordings):
        row, column = divmod(index, n_columns)
        left, top = column * n_points / n_columns + _LEFT, row * (_ABOVE + side + _BELOW) + _ABOVE
        box = (left, top, left + side, top + side)
        matrix = recurrence(pitch_class_profiles(recording.mono(0, duration_s), recording.sample_rate))
        density = functional.avg_pool2d(matrix[None].float(), min(cell_frames, len(matrix)), ceil_mode=True)[0]
        cells = _coloured((density / density.max().clamp(min=1e-9)) ** _GAMMA, _DENSITY_COLOURS)
        n_cells = min(duration_s / HOP_S / min(cell_frames, len(matrix)), cells.width)  # the last may be cut short
        sheet.paste(cells, box, Image.Resampling.NEAREST, (0, cells.height - n_cells, n_cells, cells.height))
        sheet.frame(box, recording, 0, duration_s)
        for share, label in _time_ticks(0, duration_s, side):
            sheet.side_tick(box, share, label)
    return sheet.image


def draw_spectrograms(
    recordings: Sequence[Recording], start_s: float = 0, end_s: float | None = None, width: int = _WIDTH
) -> Image.Image:
    """Log-mel spectrograms, one under another, that share their 0 dB and their range. Times are the whole song's."""
    _check_count(recordings)
    longest_s = max(recording.duration_s for recording in recordings)
    end_s = longest_s if end_s is None else min(end_s, longest_s)
    if not 0 <= start_s <= end_s - _WINDOW_S:
        raise MusicLayoutError(
            f"There is nothing to draw from {start_s:g} s to {end_s:g} s. "
            f"Accepted: a start before the end, both from 0 to {longest_s:g} s."
        )
    row_height = _ABOVE + _SPECTROGRAM_HEIGHT + _BELOW
    sheet, right = _Sheet(width, _WIDTH, len(recordings) * row_height), _WIDTH - _KEY_WIDTH - _RIGHT
    powers = [_mel_power(recording, start_s, end_s, width) for recording in recordings]
    loudest = max(1e-12, *(float(power.max()) for power in powers if len(power)))
    for index, (recording, power) in enumerate(zip(recordings, powers, strict=True)):
        top = index * row_height + _ABOVE
        box = (_LEFT, top, right, top + _SPECTROGRAM_HEIGHT)
        if len(power):  # a shorter recording leaves the rest of its row blank
            share = (min(end_s, recording.duration_s) - start_s) / (end_s - start_s)
            levels = _coloured(1 + 10 * (power.T / loudest).log10() / RANGE_DB, _LEVEL_COLOURS)
            sheet.paste(levels, (_LEFT, top, _LEFT + share * (right - _LEFT), box[3]), Image.Resampling.BILINEAR)
        sheet.frame(box, recording, start_s, end_s)
        for hertz in _TICKS_HZ:
            share = (mel_of(hertz) - mel_of(_LOWEST_HZ)) / (mel_of(_HIGHEST_HZ) - mel_of(_LOWEST_HZ))
            sheet.side_tick(box, share, f"{hertz} Hz" if hertz < 1000 else f"{hertz // 1000} kHz")
    _draw_key(sheet, (right + 20, _ABOVE, right + 36, _ABOVE + _SPECTROGRAM_HEIGHT))
    return sheet.image


def _check_count(recordings: Sequence[Recording]) -> None:
    if not 1 <= len(recordings) <= MAX_RECORDINGS:
        raise MusicLayoutError(f"There are {len(recordings)} recordings to draw. Accepted: 1 to {MAX_RECORDINGS}.")


def _mel_power(recording: Recording, start_s: float, end_s: float, n_columns: int) -> Tensor:
    """[frames, bands], in units that do not depend on the sample rate."""
    samples, n_window = recording.mono(start_s, end_s), round(_WINDOW_S * recording.sample_rate)
    if not len(samples):
        return torch.zeros(0, _N_BANDS)
    taper, hop = torch.hann_window(n_window), min(n_window // 2, math.ceil(len(samples) / n_columns))
    filters = mel_filters(n_window, recording.sample_rate, _N_BANDS, _LOWEST_HZ, _HIGHEST_HZ) / n_window**2
    return torch.cat([power @ filters for power in power_spectra(centred(samples, n_window), taper, hop)])


def _coloured(values: Tensor, colours: Sequence[str]) -> Image.Image:
    """Values from 0 to 1, with the first row at the bottom."""
    stops, channels = np.linspace(0, 1, len(colours)), np.array([ImageColor.getrgb(each) for each in colours]).T
    shares = values.flip(0).clamp(0, 1).numpy()
    return Image.fromarray(np.stack([np.interp(shares, stops, each) for each in channels], -1).astype(np.uint8))


def _time_ticks(start_s: float, end_s: float, length: float) -> list[tuple[float, str]]:
    step_s = next((step for step in _TICKS_S if step / (end_s - start_s) * length >= 70), _TICKS_S[-1])
    times_s = range(math.ceil(start_s / step_s) * step_s, int(end_s) + 1, step_s)
    return [((time_s - start_s) / (end_s - start_s), f"{time_s // 60}:{time_s % 60:02}") for time_s in times_s]


class _Sheet:
    """Draws in points."""

    def __init__(self, width: int, width_points: float, height_points: float) -> None:
        self._scale = width / width_points
        self.image = Image.new("RGB", (width, round((height_points + 8) * self._scale)), _PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def paste(self, picture: Image.Image, box: _Box, resampling: Image.Resampling, part: _Box | None = None) -> None:
        left, top, right, bottom = self._pixels(box)
        self.image.paste(picture.resize((max(1, right - left), bottom - top), resampling, part), (left, top))

    def text(self, x: float, y: float, text: str, anchor: str, size: int = 16, colour: str = _FAINT_INK) -> None:
        font = ImageFont.load_default(max(1.0, size * self._scale))
        self._draw.text((x * self._scale, y * self._scale), text, colour, font, anchor)

    def frame(self, box: _Box, recording: Recording, start_s: float, end_s: float) -> None:
        """The outline, the title, a time axis below and the recording's marks above."""
        left, top, right, bottom = box
        self._draw.rectangle(self._pixels(box), outline=_FAINT_INK)
        title = " ".join(recording.title.split())[: int((right - left) / 11)]
        self.text(left, top - 28, title, "lm", 20, _INK)
        for share, label in _time_ticks(start_s, end_s, right - left):
            x = left + share * (right - left)
            self._draw.line(self._pixels((x, bottom, x, bottom + 6)), _FAINT_INK)
            self.text(x, bottom + 18, label, "mm")
        for time_s in recording.marks_s:
            if start_s <= time_s <= end_s:
                x = left + (time_s - start_s) / (end_s - start_s) * (right - left)
                self._draw.polygon(self._pixels((x - 5, top - 11, x + 5, top - 11, x, top - 1)), _MARK)

    def side_tick(self, box: _Box, share: float, label: str) -> None:
        left, top, _, bottom = box
        y = bottom - share * (bottom - top)
        self._draw.line(self._pixels((left - 6, y, left, y)), _FAINT_INK)
        self.text(left - 10, y, label, "rm")

    def _pixels(self, points: Sequence[float]) -> list[int]:
        return [round(each * self._scale) for each in points]


def _draw_key(sheet: _Sheet, box: _Box) -> None:
    _, top, right, bottom = box
    sheet.paste(_coloured(torch.linspace(0, 1, 256)[:, None], _LEVEL_COLOURS), box, Image.Resampling.BILINEAR)
    for level_db in range(0, -RANGE_DB - 1, -20):
        sheet.text(right + 8, top - level_db / RANGE_DB * (bottom - top), f"{level_db} dB", "lm")
