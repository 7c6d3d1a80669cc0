"""The node that holds the timeline editor."""

from typing import Any

from comfy_api.latest import io
from server import PromptServer

from ..errors import MusicLayoutError
from ..files import MAX_TEXT_BYTES
from ..layout import Layout, parse_layout, to_json
from .sockets import CATEGORY, LayoutSocket

_INCOMING = "musiclayout_incoming"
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
            outputs=[LayoutSocket.Output(display_name="layout"), io.String.Output(display_name="json")],
        )

    @classmethod
    def check_lazy_status(cls, hold: bool, timeline: str, **connected: Any) -> list[str]:
        return [] if hold else [name for name, value in connected.items() if value is None]

    @classmethod
    def execute(cls, hold: bool, timeline: str, layout: Layout | None = None, text: str | None = None) -> io.NodeOutput:
        if hold or (layout is None and text is None):
            drawn = parse_layout(timeline)
            return io.NodeOutput(drawn, to_json(drawn))
        if layout is not None and text is not None:
            raise MusicLayoutError("Edit Layout has both `layout` and `text` connected. Disconnect one.")
        incoming = layout or _parse_or_show(text or "", cls.hidden.unique_id)
        return io.NodeOutput(incoming, to_json(incoming), ui={_INCOMING: [to_json(incoming)]})


def _parse_or_show(text: str, node_id: str) -> Layout:
    """A text with a mistake still goes to the editor, where it can be put right. A node that fails has no ui data."""
    try:
        return parse_layout(text)
    except MusicLayoutError:
        server = PromptServer.instance
        if server.client_id and 0 < len(text) <= MAX_TEXT_BYTES:
            message = {"prompt_id": server.last_prompt_id, "node": node_id, "output": {_INCOMING: [text]}}
            server.send_sync("musiclayout_failed", message, server.client_id)
        raise


NODES = [EditLayout]
