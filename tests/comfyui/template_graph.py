"""A template as a graph, its layout on the canvas, and its thumbnail."""

import io
import math
import re
from dataclasses import asdict, dataclass

from PIL import Image, ImageOps
from playwright.sync_api import expect

from musiclayout.models.acestep.catalog import DEFAULT_LM, DITS, LMS, TEXT_ENCODER, VAE
from musiclayout.models.acestep.comfyui_files import COMFYUI_FILES

from .clips import write_scenery

GAP, TITLE_HEIGHT = 26, 30
NOTE_SIZE = (1140, 262)
TALL = 850  # such a node stands beside the note if it can, and so ends above the minimap
FONTS_PX = {"MarkdownNote": 20, "MusicLayoutPlan": 16, "MusicLayoutBrief": 14, "MusicLayoutCodes": 16}
FONTS_PX |= {"MusicLayoutAudioToTake": 16}
FONTS_SCALE = 0.62  # a template that opens smaller than this gets larger fonts
SCREEN = {"width": 1600, "height": 950}
FREE_AREA = {"x": 76, "y": 108, "width": 1506, "height": 780}  # what ComfyUI's bars leave of that screen
_RESIZE = """(([width, height]) => {
  node.setSize([Math.max(argument[0], width), Math.max(argument[1], height)]);
  return [...node.size];
})(node.computeSize())"""


@dataclass
class Node:
    kind: str
    size: tuple[int, int]  # at least
    room: int  # kept free below it, for a notice or a player
    values: dict


class Template:
    """Nodes are named by their titles. Each stands to the right of all that feed it, as high up as there is room."""

    def __init__(self, model, note):
        self.model, self.nodes, self.links, self.places, self.properties = model, {}, [], {}, {}
        self.add("About", "MarkdownNote", NOTE_SIZE, text=note)
        size, room = ((0, 0), 0) if model == "mini" else ((330, 0), 240)
        self.add("Model", "MusicLayoutLoadModel", size, room, model=model)

    def add(self, title, kind, size=(0, 0), room=0, **inputs):
        """An input given as (title, output number) is a link."""
        self.links += [(*value, title, name) for name, value in inputs.items() if isinstance(value, tuple)]
        values = {name: value for name, value in inputs.items() if not isinstance(value, tuple)}
        self.nodes[title] = Node(kind, size, room, values)
        return self

    def model_below(self):
        """Under the nodes so far, where its list of missing files can grow."""
        self.nodes["Model"] = self.nodes.pop("Model")
        return self

    def in_columns(self, top, columns):
        """For a graph whose results belong side by side. `columns` gives the titles that stand at each x."""
        self.places |= {title: (x, top) for x, titles in columns.items() for title in titles}
        return self

    def narrow_note(self, size=(556, 480)):
        """So that a tall graph can rise beside it."""
        self.nodes["About"].size = size
        return self

    def plan(self, prompt, size=None, **values):
        size = size or (320, 640 if "lyrics" in values else 400)  # its notice takes from the two text boxes
        return self.add("Plan Layout", "MusicLayoutPlan", size, 60, model=("Model", 0), prompt=prompt, **values)

    def edit(self, size=(760, 840), **source):
        return self.add("Edit Layout", "MusicLayoutEdit", size, **source or {"layout": ("Plan Layout", 0)})

    def codes(self, source="Plan Layout", prompt=("Plan Layout", 1), size=(0, 0), **values):
        inputs = {"model": ("Model", 0), "layout": (source, 0), "prompt": prompt}
        return self.add("Generate Codes", "MusicLayoutCodes", size, 60, **inputs, **values)

    def render(self, size=(0, 0), **values):
        inputs = {"model": ("Model", 0), "codes": ("Generate Codes", 0)}
        return self.add("Render Music", "MusicLayoutRender", size, 60, **inputs, **values)

    def preview(self, source="Render Music", size=(620, 340), title="Preview Takes", **properties):
        self.properties[title] = properties
        return self.add(title, "MusicLayoutPreview", size, takes=(source, 0))

    def save(self, source="Render Music"):
        return self.add("Save Take", "MusicLayoutSaveTake", (400, 0), 60, take=(source, 0))

    def model_files(self):
        """What ComfyUI's own dialog of missing models offers for the stock loaders."""
        parts = (DITS[self.model], LMS[DEFAULT_LM], TEXT_ENCODER, VAE) if self.model in DITS else ()
        files = [COMFYUI_FILES[part.folder] for part in parts if part.folder in COMFYUI_FILES]
        return [{"name": file.name, "url": file.url, "directory": file.folder} for file in files]


@dataclass
class Box:
    x: float
    y: float
    width: float
    height: float

    def overlaps(self, other):
        across = self.x < other.x + other.width and other.x < self.x + self.width
        return across and self.y < other.y + other.height and other.y < self.y + self.height


def build(studio, template):
    """Have the page build a template. Returns its workflow, and where its graph is on the screen."""
    nodes = {title: {"type": node.kind, "values": node.values} for title, node in template.nodes.items()}
    studio.build(nodes, template.links)
    boxes = {}
    for title, node in template.nodes.items():
        if "sweep" in node.values or "language" in node.values:
            studio.on_node(title, "node.toggleAdvanced()")
        studio.on_node(title, "void Object.assign(node.properties, argument)", template.properties.get(title, {}))
        width, height = studio.on_node(title, _RESIZE, node.size)
        feeding = [boxes[source] for source, _, target, _ in template.links if target == title]
        x = max((box.x + box.width for box in feeding), default=0)
        may_rise = not boxes or height > TALL or template.nodes["About"].size != NOTE_SIZE
        top = 0 if may_rise else boxes["About"].height
        x, top = template.places.get(title, (x, top))
        tops = sorted({top, *(box.y + box.height for box in boxes.values())})
        tops = [y for y in tops if y >= top] if title in template.places else tops
        places = (Box(x, y, width + GAP, TITLE_HEIGHT + height + node.room + GAP) for y in tops)
        boxes[title] = next(place for place in places if not any(map(place.overlaps, boxes.values())))
        studio.on_node(title, "(node.pos = argument)", [x, boxes[title].y + TITLE_HEIGHT])

    width = max(box.x + box.width for box in boxes.values()) - GAP
    height = max(box.y + box.height for box in boxes.values()) - GAP
    scale = round(min(FREE_AREA["width"] / width, FREE_AREA["height"] / height, 1), 3)
    view = {"scale": scale, "offset": [round(FREE_AREA["x"] / scale), round(FREE_AREA["y"] / scale)]}
    studio.page.evaluate("(view) => { Object.assign(app.canvas.ds, view); app.canvas.setDirty(true, true); }", view)
    workflow = studio.workflow()
    workflow.pop("id", None)
    workflow["extra"].pop("ds", None)  # or it would open at this view on a smaller screen too
    workflow["extra"]["musiclayout_view"] = view | {"screen_width": SCREEN["width"]}
    for node in workflow["nodes"]:
        if node["type"] in FONTS_PX:
            node["properties"]["musiclayout_font_px"] = math.ceil(FONTS_PX[node["type"]] * max(1, FONTS_SCALE / scale))
    area = Box(FREE_AREA["x"], FREE_AREA["y"], width * scale, height * scale)
    return workflow | {"models": template.model_files()}, asdict(area)


def thumbnail(studio, workflow, area):
    """Of the template as it opens or, if it can run as it is, after a run."""
    studio.open_file(workflow)
    if any(node["type"] == "LoadVideo" for node in workflow["nodes"]):
        write_scenery(studio.comfy.base_directory / "input" / "journey.mp4")
        studio.set_value("Load Video", "file", "journey.mp4")
    if not workflow["models"] and not any(node["type"].startswith("MusicLayoutExtract") for node in workflow["nodes"]):
        assert studio.queue()["status"]["status_str"] == "success"
        expect(studio.page.get_by_text("Preparing the picture")).to_have_count(0)
    studio.page.wait_for_timeout(1500)
    expect(studio.page.get_by_text(re.compile("^Job (queued|completed)"))).to_have_count(0)
    margin = 8
    clip = {name: value + (-margin if name in "xy" else 2 * margin) for name, value in area.items()}
    picture = Image.open(io.BytesIO(studio.page.screenshot(clip=clip))).convert("RGB")
    return ImageOps.pad(picture, (960, 540), color=picture.getpixel((0, 0)))
