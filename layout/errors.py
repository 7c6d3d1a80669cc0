"""The error that an invalid layout raises, and the wording its messages share."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from ..errors import MusicLayoutError


class LayoutError(MusicLayoutError):
    """An invalid layout. `section_id` names the section at fault, if one is; `reason` is the message without it.

    `position` is the line and column, from 1, of a mistake in the syntax.
    """

    def __init__(self, reason: str, section_id: str | None = None, position: tuple[int, int] | None = None) -> None:
        super().__init__(reason[:1].upper() + reason[1:] if section_id is None else f"Section {section_id}: {reason}")
        self.reason = reason
        self.section_id = section_id
        self.position = position


@contextmanager
def in_section(section_id: str) -> Iterator[None]:
    """Attribute to a section the errors of code that does not know where its value came from."""
    try:
        yield
    except LayoutError as error:
        raise LayoutError(error.reason, error.section_id or section_id, error.position) from None


def shown(value: object) -> str:
    """A user's value, short enough to quote in a message."""
    short = reprlib.Repr()
    short.maxstring = 60
    return short.repr(value)


def unknown(what: str, value: object, accepted: Sequence[str], nearest: str | None = None) -> str:
    """The message for a value outside a closed list, with the nearest entry if one is near."""
    if nearest is None and isinstance(value, str):
        nearest = next(iter(get_close_matches(value[:60].lower(), accepted, n=1)), None)
    hint = f" Did you mean {nearest!r}?" if nearest else ""
    return f"unknown {what} {shown(value)}.{hint} Accepted: {', '.join(accepted)}."
