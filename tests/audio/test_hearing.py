from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import torch

from musiclayout.audio.analysis import hear
from musiclayout.audio.analysis.bands import band_powers, read_bands
from musiclayout.audio.analysis.networks import load_ears, mean_power
from musiclayout.audio.analysis.pulse import find_downbeats, track_beats
from musiclayout.audio.resampling import resample
from musiclayout.errors import MusicLayoutError
from musiclayout.training.arranger.piece import draft_piece

from ..songs import GROOVE, SONG, section, song

RATE = 48_000
STARTS_S = [4, 12, 18, 26]


def played(mini, layout):
    return mini.play(replace(draft_piece("unheard"), layout=layout).score, layout)


def noise(seconds):
    return torch.randn(1, round(seconds * RATE), generator=torch.Generator().manual_seed(0)) / 10


@pytest.fixture(scope="module")
def waveform(mini):
    return played(mini, SONG)


@pytest.fixture(scope="module")
def hearing(waveform):
    return hear(waveform, RATE)


def test_it_hears_the_beats_the_bars_and_the_sections(hearing):
    assert (hearing.bpm, hearing.time_signature) == (pytest.approx(120, abs=0.3), "4/4")
    assert [time_s for time_s in hearing.beats_s if 3.9 < time_s < 25.9] == pytest.approx(
        np.arange(4, 26, 0.5), abs=0.02
    )
    assert [time_s for time_s in hearing.downbeats_s if 3.9 < time_s < 25.9] == pytest.approx(range(4, 26, 2), abs=0.02)
    assert hearing.starts_s == pytest.approx(STARTS_S, abs=0.04)
    assert set(hearing.starts_s) <= {bar.start_s for bar in hearing.bars}
    assert [bar.start_s for bar in hearing.bars[1:]] == [bar.end_s for bar in hearing.bars[:-1]]


def test_it_hears_who_plays_and_how_hard(hearing):
    intro, chorus, verse = (hearing.families(*span) for span in ((0, 4), (4, 12), (12, 18)))
    for name in ("drums", "bass"):
        assert [each[name].plays for each in (intro, chorus, verse)] == [False, True, True]
    assert chorus["drums"].level_db > verse["drums"].level_db
    assert not chorus["voice"].plays


@pytest.mark.parametrize("sample_rate", [8000, 11_025, 44_100])
def test_gain_channels_and_sample_rate_change_no_start(waveform, sample_rate):
    hearing = hear(resample(waveform.mean(0, keepdim=True) / 30, RATE, sample_rate), sample_rate)
    assert hearing.starts_s == pytest.approx(STARTS_S, abs=0.04)
    assert hearing.bpm == pytest.approx(120, abs=0.3)


def test_one_section_has_no_start(mini):
    assert hear(played(mini, song(section("a", 0, 20, "verse", GROOVE)))[:, : 15 * RATE], RATE).starts == ()


@pytest.mark.parametrize(
    "samples",
    [torch.zeros(2, 10 * RATE), noise(20), torch.sin(torch.arange(20 * RATE) / 16)[None] / 2, noise(0.01), noise(0)],
    ids=["silence", "noise", "sine", "a moment", "nothing"],
)
def test_what_is_not_music_has_no_beat_start_or_drums(samples):
    hearing = hear(samples, RATE)
    assert (hearing.beats_s, hearing.downbeats_s, hearing.starts) == ((), (), ())
    assert (hearing.bpm, hearing.time_signature, hearing.beat_confidence) == (None, None, 0)
    assert (hearing.bars[0].start_s, hearing.bars[-1].end_s) == (0, hearing.duration_s)
    assert not hearing.families(0, hearing.duration_s)["drums"].plays


def test_two_seconds_are_enough_for_instruments(waveform):
    assert hear(waveform[:, 6 * RATE : 8 * RATE], RATE).families(0, 2)["drums"].plays


def test_a_start_is_placed_exactly_without_a_beat():
    samples = noise(12)
    samples[:, : round(6.23 * RATE)] /= 20
    assert hear(samples, RATE).starts_s == pytest.approx([6.23], abs=0.03)


def test_levels_are_relative_to_full_scale_and_chroma_starts_at_c():
    hearing = hear(torch.sin(2 * torch.pi * 440 * torch.arange(3 * RATE) / RATE)[None] / 10, RATE)
    assert hearing.level_db(1, 2) == pytest.approx(-23.0, abs=0.2)
    assert hearing.steps.chroma[2].argmax() == 9


def test_samples_that_are_not_numbers_are_refused():
    with pytest.raises(MusicLayoutError, match="not finite"):
        hear(noise(3).index_fill(1, torch.tensor([9000]), torch.nan), RATE)


def test_a_hearing_cannot_be_changed(hearing):
    with pytest.raises(FrozenInstanceError):
        hearing.bpm = 60
    with pytest.raises(ValueError, match="read-only"):
        hearing.steps.chroma[0] = 0


def test_blocks_and_chunks_leave_no_seams(waveform):
    long = resample(waveform.mean(0), RATE, 11_025).repeat(5)[: 128 * 11_025 - 100]
    bands = read_bands(long[None], 11_025)
    torch.testing.assert_close(bands, band_powers(resample(long, 11_025, 16_000)), rtol=1e-3, atol=1e-8)
    network = load_ears().frames
    with torch.no_grad():
        torch.testing.assert_close(
            network.listen(bands).pulse, network(bands[None] / mean_power(bands)).pulse[0], rtol=0, atol=1e-3
        )


def test_the_pulse_is_followed_through_a_break_and_a_change_of_tempo_but_not_past_its_end():
    beats = np.concatenate([100 + 23.4 * np.arange(40), 1036 + 31.7 * np.arange(20)])
    struck = np.delete(beats, range(16, 24))
    chances = 0.01 + 0.97 * np.exp(-0.5 * (np.arange(2200)[:, None] - struck) ** 2).sum(1)
    found = track_beats(np.log(chances / (1 - chances)))
    assert found == pytest.approx(beats, abs=2)


def test_a_vague_passage_keeps_the_beat_of_the_clear_ones_though_its_off_beats_are_stronger():
    beats, frames = 10 + 21.43 * np.arange(160), np.arange(3440)[:, None]
    on, off = np.full(160, 0.97), np.zeros(160)
    on[:50], off[:50] = 0.4, 0.85
    peaks = [height * np.exp(-0.5 * (frames - beats - shift) ** 2) for height, shift in ((on, 0), (off, 10.7))]
    chances = 0.01 + sum(peaks).sum(1)
    assert track_beats(np.log(chances / (1 - chances))) == pytest.approx(beats, abs=1)


def test_bars_keep_their_metre_and_are_cut_short_at_a_section():
    wanted = [0, 3, 6, 9, 12, 14, 17, 20, 23, 26]
    logits, start_chances = np.full(29, -3.0), np.zeros(29)
    logits[wanted], logits[6], logits[7], start_chances[14] = 3, -1, 1, 1
    assert find_downbeats(logits, start_chances).nonzero()[0].tolist() == wanted
