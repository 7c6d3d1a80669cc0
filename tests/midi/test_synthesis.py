import numpy as np
import pytest

from musiclayout.midi import synthesis
from musiclayout.midi.performance import Part, Passage, Performance
from musiclayout.midi.synthesis import SAMPLE_RATE, default_soundfont, synthesize

# A piano note every second for a minute, in four passages whose tempi differ.
_BEATS_S = (1, 0.5, 1, 0.25)
_FIRST_BEATS = (0, 15, 45, 60)
_STARTS = np.concatenate([first + np.arange(15) / beat_s for first, beat_s in zip(_FIRST_BEATS, _BEATS_S, strict=True)])
_NOTES = np.stack(np.broadcast_arrays(_STARTS, _STARTS + 0.25, 60, 100), 1)
MINUTE = Performance(
    [Part("piano", 0, False, 100, 64, 0, _NOTES)],
    [Passage("verse", *each) for each in zip(_FIRST_BEATS, _BEATS_S, strict=True)],
    n_beats=120,
)


def play(**options):
    return synthesize(MINUTE, default_soundfont(), 60 * SAMPLE_RATE, **options)


def attacks_s(samples):
    """How far into each second the sound gets loud, or infinity."""
    loud = np.abs(samples[0]).reshape(60, -1) > 0.3 * np.abs(samples[0]).max()
    return np.where(loud.any(1), loud.argmax(1) / SAMPLE_RATE, np.inf)


def test_stretches_join_on_time_and_alike_on_any_number_of_cores(monkeypatch):
    samples = play()
    assert attacks_s(samples).max() < 0.02
    monkeypatch.setattr(synthesis, "_MAX_PROCESSES", 1)
    assert np.array_equal(play(), samples)


def test_a_window_plays_the_passages_that_can_be_heard_in_it():
    assert np.flatnonzero(attacks_s(play(wanted_s=[(31, 40)])) < 0.02).tolist() == list(range(15, 45))
    assert np.flatnonzero(attacks_s(play(wanted_s=[(35, 40)])) < 0.02).tolist() == list(range(30, 45))


def test_it_reports_each_stretch_and_can_be_cancelled_between_them():
    reports = []

    def report(*counts):
        reports.append(counts)
        if len(reports) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(report=report)
    assert reports == [(0, 4), (1, 4)]
