"""No edit is lost, and a run uses the layout that the editor says it will."""

import json

from playwright.sync_api import expect

from .browser import Editor
from .editing import EDIT, after_a_planner, both_frontends, executed_sections, one_page, plan

_INTO_A_SUBGRAPH = """() => {
  const {subgraph, node: outer} = app.graph.convertToSubgraph(new Set([node]));
  const [inner] = subgraph.nodes;
  outer.title = "outer";
  subgraph.addInput("hold", "BOOLEAN").connect(inner.inputs.find(({name}) => name === "hold"), inner);
}"""


def planned(studio):
    editor = after_a_planner(studio, plan("verse", "chorus"))
    studio.queue()
    expect(editor.panel).to_contain_text("Following the input")
    return editor


@one_page
def test_a_stray_click_does_not_replace_the_edit_that_was_set_aside(studio):
    editor = planned(studio)
    editor.drag(8, 4)
    edited = editor.layout()
    editor.button("Back to the plan").click()
    editor.click(12, "bass", "high")
    editor.button("Back to the plan").click()

    studio.open_file(studio.workflow())
    offered = editor.field("Restore my edit").locator("option")
    expect(offered).to_have_text(["Restore my edit…", "Edit 2: s1 changed", "Edit 1: s0, s1 changed"])
    editor.field("Restore my edit").select_option(label="Edit 1: s0, s1 changed")
    assert executed_sections(studio) == edited["sections"]


@one_page
def test_undoing_a_new_plan_does_not_replace_the_edit_that_was_set_aside(studio):
    editor = planned(studio)
    editor.drag(8, 4)
    edited = editor.layout()
    editor.button("Back to the plan").click()
    studio.set_value("planner", "value", plan("hook"))
    studio.queue()
    expect(editor.panel.locator(".ml-block")).to_have_count(1)
    editor.button("Undo").click()
    editor.button("Back to the plan").click()
    editor.button("Restore my edit").click()
    assert editor.layout() == edited


@one_page
def test_an_edit_that_release_0_1_set_aside_is_restored(studio):
    editor = planned(studio)
    studio.on_node("edit", "node.properties.musiclayout_edit_set_aside = argument", plan("solo"))
    studio.open_file(studio.workflow())
    editor.button("Restore my edit").click()
    assert editor.spans() == [("solo", 0, 8)]


@both_frontends
def test_an_edit_turns_on_a_hold_that_was_promoted_out_of_a_subgraph(studio):
    planned(studio)
    studio.on_node("edit", f"({_INTO_A_SUBGRAPH})()")

    def enter(graph):
        studio.page.evaluate(f"app.canvas.setGraph({graph})")
        studio.page.evaluate("Object.assign(app.canvas.ds, {scale: 0.9, offset: [0, 0]}), app.canvas.setDirty(true)")

    inner = "[...app.rootGraph.subgraphs.values()].at(-1)"
    enter(inner)
    editor = Editor(studio)
    editor.type_into("Bars", "2")
    expect(editor.panel).to_contain_text("Holding your edit")
    enter("app.rootGraph")
    assert studio.value("outer", "hold") is True
    assert executed_sections(studio)[0]["end"] == 4

    studio.set_value("outer", "hold", False)
    enter(inner)
    editor.button("Restore my edit").click()
    enter("app.rootGraph")
    assert executed_sections(studio)[0]["end"] == 4


@one_page
def test_a_hold_that_comes_through_a_link_is_not_claimed_to_be_on(studio):
    editor = planned(studio)
    studio.on_node("edit", "void app.graph.add(LiteGraph.createNode('PrimitiveBoolean')).connect(0, node, 'hold')")
    editor.drag(8, 4)
    expect(editor.panel).to_contain_text("only while the linked hold is on")
    assert executed_sections(studio)[0]["end"] == 8
    editor.button("Restore my edit").click()
    studio.set_value("Boolean", "value", True)
    assert executed_sections(studio)[0]["end"] == 4


def for_each_prompt(studio, prompts):
    nodes = {
        "edit": EDIT,
        "prompts": {"type": "MusicLayoutPrompts", "values": {"prompts": prompts}},
        "model": {"type": "MusicLayoutLoadModel", "values": {"model": "mini"}},
        "plan": {"type": "MusicLayoutPlan"},
        "show": {"type": "PreviewAny"},
    }
    links = [("prompts", 0, "plan", "prompt"), ("model", 0, "plan", "model"), ("plan", 0, "edit", "layout")]
    studio.build(nodes, [*links, ("edit", 1, "show", "source")])
    return Editor(studio)


def lengths_s(studio):
    texts = studio.queue()["outputs"][studio.id_of("show")]["text"]
    return [json.loads(text)["sections"][-1]["end"] for text in texts]


@both_frontends
def test_an_edit_in_a_list_stays_with_its_own_layout(studio):
    jazz, rock, funk = "jazz, 20 seconds", "rock, 30 seconds", "funk, 40 seconds"
    editor = for_each_prompt(studio, f"{jazz}\n{rock}")
    assert lengths_s(studio) == [20, 30]
    choices = editor.field("Layout").locator("option")
    expect(choices).to_have_text([f"1 of 2: {jazz}", f"2 of 2: {rock}"])
    editor.field("Layout").select_option(index=1)
    editor.type_into("Song length", "33")
    expect(choices.last).to_have_text(f"2 of 2, edited: {rock}")
    assert lengths_s(studio) == [20, 33]

    studio.set_value("prompts", "prompts", f"{rock}\n{funk}\n{jazz}")
    assert lengths_s(studio) == [33, 40, 20]
    expect(choices).to_have_text([f"1 of 3, edited: {rock}", f"2 of 3: {funk}", f"3 of 3: {jazz}"])
    statuses = dict(studio.queue()["status"]["messages"])
    assert studio.id_of("show") in statuses["execution_cached"]["nodes"], "showing the list must not cause a rerun"

    studio.open_file(studio.workflow())
    assert lengths_s(studio) == [33, 40, 20]
    editor.button("Back to the plan").click()
    assert (lengths_s(studio), studio.value("edit", "hold")) == ([30, 40, 20], False)
    editor.field("Layout").select_option(index=2)
    expect(editor.button("Restore my edit")).to_be_hidden()
    editor.field("Layout").select_option(index=0)
    editor.button("Restore my edit").click()

    studio.set_value("prompts", "prompts", jazz)
    assert lengths_s(studio) == [20]
    expect(editor.button("Restore my edit")).to_be_visible()
