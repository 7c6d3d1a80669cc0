"""The pieces in a user's folder: MIDI or audio files, with NAME.txt for a caption and NAME.json for a layout."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...audio.files import RECORDING_SUFFIXES, read_audio
from ...errors import MusicLayoutError
from ...files import read_text
from ...layout import Layout, LayoutError, read_layout
from ...midi.reading import MIDI_SUFFIXES, Song, read_midi
from ...planning import read_request

_ONSETS_PER_BEAT = 24


@dataclass(frozen=True)
class Source:
    path: Path
    music: str  # a hash that duplicates share
    file: str  # a hash of its bytes
    caption: str
    layout: Layout | None

    @property
    def is_midi(self) -> bool:
        return self.path.suffix.lower() in MIDI_SUFFIXES


def find_music(folder: Path) -> list[Path]:
    """In a fixed order, from all subfolders but hidden ones."""
    if not folder.is_dir():
        raise MusicLayoutError(f"{folder} is not a folder.")
    suffixes = (*MIDI_SUFFIXES, *RECORDING_SUFFIXES)
    found = [
        path
        for path in sorted(folder.rglob("*"), key=Path.as_posix)
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise MusicLayoutError(f"{folder} has no music. Accepted: {', '.join(suffixes)}.")
    return found


def read_source(path: Path) -> Source:
    caption, layout = _caption_beside(path), _layout_beside(path)
    music = _notes_of(read_midi(path)) if path.suffix.lower() in MIDI_SUFFIXES else read_audio(path)[0].tobytes()
    return Source(
        path, hashlib.sha256(music).hexdigest(), hashlib.sha256(path.read_bytes()).hexdigest(), caption, layout
    )


def as_planned(layout: Layout) -> Layout:
    """With the names that the planner gives: sections in order, and families in order of first use."""
    numbers: dict[object, int] = {}
    sections = []
    for index, section in enumerate(layout.sections):
        number = numbers.setdefault(section.family or index, len(numbers))
        family = f"fam_{number}" if len(layout.members_of(section)) > 1 else None
        variation = section.variation if layout.prototype_of(section) else None
        sections.append(replace(section, id=f"s{index}", family=family, variation=variation))
    return replace(layout, sections=tuple(sections))


def _notes_of(song: Song) -> bytes:
    """Which notes start when. Tracks, instruments, tempo, loudness and silence at the start make no difference."""
    notes = song.notes
    if not len(notes):
        raise MusicLayoutError("it has no notes")
    onsets = np.rint((notes["start_beat"] - notes["start_beat"].min()) * _ONSETS_PER_BEAT).astype(np.int64)
    return np.unique(onsets << 8 | notes["is_drum"].astype(np.int64) << 7 | notes["pitch"]).tobytes()


def _caption_beside(path: Path) -> str:
    file = path.with_suffix(".txt")
    caption = " ".join(read_text(file).split()) if file.is_file() else ""
    if "<layout>" in caption:
        raise MusicLayoutError(f"{file.name} should be a caption, but is a layout. Convert it to {path.stem}.json")
    read_request(caption)  # refuses one that is too long
    return caption


def _layout_beside(path: Path) -> Layout | None:
    file = path.with_suffix(".json")
    try:
        return read_layout(file) if file.is_file() else None
    except LayoutError as error:
        raise MusicLayoutError(f"{file.name} is not a valid layout: {error}") from error
