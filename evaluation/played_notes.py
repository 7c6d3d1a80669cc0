"""The notes of a take, read back from its MIDI file."""

import io
from collections import defaultdict

import mido

from ..generation import Take, midi_of
from ..models.interface import Model

Note = tuple[int, int]  # tick and pitch


def notes_by_instrument(model: Model, take: Take) -> dict[str, set[Note]]:
    notes: dict[str, set[Note]] = defaultdict(set)
    for track in mido.MidiFile(file=io.BytesIO(midi_of(model, take))).tracks[1:]:
        tick = 0
        for message in track:
            tick += message.time
            if message.type == "note_on" and message.velocity:
                notes[track.name.partition(" ")[0]].add((tick, message.note))
    return dict(notes)


def without_octaves(notes: set[Note]) -> set[Note]:
    return {(tick, pitch % 12) for tick, pitch in notes}


def share_kept(before: set[Note], after: set[Note]) -> float:
    return len(before & after) / len(before)
