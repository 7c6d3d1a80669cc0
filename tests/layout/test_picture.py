from dataclasses import replace

import pytest
from PIL import ImageChops, ImageColor

from musiclayout.layout import INSTRUMENTS, Layout, Role, Section
from musiclayout.layout.palette import section_colours
from musiclayout.layout.picture import draw_layout


def layout_with(last_role):
    bass = (Role.parse("bass:low:med:med"),)
    return Layout(
        (
            Section("s0", 0, 10, "verse", bass, family="a"),
            Section("s1", 10, 20, "verse", bass, family="a"),
            Section("s2", 20, 40, "chorus", (Role.parse(last_role),)),
        ),
        bpm=96,
    )


def test_a_family_shares_a_colour_that_the_picture_uses():
    layout = layout_with("bass:low:med:med")
    first, second, third = section_colours(layout)
    assert first == second != third
    areas = {colour: area for area, colour in draw_layout(layout).getcolors(1 << 20)}
    assert areas[ImageColor.getrgb(first)] == pytest.approx(areas[ImageColor.getrgb(third)], rel=0.1)


@pytest.mark.parametrize("role", ["bass:high:med:med", "bass:low:dense:med", "bass:low:med:high"])
def test_register_density_and_energy_each_show_under_their_section(role):
    before, after = draw_layout(layout_with("bass:low:med:med")), draw_layout(layout_with(role))
    left, *_ = ImageChops.difference(before, after).getbbox()
    assert left > before.width / 2


def test_a_section_shows_its_id():
    layout = layout_with("bass:low:med:med")
    renamed = replace(layout, sections=(*layout.sections[:2], replace(layout.sections[2], id="finale")))
    left, *_ = ImageChops.difference(draw_layout(layout), draw_layout(renamed)).getbbox()
    assert left > 800


@pytest.mark.parametrize(("n_sections", "length_s", "width"), [(1, 0.05, 1600), (256, 14, 640)])
def test_extreme_layouts_are_drawn(n_sections, length_s, width):
    roles = tuple(Role(instrument, "mid", "dense", "low") for instrument in INSTRUMENTS)
    sections = (Section(f"s{n}", n * length_s, (n + 1) * length_s, "hook", roles, "主歌") for n in range(n_sections))
    image = draw_layout(Layout(tuple(sections), bpm=300, time_signature="1/32"), width)
    assert (image.mode, image.width) == ("RGB", width)
