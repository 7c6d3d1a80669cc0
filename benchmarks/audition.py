"""How long the editor's Play takes to sound: `python benchmarks/audition.py`.

It starts the tests' ComfyUI and Chromium, and times in the page from the click until the first sound is due.
"""

import statistics
import tempfile
from pathlib import Path

from musiclayout.generation import load_model, plan
from musiclayout.layout import to_json
from musiclayout.tests.comfyui.browser import Editor, open_studio, song_graph, start_chromium
from musiclayout.tests.comfyui.server import start_comfy
from musiclayout.tests.comfyui_host import find_comfyui_host

PROMPT = "upbeat pop"
LENGTHS_S = (30, 180, 600)
N_PRESSES = 5
_TIME_A_PRESS = """(button) => new Promise((resolve) => {
  const {start} = AudioBufferSourceNode.prototype;
  const pressedMs = performance.now();
  AudioBufferSourceNode.prototype.start = function (when) {
    AudioBufferSourceNode.prototype.start = start;
    start.call(this, when);
    resolve((performance.now() - pressedMs) / 1000 + when - this.context.currentTime);
  };
  button.click();
})"""


def first_sound_s(editor: Editor, button: str) -> float:
    seconds = editor.button(button).evaluate(_TIME_A_PRESS)
    editor.button("Stop").click()
    editor.page.wait_for_timeout(1000)  # the server finishes the section that it had begun
    return seconds


def main() -> None:
    host, mini = find_comfyui_host(), load_model("mini")
    with (
        tempfile.TemporaryDirectory() as folder,
        start_comfy(host, Path(folder), "--front-end-root", host.newer_frontend) as comfy,
        start_chromium() as browser,
        open_studio(browser, comfy) as studio,
    ):
        for length_s in LENGTHS_S:
            layout = plan(mini, PROMPT, duration_s=length_s)
            nodes, links = song_graph(PROMPT, takes=1, preview_size=[400, 300], timeline=to_json(layout))
            nodes["edit"]["pos"], nodes["preview"]["pos"] = [100, 160], [1020, 160]
            studio.build(nodes, links)
            editor = Editor(studio)
            if length_s == LENGTHS_S[0]:
                print(f"The first press after ComfyUI starts: {first_sound_s(editor, 'Play the song'):.2f} s")
            longest = max(reversed(layout.sections), key=lambda section: section.duration_s)
            editor.click((longest.start_s + longest.end_s) / 2)
            for button, what in (("Play the song", "the song"), ("Play the section", "its longest section")):
                times_s = [first_sound_s(editor, button) for _ in range(N_PRESSES)]
                print(f"{length_s} s, {what}: median {statistics.median(times_s):.2f} s, most {max(times_s):.2f} s")


if __name__ == "__main__":
    main()
