from playwright.sync_api import expect

from .editing import alone


def test_the_editor_keeps_its_size_while_the_properties_panel_is_open(studio):
    editor = alone(studio)
    editor.point(0)
    box = editor.panel.bounding_box()
    toggle = studio.page.get_by_role("button", name="Toggle properties panel").first
    studio.on_node("edit", "app.canvas.selectItems([node])")
    toggle.click()
    expect(studio.page.get_by_test_id("properties-panel")).to_contain_text("hold")
    studio.page.evaluate("app.canvas.draw(true, true)")
    editor.point(0)
    assert editor.panel.bounding_box() == box
