"""A MIDI file as a Song: notes in seconds and beats, with bars, markers and the tempo map."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import MusicLayoutError
from ..layout import Key
from ..layout.time import MAX_DURATION_S
from .events import (
    CONTROL,
    CUE_POINT,
    DRUM_MODE,
    KEY_SIGNATURE,
    MARKER,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    Events,
    parse_events,
)
from .performance import DRUM_CHANNEL
from .timing import Metre, TempoMap, bar_starts, read_metres, read_tempo_map, ticks_to_beats

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi")
MAX_MIDI_BYTES = 16_000_000
BANK, VOLUME, EXPRESSION = 0, 7, 11
DEFAULT_VOLUME = 100
_DRUM_BANKS = (120, 127)  # General MIDI 2 and XG

NOTE = np.dtype(
    [
        ("start_s", "f8"),
        ("end_s", "f8"),
        ("start_beat", "f8"),
        ("end_beat", "f8"),
        ("pitch", "i2"),
        ("velocity", "i2"),
        ("gain", "f4"),  # the channel's volume times its expression as the note starts, from 0 to 1
        ("program", "i2"),
        ("is_drum", "?"),
        ("channel", "i2"),  # sixteen to a port
        ("part", "i4"),  # one for each track, channel and program
    ]
)
CONTROL_EVENT = np.dtype([("time_s", "f8"), ("channel", "i2"), ("kind", "u1"), ("first", "u1"), ("second", "u1")])


@dataclass(frozen=True, slots=True)
class Marker:
    time_s: float
    text: str


@dataclass(frozen=True, eq=False)
class Song:
    """Times count from the start of the file. A beat is a quarter note."""

    notes: np.ndarray  # of NOTE, by start
    controls: np.ndarray  # of CONTROL_EVENT, by time: controllers, programs, pressure and pitch bend
    tempo_map: TempoMap
    metres: tuple[Metre, ...]
    bar_starts_beat: np.ndarray  # as the file declares them
    markers: tuple[Marker, ...]
    declared_key: Key | None
    duration_s: float  # to the end of the last note

    @property
    def bar_starts_s(self) -> np.ndarray:
        return self.tempo_map.seconds(self.bar_starts_beat)


def find_midi_files(folder: Path) -> list[Path]:
    """In the folder and below it, in order. Hidden files, such as those that macOS adds to archives, are left out."""
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in MIDI_SUFFIXES and path.is_file())


def read_midi(path: str | Path) -> Song:
    try:
        with Path(path).open("rb") as file:
            return parse_midi(file.read(MAX_MIDI_BYTES + 1))
    except OSError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MusicLayoutError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error}.") from error


def parse_midi(data: bytes) -> Song:
    if len(data) > MAX_MIDI_BYTES:
        raise MusicLayoutError("it is over the limit of 16 MB")
    events = parse_events(data)
    tempo_map = read_tempo_map(events)
    notes = _notes(events, tempo_map)
    duration_s = float(notes["end_s"].max(initial=0))
    if duration_s > MAX_DURATION_S:
        raise MusicLayoutError(f"it lasts {duration_s:.0f} s, over the limit of an hour")
    metres = read_metres(events, tempo_map)
    return Song(
        notes,
        _controls(events, tempo_map),
        tempo_map,
        metres,
        bar_starts(metres, notes["end_beat"].max(initial=0)),
        _markers(events, tempo_map),
        _declared_key(events),
        duration_s,
    )


def _notes(events: Events, tempo_map: TempoMap) -> np.ndarray:
    starts, ends, programs, is_drum, gains = _played_notes(events.messages).T
    ticks, tracks, channels, _, pitches, velocities = events.messages[starts].T
    notes = np.empty(len(starts), NOTE)
    for edge, at in (("start", ticks), ("end", ends)):
        notes[f"{edge}_beat"] = ticks_to_beats(at, events, tempo_map)
        notes[f"{edge}_s"] = tempo_map.seconds(notes[f"{edge}_beat"])
    notes["pitch"], notes["velocity"], notes["gain"] = pitches, velocities, gains / 127**2
    notes["program"], notes["is_drum"], notes["channel"] = programs, is_drum, channels
    notes["part"] = np.unique(tracks << 20 | channels << 8 | np.where(is_drum, 128, programs), return_inverse=True)[1]
    return notes


@dataclass(slots=True)
class _Channel:
    program: int = 0
    volume: int = DEFAULT_VOLUME
    expression: int = 127
    drum_mode: bool | None = None
    has_drum_bank: bool = False


def _played_notes(messages: np.ndarray) -> np.ndarray:
    """[n, 5]: the index of each note's message, its last tick, program, whether it is a drum, and its gain."""
    notes = array("q")
    channels: defaultdict[int, _Channel] = defaultdict(_Channel)
    sounding: dict[tuple[int, int, int], list[tuple[int, int]]] = {}  # each note's first tick, and where its last goes
    last_tick = 0

    def release(held: list[tuple[int, int]], tick: int) -> None:
        for _, slot in held:
            notes[slot] = tick

    rows = (row for block in np.array_split(messages, len(messages) // 65536 + 1) for row in block.tolist())
    for index, (tick, track, number, kind, first, second) in enumerate(rows):
        channel = channels[number]
        if kind == NOTE_ON and second:
            is_drum = channel.has_drum_bank or (
                number % 16 == DRUM_CHANNEL if channel.drum_mode is None else channel.drum_mode
            )
            sounding.setdefault((track, number, first), []).append((tick, len(notes) + 1))
            notes.extend((index, tick, channel.program, is_drum, channel.volume * channel.expression))
            last_tick = tick
        elif kind in (NOTE_ON, NOTE_OFF):
            if held := sounding.pop((track, number, first), None):
                # A repeated note may be written before the end of its predecessor, on the same tick.
                if held[0][0] < tick == held[-1][0]:
                    sounding[track, number, first] = [note for note in held if note[0] == tick]
                release(held, tick)
                last_tick = tick
        elif kind == PROGRAM:
            channel.program = first
        elif kind == DRUM_MODE:
            channel.drum_mode = bool(first)
        elif kind == CONTROL:
            if first == VOLUME:
                channel.volume = second
            elif first == EXPRESSION:
                channel.expression = second
            elif first == BANK:
                channel.has_drum_bank = second in _DRUM_BANKS
    for held in sounding.values():  # a note that is never released lasts as long as the others do
        release(held, last_tick)
    return np.frombuffer(notes, np.int64).reshape(-1, 5)


def _controls(events: Events, tempo_map: TempoMap) -> np.ndarray:
    kinds = events.messages[:, 3]
    ticks, _, *columns = events.messages[(kinds > NOTE_ON) & (kinds < DRUM_MODE)].T
    controls = np.empty(len(ticks), CONTROL_EVENT)
    controls["time_s"] = tempo_map.seconds(ticks_to_beats(ticks, events, tempo_map))
    controls["channel"], controls["kind"], controls["first"], controls["second"] = columns
    return controls


def _markers(events: Events, tempo_map: TempoMap) -> tuple[Marker, ...]:
    marked = [(tick, data) for tick, kind, data in events.metas if kind in (MARKER, CUE_POINT)]
    times = tempo_map.seconds(ticks_to_beats([tick for tick, _ in marked], events, tempo_map)).tolist()
    texts = (data.decode(errors="replace").strip("\0 \t\r\n") for _, data in marked)
    return tuple(map(Marker, times, texts))


def _declared_key(events: Events) -> Key | None:
    for _, kind, data in events.metas:
        if kind == KEY_SIGNATURE and len(data) == 2 and data[1] <= 1:
            sharps, minor = int.from_bytes(data[:1], "big", signed=True), bool(data[1])
            return Key((7 * sharps + 9 * minor) % 12, minor)
    return None
