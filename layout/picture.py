"""A layout as a picture, after Figure 2 of the MusicLayout paper."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageColor, ImageDraw, ImageFont

from .errors import LayoutError
from .hits import accents
from .palette import section_colours
from .region import bar_length_s
from .structure import Layout, Role, Section
from .vocabulary import DENSITIES, ENERGIES, INSTRUMENTS, REGISTERS

MIN_WIDTH, MAX_WIDTH = 640, 8192
_PAPER, _STRIPE, _LINE, _INK, _FAINT_INK = "#ffffff", "#f4f5f7", "#d5d8de", "#1c2026", "#687080"
# Sizes are in points: pixels of a picture that is 1600 wide.
_WIDTH, _MARGIN, _LEFT, _RULER, _SECTION_ROW, _FIELD_ROW, _LANE = 1600, 20, 190, 26, 44, 28, 54
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600)
_LEGEND = "Height in the lane: register.   Marks: sparse, medium, dense.   Depth of colour: energy."
_FIELD_ROWS = ("id", "family", "variation", "texture")


def draw_layout(layout: Layout, width: int = _WIDTH) -> Image.Image:
    """An RGB image, `width` pixels wide, with a lane for each instrument that plays."""
    if not MIN_WIDTH <= width <= MAX_WIDTH:
        raise LayoutError(f"the picture's width is {width}. Accepted: {MIN_WIDTH} to {MAX_WIDTH} pixels.")
    playing = {role.instrument for section in layout.sections for role in section.roles}
    instruments = [instrument for instrument in INSTRUMENTS if instrument in playing]
    sections_top = _MARGIN + 34 + _RULER * (2 if layout.bpm else 1)
    fields_top = sections_top + _SECTION_ROW
    lanes_top = fields_top + _FIELD_ROW * len(_FIELD_ROWS) + 8
    bottom = lanes_top + _LANE * len(instruments)

    scale = width / _WIDTH
    image = Image.new("RGB", (width, round((bottom + 2 * _MARGIN + 8) * scale)), _PAPER)
    sheet = _Sheet(ImageDraw.Draw(image), scale, layout.duration_s)
    sheet.text(_MARGIN, _MARGIN + 10, _heading(layout), size=20)
    sheet.text(_LEFT, bottom + _MARGIN + 4, _LEGEND, _FAINT_INK, size=14)
    for index, instrument in enumerate(instruments):
        top = lanes_top + index * _LANE
        sheet.box(_MARGIN, top, _WIDTH - _MARGIN, top + _LANE, _PAPER if index % 2 else _STRIPE)
        sheet.text(_MARGIN + 6, top + _LANE / 2, instrument.replace("_", " "))
    sheet.text(_MARGIN + 6, sections_top + _SECTION_ROW / 2, "section", _FAINT_INK)
    for index, name in enumerate(_FIELD_ROWS):
        sheet.text(_MARGIN + 6, fields_top + (index + 0.5) * _FIELD_ROW, name, _FAINT_INK)
    _draw_rulers(sheet, layout, sections_top)

    for section, colour in zip(layout.sections, section_colours(layout), strict=True):
        left, right = sheet.x(section.start_s), sheet.x(section.end_s)
        for edge in (left, right):
            sheet.box(edge - 0.5, fields_top, edge + 0.5, bottom, _LINE)
        sheet.box(left + 1, sections_top + 2, right - 1, fields_top - 2, colour, radius=6)
        sheet.centred(left, right, sections_top + _SECTION_ROW / 2, section.label, size=17)
        for index, value in enumerate(_field_values(layout, section)):
            sheet.centred(left, right, fields_top + (index + 0.5) * _FIELD_ROW, value, size=14)
        for role in section.roles:
            _draw_role(sheet, role, left, right, lanes_top + instruments.index(role.instrument) * _LANE, colour)
    for accent in accents(layout):
        x = sheet.x(accent.time_s)
        sheet.box(x - 1, lanes_top - 8, x + 1, bottom, _INK)
        sheet.box(x - 5, lanes_top - 10, x + 5, lanes_top, _INK, radius=0 if accent.is_sting else 5)
    return image


@dataclass(frozen=True)
class _Sheet:
    """Draws in points."""

    draw: ImageDraw.ImageDraw
    scale: float
    duration_s: float

    def x(self, time_s: float) -> float:
        return _LEFT + (_WIDTH - _MARGIN - _LEFT) * time_s / self.duration_s

    def box(self, left: float, top: float, right: float, bottom: float, colour: str, radius: float = 0) -> None:
        x0, y0, x1, y1 = (round(points * self.scale) for points in (left, top, right, bottom))
        corners = (x0, y0, max(x0, x1 - 1), max(y0, y1 - 1))
        self.draw.rounded_rectangle(corners, int(min(radius * self.scale, max(0, x1 - x0) / 3)), colour)

    def text(self, x: float, y: float, text: str, colour: str = _INK, size: int = 16, anchor: str = "lm") -> None:
        self.draw.text((x * self.scale, y * self.scale), text, colour, self._font(size), anchor)

    def centred(self, left: float, right: float, y: float, text: str, size: int) -> None:
        """Smaller if it is too long, then cut short."""
        room = (right - left - 6) * self.scale
        if self._font(size).getlength(text) > room:
            size = 12
        cuts = (text, *(text[:length] + "." for length in range(len(text) - 2, 0, -1)))
        font = self._font(size)
        self.text((left + right) / 2, y, next((c for c in cuts if font.getlength(c) <= room), ""), _INK, size, "mm")

    def _font(self, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
        return ImageFont.load_default(max(1.0, size * self.scale))


def _heading(layout: Layout) -> str:
    facts = (_clock(layout.duration_s), layout.bpm and f"{layout.bpm:g} bpm", layout.key, layout.time_signature)
    return "     ".join(fact for fact in facts if fact)


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}".removesuffix(".0")


def _field_values(layout: Layout, section: Section) -> Sequence[str]:
    words = (layout.variation_of(section), layout.texture_of(section))
    return (section.id, section.family or "", *(word.replace("_", " ") for word in words))


def _draw_rulers(sheet: _Sheet, layout: Layout, bottom: float) -> None:
    step_s = next(step for step in _TICKS_S if layout.duration_s / step <= 20)
    times_s = range(0, int(layout.duration_s) + 1, step_s)
    marks = {"time": {float(time_s): _clock(time_s) for time_s in times_s}}
    if bar_s := bar_length_s(layout):
        n_bars = int(layout.duration_s / bar_s) + 1
        marks["bar"] = {bar * bar_s: str(bar + 1) for bar in range(0, n_bars, 2 ** (n_bars // 32).bit_length())}
    for index, (name, ticks) in enumerate(marks.items()):
        top = bottom - _RULER * (len(marks) - index)
        sheet.text(_MARGIN + 6, top + _RULER / 2, name, _FAINT_INK)
        for time_s, label in ticks.items():
            if (x := sheet.x(time_s)) < _WIDTH - _MARGIN - 30:
                sheet.box(x, top + 5, x + 1, top + _RULER - 3, _FAINT_INK)
                sheet.text(x + 5, top + _RULER / 2, label, _FAINT_INK, size=14)


def _draw_role(sheet: _Sheet, role: Role, left: float, right: float, lane_top: float, colour: str) -> None:
    height = (_LANE - 6) / len(REGISTERS)
    top = lane_top + 3 + height * REGISTERS[::-1].index(role.register)
    energy = ENERGIES.index(role.energy)
    tint = (_mixed(colour, _PAPER, 0.6), colour, _mixed(colour, _INK, 0.35))[energy]
    sheet.box(left + 2, top, right - 2, top + height, tint, radius=4)
    spacing = (26, 12, 5)[DENSITIES.index(role.density)]
    mark = _PAPER if role.energy == "high" else _mixed(colour, _INK, 0.6)
    for x in range(round(left + 7), round(right - 7), spacing):
        sheet.box(x, top + 4, x + 2, top + height - 4, mark)


def _mixed(colour: str, other: str, share: float) -> str:
    channels = zip(ImageColor.getrgb(colour), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(own + (its - own) * share):02x}" for own, its in channels)
