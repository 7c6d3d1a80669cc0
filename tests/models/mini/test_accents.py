"""Hits and a sting in `mini`'s audio and MIDI."""

import io
from dataclasses import replace

import pretty_midi
import pytest

from musiclayout.evaluation.experiments.spotting import heard_at
from musiclayout.generation import ComposeSettings, compose, midi_of, render
from musiclayout.layout import Layout, Marker, Role, Section


def cue(roles, **fields):
    played = tuple(map(Role.parse, roles.split()))
    sections = Section("a", 0, 4.364, "verse", played), Section("b", 5.455, 10.909, "outro", played)
    return Layout(sections, 110, "D minor", "4/4", **fields)


@pytest.mark.parametrize(
    "roles", ["synth_pad:mid:sparse:low", "drums:low:dense:high organ:mid:med:med bass:low:med:med"]
)
def test_accents_are_heard_at_their_times_from_the_sections_own_players(mini, roles):
    times_s = (1.77, 4.9, 6.31, 8.43)  # the second is in a rest
    take = render(mini, *compose(mini, "pop", cue(roles, hits=tuple(map(Marker, times_s[:3])), sting_s=times_s[3])))
    for time_s in times_s:
        error_s, rise_db = heard_at(take.waveform.mean(0).numpy(), take.sample_rate, time_s)
        assert abs(error_s) < 0.02 and rise_db > 3
    tracks = pretty_midi.PrettyMIDI(io.BytesIO(midi_of(mini, take))).instruments
    assert {track.name.split()[0] for track in tracks} == {role.split(":")[0] for role in roles.split()}
    notes = [note for track in tracks if not track.is_drum for note in track.notes]
    assert all(any(abs(note.start - time_s) < 0.002 for note in notes) for time_s in times_s)
    assert {note.pitch % 12 for note in notes if note.start > 8.4} == {2, 5, 9}
    assert max(note.start for note in notes) < 8.44


def test_a_loop_keeps_a_hit_at_its_start_and_plays_on_after_a_sting(mini):
    layout = replace(cue("acoustic_piano:mid:dense:low"), hits=(Marker(0.02),), sting_s=7)
    take = render(mini, *compose(mini, "pop", layout, settings=ComposeSettings(loop=True)))
    twice = take.waveform.mean(0).repeat(2).numpy()
    error_s, rise_db = heard_at(twice, take.sample_rate, take.layout.duration_s + 0.02)
    assert abs(error_s) < 0.02 and 3 < rise_db < 25
