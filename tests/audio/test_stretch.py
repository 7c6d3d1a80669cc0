import numpy as np
import pytest
import torch

from musiclayout.audio.editing.stretch import stretch

RATE = 48_000
TIMES = torch.arange(4 * RATE, dtype=torch.float64) / RATE
CHORD_HZ = (55, 110, 164.8, 277.2, 440, 1318.5)
HITS = np.arange(RATE // 4, 15 * RATE // 4, 11_111)


def chord():
    return (sum(torch.sin(2 * torch.pi * hertz * TIMES) for hertz in CHORD_HZ) / 20).float().expand(2, -1)


def drums():
    hit = torch.randn(4000, generator=torch.Generator().manual_seed(0)) * torch.exp(-torch.arange(4000) / 400) / 4
    waveform = torch.zeros(2, len(TIMES))
    for start in HITS:
        waveform[:, start : start + len(hit)] += hit
    return waveform


@pytest.mark.parametrize("factor", [0.92, 0.99, 1.0001, 1.03, 1.08])
def test_a_chord_keeps_its_pitch_and_a_steady_level(factor):
    n_samples = round(len(TIMES) * factor)
    result = stretch(chord(), RATE, n_samples)
    assert result.shape == (2, n_samples)
    spectrum = torch.fft.rfft(result[0, RATE // 2 : 5 * RATE // 2] * torch.hann_window(2 * RATE), 20 * RATE).abs()
    for hertz in CHORD_HZ:
        near = spectrum[round(20 * hertz) - 100 : round(20 * hertz) + 101]
        assert abs(int(near.argmax()) - 100) / 20 < 0.1
        assert float(near.max()) == pytest.approx(RATE / 2 / 20, rel=0.03)
    assert result.diff(n=2).abs().max() < 1.2 * chord().diff(n=2).abs().max()  # a click would be far over it


@pytest.mark.parametrize("factor", [0.94, 1.02, 1.06])
def test_attacks_over_a_chord_land_on_time_sharp_and_once(factor):
    result = stretch(drums() + chord(), RATE, round(len(TIMES) * factor))
    power, original = (each[0].diff(n=3).square() for each in (result, drums()))
    for hit in HITS:
        around = power[round(hit * factor) - 2400 :][:7200]
        onset = int((around > around.max() / 20).nonzero()[0])
        assert abs(onset - 2400) < 0.004 * RATE
        assert around[: onset - 48].sum() < 0.001 * around.sum()
        assert around[onset : onset + 720].sum() > 0.9 * around.sum()
        assert float(around.sum()) == pytest.approx(float(original[hit - 10 :][:4800].sum()), rel=0.2)


def test_the_stereo_image_is_kept():
    source = (drums() + chord())[0]
    result = stretch(torch.stack([source, -0.5 * source]), RATE, len(source) + 5000)
    assert torch.allclose(result[1], -0.5 * result[0], atol=1e-5)


def test_spans_of_unchanged_length_and_both_ends_keep_their_samples():
    source = drums() + chord()
    assert torch.equal(stretch(source, RATE, len(TIMES)), source)
    result = stretch(source, RATE, len(TIMES) - 777, [(RATE, RATE + 1500), (3 * RATE, 3 * RATE + 1500)])
    assert torch.equal(result[:, RATE + 6300 : 3 * RATE - 3300], source[:, RATE + 4800 : 3 * RATE - 4800])
    assert torch.allclose(result[:, :20], source[:, :20], atol=1e-4)
    assert torch.allclose(result[:, -20:], source[:, -20:], atol=1e-4)


@pytest.mark.parametrize(
    ("rate", "n_source", "n_result"), [(8000, 8000, 8100), (44_100, 300, 310), (96_000, 9999, 9000)]
)
def test_any_rate_and_length(rate, n_source, n_result):
    result = stretch(chord()[:1, :n_source], rate, n_result)
    assert result.shape == (1, n_result)
    assert float(result.std()) == pytest.approx(float(chord()[0, :n_source].std()), rel=0.2)


def test_anchors_out_of_order_are_refused():
    with pytest.raises(ValueError, match="in order"):
        stretch(chord(), RATE, len(TIMES), [(2 * RATE, 2 * RATE), (RATE, RATE)])
