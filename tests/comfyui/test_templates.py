"""Every template is opened in the real frontend and run: ACE-Step's on a small random checkpoint, which makes noise."""

import json
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from ..evaluation.music import RATE, quiet_then_full
from ..midi.files import band, midi
from .browser import open_studio
from .graphs import audio_of
from .server import PACK

TEMPLATES = sorted((PACK / "workflows").glob("*.json"))
BESIDE = "ACE-Step stock beside ours"


@pytest.fixture(scope="module")
def page(chromium, comfy, ace_step_files):
    with open_studio(chromium, comfy) as studio:
        yield studio
        assert not studio.errors


def opened(page, path):
    page.open_file(json.loads(path.read_bytes()))
    assert page.page.evaluate("app.graph.nodes.every((node) => node.type in LiteGraph.registered_node_types)")
    return page.page.evaluate("async () => (await app.graphToPrompt()).output")


def test_comfyui_lists_them_with_thumbnails(comfy):
    (names,) = [names for pack, names in comfy.json("/workflow_templates").items() if "Renamed-pack" in pack]
    assert sorted(names) == sorted(path.stem for path in TEMPLATES) and len(names) >= 8
    assert all(path.with_suffix(".jpg").exists() for path in TEMPLATES)


def test_the_quick_start_plays_and_its_drop_is_heard(comfy, page):
    graph = opened(page, PACK / "workflows" / "Quick start.json")
    assert graph[page.id_of("Model")]["inputs"]["model"] == "mini"
    (take,) = page.queue()["outputs"][page.id_of("Preview Takes")]["musiclayout_takes"]
    samples, rate = audio_of(comfy, take)
    assert samples.shape == (60 * rate, 2) and 0.3 < np.abs(samples).max() <= 10 ** (-1 / 20)
    assert samples[30 * rate : 34 * rate].std() > 1.2 * samples[22 * rate : 26 * rate].std()

    player = page.page.locator(".ml-take")
    for panel in (player.get_by_role("slider"), page.page.locator(".ml-blocks").first):
        expect(panel).to_be_in_viewport(ratio=0.99)
    player.get_by_role("button", name="Play", exact=True).click()
    expect(player.get_by_role("slider")).to_have_attribute("aria-valuenow", re.compile(r"^[1-9]"))
    player.get_by_role("button", name="Stop").click()


@pytest.mark.parametrize(
    "path",
    [path for path in TEMPLATES if path.stem not in ("Quick start", "Score a video", BESIDE)],
    ids=lambda path: path.stem,
)
def test_it_runs(comfy, page, path):
    graph = opened(page, path)
    kinds = {each["class_type"]: each["inputs"] for each in graph.values()}
    assert (kinds["MusicLayoutLoadModel"]["model"] == "mini") != path.stem.startswith("ACE-Step")
    if "MusicLayoutPlan" in kinds:
        assert kinds["MusicLayoutCodes"]["prompt"] == [page.id_of("Plan Layout"), 1]
    if path.stem == "Batch and rank":
        assert "MusicLayoutSaveTake" not in kinds
    if "MusicLayoutExtract" in kinds:
        (comfy.base_directory / "input" / "template.mid").write_bytes(midi(band("iAB")))
        kinds["MusicLayoutExtract"]["file"] = "template.mid"
    if "LoadAudio" in kinds:
        soundfile.write(comfy.base_directory / "input" / "template.mp3", quiet_then_full(4)[0].T, RATE)
        kinds["LoadAudio"]["audio"] = "template.mp3"
    if "KSampler" in kinds:
        graph = up_to_the_conditioning(graph)
    elif path.stem.startswith("ACE-Step") and "MusicLayoutRender" in kinds:
        kinds["MusicLayoutRender"]["steps"] = 2
    result = comfy.run(graph)
    assert result.error is None, result.error
    if "KSampler" in kinds:
        seen = json.loads(result.outputs["report"]["text"][0])
        assert len(seen["audio_codes"][0]) == 150 and seen["latent"] == [1, 64, 750]
        assert "[Build-Up - " in seen["lyrics"] and "- duration: 30 seconds" in seen["caption"]
    else:
        previews = [take for output in result.outputs.values() for take in output.get("musiclayout_takes", ())]
        assert previews and all(max(take["peaks"]) > 0 for take in previews)


def test_the_stock_path_and_ours_get_one_request_and_are_both_played_and_checked(comfy, page):
    graph = opened(page, PACK / "workflows" / f"{BESIDE}.json")
    lyrics, prompt = "[Verse]\nHold on", "warm pop, 6 seconds, 90 bpm, Eb minor, 3/4"
    graph[page.id_of("Plan Layout")]["inputs"] |= {"prompt": prompt, "lyrics": lyrics}
    graph[page.id_of("Generate Codes")]["inputs"] |= {"seed": 7, "language": "de"}
    wanted = {"tags": prompt, "lyrics": lyrics, "seed": 7, "bpm": 90, "duration": 6, "timesignature": 3}
    wanted |= {"language": "de", "keyscale": "Eb minor"}
    linked = graph[page.id_of("Stock encoder")]["inputs"]
    shown = {name: {"class_type": "PreviewAny", "inputs": {"source": linked[name]}} for name in wanted}
    result = comfy.run(graph | shown)
    assert result.error is None, result.error
    assert {name: result.outputs[name]["text"][0].removesuffix(".0") for name in wanted} == {
        name: str(value) for name, value in wanted.items()
    }
    assert graph[page.id_of("KSampler")]["inputs"]["seed"] == linked["seed"]
    ours, stock = (
        audio_of(comfy, result.outputs[page.id_of(f"{name}: listen")]["audio"][0])[0] for name in ("Ours", "Stock")
    )
    assert ours.shape == stock.shape == (6 * 48000, 2) and ours.any() and stock.any() and (ours != stock).any()
    assert all("score" in result.outputs[page.id_of(f"{name}: check")]["text"][0] for name in ("Ours", "Stock"))


def up_to_the_conditioning(graph):
    """With a text encoder that shows what it is given."""
    ids = {each["class_type"]: name for name, each in graph.items()}
    ours = {name: each for name, each in graph.items() if each["class_type"].startswith(("MusicLayout", "Primitive"))}
    native = ids["MusicLayoutNativeConditioning"]
    return ours | {
        ids["DualCLIPLoader"]: {"class_type": "TokenizerOnlyClip", "inputs": {}},
        "report": {"class_type": "ReportConditioning", "inputs": {"conditioning": [native, 0], "latent": [native, 1]}},
    }
