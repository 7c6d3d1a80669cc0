"""What is typed or clicked in the editor does what it says, and nothing else."""

import json

import pytest
from playwright.sync_api import expect

from .editing import STARTER, alone, one_page, plan, queued_layout

pytestmark = one_page


@pytest.fixture
def slow_server(studio):
    studio.page.evaluate(
        """() => {
          app.api.fetchApi = async (path, options) => {
            if (path.startsWith("/musiclayout/")) await new Promise((resolve) => setTimeout(resolve, 400));
            return Object.getPrototypeOf(app.api).fetchApi.call(app.api, path, options);
          };
        }"""
    )
    yield
    studio.page.evaluate("delete app.api.fetchApi")


def test_a_time_that_is_being_typed_is_queued(studio, slow_server):
    editor = alone(studio)
    editor.click(16)
    editor.field("Start").fill("0:42")
    assert queued_layout(studio, lambda: editor.press("Control+Enter"))["sections"][1]["start"] == 42
    editor.field("Song length").fill("1:30")
    assert queued_layout(studio, studio.page.get_by_test_id("queue-button").click)["sections"][-1]["end"] == 90


def test_a_time_that_is_refused_queues_nothing(studio):
    editor = alone(studio)
    editor.field("End").fill("soon")
    editor.press("Control+Enter")
    expect(studio.page.get_by_text("The workflow was not queued")).to_be_visible()
    editor.field("End").fill("6")
    assert queued_layout(studio, lambda: editor.press("Control+Enter"))["sections"][0]["end"] == 6


def test_times_typed_faster_than_the_server_answers_all_count(studio, slow_server):
    editor = alone(studio)
    editor.click(16)
    editor.type_into("Start", "4")
    editor.type_into("End", "28")
    editor.field("Label").select_option("hook")
    expect(editor.field("Bars")).to_have_value("12")
    assert editor.spans()[1] == ("hook", 4, 28)


def test_leaving_a_field_moves_nothing_under_the_pointer(studio):
    editor = alone(studio)
    roles, box = editor.roles("drums"), editor.panel.locator(".ml-lanes").bounding_box()
    editor.type_into("End", "soon " * 30)
    expect(editor.status).to_contain_text("Unknown time")
    editor.field("Prompt").fill("half-time")
    editor.panel.locator('[data-instrument="drums"] .ml-clip').click()
    assert editor.roles("drums") == roles
    editor.field("Lyrics").focus()
    assert editor.panel.locator(".ml-lanes").bounding_box() == box


def test_an_instrument_is_chosen_by_typing_its_name(studio):
    editor = alone(studio)
    lanes = editor.panel.locator(".ml-lane")
    editor.field("Timeline").focus()
    editor.press("Tab", *"sax", "Enter", "Enter")
    assert (editor.spans(), editor.roles("sax"), lanes.count()) == (STARTER, [["mid:med:med"], [], []], 6)

    bass = editor.roles("bass")
    editor.field("Instrument of lane 2").focus()
    editor.press(*"syn", "Escape", "Tab", "Shift+Tab")
    assert editor.roles("bass") == bass
    studio.page.wait_for_timeout(1100)  # the browser forgets the letters after a second
    editor.press(*"str", "Tab")
    assert (editor.roles("strings"), lanes.count()) == (bass, 6)


def test_a_drag_along_a_lane_fills_only_its_gaps(studio):
    editor = alone(studio)
    editor.drag(4, 28, "bass", "high")
    assert editor.roles("bass") == [["high:med:med"], ["low:med:high"], ["low:sparse:low"]]
    editor.drag(16, 28, "drums", "high")
    assert editor.roles("drums") == [[], ["low:dense:high"], ["low:dense:high"]]


def caret(editor):
    """The line and column, from 1."""
    before = editor.field("Layout text").evaluate("(area) => area.value.slice(0, area.selectionStart)")
    return before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1


def test_the_text_has_line_numbers_and_the_caret_goes_to_a_mistake(studio):
    editor = alone(studio)
    text = json.dumps(json.loads(plan("verse", "chorus")), indent=1)
    editor.button("Text").click()
    editor.field("Layout text").fill(text.replace('"chorus"', '"🎵" chorus'))
    expect(editor.status).to_contain_text("line 18, column 17")
    expect(editor.panel.locator(".ml-line")).to_have_text([str(n + 1) for n in range(text.count("\n") + 1)])
    expect(editor.panel.locator(".ml-line[aria-invalid]")).to_have_text("18")
    assert caret(editor) == (18, 17)

    editor.press("Control+Home", "End", " ")
    editor.settle()
    assert caret(editor) == (1, 3), "typing must not be interrupted"
    editor.button("Go to line 18").click()
    assert caret(editor) == (18, 17)
    expect(editor.field("Layout text")).to_be_focused()

    editor.field("Layout text").fill(text.replace("chorus", "chorsu"))
    expect(editor.status).to_contain_text("Did you mean 'chorus'")
    assert caret(editor) == (18, 14)


def test_a_message_goes_when_it_no_longer_holds(studio):
    editor = alone(studio)
    editor.type_into("Bars", "many")
    expect(editor.status).to_contain_text("is no length")
    editor.click(16)
    expect(editor.status).to_contain_text("s1 chorus")
    expect(editor.panel.locator(".ml-block[aria-invalid]")).to_have_count(0)

    studio.page.route("**/musiclayout/read*", lambda route: route.abort(), times=1)
    editor.press("a")
    expect(editor.status).to_contain_text("did not answer")
    studio.page.evaluate("app.api.dispatchCustomEvent('reconnected')")
    expect(editor.status).to_contain_text("s3 chorus")


def test_the_controls_take_one_line_each_in_a_narrow_node(studio):
    editor = alone(studio)
    studio.on_node("edit", "node.setSize([760, 720])")
    studio.page.evaluate("app.canvas.draw(true, true)")
    studio.page.wait_for_function("document.querySelector('.ml-editor').offsetWidth < 760")
    rows = editor.panel.locator(".ml-row:not(:has(textarea)):visible")
    assert set(rows.evaluate_all("(rows) => rows.map((row) => row.offsetHeight)")) == {24}


def test_new_and_clear_start_again_and_can_be_undone(studio):
    editor = alone(studio, timeline=plan("verse", "chorus").replace("120", "96"))
    editor.button("Clear").click()
    assert (editor.spans(), editor.layout()["bpm"]) == ([("verse", 0, 20)], 96)
    expect(editor.status).to_contain_text("s0 verse")
    editor.button("New").click()
    assert editor.spans() == STARTER
    editor.press("Control+z", "Control+z")
    assert editor.spans() == [("verse", 0, 8), ("chorus", 8, 16)]
