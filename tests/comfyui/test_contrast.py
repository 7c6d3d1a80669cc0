from playwright.sync_api import expect

from .browser import Editor, song_graph
from .contrast import contrasts, unreadable


def test_every_text_and_icon_can_be_read_in_both_themes(studio):
    nodes, links = song_graph("warm synth pop", takes=1, preview_size=[560, 300])
    nodes["edit"] |= {"pos": [700, 160]}
    studio.build(nodes, links)
    editor = Editor(studio)
    studio.queue()
    expect(studio.page.locator(".ml-take")).to_have_count(1)
    editor.click(12, "bass", "low")
    assert {"chorus", "icon of Play"} <= {text for text, _ in contrasts(studio.page)}
    assert not unreadable(studio.page)

    editor.button("Text").click()
    studio.page.locator(".ml-editor textarea:visible").fill("{")
    expect(editor.panel.locator(".ml-problem").first).to_be_visible()
    assert not unreadable(studio.page)
