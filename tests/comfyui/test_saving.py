"""Saving, keeping, downloading and opening files, in a real page."""

import json
from base64 import b64encode
from datetime import date
from pathlib import Path
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from musiclayout.generation import load_take

from . import graphs
from .browser import song_graph
from .contrast import contrasts, unreadable
from .editing import both_frontends, one_page, plan
from .server import PACK

RELEASED = PACK / "tests" / "released" / "0.1"
SAVERS = {"wav": "MusicLayoutSaveTake", "mid": "MusicLayoutSaveMidi", "json": "MusicLayoutSaveLayout"}
SHORT = plan("verse").replace('"end": 8', '"end": 2')

_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, type, data] of files)
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, {type}));
  const place = {clientX: 400, clientY: 300, bubbles: true, cancelable: true};
  app.canvas.canvas.dispatchEvent(new DragEvent("drop", {dataTransfer, ...place}));
}"""


def saving_song(studio, prefix, others=None, links=()):
    # A new prompt, since newer frontends fill no player after a cached run that ends before it is acknowledged.
    nodes, song_links = song_graph(f"funk {uuid4()}", takes=1, preview_size=[500, 300], timeline=SHORT)
    for row, (title, kind) in enumerate(SAVERS.items()):
        nodes[title] = {"type": kind, "pos": [700, 160 + 280 * row], "values": {"filename_prefix": prefix}}
    saved = [("render", 0, "wav", "take"), ("render", 0, "mid", "take"), ("edit", 0, "json", "layout")]
    studio.build(nodes | (others or {}), [*song_links, *saved, ("model", 0, "mid", "model"), *links])


def names_in(comfy, folder):
    return sorted(path.name for path in (comfy.base_directory / "output" / folder).glob("*"))


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value


def expect_listed(studio, title, name):
    """Open the node's list of files."""
    listed = "([id, name]) => app.graph.getNodeById(id).widgets[0].options.values.includes(name)"
    studio.page.wait_for_function(listed, arg=[studio.id_of(title), name])
    if studio.vue_nodes:
        studio.page.locator(f'[data-node-id="{studio.id_of(title)}"]').get_by_role("combobox").click()
        expect(studio.page.get_by_role("option", name=name)).to_have_count(1)
        studio.page.keyboard.press("Escape")


@both_frontends
def test_a_takes_files_share_a_name_can_be_downloaded_and_come_back_when_moved(studio, tmp_path):
    folder = uuid4().hex
    saving_song(studio, f"{folder}/%date:yyyy-MM-dd% %codes.seed%")
    studio.set_value("codes", "seed", 7)
    studio.queue()
    names = sorted(f"{date.today()} 7_00001_.{suffix}" for suffix in SAVERS)
    assert names_in(studio.comfy, folder) == names

    midi = downloaded(studio.page, studio.page.locator(".ml-notice", has_text=".mid").get_by_role("link"))
    assert midi.suggested_filename == names[1] and Path(midi.path()).read_bytes().startswith(b"MThd")

    studio.queue()
    assert names_in(studio.comfy, folder) == names
    for name in names:
        (studio.comfy.base_directory / "output" / folder / name).rename(tmp_path / name)
        studio.queue()
        assert names_in(studio.comfy, folder) == names


def test_each_take_of_a_list_has_its_own_number_and_no_file_is_replaced(comfy):
    folder = uuid4().hex

    def run(seed):
        prefix = {"filename_prefix": f"{folder}/cue"}
        graph = graphs.song_graph("mini", "funk, 2 seconds", codes={"takes": 2, "seed": seed}) | {
            "wav": graphs.node("SaveTake", take=["render", 0], format="wav", **prefix),
            "mid": graphs.node("SaveMidi", model=["model", 0], take=["render", 0], **prefix),
        }
        return [record["filename"] for record in comfy.run(graph).outputs["wav"]["audio"]]

    first, second = (comfy.base_directory / "output" / folder / name for name in run(seed=0))
    assert names_in(comfy, folder) == [f"cue_0000{number}_.{suffix}" for number in (1, 2) for suffix in ("mid", "wav")]
    first.unlink()
    second.write_bytes(b"mastered")
    assert run(seed=0) == ["cue_00001_.wav", "cue_00003_.wav"]
    assert run(seed=1) == ["cue_00004_.wav", "cue_00005_.wav"] and second.read_bytes() == b"mastered"


@both_frontends
def test_players_outlive_a_change_of_tab(studio):
    stock = {"stock": {"type": "PreviewAudio", "pos": [100, 600]}}
    saving_song(studio, uuid4().hex, stock, [("render", 1, "stock", "audio")])
    studio.queue()
    preview, saved = (studio.page.locator(f"audio[src*='type={kind}']:visible") for kind in ("temp", "output"))
    expect(preview).to_have_count(1)
    studio.page.evaluate("app.extensionManager.command.execute('Comfy.NewBlankWorkflow')")
    expect(preview).to_have_count(0)
    studio.page.evaluate("app.extensionManager.command.execute('Workspace.PreviousOpenedWorkflow')")
    expect(preview).to_have_count(1)
    expect(saved).to_have_count(1)


def test_the_loaders_list_what_was_just_saved(studio):
    prefix = f"0{uuid4().hex}"
    saving_song(studio, prefix, {"load": {"type": "MusicLayoutLoadTake", "pos": [100, 600]}})
    studio.queue()
    expect_listed(studio, "load", f"{prefix}_00001_.wav [output]")
    studio.build({"later": {"type": "MusicLayoutLoadLayout", "pos": [100, 200]}})
    expect_listed(studio, "later", f"{prefix}_00001_.json [output]")


@both_frontends
@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ({"take.wav": "audio/wav"}, ["MusicLayoutLoadTake"]),
        ({"layout.json": "application/json", "layout.txt": "text/plain"}, ["MusicLayoutLoadLayout"] * 2),
        (
            {"take.flac": "audio/flac", "take.mid": "audio/midi", "plain.wav": "audio/wav"},
            ["MusicLayoutLoadTake", "MusicLayoutExtract", "LoadAudio"],
        ),
    ],
    ids=["a take", "layouts", "several"],
)
def test_a_dropped_file_gets_the_node_that_opens_it(studio, files, kinds):
    def content(name):
        return (RELEASED / "take.wav").read_bytes()[:50_000] if name == "plain.wav" else (RELEASED / name).read_bytes()

    studio.build({})
    studio.page.evaluate(_DROP, [[name, kind, b64encode(content(name)).decode()] for name, kind in files.items()])
    chosen = "(names) => app.graph.nodes.map((node) => node.widgets[0].value).join() === names.join()"
    studio.page.wait_for_function(chosen, arg=list(files))
    assert studio.page.evaluate("app.graph.nodes.map((node) => node.type)") == kinds
    # ComfyUI dims the page during a drop, and stays dim for good if the next drop comes while that fades.
    expect(studio.page.locator(".p-blockui-mask")).to_have_count(0)


def test_eight_cards_name_their_prompts_scroll_and_can_be_kept(studio):
    prompts = [f"funk {uuid4().hex}", "a quiet waltz"]
    nodes, links = song_graph("", takes=4, preview_size=[600, 500], timeline=SHORT)
    nodes["prompts"] = {"type": "MusicLayoutPrompts", "values": {"prompts": "\n".join(prompts)}}
    studio.build(nodes, [*links, ("prompts", 0, "codes", "prompt")])
    before = set(names_in(studio.comfy, "audio"))
    studio.queue()
    cards = studio.page.locator(".ml-take")
    expect(cards).to_contain_text([prompt for prompt in prompts for _ in range(4)])

    scale = studio.page.evaluate("app.canvas.ds.scale")
    cards.first.get_by_role("slider").hover()
    studio.page.mouse.wheel(0, 2000)
    expect(cards.last).to_be_in_viewport(ratio=0.95)
    assert studio.page.evaluate("app.canvas.ds.scale") == scale

    card = cards.nth(3)
    for _ in range(2):
        with studio.page.expect_response("**/musiclayout/keep*"):
            card.get_by_role("button", name="Keep").click()
    (name,) = set(names_in(studio.comfy, "audio")) - before
    expect(card.get_by_role("status")).to_have_text(f"Saved audio/{name}")
    download = downloaded(studio.page, card.get_by_role("link", name="Download"))
    assert download.suggested_filename.startswith(f"funk_{prompts[0][5:]}_take_4_")
    for take in map(load_take, (studio.comfy.base_directory / "output" / "audio" / name, download.path())):
        assert take.codes.prompt == prompts[0]
        expect(card).to_contain_text(take.title)
    assert {"Keep", "Download", prompts[0]} <= {text for text, _ in contrasts(studio.page)}
    assert not unreadable(studio.page)


@one_page
def test_keep_says_when_the_preview_is_gone(studio):
    studio.build(*song_graph(f"funk {uuid4()}", takes=1, preview_size=[600, 400], timeline=SHORT))
    (take,) = studio.queue()["outputs"][studio.id_of("preview")]["musiclayout_takes"]
    (studio.comfy.base_directory / "temp" / take["filename"]).unlink()
    studio.page.get_by_role("button", name="Keep").click()
    expect(studio.page.locator(".ml-take").get_by_role("alert")).to_contain_text("Not saved. The audio is gone")
    assert "gone" in json.dumps(studio.comfy.json("/api/musiclayout/keep", b"../comfyui.log"))
