"""The preview's marks on sections that fail the check."""

import pytest
from playwright.sync_api import expect

from musiclayout.generation import compose, render, save_take

from ..songs import SONG
from .browser import PAGES
from .contrast import contrasts, unreadable


@pytest.mark.parametrize("open_page", PAGES[2:3], indirect=True, scope="module")
def test_a_dropout_is_marked_on_its_section_alone(studio, mini):
    take = render(mini, *compose(mini, "upbeat pop", SONG, seed=1))
    take.waveform[:, 14 * take.sample_rate : 16 * take.sample_rate] = 0
    save_take(take, studio.comfy.base_directory / "input" / "dropout.flac")
    nodes = {
        "preview": {"type": "MusicLayoutPreview", "pos": [100, 160], "size": [620, 300]},
        "load": {"type": "MusicLayoutLoadTake", "values": {"file": "dropout.flac"}},
    }
    studio.build(nodes, [("load", 0, "preview", "takes")])
    studio.queue()
    mark, block = studio.page.locator(".ml-failing"), studio.page.locator(".ml-take .ml-block").nth(2)
    expect(mark).to_have_text(["✕ s2"])
    for side in ("x", "width"):
        assert mark.bounding_box()[side] == pytest.approx(block.bounding_box()[side], abs=1)
    assert "unplanned silence" in mark.get_attribute("title") and "Fails: " in block.get_attribute("title")
    expect(studio.page.locator(".ml-warning")).to_contain_text("s2 verse: ")
    assert "✕ s2" in dict(contrasts(studio.page)) and not unreadable(studio.page)
    mark.click()
    expect(studio.page.locator(".ml-playing")).to_have_count(1)
