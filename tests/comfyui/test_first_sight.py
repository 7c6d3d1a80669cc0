"""What a new user sees when a template opens: its note, its graph, the files that are missing, and the brief."""

import json
from itertools import combinations

import pytest
from playwright.sync_api import expect

from musiclayout.planning.brief import layout_brief

from ..random_checkpoints import write_checkpoints
from .browser import PAGES
from .contrast import contrasts, unreadable
from .editing import both_frontends
from .server import PACK
from .template_graph import SCREEN

TEMPLATES = {path.stem: json.loads(path.read_bytes()) for path in sorted((PACK / "workflows").glob("*.json"))}
MIN_FONT_PX = 12
TURBO_FILES = {
    "acestep_v1.5_turbo.safetensors": ("4.46 GiB", "diffusion_models"),
    "qwen_1.7b_ace15.safetensors": ("3.45 GiB", "text_encoders"),
    "qwen_0.6b_ace15.safetensors": ("1.11 GiB", "text_encoders"),
    "ace_1.5_vae.safetensors": ("0.31 GiB", "vae"),
}
_NOTE = """(heading) => {
  const text = heading.nextElementSibling, note = heading.closest(".comfy-markdown, .comfy-markdown-content");
  const zoom = text.getBoundingClientRect().width / text.offsetWidth;
  const last = heading.parentElement.lastElementChild.getBoundingClientRect();
  return [parseFloat(getComputedStyle(text).fontSize) * zoom, last.bottom <= note.getBoundingClientRect().bottom];
}"""
_CORNERS = """app.graph.nodes.flatMap(({pos: [x, y], size: [width, height]}) =>
  [[x, y], [x + width, y + height]].map((corner) => app.canvasPosToClientPos(corner)))"""

# No other test gives this server ACE-Step's files.
without_models = pytest.mark.parametrize("open_page", PAGES[2:3], indirect=True, scope="module")


@pytest.fixture
def laptop(studio):
    studio.page.set_viewport_size(SCREEN)
    return studio


def open_template(studio, name):
    script = "([workflow, name]) => app.loadGraphData(workflow, true, true, name, {openSource: 'template'})"
    studio.page.evaluate(script, [TEMPLATES[name], name])


def assert_readable(studio, name):
    (note,) = [node for node in TEMPLATES[name]["nodes"] if node["type"] == "MarkdownNote"]
    heading = studio.page.get_by_role("heading", name=note["widgets_values"][0].partition("\n")[0].strip("# "))
    expect(heading).to_be_in_viewport(ratio=0.99)
    heading.hover(trial=True, force=True)
    studio.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    font_px, is_whole = heading.evaluate(_NOTE)
    assert font_px >= MIN_FONT_PX and is_whole, (name, font_px)
    assert not studio.page.evaluate("app.canvas.low_quality"), name
    assert all(0 < x < SCREEN["width"] and 0 < y < SCREEN["height"] for x, y in studio.page.evaluate(_CORNERS)), name


@pytest.mark.parametrize("name", TEMPLATES)
def test_no_link_runs_backwards_and_no_node_covers_another(name):
    boxes = {node["id"]: (*node["pos"], *node["size"]) for node in TEMPLATES[name]["nodes"]}
    for _, source, _, target, *_ in TEMPLATES[name]["links"]:
        assert boxes[source][0] + boxes[source][2] < boxes[target][0]
    for (x, y, width, height), (other_x, other_y, other_width, other_height) in combinations(boxes.values(), 2):
        assert x + width < other_x or other_x + other_width < x or y + height < other_y or other_y + other_height < y


def test_every_template_opens_whole_with_a_note_that_can_be_read(laptop):
    for name in TEMPLATES:
        open_template(laptop, name)
        assert_readable(laptop, name)
    assert "musiclayout_view" not in laptop.workflow()["extra"], "a saved copy opens at the user's own view"


@both_frontends
def test_so_does_one_from_comfyuis_own_list(laptop):
    laptop.build({})
    laptop.page.evaluate("app.extensionManager.command.execute('Comfy.BrowseTemplates')")
    laptop.page.get_by_test_id("template-workflow-Game loop").click()
    expect(laptop.page.get_by_test_id("template-workflows-content")).to_have_count(0)
    assert_readable(laptop, "Game loop")


@without_models
def test_the_files_that_are_missing_are_named_at_once(laptop):
    notice = laptop.page.locator(".ml-notice")
    open_template(laptop, "ACE-Step stock sampler")
    expect(notice.locator("div")).to_contain_text(
        [f"{name}, {size}, into models/{folder}" for name, (size, folder) in TURBO_FILES.items()]
    )
    addresses = [link.get_attribute("href") for link in notice.get_by_role("link").all()]
    assert addresses == [model["url"] for model in TEMPLATES["ACE-Step stock sampler"]["models"]]
    expect(notice).not_to_contain_text("Run downloads")
    expect(laptop.page.get_by_role("button", name="Download all")).to_be_visible()  # ComfyUI's own
    assert not unreadable(laptop.page)

    open_template(laptop, "Quick start")
    expect(notice).to_have_count(0)
    models = laptop.comfy.base_directory / "models"
    write_checkpoints(models, "split")
    try:
        laptop.set_value("Model", "model", "ace-step-1.5-sft")
        expect(notice).to_contain_text("Run downloads them")
        expect(notice.get_by_role("link")).to_have_attribute(
            "href", "https://huggingface.co/ACE-Step/acestep-v15-sft/tree/main"
        )
        laptop.set_value("Model", "model", "ace-step-1.5-turbo")
        expect(notice).to_have_count(0)
    finally:
        for name, (_, folder) in TURBO_FILES.items():
            (models / folder / name).unlink()


def test_the_brief_is_copied_before_any_run_and_the_answer_is_heard(laptop):
    page = laptop.page
    page.context.grant_permissions(["clipboard-read"])
    open_template(laptop, "Plan with an LLM")
    prompt = 'a "quiet" <b>lullaby</b>, 夜'
    select_prompt = "(boxes) => boxes.find((box) => box.value.startsWith('A thief')).select()"
    page.locator("textarea:visible").evaluate_all(select_prompt)
    page.keyboard.insert_text(prompt)
    expect(page.get_by_label("Brief", exact=True)).to_have_value(layout_brief(prompt))
    page.get_by_role("button", name="Copy the brief").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == layout_brief(prompt)

    outputs = laptop.queue()["outputs"]
    (take,) = outputs[laptop.id_of("Preview Takes")]["musiclayout_takes"]
    assert take["prompt"] == prompt and max(take["peaks"]) > 0.1
    assert [section["end"] for section in json.loads(take["layout"])["sections"]] == [8, 16, 32, 40]
    expect(page.locator(".ml-take")).to_have_count(1)
    assert "Copied." in {text for text, _ in contrasts(page)} and not unreadable(page)


@both_frontends
def test_the_brief_of_linked_words_is_shown_by_a_run_and_is_an_output(studio):
    nodes = {
        "words": {"type": "PrimitiveString", "values": {"value": "[Verse]\nla la"}},
        "brief": {"type": "MusicLayoutBrief", "pos": [100, 160], "values": {"prompt": "a jig"}},
        "llm": {"type": "PreviewAny"},
    }
    studio.build(nodes, [("words", 0, "brief", "lyrics"), ("brief", 0, "llm", "source")])
    box = studio.page.get_by_label("Brief", exact=True)
    expect(box).to_have_attribute("placeholder", "Run to get the brief for the linked words.")
    brief = layout_brief("a jig", "[Verse]\nla la")
    assert studio.queue()["outputs"][studio.id_of("llm")]["text"] == [brief]
    expect(box).to_have_value(brief)
