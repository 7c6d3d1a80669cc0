import torch

from musiclayout.audio.resampling import resample


def tone(hertz, rate):
    return torch.sin(2 * torch.pi * hertz * torch.arange(rate, dtype=torch.float64) / rate)


def test_a_high_tone_keeps_its_level_and_phase():
    converted = resample(tone(18_000, 44_100).expand(2, -1), 44_100, 48_000)
    assert converted.shape == (2, 48_000) and converted.dtype == torch.float32
    assert (converted - tone(18_000, 48_000))[:, 100:-100].abs().max() < 1e-4


def test_a_tone_above_the_new_range_leaves_no_alias():
    assert resample(tone(28_000, 96_000), 96_000, 48_000)[100:-100].abs().max() < 1e-4
