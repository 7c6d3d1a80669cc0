"""MIDI files built byte by byte, so that they can be as odd as real ones. An event is (beat, bytes)."""

import random
import struct

TICKS = 480


def number(value):
    groups = [value >> shift & 0x7F for shift in (21, 14, 7) if value >> shift]
    return bytes([*(group | 0x80 for group in groups), value & 0x7F])


def meta(beat, kind, data):
    return beat, bytes([0xFF, kind]) + number(len(data)) + bytes(data)


def sysex(beat, hexadecimal):
    return beat, b"\xf0" + number(len(bytes.fromhex(hexadecimal))) + bytes.fromhex(hexadecimal)


def tempo(beat, bpm):
    return meta(beat, 0x51, round(60e6 / bpm).to_bytes(3, "big"))


def metre(beat, count, unit):
    return meta(beat, 0x58, [count, unit.bit_length() - 1, 24, 8])


def marker(beat, text):
    return meta(beat, 0x06, text.encode())


def program(channel, value, beat=0):
    return beat, bytes([0xC0 | channel, value])


def control(beat, channel, which, value):
    return beat, bytes([0xB0 | channel, which, value])


def note(beat, length, pitch, channel=0, velocity=100):
    return [(beat, bytes([0x90 | channel, pitch, velocity])), (beat + length, bytes([0x80 | channel, pitch, 0]))]


def scale(channel=0, start=0):
    """Eight beats."""
    pitches = (60, 62, 64, 65, 67, 69, 71, 72)
    return [event for beat, pitch in enumerate(pitches) for event in note(start + beat, 1, pitch, channel)]


def chunk(name, body):
    return name + struct.pack(">I", len(body)) + body


def track(events):
    body, reached = bytearray(), 0
    for beat, data in sorted(events, key=lambda event: round(event[0] * TICKS)):
        body += number(round(beat * TICKS) - reached) + data
        reached = round(beat * TICKS)
    return chunk(b"MTrk", bytes(body) + b"\x00\xff\x2f\x00")


def midi(*tracks, file_type=1, division=TICKS):
    """A track is a list of events, or a whole chunk."""
    header = chunk(b"MThd", struct.pack(">HHH", file_type, len(tracks), division))
    return header + b"".join(events if isinstance(events, bytes) else track(events) for events in tracks)


_CHORDS = {"i": (0, 0), "A": (0, 5, 3, 4), "B": (3, 4, 2, 5, 3, 4, 0, 0), "C": (1, 2, 1, 4), "o": (3, 0)}
_MAJOR = (0, 2, 4, 5, 7, 9, 11)


def band(form="iABABCBo", bar_beats=4, transposed=None):
    """The events of a song in C major with eight bars a letter. B is the fullest; i and o have the piano alone."""
    events = [program(0, 0), program(1, 33), program(2, 73), program(3, 48)]
    for index, letter in enumerate(form):
        tune, shift = random.Random(letter), (transposed or {}).get(index, 0)

        def pitch(degree, octave, shift=shift):
            return 12 * (octave + degree // 7) + _MAJOR[degree % 7] + shift

        velocity = {"B": 115, "i": 60, "o": 60}.get(letter, 85)
        for bar in range(8):
            start, root = (8 * index + bar) * bar_beats, _CHORDS[letter][bar % len(_CHORDS[letter])]
            for degree in (0, 2, 4):
                events += note(start, bar_beats, pitch(root + degree, 5), 0, velocity)
                events += note(start, bar_beats, pitch(root + degree, 6), 3, velocity) if letter == "B" else []
            for beat in range(bar_beats if letter.isupper() else 0):
                events += note(start + beat, 1, pitch(root, 3), 1, velocity)
                events += note(start + beat, 1, pitch(root + tune.choice((0, 1, 2, 4)), 6), 2, velocity)
                events += note(start + beat, 0.1, 38 if beat % 2 else 36, 9, velocity)
    return events
