"""Speech over music, which stands in for singing, and the smallest Whisper, which is downloaded once."""

import shutil
from dataclasses import replace
from functools import cache

import pytest
import torch

from musiclayout.audio.recording import LISTENING_RATE
from musiclayout.audio.resampling import resample
from musiclayout.evaluation.experiments.sung_words import VERSES, spoken_song
from musiclayout.generation import compose, render

from .songs import GROOVE, section, song

TINY = "openai/whisper-tiny"


@cache
def sung_take(mini, language, *verse_numbers):
    """A take whose lyrics are the first verses, in which these verses are spoken; and when each line starts."""
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    voice, verses = VERSES[language]
    _, asked, _ = spoken_song(verses[: len(verse_numbers)], voice, torch.rand(1, 100))
    layout = song(*(section(s.id, s.start_s, s.end_s, "verse", GROOVE, lyrics=s.lyrics) for s in asked.sections))
    take = _backing(mini, layout)
    music = resample(take.waveform[:1], take.sample_rate, LISTENING_RATE)
    mix, _, starts_s = spoken_song([verses[number] for number in verse_numbers], voice, music)
    return replace(take, waveform=0.8 * resample(mix, LISTENING_RATE, take.sample_rate).repeat(2, 1)), starts_s


@cache
def _backing(mini, layout):
    return render(mini, compose(mini, "pop", layout, seed=0)[0])
