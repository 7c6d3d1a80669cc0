import io

import mido
import numpy as np
import pretty_midi
import pytest

from musiclayout.generation import compose, midi_of, render
from musiclayout.layout import KEYS, bar_seconds, parse_key
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.performance import Notation, Passage, Performance, midi_bytes
from musiclayout.midi.reading import parse_midi

from ..songs import FULL, GROOVE, section, song


@pytest.mark.parametrize(
    ("metre", "key"),
    [("6/8", "Eb major"), ("7/8", "F# minor"), ("12/8", "C major"), ("9/4", "Bb minor"), ("5/8", "B major")],
)
def test_two_readers_find_the_layouts_metre_tempo_key_and_bars(mini, metre, key):
    bar_s = bar_seconds(120, metre)
    sections = section("a", 0, 2 * bar_s, "verse", GROOVE), section("b", 2 * bar_s, 4 * bar_s, "chorus", FULL)
    data = midi_of(mini, render(mini, *compose(mini, "pop", song(*sections, key=key, time_signature=metre))))
    ours, theirs = parse_midi(data), pretty_midi.PrettyMIDI(io.BytesIO(data))

    assert {f"{each.count}/{each.unit}" for each in ours.metres} == {metre} and str(ours.declared_key) == key
    assert ours.tempo_map.beat_s == pytest.approx(0.5) and ours.bar_starts_s == pytest.approx(bar_s * np.arange(4))
    assert [marker.time_s for marker in ours.markers] == pytest.approx([0, 2 * bar_s])
    layout = extract_layout(ours)
    assert (layout.bpm, layout.time_signature) == (120, metre)

    assert {f"{each.numerator}/{each.denominator}" for each in theirs.time_signature_changes} == {metre}
    assert [each.key_number for each in theirs.key_signature_changes] == [KEYS.index(key)]
    assert theirs.get_tempo_changes()[1] == pytest.approx(120)
    starts_s = sorted(note.start for instrument in theirs.instruments for note in instrument.notes)
    assert starts_s == pytest.approx(ours.notes["start_s"]) and starts_s[-1] >= 3 * bar_s


def test_every_key_has_its_signature():
    for key in map(parse_key, KEYS):
        data = midi_bytes(Performance([], [Passage("verse", 0, 0.5)], 4, Notation(key=key)))
        assert parse_midi(data).declared_key == key


@pytest.mark.parametrize(("metre", "clocks"), [("4/4", 24), ("6/4", 24), ("6/8", 36), ("7/8", 12), ("2/2", 48)])
def test_the_metronome_clicks_on_the_metres_own_beat(metre, clocks):
    data = midi_bytes(Performance([], [Passage("verse", 0, 0.5)], 4, Notation(metre)))
    messages = mido.MidiFile(file=io.BytesIO(data))
    assert [each.clocks_per_click for each in messages if each.type == "time_signature"] == [clocks]
