"""The nodes that edit a layout, as they are used on the page."""

import json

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
