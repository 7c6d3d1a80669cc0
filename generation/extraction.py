"""The layout of a song's file, be it a take or any other recording."""

from contextlib import suppress
from pathlib import Path

from ..audio.extraction import extract_recording
from ..audio.files import read_attachment
from ..errors import MusicLayoutError
from ..layout import Layout
from .take_file import load_take


def layout_of_song(path: Path) -> Layout:
    """A take's own layout, unless its audio was cut since. Any other recording is listened to."""
    with suppress(MusicLayoutError, OSError):
        if read_attachment(path) is not None:
            return load_take(path).layout
    return extract_recording(path)
