"""The node that holds the timeline editor."""

from typing import Any

from comfy_api.latest import io
from server import PromptServer

from ..errors import MusicLayoutError
from ..files import MAX_TEXT_BYTES
from ..layout import Layout, to_json
from ..planning import import_layout
from .layout_list import Entry, carry_edits, is_list, read_list, write_list
from .sockets import CATEGORY, LayoutSocket

STARTER_LAYOUT = """\
{"version": 1, "bpm": 120, "time_signature": "4/4", "sections": [
  {"id": "s0", "start": 0, "end": 8, "label": "intro",
   "roles": ["electric_piano:mid:sparse:low", "synth_pad:mid:sparse:low"]},
  {"id": "s1", "start": 8, "end": 24, "label": "chorus",
   "roles": ["electric_piano:mid:med:med", "synth_lead:high:med:high", "bass:low:med:high", "drums:low:dense:high"]},
  {"id": "s2", "start": 24, "end": 32, "label": "outro",
   "roles": ["electric_piano:mid:sparse:low", "bass:low:sparse:low"]}
]}
"""


class EditLayout(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutEdit",
            display_name="Edit Layout",
            category=CATEGORY,
            description="Draw a layout on a timeline, or edit one that comes from the planner or any text node.",
            search_aliases=["timeline", "arranger", "song structure"],
            is_input_list=True,
            is_output_node=True,  # so that a plan can be run up to here and looked at
            inputs=[
                io.Boolean.Input(
                    "hold",
                    default=False,
                    label_on="keep my edit",
                    label_off="follow the input",
                    tooltip="On: use the timeline and ignore the inputs. The first edit by hand turns it on.",
                ),
                io.String.Input(
                    "timeline",
                    default=STARTER_LAYOUT,
                    socketless=True,
                    extra_dict={"widgetType": "MUSICLAYOUT_TIMELINE"},
                ),
                LayoutSocket.Input("layout", optional=True, lazy=True, tooltip="A layout to start from."),
                io.String.Input(
                    "text",
                    optional=True,
                    lazy=True,
                    force_input=True,
                    tooltip="A layout to start from, as JSON or the paper's text. It may be in a code fence.",
                ),
            ],
            hidden=[io.Hidden.unique_id],
            outputs=[
                LayoutSocket.Output(display_name="layout", is_output_list=True),
                io.String.Output(display_name="json", is_output_list=True),
            ],
        )

    @classmethod
    def check_lazy_status(cls, hold: list[bool], timeline: list[str], **connected: Any) -> list[str]:
        return [name for name, values in connected.items() if None in values] if _needs_input(hold, timeline) else []

    @classmethod
    def execute(
        cls, hold: list[bool], timeline: list[str], layout: list[Layout] | None = None, text: list[str] | None = None
    ) -> io.NodeOutput:
        drawn = timeline[0]
        if not (_needs_input(hold, timeline) and (layout or text)):
            return _output(read_list(drawn) if is_list(drawn) else [Entry(drawn)])
        if layout and text:
            raise MusicLayoutError("Edit Layout has both `layout` and `text` connected. Disconnect one.")
        inputs = [to_json(each) for each in layout] if layout else [_tidied(each) for each in text or []]
        entries = carry_edits(read_list(drawn) if hold[0] else [], inputs)
        is_single = len(entries) == 1 and entries[0].edit is None
        incoming = {"value": inputs[0] if is_single else write_list(entries), "held": drawn if hold[0] else None}
        ui = {"musiclayout_incoming": [incoming]}
        try:
            return _output(entries, ui)
        except MusicLayoutError:
            # A text with a mistake still goes to the editor, to be put right. A node that fails has no ui data.
            server = PromptServer.instance
            if server.client_id and all(0 < len(each) <= MAX_TEXT_BYTES for each in inputs):
                message = {"prompt_id": server.last_prompt_id, "node": cls.hidden.unique_id, "output": ui}
                server.send_sync("musiclayout_failed", message, server.client_id)
            raise


def _needs_input(hold: list[bool], timeline: list[str]) -> bool:
    """In a list, only the layouts that were edited are held."""
    return not hold[0] or is_list(timeline[0])


def _tidied(text: str) -> str:
    try:
        return to_json(import_layout(text))
    except MusicLayoutError:
        return text


def _output(entries: list[Entry], ui: dict[str, Any] | None = None) -> io.NodeOutput:
    layouts = []
    for number, entry in enumerate(entries, 1):
        try:
            layouts.append(import_layout(entry.text))
        except MusicLayoutError as error:
            if len(entries) == 1:
                raise
            raise MusicLayoutError(f"Layout {number} of {len(entries)}: {error}") from None
    return io.NodeOutput(layouts, [to_json(layout) for layout in layouts], ui=ui)


NODES = [EditLayout]
