"""Notes with their instruments and tempo, and the standard MIDI file that holds them."""

import io
from dataclasses import dataclass

import mido
import numpy as np

from ..layout import Key
from ..layout.time import COMMON_TIME

TICKS_PER_BEAT = 960
DRUM_CHANNEL = 9
MELODIC_CHANNELS = tuple(channel for channel in range(16) if channel != DRUM_CHANNEL)
_VOLUME, _PAN, _REVERB = 7, 10, 91
_CLOCKS_PER_WHOLE_NOTE = 96


@dataclass(frozen=True)
class Part:
    name: str  # its first word is the instrument
    program: int  # General MIDI, from 0; for drums, the kit
    is_drums: bool
    volume: int
    pan: int
    reverb: int
    notes: np.ndarray  # [n, 4]: start and end in beats, pitch, velocity

    @property
    def instrument(self) -> str:
        return self.name.partition(" ")[0]


@dataclass(frozen=True)
class Passage:
    """A stretch of steady tempo that starts a bar."""

    name: str
    first_beat: int
    beat_s: float


@dataclass(frozen=True)
class Notation:
    """How a sequencer shows the notes. It changes nothing that is heard."""

    time_signature: str = COMMON_TIME
    key: Key | None = None
    beats_per_quarter: int = 1  # 2 where the performance counts in eighth notes. MIDI always counts in quarters


@dataclass(frozen=True)
class Performance:
    parts: list[Part]
    passages: list[Passage]
    n_beats: int
    notation: Notation = Notation()


def split_into_ports(parts: list[Part]) -> list[list[tuple[int, Part]]]:
    """(channel, part) pairs for each MIDI port. A port has fifteen melodic channels and one for all drum parts."""
    melodic = [part for part in parts if not part.is_drums]
    size = len(MELODIC_CHANNELS)
    ports = [list(zip(MELODIC_CHANNELS, melodic[start:], strict=False)) for start in range(0, len(melodic) or 1, size)]
    ports[0] += [(DRUM_CHANNEL, part) for part in parts if part.is_drums]
    return ports


def midi_bytes(performance: Performance) -> bytes:
    song = mido.MidiFile(ticks_per_beat=TICKS_PER_BEAT * performance.notation.beats_per_quarter, charset="utf-8")
    song.tracks.append(_conductor_track(performance))
    for port, assigned in enumerate(split_into_ports(performance.parts)):
        song.tracks.extend(_part_track(part, port, channel) for channel, part in assigned)
    file = io.BytesIO()
    song.save(file=file)
    return file.getvalue()


def _conductor_track(performance: Performance) -> mido.MidiTrack:
    track, notation, reached = mido.MidiTrack(), performance.notation, 0
    if notation.key:
        name = str(notation.key).replace(" major", "").replace(" minor", "m")
        track.append(mido.MetaMessage("key_signature", key=name))
    for passage in performance.passages:
        tick = passage.first_beat * TICKS_PER_BEAT
        quarter_s = passage.beat_s * notation.beats_per_quarter
        track += [
            mido.MetaMessage("set_tempo", tempo=max(1, round(quarter_s * 1e6)), time=tick - reached),
            _time_signature(notation.time_signature),
            mido.MetaMessage("marker", text=passage.name),
        ]
        reached = tick
    track.append(mido.MetaMessage("end_of_track", time=performance.n_beats * TICKS_PER_BEAT - reached))
    return track


def _time_signature(text: str) -> mido.MetaMessage:
    count, unit = map(int, text.split("/"))
    is_compound = unit >= 8 and count > 3 and not count % 3  # the metronome of 6/8 clicks on dotted quarters
    clocks = _CLOCKS_PER_WHOLE_NOTE // unit * (3 if is_compound else 1)
    return mido.MetaMessage("time_signature", numerator=count, denominator=unit, clocks_per_click=clocks)


def _part_track(part: Part, port: int, channel: int) -> mido.MidiTrack:
    track = mido.MidiTrack([mido.MetaMessage("track_name", name=part.name), mido.MetaMessage("midi_port", port=port)])
    track.append(mido.Message("program_change", channel=channel, program=part.program))
    for control, value in ((_VOLUME, part.volume), (_PAN, part.pan), (_REVERB, part.reverb)):
        track.append(mido.Message("control_change", channel=channel, control=control, value=value))
    starts, ends, pitches, velocities = part.notes.T
    # A note ends by a note-on of velocity 0. Ends come first, so that a repeated note is not cut by its predecessor.
    ticks = np.rint(np.concatenate([ends, starts]) * TICKS_PER_BEAT)
    events = np.stack([ticks, np.tile(pitches, 2), np.concatenate([0 * velocities, velocities])], 1).astype(int)
    events = events[np.argsort(ticks, kind="stable")]
    events[:, 0] = np.diff(events[:, 0], prepend=0)
    track += [
        mido.Message("note_on", skip_checks=True, channel=channel, note=pitch, velocity=velocity, time=wait)
        for wait, pitch, velocity in events.tolist()
    ]
    return track
