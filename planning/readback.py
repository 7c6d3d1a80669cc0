"""A request in words, so that a user can see how it was read."""

from .constraints import Request


def understood(request: Request) -> str:
    facts = [request.duration_s and f"{request.duration_s:g} s", request.bpm and f"{request.bpm:g} bpm", request.key]
    return f"Understood: {', '.join(map(str, filter(None, facts))) or 'a description, which leaves the plan free'}"
