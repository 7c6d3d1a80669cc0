"""The networks' conditions, settled once from a request."""

from dataclasses import dataclass, field

from torch import Tensor

from ..planning import Request, as_request


@dataclass(frozen=True)
class Conditions:
    """It travels with the codes and is saved with a take, so no later stage reads the prompt again."""

    prompt: str  # as typed
    caption: str  # what the networks get of the prompt
    lyrics: str = ""  # as typed, with their tags and marks; the layout says which of them are sung
    language: str = "unknown"
    timbre: Tensor | None = field(default=None, compare=False)
    is_recording: bool = False  # the music is a user's own audio, and no LM wrote its codes

    @classmethod
    def of(cls, prompt: str | Request, language: str = "unknown") -> "Conditions":
        request = as_request(prompt)
        return cls(request.prompt, request.caption, request.lyrics, language)
