"""MIDI played track by track. Pitch bend and the pedal are left out, so that each distinct note is played only once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from ...audio.analysis.bands import RATE
from ...audio.analysis.families import FAMILIES, family_of
from ...midi.instruments import PROGRAM_INSTRUMENTS
from ...midi.reading import Song
from .multitrack import BASS, DRUMS, EFFECT, LONGEST_S, SYNTH, VOICE, Grid, Track
from .sounds import KICKS, SNARES, TOMS, Sound, SoundFont, sampled_kit, singer, synthesiser

_MOST_TRACKS, _LONGEST_NOTE_S, _LEAST_ON_GRID = 13, 6, 0.6
_BPM_RANGE = (62, 195)
_HIGHEST_BASS = 45  # the median pitch up to which a synthesiser is the bass

Casting = Callable[[np.ndarray, int], tuple[Sound, int]]
"""For a track's notes and family: what plays them, and the family of that."""


def is_on_grid(song: Song) -> bool:
    """Whether the notes heed the file's beats: most start near a sixteenth or a triplet."""
    places = song.notes["start_beat"][:, None] * [3, 4]
    return bool((np.abs(places - np.rint(places)) / [3, 4] < 1 / 30).any(1).mean() >= _LEAST_ON_GRID)


def song_grid(song: Song, longest_s: float = LONGEST_S, compound: bool = False) -> Grid | None:
    """The felt beats, or None for a song of under four bars. `compound` groups quarter notes as 6/8 does."""
    bars = song.bar_starts_beat[song.bar_starts_s <= longest_s]
    if len(bars) < 5:
        return None
    bpm = 60 * (bars[-1] - bars[0]) / song.tempo_map.seconds(bars[-1])
    quarters = 2 if bpm > _BPM_RANGE[1] else 0.5 if bpm < _BPM_RANGE[0] else 1
    beats: list[float] = []
    downbeats = []
    for start, end in pairwise(bars):
        metre = [each for each in song.metres if each.start_beat <= start + 1e-6][-1]
        step = 1.5 if compound or (metre.unit == 8 and metre.count in (6, 9, 12)) else quarters
        downbeats.append(len(beats))
        beats += np.arange(start, end - 1e-3, step).tolist()
    beats_s = torch.from_numpy(song.tempo_map.seconds(np.array([*beats, bars[-1]])))
    return Grid(beats_s, torch.tensor([*downbeats, len(beats)]), torch.zeros(0))


def play_tracks(song: Song, duration_s: float, casting: Casting) -> list[Track]:
    """The kick, the other drums and the cymbals are a track each, as they are in a producer's project."""
    notes = song.notes[song.notes["start_s"] < duration_s]
    drum_track = np.select([np.isin(notes["pitch"], KICKS), np.isin(notes["pitch"], SNARES + TOMS)], [-1, -2], -3)
    owners = np.where(notes["is_drum"], drum_track, 128 * notes["channel"].astype(int) + notes["program"])
    names, counts = np.unique(owners, return_counts=True)
    tracks = []
    for name in names[np.argsort(-counts)][:_MOST_TRACKS]:
        own = notes[owners == name]
        sound, family = casting(own, _family(own))
        tracks.append(Track(played(own, sound, round(duration_s * RATE)), family))
    return tracks


def as_written(soundfont: SoundFont) -> Casting:
    return lambda notes, family: (soundfont.sound(int(notes["program"][0]), bool(notes["is_drum"][0])), family)


@dataclass(frozen=True)
class Studio:
    soundfonts: list[SoundFont]
    drum_samples: list[Path]

    def casting(self, rng: np.random.Generator, synth_shares: tuple[float, ...] = (0, 0.15, 0.5, 1)) -> Casting:
        """A band, an electronic production or something between, whatever the file asks for."""
        electronic, sings = rng.choice(synth_shares), rng.random() < 0.3
        kit = sampled_kit(self.drum_samples, rng) if self.drum_samples and rng.random() < 0.7 else None

        def cast(notes: np.ndarray, family: int) -> tuple[Sound, int]:
            nonlocal sings
            pitch = np.median(notes["pitch"])
            is_one_line = (np.diff(notes["start_s"]) > 0.1).sum() > 0.9 * (len(notes) - 1)
            if notes["is_drum"][0] and kit:
                return kit, DRUMS
            if family not in (DRUMS, BASS, EFFECT) and sings and pitch > 55 and is_one_line:
                sings = False
                return singer(rng), VOICE
            if family not in (DRUMS, EFFECT) and rng.random() < electronic:
                is_bass = family == BASS or pitch <= _HIGHEST_BASS
                return synthesiser(rng, is_bass), BASS if is_bass else SYNTH
            return as_written(self.soundfonts[rng.integers(len(self.soundfonts))])(notes, family)

        return cast

    def recasting(self, rng: np.random.Generator) -> Casting:
        """Other instruments of the SoundFonts, with each family as likely as the next. Drums and bass stay."""

        def cast(notes: np.ndarray, family: int) -> tuple[Sound, int]:
            soundfont = self.soundfonts[rng.integers(len(self.soundfonts))]
            if family in (DRUMS, BASS, EFFECT) or rng.random() < 0.3:
                return as_written(soundfont)(notes, family)
            name = rng.choice(["keys", "guitar", "strings", "winds"])
            programs = [index for index, each in enumerate(PROGRAM_INSTRUMENTS) if family_of(each) == name]
            return soundfont.sound(int(rng.choice(programs)), False), list(FAMILIES).index(name)

        return cast


def _family(notes: np.ndarray) -> int:
    name = "drums" if notes["is_drum"][0] else family_of(PROGRAM_INSTRUMENTS[notes["program"][0]])
    if name == "synth" and np.median(notes["pitch"]) <= _HIGHEST_BASS:
        return BASS
    return list(FAMILIES).index(name) if name else EFFECT


def played(notes: np.ndarray, sound: Sound, n_samples: int) -> np.ndarray:
    samples, play = np.zeros(n_samples, np.float32), cache(sound)
    held_s = 2 ** (np.rint(3 * np.log2((notes["end_s"] - notes["start_s"]).clip(0.04, _LONGEST_NOTE_S))) / 3)
    held_s[notes["is_drum"]] = 0
    gains = (notes["gain"] * notes["velocity"] / 127) ** 2
    for start_s, pitch, length_s, gain in zip(notes["start_s"], notes["pitch"], held_s, gains, strict=True):
        note = play(int(pitch), float(length_s))
        target = samples[round(start_s * RATE) :][: len(note)]
        target += np.float32(gain) * note[: len(target)]
    return samples
