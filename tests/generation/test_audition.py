from dataclasses import replace

import pytest
import torch

from musiclayout.audio.editing.level import CEILING
from musiclayout.errors import MusicLayoutError
from musiclayout.generation.audition import audition
from musiclayout.layout import Marker

from ..songs import FULL, QUIET, SONG, section, song

RATE = 48_000


def heard(*arguments):
    return torch.cat(list(audition(*arguments)), 1)


def spectrogram(waveform):
    return torch.stft(waveform.mean(0), 4096, window=torch.hann_window(4096), return_complex=True).abs().flatten()


def test_the_song_has_the_music_of_the_take_with_its_seed(mini, take):
    def likeness(seed):
        waveform = heard(mini, "upbeat pop", SONG, 0, 4, seed)
        assert waveform.shape == take.waveform.shape and waveform.abs().max() <= CEILING + 1e-6
        return torch.cosine_similarity(spectrogram(waveform), spectrogram(take.waveform), 0)

    assert likeness(1) > 0.9 > 0.8 > likeness(2)


def test_the_first_sound_does_not_wait_for_a_long_section(mini):
    endless = song(section("s0", 0, 300, "intro", QUIET), section("s1", 300, 600, "chorus", FULL))
    first = next(audition(mini, "", endless, 1, 1))
    assert RATE < first.shape[1] <= 32 * RATE and first.std() > 0.01


def test_rests_and_slivers_keep_their_times(mini):
    layout = song(
        section("s0", 0.1, 1.35, "intro", FULL),
        section("s1", 1.35, 1.355, "hook", FULL),
        section("s2", 7, 8.25, "chorus", FULL),
        section("s3", 8.25, 12, "outro", QUIET),
    )
    waveform = heard(mini, "rock", replace(layout, key=None), 0, 2)
    assert waveform.shape[1] == round(8.15 * RATE)
    assert waveform[:, 6 * RATE : round(6.85 * RATE)].abs().max() < 0.005 < 0.02 < waveform[:, 7 * RATE :].std()


def test_hits_and_the_sting_keep_their_times_when_playing_starts_late(mini):
    spans = [(0, 8), (8, 12), (12, 16), (16, 24)]
    layout = song(*(section(f"s{n}", start, end, "verse", QUIET) for n, (start, end) in enumerate(spans)))
    plain, accented = (
        heard(mini, "", each, 1, 3)[0].view(-1, RATE // 10).std(1)
        for each in (layout, replace(layout, hits=(Marker(3), Marker(13.3)), sting_s=18.2))
    )
    gains = accented / plain
    assert sorted(gains[:100].topk(8).indices.tolist())[0] == 53 and gains[:50].std() < 0.01
    assert gains[102] > 1.3 * gains[0] and gains[140:150].max() < 0.2 * gains[0]


def test_a_layout_too_long_for_a_run_is_refused(mini):
    with pytest.raises(MusicLayoutError, match="Accepted: 1 to 600"):
        next(audition(mini, "", song(section("s0", 0, 601, "intro", QUIET)), 0, 0))
