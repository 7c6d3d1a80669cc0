"""The paper's metrics, against their formulas and against the libraries."""

import librosa
import numpy as np
import pyloudnorm
import pytest
import scipy
import torch

from musiclayout.audio.recording import Recording
from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.clip import describe, mel_levels
from musiclayout.evaluation.comparison import METRICS, compare_clips, compare_pair
from musiclayout.evaluation.distances import Moments, energy_distance, frechet_distance, mean_kl
from musiclayout.evaluation.loudness import standardise
from musiclayout.evaluation.segmentation import boundary_f, cluster_boundaries
from musiclayout.evaluation.statistics import Estimate, NotRun, bootstrap, bootstrap_difference

from .music import RATE, melody, quiet_then_full, tone


def test_a_bootstrap_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(0).normal(3, 2, 400)
    estimate = bootstrap([*values, None])
    assert (estimate.mean, estimate.n) == (pytest.approx(values.mean()), 400)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)
    assert bootstrap_difference([3, 5, None], [1, 3, 9]) == Estimate(2, 2, 2, 2)
    assert isinstance(bootstrap([None]), NotRun)
    assert f"{Estimate(0.5, 0.25, 0.75, 9):.0%}, {Estimate(1, 1, 1, 1)}" == "50% [25%, 75%], 1.000"


@pytest.mark.parametrize("level", [0.002, 0.9])
def test_any_level_is_standardised_to_mono_16_bits_at_minus_14_lufs(level):
    samples = standardise(Recording("tune", melody(0, 4, level).repeat(2, 1), RATE))
    assert samples.shape == (4 * 44_100,) and np.array_equal(samples * 2**15, np.rint(samples * 2**15))
    assert pyloudnorm.Meter(44_100).integrated_loudness(samples) == pytest.approx(-14, abs=0.05)


def test_a_peak_between_samples_is_limited_and_the_rest_keeps_its_level():
    samples = tone(440, 6, 0.05, 44_100)
    samples[100_000:100_400] = torch.tensor([0.16, 0.16, -0.16, -0.16]).repeat(100)  # 3 dB higher between samples
    limited = standardise(Recording("spike", samples[None], 44_100))
    assert 20 * np.log10(np.abs(scipy.signal.resample(limited, 8 * len(limited))).max()) == pytest.approx(-1, abs=0.2)
    gain = 10 ** ((-14 - pyloudnorm.Meter(44_100).integrated_loudness(samples.numpy())) / 20)
    np.testing.assert_allclose(limited[:98_000], gain * samples[:98_000].numpy(), atol=1e-4)


def test_the_mel_spectrogram_is_librosas():
    samples = torch.randn(44_100, generator=torch.Generator().manual_seed(0))
    expected = librosa.feature.melspectrogram(y=samples.numpy(), sr=44_100, hop_length=1024)
    np.testing.assert_allclose(mel_levels(samples), 10 * np.log10(expected.T), atol=0.01)


def test_frechet_distance_is_the_closed_form_and_its_sums_do_not_grow():
    rng = np.random.default_rng(0)
    sets = [rng.normal(size=(80, 9, 5)) @ rng.normal(size=(5, 5)) + shift for shift in (0, 1)]
    moments = Moments(), Moments()
    for each, pieces in zip(moments, sets, strict=True):
        for piece in pieces:
            each.add(piece)
    a, b = (pieces.reshape(-1, 5) for pieces in sets)
    cov_a, cov_b = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(cov_a + cov_b - 2 * scipy.linalg.sqrtm(cov_a @ cov_b))
    estimate = frechet_distance(*moments)
    assert estimate.mean == pytest.approx(expected.real) and estimate.low < estimate.mean < estimate.high
    assert (estimate.n, len(moments[0].groups)) == (80, 32)
    assert frechet_distance(moments[0], moments[0]).mean == pytest.approx(0, abs=1e-6)


def test_energy_distance_is_scipys_and_ignores_units_and_constants():
    r, g = np.random.default_rng(0).normal([[0], [1]], 1, (2, 30))
    expected = scipy.stats.energy_distance(r, g) ** 2 / np.concatenate([r, g]).std()
    vectors = [np.stack([1000 * values, np.ones(30)], 1) for values in (r, g)]
    assert energy_distance(*vectors).mean == pytest.approx(expected)


def test_kl_runs_from_the_reference_over_the_common_windows():
    p, q = np.array([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]), np.array([[0.5, 0.5], [0.5, 0.5]])
    assert mean_kl(np.log(p) + 7, np.log(q)) == pytest.approx(scipy.stats.entropy(p[0], q[0]) / 2)
    assert mean_kl(np.log(p), np.zeros((0, 2))) is None


def test_boundary_f_counts_the_ends_only_when_asked():
    wanted, found = [10, 20], [10.4, 22]
    assert boundary_f(wanted, found, 30, count_ends=False) == {"boundary_f_0.5s": 0.5, "boundary_f_3s": 1}
    assert boundary_f(wanted, found, 30, count_ends=True)["boundary_f_0.5s"] == 0.75


def test_a_cluster_may_return_and_there_are_six():
    centres = 100 * np.eye(6)[[0, 1, 2, 0, 3, 4, 5]].repeat(10, 0)
    features = centres + np.random.default_rng(0).normal(size=centres.shape)
    assert cluster_boundaries(features, 0.5) == [5, 10, 15, 20, 25, 30]


def test_a_pair_is_compared_at_one_level_over_its_common_length():
    waveform, _ = quiet_then_full(4)
    whole, other = describe(waveform, RATE), describe(quiet_then_full(9, seed=1)[0], RATE)
    same, different = compare_pair(whole, describe(waveform[:, : 10 * RATE] / 8, RATE)), compare_pair(whole, other)
    assert same["mel_ssim"] > 0.97 > 0.8 > different["mel_ssim"]
    assert same["boundary_f_0.5s"] > 0.95 > 0.8 > different["boundary_f_0.5s"]


def test_the_complexity_descriptor_tells_loops_from_music_that_never_repeats():
    loops = [describe(melody(seed, 2).repeat(10)[None], RATE) for seed in range(6)]
    wandering = [describe(melody(seed, 20)[None], RATE) for seed in range(3)]
    alike, unlike = (compare_clips(loops[:3], others) for others in (loops[3:], wandering))
    assert loops[0].complexity.shape == (26,)
    assert unlike["scm_style_distance"].mean > 1.5 * alike["scm_style_distance"].mean
    assert tuple(alike) == METRICS
    assert [name for name in alike if isinstance(alike[name], NotRun)] == ["fad", "passt_kl", "clap_score"]


def test_silence_and_a_single_second_give_finite_figures():
    clips = [describe(torch.zeros(2, 3 * RATE), RATE), describe(tone(440, 1, rate=8000)[None], 8000)]
    results = compare_clips(clips, clips[::-1]).values()
    assert np.isfinite([(each.mean, each.low, each.high) for each in results if isinstance(each, Estimate)]).all()


@pytest.mark.parametrize(
    ("waveform", "message"),
    [
        (torch.zeros(1, 100), "Accepted: 1 to 1200 seconds"),
        (torch.zeros(RATE), "channels, samples"),
        (torch.zeros(1, RATE).index_fill(1, torch.tensor(5), torch.nan), "not finite"),
    ],
)
def test_what_is_not_audio_is_refused(waveform, message):
    with pytest.raises(MusicLayoutError, match=message):
        describe(waveform, RATE)
