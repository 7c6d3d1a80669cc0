"""Small MIDI files, and the command line with paths among its arguments."""

import mido

from musiclayout.cli import main


def run(*arguments):
    return main([str(each) for each in arguments])


def write_midi(path, root=60, n_beats=32, program=0, ticks=480, bpm=120):
    """Beats of a major triad over its root in the bass."""
    song = mido.MidiFile(ticks_per_beat=ticks)
    for channel, sound, pitches in ((0, program, (root, root + 4, root + 7)), (1, 33, (root - 24,))):
        track = song.add_track()
        track += [mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm))]
        track += [mido.Message("program_change", channel=channel, program=sound)]
        for _ in range(n_beats):
            track += [mido.Message("note_on", channel=channel, note=pitch, velocity=80) for pitch in pitches]
            for pitch in pitches:
                track += [mido.Message("note_off", channel=channel, note=pitch, time=ticks * (pitch == pitches[0]))]
    song.save(path)
    return path
