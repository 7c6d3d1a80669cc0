"""Playing a Song through a SoundFont, from the same events that its layout is extracted from."""

import struct
from functools import partial
from pathlib import Path

import numpy as np

from .events import CONTROL, NOTE_OFF, NOTE_ON, PROGRAM
from .performance import DRUM_CHANNEL, MELODIC_CHANNELS
from .reading import BANK, DEFAULT_VOLUME, VOLUME, Song
from .synthesis import SAMPLE_RATE, mix_ports

_TICKS_PER_S = 2000  # 1000 to the beat, at MIDI's default tempo
_FINE_BANK, _PITCH_BEND = 32, 0xE0
_Port = dict[int, tuple[int, bool]]  # for each of the synthesiser's channels: the song's, and whether its drums


def play_song(song: Song, soundfont: Path) -> np.ndarray:
    """Float32 [2, samples] at SAMPLE_RATE, as long as the song. It is not normalised and may exceed full scale."""
    ports = [partial(_port_file, song, port) for port in _ports(song)]
    return mix_ports(ports, soundfont, round(song.duration_s * SAMPLE_RATE))


def _ports(song: Song) -> list[_Port]:
    """The synthesiser plays drums on channel 10 and nowhere else, whatever the file's system messages say."""
    ports: dict[int, _Port] = {}
    for is_drum, seats in ((False, MELODIC_CHANNELS), (True, (DRUM_CHANNEL,))):
        for index, channel in enumerate(np.unique(song.notes["channel"][song.notes["is_drum"] == is_drum]).tolist()):
            port, seat = divmod(index, len(seats))
            ports.setdefault(port, {})[seats[seat]] = (channel, is_drum)
    return list(ports.values())


def _port_file(song: Song, port: _Port, softer: int) -> bytes:
    events = np.concatenate([_channel_events(song, *source, seat, softer) for seat, source in port.items()])
    ticks, statuses, first, second = events[np.argsort(events[:, 0], kind="stable")].T
    waits = np.diff(ticks, prepend=0)
    wait_bytes = [waits >> 21 | 0x80, waits >> 14 & 0x7F | 0x80, waits >> 7 & 0x7F | 0x80, waits & 0x7F]
    rows = np.stack([*wait_bytes, statuses, first, second], 1).astype(np.uint8)
    is_written = np.ones(rows.shape, bool)
    is_written[:, -1] = statuses & 0xF0 != PROGRAM
    track = rows[is_written].tobytes() + b"\x00\xff\x2f\x00"
    return struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, _TICKS_PER_S // 2, b"MTrk", len(track)) + track


def _channel_events(song: Song, channel: int, is_drum: bool, seat: int, softer: int) -> np.ndarray:
    """[n, 4]: tick, status and two data bytes, in the order that they take within a tick."""
    notes = song.notes[(song.notes["channel"] == channel) & (song.notes["is_drum"] == is_drum)]
    controls = song.controls[(song.controls["channel"] == channel) & (song.controls["time_s"] <= song.duration_s)]
    # Banks differ from one synthesiser to the next, and the layout names the General MIDI sound.
    is_bank = (controls["kind"] == CONTROL) & np.isin(controls["first"], (BANK, _FINE_BANK))
    controls = controls[np.isin(controls["kind"], (CONTROL, PROGRAM, _PITCH_BEND)) & ~is_bank]
    settings = np.stack([_ticks(controls["time_s"]), controls["kind"], controls["first"], controls["second"]], 1)
    settings = np.concatenate([[[0, CONTROL, VOLUME, DEFAULT_VOLUME]], settings])
    is_volume = (settings[:, 1] == CONTROL) & (settings[:, 2] == VOLUME)
    settings[is_volume, 3] = np.rint(settings[is_volume, 3] / softer)
    starts = _ticks(notes["start_s"])
    ends = np.maximum(_ticks(notes["end_s"]), starts + 1)
    releases = np.stack([ends, np.full_like(ends, NOTE_OFF), notes["pitch"], 0 * ends], 1)
    attacks = np.stack([starts, np.full_like(ends, NOTE_ON), notes["pitch"], notes["velocity"]], 1)
    events = np.concatenate([releases, settings, attacks])
    events[:, 1] |= seat
    return events


def _ticks(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * _TICKS_PER_S).astype(np.int64)
