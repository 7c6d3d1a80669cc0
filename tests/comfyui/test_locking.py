"""Locking a take on screen, and going on with its timeline."""

from playwright.sync_api import expect

from musiclayout.evaluation.played_notes import notes_by_instrument
from musiclayout.generation import load_take

from .browser import Editor, song_graph
from .contrast import unreadable
from .editing import oldest_and_newest


@oldest_and_newest
def test_removing_the_drums_from_a_locked_take_keeps_its_music(studio, mini):
    nodes, links = song_graph("funk", takes=2, preview_size=[560, 500])
    nodes["edit"] |= {"pos": [700, 160], "size": [800, 720]}
    nodes["listen"] = {"type": "PreviewAudio"}
    studio.build(nodes, [*links, ("render", 1, "listen", "audio")])
    editor, preview = Editor(studio), studio.page.locator(".ml-preview")

    def played():
        outputs = studio.queue()["outputs"]
        takes = outputs[studio.id_of("preview")]["musiclayout_takes"]
        assert len(outputs[studio.id_of("listen")]["audio"]) == len(takes)
        paths = (studio.comfy.base_directory / "temp" / take["filename"] for take in takes)
        return [notes_by_instrument(mini, load_take(path)) for path in paths]

    _, second = played()
    expect(preview.locator(".ml-take")).to_have_count(2)
    preview.get_by_role("button", name="Lock", exact=True).last.click()
    expect(editor.panel.get_by_text("Take locked")).to_be_visible()
    assert not unreadable(studio.page)
    editor.click(16, "drums", "low", button="right")
    studio.open_file(studio.workflow())
    expect(preview.get_by_text("Take locked")).to_be_visible()

    assert second.pop("drums") and played() == [second]
    editor.button("Unlock").click()
    expect(preview.get_by_text("Take locked")).to_be_hidden()
    assert [take == second for take in played()] == [False, False]
