import numpy as np
import pytest
import torch

from musiclayout.audio.analysis.pictures import draw_recurrence, draw_spectrograms
from musiclayout.audio.analysis.recurrence import HOP_S, pitch_class_profiles, recurrence
from musiclayout.audio.recording import Recording
from musiclayout.errors import MusicLayoutError

from .music import RATE, melody, tone


@pytest.mark.parametrize(("hertz", "pitch_class"), [(55, 9), (261.6, 0), (1480, 6)])
def test_a_note_has_its_pitch_class(hertz, pitch_class):
    assert set(pitch_class_profiles(tone(hertz, 2), RATE)[2:-2].argmax(1).tolist()) == {pitch_class}


def test_a_repeat_is_a_stripe_of_mutual_neighbours_and_silence_is_blank():
    a, b = melody(0, 10), melody(1, 10)
    matrix = recurrence(pitch_class_profiles(torch.cat([a, b, a, torch.zeros(5 * RATE)]), RATE))
    inside = slice(round(2 / HOP_S), round(8 / HOP_S))
    assert matrix.diagonal(round(20 / HOP_S))[inside].all()
    assert matrix.diagonal(round(10 / HOP_S))[inside].float().mean() < 0.3
    assert torch.equal(matrix, matrix.T) and matrix.sum(1).max() <= round(0.04 * len(matrix))
    assert not matrix[round(31 / HOP_S) :].any()


def test_recurrence_plots_are_cut_to_the_shortest_recording():
    tune = melody(0, 12)[None]
    short, long = Recording("a", tune[:, : 8 * RATE], RATE), Recording("a", tune, RATE)
    assert draw_recurrence([short, long], 640).tobytes() == draw_recurrence([short, short], 640).tobytes()
    assert draw_recurrence([long, long], 640).tobytes() != draw_recurrence([short, short], 640).tobytes()
    assert draw_recurrence([Recording("", torch.zeros(1, 8000), 8000)] * 5, 320, cell_frames=16).width == 320


def test_spectrograms_share_one_scale_at_any_sample_rate():
    def brightest(level, rate):
        second = Recording("b", tone(1000, 4, level, rate)[None], rate)
        picture = draw_spectrograms([Recording("a", tone(1000, 4)[None], RATE), second], 1, 3, 800)
        column = np.array(picture)[:, 400].astype(int).sum(1)
        return [column[top + 30 : top + 170].max() for top in (0, 194)]

    first, same = brightest(0.2, 48_000)
    assert same == pytest.approx(first, abs=5) and brightest(0.002, RATE)[1] < first - 200


def test_nothing_to_draw_is_refused():
    recording = Recording("a", tone(440, 2)[None], RATE)
    with pytest.raises(MusicLayoutError, match="from 0 to 2 s"):
        draw_spectrograms([recording], 5)
    with pytest.raises(MusicLayoutError, match="Accepted: 1 to 8"):
        draw_recurrence([recording] * 9)
