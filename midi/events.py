"""The bytes of a standard MIDI file as events.

The parser is our own because the usual ones reject RIFF wrappers, unknown chunks and odd meta events, all of which
occur in files that every player accepts.
"""

import struct
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..errors import MusicLayoutError

NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, PRESSURE = 0x80, 0x90, 0xB0, 0xC0, 0xD0
DRUM_MODE = 0xF0  # stands for the GS and XG system messages that make a channel drums (1) or melodic (0)
MARKER, CUE_POINT, TEMPO, TIME_SIGNATURE, KEY_SIGNATURE = 0x06, 0x07, 0x51, 0x58, 0x59
_KEPT_METAS = (MARKER, CUE_POINT, TEMPO, TIME_SIGNATURE, KEY_SIGNATURE)
_META, _PORT, _END_OF_TRACK = 0xFF, 0x21, 0x2F
_TRACK, _TRACK_ENDING = b"MTrk", bytes([_META, _END_OF_TRACK])
_MAX_NUMBER = 2**28 - 1  # what the standard's four bytes hold
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_WRAPPER_BYTES = 256  # RIFF and MacBinary put a short header in front


@dataclass(frozen=True)
class Events:
    """Both lists are in time order, and within one tick in the order of the file."""

    messages: np.ndarray  # [n, 6]: tick, track, channel (16 to a port), kind, and two data bytes
    metas: list[tuple[int, int, bytes]]  # tick, kind, data
    ticks_per_beat: int | None
    ticks_per_second: float | None  # SMPTE files have this instead


@dataclass
class _Collected:
    messages: array = field(default_factory=lambda: array("q"))
    metas: list[tuple[int, int, bytes]] = field(default_factory=list)


def parse_events(data: bytes) -> Events:
    start = data.find(b"MThd", 0, _WRAPPER_BYTES)
    if start < 0 or len(data) < start + 14:
        raise MusicLayoutError("it is not a MIDI file. Accepted: standard MIDI (.mid, .midi, .kar) and RIFF (.rmi)")
    file_type, _, division = struct.unpack_from(">HHH", data, start + 8)
    collected, first_tick = _Collected(), 0
    for track, body in enumerate(_tracks(data, start)):
        try:
            last_tick = _read_track(body, track, first_tick, collected)
        except IndexError:
            raise MusicLayoutError(f"track {track + 1} is damaged: it stops in the middle of an event") from None
        if file_type == 2:  # its tracks are sequences, played one after the other
            first_tick = last_tick
    messages = np.frombuffer(collected.messages, np.int64).reshape(-1, 6)
    messages = messages[np.argsort(messages[:, 0], kind="stable")]
    return Events(messages, sorted(collected.metas, key=lambda meta: meta[0]), *_time_division(division))


def _time_division(division: int) -> tuple[int | None, float | None]:
    frames, ticks = 256 - (division >> 8), division & 0xFF
    if 0 < division < 0x8000:
        return division, None
    if frames in (24, 25, 29, 30) and ticks:
        return None, (30 / 1.001 if frames == 29 else frames) * ticks
    raise MusicLayoutError(f"its header is damaged: the time division {division:#06x} means nothing")


def _tracks(data: bytes, position: int) -> Iterator[bytes]:
    """Some sequencers miscount a chunk's length. One that no chunk follows runs up to the next track instead."""
    n_tracks = 0
    while 0 <= position <= len(data) - 8:
        name, size = struct.unpack_from(">4sI", data, position)
        start, end = position + 8, position + 8 + size
        position = end if end == len(data) or _starts_chunk(data, end) else data.find(_TRACK, start)
        if name == _TRACK:
            n_tracks += 1
            if position >= 0:
                end = position
            elif (ending := data.find(_TRACK_ENDING, min(end, len(data)) - 3)) >= 0:
                end = ending + len(_TRACK_ENDING)
            if end > len(data):
                raise MusicLayoutError(f"it is cut short: track {n_tracks} has {len(data) - start} of its {size} bytes")
            yield data[start:end]
    if not n_tracks:
        raise MusicLayoutError("it is damaged: it has no tracks")


def _starts_chunk(data: bytes, position: int) -> bool:
    name, size = data[position : position + 4], int.from_bytes(data[position + 4 : position + 8], "big")
    return name == _TRACK or (name.isalnum() and position + 8 + size <= len(data))


def _read_track(body: bytes, track: int, tick: int, collected: _Collected) -> int:
    """Add the track's events to `collected`, and return the tick at which it ends."""
    add, position, status, port = collected.messages.extend, 0, 0, 0
    while position < len(body):
        wait = body[position]
        wait, position = (wait, position + 1) if wait < 0x80 else _number(body, position, track)
        tick += wait
        first = body[position]
        if first < 0xF0:
            if first >= 0x80:
                status = first
                position += 1
            elif not status:
                raise MusicLayoutError(f"track {track + 1} is damaged: it has data before any status byte")
            kind = status & 0xF0
            is_short = kind in (PROGRAM, PRESSURE)
            # Some sequencers write a velocity or a volume above 127.
            second = 0 if is_short else min(body[position + 1], 127)
            add((tick, track, 16 * port + (status & 15), kind, body[position] & 0x7F, second))
            position += 2 - is_short
        elif first == _META:
            kind = body[position + 1]
            if kind == _END_OF_TRACK:
                break
            payload, position = _payload(body, position + 2, track)
            if kind == _PORT and payload:
                port = payload[0]
            elif kind in _KEPT_METAS:
                collected.metas.append((tick, kind, payload))
        elif first in (0xF0, 0xF7):
            payload, position = _payload(body, position + 1, track)
            if mode := _drum_mode(payload):
                add((tick, track, 16 * port + mode[0], DRUM_MODE, mode[1], 0))
        else:
            position += 1 + _SYSTEM_DATA_BYTES.get(first, 0)
    return tick


def _number(body: bytes, start: int, track: int) -> tuple[int, int]:
    """Players take one of more than four bytes: padded with zeros, or a meaningless wait before the track's end."""
    value, position = 0, start
    while True:
        value = min(value << 7 | body[position] & 0x7F, _MAX_NUMBER + 1)
        position += 1
        if body[position - 1] < 0x80:
            break
    if value <= _MAX_NUMBER:
        return value, position
    if body.startswith(_TRACK_ENDING, position):
        return 0, position
    raise MusicLayoutError(f"track {track + 1} is damaged: the number at its byte {start} is too large")


def _payload(body: bytes, position: int, track: int) -> tuple[bytes, int]:
    size, position = _number(body, position, track)
    if position + size > len(body):
        raise IndexError
    return body[position : position + size], position + size


def _drum_mode(system_message: bytes) -> tuple[int, bool] | None:
    """The channel that a GS "use for rhythm part" or XG "part mode" message names, and whether it becomes drums."""
    match tuple(system_message[:8]):
        case (0x41, _, 0x42, 0x12, 0x40, block, 0x15, mode) if 0x10 <= block <= 0x1F:
            part = block & 15  # GS counts the drum channel first
            return (9 if part == 0 else part - 1 if part <= 9 else part), mode > 0
        case (0x43, _, 0x4C, 0x08, channel, 0x07, mode, _) if channel < 16:
            return channel, mode > 0
    return None
