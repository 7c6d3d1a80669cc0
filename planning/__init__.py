"""A request becomes a Layout."""

from .constraints import Request
from .planner import Planner, plan, settle
from .readback import understood
from .request import as_request, read_request

__all__ = ["Planner", "Request", "as_request", "plan", "read_request", "settle", "understood"]
