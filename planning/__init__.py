"""A request becomes a Layout."""

from .composition_plan import import_layout
from .placing import assign_lyrics
from .planner import Planner, plan, settle
from .readback import understood
from .reading import as_request, read_request
from .request import Request

__all__ = [
    "Planner",
    "Request",
    "as_request",
    "assign_lyrics",
    "import_layout",
    "plan",
    "read_request",
    "settle",
    "understood",
]
