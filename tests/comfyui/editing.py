"""Graphs and layouts that the browser tests of the editor share."""

import json

import pytest

from .browser import PAGES, Editor

STARTER = [("intro", 0, 8), ("chorus", 8, 24), ("outro", 24, 32)]
EDIT = {"type": "MusicLayoutEdit", "pos": [100, 160]}

one_page = pytest.mark.parametrize("open_page", PAGES[:1], indirect=True, scope="module")
both_frontends = pytest.mark.parametrize("open_page", PAGES[::2], indirect=True, scope="module")
oldest_and_newest = pytest.mark.parametrize("open_page", PAGES[::3], indirect=True, scope="module")


def plan(*labels):
    sections = [
        {"id": f"s{n}", "start": 8 * n, "end": 8 * n + 8, "label": label, "roles": ["bass:low:med:med"]}
        for n, label in enumerate(labels)
    ]
    return json.dumps({"bpm": 120, "time_signature": "4/4", "sections": sections})


def alone(studio, **values):
    """An editor whose JSON output is shown by a node titled "show"."""
    studio.build({"edit": EDIT | {"values": values}, "show": {"type": "PreviewAny"}}, [("edit", 1, "show", "source")])
    return Editor(studio)


def after_a_planner(studio, text):
    planner = {"type": "PrimitiveStringMultiline", "values": {"value": text}}
    studio.build(
        {"edit": EDIT, "planner": planner, "show": {"type": "PreviewAny"}},
        [("planner", 0, "edit", "text"), ("edit", 1, "show", "source")],
    )
    return Editor(studio)


def executed_sections(studio):
    return json.loads(studio.queue()["outputs"][studio.id_of("show")]["text"][0])["sections"]


def queued_layout(studio, action):
    """The timeline that goes to the server when the user does `action`."""
    with studio.page.expect_request("**/api/prompt") as request:
        action()
    return json.loads(request.value.post_data_json["prompt"][studio.id_of("edit")]["inputs"]["timeline"])
