"""MIDI files and their synthesis."""
