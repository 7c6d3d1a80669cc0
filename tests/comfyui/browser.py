"""ComfyUI's page in Chromium, driven with the mouse and keyboard as a user would."""

import json
import re
import shutil
import time
import uuid
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PAGES = ("pinned-classic", "pinned-nodes2", "newer-classic", "newer-nodes2")
PATIENCE_MS = 120_000
_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--mute-audio"),
)
_SWITCHED_OFF = ("Comfy.Minimap.Visible", "Comfy.EnableTooltips", "Comfy.RightSidePanel.IsOpen")
_SETTINGS = {"Comfy.TutorialCompleted": True} | dict.fromkeys(_SWITCHED_OFF, False)

_BUILD = """async ({nodes, links}) => {
  const blank = {id: crypto.randomUUID(), version: 0.4, nodes: [], links: [], last_node_id: 0, last_link_id: 0};
  await app.loadGraphData(blank, true, true, app.extensionManager.workflow.activeWorkflow);
  const made = {};
  for (const [name, {type, pos, size, values = {}}] of Object.entries(nodes)) {
    const node = (made[name] = LiteGraph.createNode(type));
    node.title = name;
    node.pos = pos ?? [1700, 260 * Object.keys(made).length];
    app.graph.add(node);
    if (size) node.setSize(size);
    for (const [widget, value] of Object.entries(values)) node.widgets.find((w) => w.name === widget).value = value;
  }
  for (const [source, slot, target, input] of links) made[source].connect(slot, made[target], input);
  Object.assign(app.canvas.ds, {scale: 0.9, offset: [0, 0]});  // not 1, so that a drag must allow for the zoom
  app.canvas.setDirty(true, true);
}"""
_QUEUE = """(patienceMs) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error("The run did not end.")), patienceMs);
  for (const type of ["execution_success", "execution_error"]) {
    app.api.addEventListener(type, ({detail}) => resolve(detail), {once: true});
  }
  app.queuePrompt(0).then(() => Object.keys(app.lastNodeErrors ?? {}).length && resolve({refused: app.lastNodeErrors}));
})"""
# Older frontends keep their drafts in localStorage, and newer ones in IndexedDB.
_DRAFTS = """async () => {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const drafts = [{...localStorage}];
  for (const {name} of await indexedDB.databases()) {
    const database = await result(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      drafts.push(await result(database.transaction(store).objectStore(store).getAll()));
    }
    database.close();
  }
  return JSON.stringify(drafts);
}"""


@contextmanager
def start_chromium():
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    expect.set_options(timeout=PATIENCE_MS / 2)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def open_studio(browser, comfy, vue_nodes=False, theme="dark", **context_options):
    comfy.request("/api/settings", _SETTINGS | {"Comfy.VueNodes.Enabled": vue_nodes, "Comfy.ColorPalette": theme})
    context = browser.new_context(**{"viewport": {"width": 1500, "height": 1000}} | context_options)
    context.set_default_timeout(PATIENCE_MS)
    context.route(re.compile(f"^(?!{re.escape(comfy.url)}/)"), lambda route: route.abort())
    studio = Studio(context.new_page(), comfy, vue_nodes)
    studio.page.goto(comfy.url)
    studio.wait_until_ready()
    yield studio
    context.close()


def song_graph(prompt, takes, preview_size, **editor_values):
    """The arguments of `Studio.build` for a layout's way through mini to a preview."""
    nodes = {
        "preview": {"type": "MusicLayoutPreview", "pos": [100, 160], "size": preview_size},
        "edit": {"type": "MusicLayoutEdit", "values": editor_values},
        "model": {"type": "MusicLayoutLoadModel", "values": {"model": "mini"}},
        "codes": {"type": "MusicLayoutCodes", "values": {"prompt": prompt, "takes": takes}},
        "render": {"type": "MusicLayoutRender"},
    }
    links = [
        *(("model", 0, target, "model") for target in ("codes", "render")),
        ("edit", 0, "codes", "layout"),
        ("codes", 0, "render", "codes"),
        ("render", 0, "preview", "takes"),
    ]
    return nodes, links


class Studio:
    """One page. Nodes are named by their titles."""

    def __init__(self, page, comfy, vue_nodes):
        self.page = page
        self.comfy = comfy
        self.vue_nodes = vue_nodes
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"

    def wait_until_ready(self):
        self.page.wait_for_function(
            """() => window.app?.extensionManager?.workflow?.activeWorkflow && !app.extensionManager.spinner
                && LiteGraph.registered_node_types.MusicLayoutEdit && !document.querySelector("#splash-loader")"""
        )

    def build(self, nodes, links=()):
        """`nodes`: {title: {type, pos, size, values}}. `links`: (source, output number, target, input name)."""
        self.page.evaluate(_BUILD, {"nodes": nodes, "links": [list(link) for link in links]})

    def on_node(self, title, script, argument=None):
        """Evaluate a script that sees `node` and `argument`."""
        find = "const node = app.graph.nodes.find((each) => each.title === title)"
        return self.page.evaluate(f"([title, argument]) => {{ {find}; return {script}; }}", [title, argument])

    def value(self, title, widget):
        return self.on_node(title, "node.widgets.find((w) => w.name === argument).value", widget)

    def set_value(self, title, widget, value):
        script = "((w) => { w.value = argument[1]; w.callback?.(w.value); })"
        self.on_node(title, script + "(node.widgets.find((w) => w.name === argument[0]))", [widget, value])

    def click_widget(self, title, widget):
        if self.vue_nodes:
            label = self.on_node(title, "node.widgets.find((w) => w.name === argument).label", widget)
            self.page.locator(f'[data-node-id="{self.id_of(title)}"]').get_by_text(label).click()
            return
        self.page.evaluate("app.canvas.draw(true, true)")  # which places the widgets
        middle = "[node.pos[0] + node.size[0] / 2, node.pos[1] + node.widgets.find((w) => w.name === argument).y + 10]"
        self.page.mouse.click(*self.on_node(title, f"app.canvasPosToClientPos({middle})", widget))

    def id_of(self, title):
        return str(self.on_node(title, "node.id"))

    def queue(self):
        """Run the graph to its end. Returns its history entry."""
        ending = self.page.evaluate(_QUEUE, PATIENCE_MS)
        assert "refused" not in ending, ending
        path = f"/history/{ending['prompt_id']}"
        while not (history := self.comfy.json(path)):
            self.page.wait_for_timeout(50)
        return history[ending["prompt_id"]]

    def send_output(self, title, output):
        """Give a node an output, as if from a run of this workflow."""
        job, run = {"workflow_id": self.page.evaluate("app.rootGraph.id")}, uuid.uuid4().hex
        self.page.route(f"**/jobs/{run}", lambda route: route.fulfill(json=job))
        message = {"prompt_id": run, "node": self.id_of(title), "output": output}
        with self.page.expect_response(f"**/jobs/{run}"):
            self.page.evaluate("(message) => app.api.dispatchCustomEvent('executed', message)", message)

    def workflow(self):
        return self.page.evaluate("async () => JSON.parse(JSON.stringify((await app.graphToPrompt()).workflow))")

    def open_file(self, workflow):
        file = {"name": "shared.json", "mimeType": "application/json", "buffer": json.dumps(workflow).encode()}
        self.page.evaluate("() => { window.nodeBefore = app.graph.nodes[0]; }")
        self.page.set_input_files("#comfy-file-input", file)
        self.page.wait_for_function("() => app.graph.nodes.length && app.graph.nodes[0] !== window.nodeBefore")
        # Its tab opens a moment after its graph, and a run that is queued in between belongs to the tab before.
        self.page.wait_for_function("() => app.extensionManager.workflow.activeWorkflow.filename.startsWith('shared')")

    def reload(self, once_stored):
        """Reload the page, once the browser's draft of the workflow holds the text `once_stored`."""
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while once_stored not in self.page.evaluate(_DRAFTS):
            assert time.monotonic() < deadline, "The draft was not stored."
            self.page.wait_for_timeout(50)
        self.page.reload()
        self.wait_until_ready()


class Editor:
    """The timeline of the page's one Edit Layout node, whose title is "edit"."""

    def __init__(self, studio):
        self.studio = studio
        self.page = studio.page
        self.panel = self.page.locator(".ml-editor")
        self.status = self.panel.get_by_role("status")
        self.settle()

    def settle(self):
        expect(self.panel).to_be_visible()
        expect(self.panel).to_have_attribute("aria-busy", "false")

    def layout(self):
        self.settle()
        return json.loads(self.studio.value("edit", "timeline"))

    def spans(self):
        return [(section["label"], section["start"], section["end"]) for section in self.layout()["sections"]]

    def roles(self, instrument):
        return [
            [role.partition(":")[2] for role in section["roles"] if role.startswith(f"{instrument}:")]
            for section in self.layout()["sections"]
        ]

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.panel.locator(f'[aria-label="{name}"]')

    def type_into(self, name, text):
        self.field(name).fill(text)
        self.field(name).press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, time_s, row="sections", register="mid"):
        """A place on the screen. `row` is "ruler", "hits", "sections" or an instrument."""
        tracks = {"ruler": ".ml-rulers", "hits": ".ml-hits", "sections": ".ml-blocks"}
        selector = tracks.get(row, f'[data-instrument="{row}"]')
        self.settle()
        end_s = json.loads(self.field("Layout text").input_value())["sections"][-1]["end"]
        self.panel.locator(".ml-stage").hover(trial=True)  # waits until the node has stopped moving
        track, last = self.panel.evaluate(
            """(panel, selectors) => selectors.map((s) => [...panel.querySelectorAll(s)].at(-1))
                                              .map((found) => found.getBoundingClientRect().toJSON())""",
            [selector, ".ml-block"],
        )
        x = track["left"] + (last["right"] - track["left"]) * time_s / end_s
        return x, track["top"] + track["height"] * {"high": 0.2, "mid": 0.5, "low": 0.8}[register]

    def click(self, *place, **options):
        self.page.mouse.click(*self.point(*place), **options)

    def drag(self, from_s, to_s, *row, holding=None, button="left"):
        start, end = self.point(from_s, *row), self.point(to_s, *row)
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        if holding:
            self.page.keyboard.down(holding)
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up(button=button)
        if holding:
            self.page.keyboard.up(holding)
