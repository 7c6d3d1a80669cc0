"""A request becomes a Layout."""

from .composition_plan import import_layout
from .picture.footage import Footage, read_frames, read_video
from .picture.marker_list import MarkerList
from .picture.markers import read_markers
from .placing import assign_lyrics
from .planner import Planner, plan, settle
from .readback import understood
from .reading import as_request, read_request
from .request import Request

__all__ = [
    "Footage",
    "MarkerList",
    "Planner",
    "Request",
    "as_request",
    "assign_lyrics",
    "import_layout",
    "plan",
    "read_frames",
    "read_markers",
    "read_request",
    "read_video",
    "settle",
    "understood",
]
