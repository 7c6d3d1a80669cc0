"""The nodes that edit a layout, as they are used on the page."""

import json

import pytest
from playwright.sync_api import expect

from .editing import EDIT, one_page, plan


def chain(studio, node_type, **values):
    nodes = {
        "node": {"type": f"MusicLayout{node_type}", "pos": [100, 160], "values": values},
        "edit": EDIT | {"pos": [1700, 160], "values": {"timeline": plan("intro", "verse", "chorus", "outro")}},
        "after": EDIT | {"pos": [1700, 1000]},
    }
    studio.build(nodes, [("edit", 0, "node", "layout"), ("node", 0, "after", "layout")])


def result(studio):
    return json.loads(studio.queue()["outputs"][studio.id_of("after")]["musiclayout_incoming"][0]["value"])


@pytest.mark.parametrize("open_page", ["pinned-classic", "newer-nodes2"], indirect=True, scope="module")
def test_a_typed_bpm_is_used_and_a_saved_one_that_was_not_stays_so(studio):
    chain(studio, "SetTempo", bpm=80)
    studio.open_file(studio.workflow())
    assert result(studio)["bpm"] == 120
    expect(studio.page.locator(".ml-notice")).to_contain_text("The bpm of 80 is not used")

    if studio.vue_nodes:
        field = studio.page.locator(f'[data-node-id="{studio.id_of("node")}"]').get_by_role("spinbutton")
    else:
        studio.click_widget("node", "bpm")
        field = studio.page.locator(".graphdialog input")
    field.fill("90")
    field.press("Enter")
    assert result(studio)["bpm"] == 90
    expect(studio.page.locator(".ml-notice")).to_have_count(0)


@one_page
def test_an_edit_says_what_it_dropped_or_that_it_did_nothing(studio):
    notice = studio.page.locator(".ml-notice")
    chain(studio, "ChangeRoles", action="remove", roles="bass", sections="verse")
    assert [section["start"] for section in result(studio)["sections"]] == [0, 16, 24]
    expect(notice).to_contain_text("s1, which leaves a rest")
    studio.set_value("node", "roles", "drums")
    result(studio)
    expect(notice).to_contain_text("Nothing changed")

    chain(studio, "FitLength", seconds=6)
    assert [section["label"] for section in result(studio)["sections"]] == ["intro", "chorus", "outro"]
    expect(notice).to_contain_text("dropped: s1")


@one_page
def test_a_new_form_is_on_the_bar_lines_and_in_its_families(studio):
    chain(studio, "RewriteForm", after="0:20.7", form="bridge 2, chorus 2")
    *_, chorus, _, repeat = result(studio)["sections"]
    assert (repeat["start"], repeat["end"], repeat["family"]) == (24, 28, chorus["family"])
