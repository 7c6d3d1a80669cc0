"""Numbered files in the output folder. Under one prefix, a take's audio, MIDI and layout share their number."""

import hashlib
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path, PurePosixPath

from comfy_api.latest import io

from ..errors import MusicLayoutError
from ..files import write_new
from ..generation.take import Take
from ..layout import Layout
from .paths import output_record, output_series

DEFAULT_PREFIX = "audio/MusicLayout"


@dataclass(frozen=True)
class _Song:
    """What a number stands for. A layout that is saved first waits under its number for a take."""

    layout: Layout | None  # None shares its number with nothing
    take_digest: bytes | None


_songs: defaultdict[Path, dict[int, _Song]] = defaultdict(dict)  # for each prefix, by number
_songs_lock = threading.Lock()  # Keep on a preview saves while a graph runs
_saved_by_node: defaultdict[str, set[Path]] = defaultdict(set)
_n_lost_by_node: Counter[str] = Counter()


def prefix_input() -> io.String.Input:
    tooltip = "Folder and name, which may hold %date:yyyy-MM-dd% or %Node title.seed%. No file is ever replaced."
    return io.String.Input("filename_prefix", default=DEFAULT_PREFIX, tooltip=tooltip)


class SavingNode(io.ComfyNode):
    """A node that runs again when a file of its own has gone. Its schema needs the hidden `unique_id`."""

    @classmethod
    def fingerprint_inputs(cls, **_: object) -> int:
        node_id = cls.hidden.unique_id
        lost = {path for path in _saved_by_node[node_id] if not path.exists()}
        _saved_by_node[node_id] -= lost
        _n_lost_by_node[node_id] += len(lost)
        return _n_lost_by_node[node_id]

    @classmethod
    def saved(cls, path: Path, kind: str, *remarks: str) -> io.NodeOutput:
        """`kind` is the frontend's word for the file: "audio" gets a player, and "files" none."""
        _saved_by_node[cls.hidden.unique_id].add(path)
        text = "\n".join(filter(None, [saved_notice(path), *remarks]))
        return io.NodeOutput(ui={kind: [output_record(path)], "text": [text]})


def saved_notice(path: Path) -> str:
    record = output_record(path)
    return f"Saved {PurePosixPath(record['subfolder'], record['filename'])}"


def save_output(prefix: str, suffix: str, data: bytes, source: Take | Layout | None) -> Path:
    """With "songs/cue" and ".wav", write songs/cue_00001_.wav. A take's file that is there already is left as it is."""
    song = _Song(source.layout, _digest(source)) if isinstance(source, Take) else _Song(source, None)
    try:
        with _songs_lock:
            series, first_free = output_series(prefix)
            known = _songs[series]
            shared = _number_of(song, known)
            for number in chain([shared] if shared else [], count(first_free)):
                path = series.with_name(f"{series.name}_{number:05}_{suffix}")
                if write_new(path, data):  # another ComfyUI may share this folder
                    break
                if song.take_digest and number == shared and path.read_bytes() == data:
                    break
            if song.take_digest or number != shared:
                known.pop(number, None)  # so that it counts as the latest
                known[number] = song
            return path
    except OSError as error:
        raise MusicLayoutError(f"Cannot write {prefix!r} in the output folder: {error.strerror}.") from error


def _number_of(song: _Song, known: dict[int, _Song]) -> int | None:
    """The take's own number, or else the latest of its layout, unless another take has that."""
    alike = [(number, other) for number, other in reversed(known.items()) if _agree(other.layout, song.layout)]
    if song.take_digest is None:
        return next((number for number, _ in alike), None)
    own = (number for number, other in alike if other.take_digest == song.take_digest)
    waiting = (number for number, other in alike[:1] if other.take_digest is None)
    return next(chain(own, waiting), None)


def _agree(one: Layout | None, other: Layout | None) -> bool:
    """A take's layout is the one that it was made from, with any open tempo, key or metre filled in."""
    if not (one and other):
        return False
    pairs = ((one.bpm, other.bpm), (one.key, other.key), (one.time_signature, other.time_signature))
    return one.sections == other.sections and all(a == b or None in (a, b) for a, b in pairs)


def _digest(take: Take) -> bytes:
    """The same for a take and its copy from a file, whose samples are rounded."""
    settings = f"{take.title} {take.settings.seed}"
    return hashlib.sha256(take.latents.float().numpy().tobytes() + settings.encode()).digest()
