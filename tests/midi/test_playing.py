import numpy as np
import pytest

from musiclayout.midi.playing import play_song
from musiclayout.midi.reading import parse_midi
from musiclayout.midi.synthesis import SAMPLE_RATE, default_soundfont

from .files import control, marker, meta, midi, note, program, sysex, tempo

FLUTE = [program(0, 73), *note(0, 2, 69)]


def played(*tracks):
    return play_song(parse_midi(midi(*tracks)), default_soundfont())


def level(audio, start_s=0, end_s=60):
    return audio[:, round(start_s * SAMPLE_RATE) : round(end_s * SAMPLE_RATE)].std()


def hertz(audio):
    return abs(np.fft.rfft(audio[0], SAMPLE_RATE)).argmax()


def test_notes_sound_on_the_songs_own_time_and_the_audio_ends_with_them():
    audio = played([*note(2, 1, 60), marker(50, "late")], [tempo(0, 200), tempo(0, 60)])
    assert (audio.shape, audio.dtype) == ((2, 3 * SAMPLE_RATE), np.float32)
    assert np.flatnonzero(audio[0])[0] / SAMPLE_RATE == pytest.approx(2, abs=0.01)


def test_volume_pan_pitch_bend_and_pedal_are_kept():
    plain = played(FLUTE)
    assert level(played([control(0, 0, 7, 50)], FLUTE)) == pytest.approx(level(plain) / 4, rel=0.1)
    left, right = played([control(0, 0, 10, 0)], FLUTE).std(1)
    assert left > 3 * right
    assert hertz(played([(0, b"\xe0\x7f\x7f")], FLUTE)) / hertz(plain) == pytest.approx(2 ** (2 / 12), rel=0.01)
    short = [program(0, 73), *note(0, 0.5, 69), *note(3.9, 0.1, 60)]
    assert level(played([control(0, 0, 64, 127)], short), 1.2, 1.8) > 5 * level(played(short), 1.2, 1.8)


@pytest.mark.parametrize("setup", [control(0, 0, 0, 127), sysex(0, "41 10 42 12 40 11 15 02 18 f7")], ids=["XG", "GS"])
def test_drums_on_another_channel_are_played_as_drums(setup):
    assert np.array_equal(played([setup, *note(0, 1, 38)]), played(note(0, 1, 38, 9)))


def test_every_port_is_heard():
    tracks = [[meta(0, 0x21, [n // 9]), *note(n, 1, 60, n % 9)] for n in range(18)]
    audio = played(*tracks)
    assert level(audio, 8.5, 9) == pytest.approx(level(audio, 0, 0.5), rel=0.3)
