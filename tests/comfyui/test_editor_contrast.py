"""Every state of the editor can be read, in the light theme and the dark one."""

import json

from playwright.sync_api import expect

from musiclayout.layout import LABELS

from .contrast import contrasts, unreadable
from .editing import after_a_planner, both_frontends, plan


def expect_readable(editor, *among):
    expect(editor.panel).to_contain_text(among[0])
    editor.settle()
    shown = " ".join(text for text, _ in contrasts(editor.page))
    assert all(text in shown for text in among), shown
    assert not unreadable(editor.page)


@both_frontends
def test_every_state_can_be_read(studio):
    every_colour = plan(*LABELS, "verse")
    editor = after_a_planner(studio, every_colour)
    entries = [{"input": every_colour}, {"input": plan("hook")}]
    incoming = {"value": json.dumps({"layouts": entries, "version": 1}), "held": None}
    studio.send_output("edit", {"musiclayout_incoming": [incoming]})
    expect(editor.panel).to_contain_text("Following the input")
    for time_s in (4, 12):
        editor.click(time_s, "bass", "high")
        editor.button("Back to the plan").click()
    editor.click(20, "ruler")
    editor.button("Play the song").click()
    editor.button("Stop").hover()
    expect_readable(editor, "A sketch on mini", "Following the input", "Layout", "s11", "0:20 · bar 11")

    editor.click(4, "bass", "low", button="right")
    editor.button("Timeline").hover()
    expect_readable(editor, "at least one role", "Holding your edit", "⚠", "Add role")

    editor.button("Go to line 2").click()
    editor.button("As JSON").hover()
    expect_readable(editor, "As JSON", "Go to line 2")
