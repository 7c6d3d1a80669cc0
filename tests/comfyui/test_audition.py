"""Play in the timeline, and the socket behind it."""

import json
from contextlib import ExitStack, closing

import pytest
import websocket
from playwright.sync_api import expect

from .browser import Editor, song_graph
from .editing import EDIT, alone, both_frontends, one_page, plan

REQUEST = {"layout": plan("verse", "chorus"), "prompt": "funk", "first": 0, "last": 1, "seed": 0}
_LISTEN = """() => {
  window.peaks = [];
  window.sounding = new Set();
  window.wasCutOff = false;
  const {start} = (window.unpatched ??= {start: AudioBufferSourceNode.prototype.start});
  AudioBufferSourceNode.prototype.start = function (...values) {
    peaks.push(this.buffer.getChannelData(1).reduce((a, b) => Math.max(a, b)));
    sounding.add(this);
    this.addEventListener("ended", () => sounding.delete(this));
    this.stop = () => {
      wasCutOff = true;
      AudioBufferSourceNode.prototype.stop.call(this);
    };
    start.apply(this, values);
  };
}"""


def press_play(editor, name):
    """The socket, and the request that was sent through it."""
    editor.page.evaluate(_LISTEN)
    sent = []

    def watch(socket):
        socket.on("framesent", lambda frame: sent.append(frame))

    editor.page.once("websocket", watch)
    with editor.page.expect_websocket() as socket:
        editor.button(name).click()
    editor.page.wait_for_function("peaks.length")
    return socket.value, json.loads(sent[0])


def wait_for_playhead(editor, from_s, to_s):
    editor.page.wait_for_function(
        """([left, right]) => {
          const {x} = document.querySelector(".ml-heard .ml-playhead").getBoundingClientRect();
          return left < x && x < right;
        }""",
        arg=[editor.point(from_s)[0], editor.point(to_s)[0]],
    )


def expect_silence(editor, socket):
    editor.page.wait_for_function("wasCutOff && !sounding.size")
    if not socket.is_closed():
        socket.wait_for_event("close")


@both_frontends
def test_the_selected_section_is_heard_with_the_graphs_prompt_until_an_edit(studio):
    nodes, links = song_graph("", takes=1, preview_size=[400, 300])
    nodes["edit"] |= EDIT
    nodes["preview"] |= {"pos": [1020, 160]}
    nodes["codes"]["values"]["seed"] = 7
    nodes["words"] = {"type": "PrimitiveStringMultiline", "values": {"value": "slow blues"}}
    studio.build(nodes, [*links, ("words", 0, "codes", "prompt")])
    editor, runs = Editor(studio), studio.comfy.json("/history")
    editor.click(16)
    socket, request = press_play(editor, "Play the section")
    assert [request[name] for name in ("prompt", "seed", "first", "last")] == ["slow blues", 7, 1, 1]
    wait_for_playhead(editor, 8.5, 23)
    expect(editor.status).to_contain_text("slow blues")
    assert studio.page.evaluate("peaks[0]") > 0.05

    editor.press("Shift+ArrowRight")
    expect_silence(editor, socket)
    expect(editor.panel.locator(".ml-heard .ml-playhead")).to_be_hidden()
    assert studio.comfy.json("/history").keys() == runs.keys()

    socket, _ = press_play(editor, "Play the song")
    studio.page.evaluate("app.extensionManager.command.execute('Comfy.NewBlankWorkflow')")
    expect_silence(editor, socket)


@one_page
def test_a_long_song_is_made_only_a_little_ahead_and_stops_with_its_node(studio):
    editor = alone(studio, timeline=plan(*["verse", "chorus"] * 35))
    socket, request = press_play(editor, "Play the song")
    assert (request["prompt"], request["first"], request["last"]) == ("", 0, 69)
    studio.page.wait_for_function("peaks.length > 5")
    assert studio.page.evaluate("sounding.size") <= 5
    editor.button("Stop").click()
    expect_silence(editor, socket)

    editor.click(500, "ruler")
    socket, request = press_play(editor, "Play the song")
    assert request["first"] == 62
    studio.on_node("edit", "app.graph.remove(node)")
    expect_silence(editor, socket)


@one_page
def test_playing_ends_by_itself_and_a_refusal_is_shown(studio):
    editor = alone(studio, timeline=plan("hook").replace('"end": 8', '"end": 2'))
    press_play(editor, "Play the section")
    expect(editor.button("Play the section")).to_be_visible()
    expect(editor.status).to_contain_text("s0 hook")
    editor.type_into("End", "11:00")
    expect(editor.field("Bars")).to_have_value("330")
    editor.field("Timeline").press("p")
    expect(editor.status).to_contain_text("Accepted: 1 to 600")


def connect(comfy):
    address = f"{comfy.url.replace('http', 'ws', 1)}/api/musiclayout/audition"
    return closing(websocket.create_connection(address, timeout=120, http_no_proxy=["127.0.0.1"]))


def answer(socket, request):
    socket.send(request if isinstance(request, str) else json.dumps(request))
    return socket.recv()


def test_the_socket_gives_the_whole_length_and_only_to_a_few_at_once(comfy):
    with ExitStack() as stack:
        *_, fifth = (stack.enter_context(connect(comfy)) for _ in range(5))
        assert "Stop one of them" in answer(fifth, REQUEST)
    with connect(comfy) as first:
        chunks = [answer(first, REQUEST)]
        while chunks[-1]:
            chunks.append(answer(first, "more"))
    assert sum(map(len, chunks)) == 16 * 48_000 * 4


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("[", "send its text"),
        (REQUEST | {"prompt": None}, "send its text"),
        (REQUEST | {"layout": ""}, "The layout is empty"),
        (REQUEST | {"last": 2}, "The last section is 2"),
        (REQUEST | {"seed": -1}, "seed is -1"),
    ],
)
def test_the_socket_names_a_mistake(comfy, request_, message):
    with connect(comfy) as socket:
        assert message in json.loads(answer(socket, request_))["message"]
