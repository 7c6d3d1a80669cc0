"""Instruments that play one note at a time: SoundFonts, drum samples, random synthesisers and a formant singer."""

import re
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_int, c_void_p
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from scipy import signal

from ...audio.analysis.bands import RATE
from ...audio.files import read_audio
from ...audio.resampling import resample
from ...errors import MusicLayoutError
from .libraries import c_function

Sound = Callable[[int, float], np.ndarray]
"""Mono samples at RATE of a MIDI pitch that is held for so many seconds."""

KICKS, SNARES, TOMS = (35, 36), (37, 38, 39, 40), (41, 43, 45, 47, 48, 50)
HATS, CYMBALS = (42, 44, 46, 54, 69, 70), (49, 51, 52, 53, 55, 57, 59)
_SAMPLE_NAMES = {
    KICKS: r"kick|bd|bassdrum|_k_",
    SNARES: r"snare|clap|sd|sn_",
    TOMS: r"tom",
    HATS: r"hat|hh",
    CYMBALS: r"crash|ride|cym",
}
_RELEASE_S, _DRUM_S, _BLOCK = 0.6, 1.5, 64
_VOWELS_HZ = ((730, 1090, 2440), (530, 1840, 2480), (300, 2200, 3000), (500, 850, 2500), (320, 900, 2300))
_fluid = partial(c_function, "fluidsynth")


class SoundFont:
    def __init__(self, path: Path) -> None:
        settings = _fluid("new_fluid_settings", c_void_p)()
        _fluid("fluid_settings_setnum", c_int, c_void_p, c_char_p, c_double)(settings, b"synth.sample-rate", RATE)
        for effect in (b"synth.reverb.active", b"synth.chorus.active", b"synth.lock-memory"):
            _fluid("fluid_settings_setint", c_int, c_void_p, c_char_p, c_int)(settings, effect, 0)
        self._synth = _fluid("new_fluid_synth", c_void_p, c_void_p)(settings)
        if _fluid("fluid_synth_sfload", c_int, c_void_p, c_char_p, c_int)(self._synth, bytes(path), 1) < 0:
            raise MusicLayoutError(f"Cannot read the SoundFont {path}. Accepted: SF2 and SF3.")
        self._write = _fluid("fluid_synth_write_float", c_int, c_void_p, c_int, *[c_void_p, c_int, c_int] * 2)

    def sound(self, program: int, is_drum: bool) -> Sound:
        channel = 9 if is_drum else 0

        def play(pitch: int, held_s: float) -> np.ndarray:
            self._send("all_sounds_off", channel)
            self._run(0)
            self._send("program_change", channel, program)
            self._send("noteon", channel, pitch, 100)
            held = self._run(_DRUM_S if is_drum else held_s)
            self._send("noteoff", channel, pitch)
            samples = np.concatenate([held, self._run(_RELEASE_S)])
            self._send("all_sounds_off", channel)
            return _faded(8 * samples[_BLOCK:])  # FluidSynth starts a note one block late

        return play

    def _send(self, name: str, *values: int) -> None:
        _fluid(f"fluid_synth_{name}", c_int, c_void_p, *[c_int] * len(values))(self._synth, *values)

    def _run(self, seconds: float) -> np.ndarray:
        stereo = np.zeros((2, (int(seconds * RATE) // _BLOCK + 1) * _BLOCK), np.float32)
        self._write(self._synth, stereo.shape[1], stereo[0].ctypes.data, 0, 1, stereo[1].ctypes.data, 0, 1)
        return stereo.mean(0)


def find_samples(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".aiff", ".ogg"))


@cache
def read_sample(path: Path, longest_s: float = _DRUM_S) -> np.ndarray:
    """Mono at RATE, from its first sound on, with a peak of 1."""
    waveform, sample_rate = read_audio(path)
    mono = waveform.mean(0) / (np.abs(waveform.mean(0)).max() + 1e-9)
    mono = mono[np.argmax(np.abs(mono) > 0.02) :][: round(longest_s * sample_rate)]
    return _faded(resample(torch.from_numpy(mono), sample_rate, RATE).numpy())


def sampled_kit(samples: list[Path], rng: np.random.Generator) -> Sound:
    """A kit put together at random from files whose names say what they are. Some kicks and hats are synthesised."""

    @cache
    def piece(pitch: int) -> np.ndarray:
        group = next((pitches for pitches in _SAMPLE_NAMES if pitch in pitches), None)
        if group in (KICKS, SNARES, HATS) and rng.random() < 0.35:
            return _drum_machine(group, rng)
        named = [path for path in samples if re.search(_SAMPLE_NAMES[group] if group else "", path.stem.lower())]
        folders = sorted({path.parent for path in named or samples})  # a kit with many layers counts once
        folder = folders[rng.integers(len(folders))]
        choices = [path for path in named or samples if path.parent == folder]
        return read_sample(choices[rng.integers(len(choices))]) * (0.9 if group in (KICKS, SNARES) else 0.35)

    return lambda pitch, _: piece(pitch)


def _drum_machine(group: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    times = _times(0.6)
    noise = rng.standard_normal(len(times))
    if group == HATS:
        return _faded(0.2 * filtered(noise, rng.uniform(3000, 7000), "high") * np.exp(-times / rng.uniform(0.01, 0.08)))
    low_hz, noisy = (rng.uniform(38, 65), 0.03) if group == KICKS else (rng.uniform(150, 240), 0.5)
    hertz = low_hz + rng.uniform(60, 500) * np.exp(-times / rng.uniform(0.008, 0.04))
    body = np.sin(2 * np.pi * hertz.cumsum() / RATE) * np.exp(-times / rng.uniform(2, 12) * low_hz)
    return _faded(np.tanh(rng.uniform(1, 3) * (body + noisy * noise * np.exp(-times / rng.uniform(0.02, 0.1)))))


def synthesiser(rng: np.random.Generator, is_bass: bool) -> Sound:
    """A random patch: detuned oscillators, sometimes frequency-modulated, through a closing filter and an envelope."""
    harmonics = np.arange(1, 65)
    amplitudes = harmonics ** -rng.choice([0.7, 1, 1, 1, 2, 4]) * np.where(harmonics % 2, 1, rng.choice([0, 1, 1]))
    detunings = rng.choice([0, 0, 12, -12 * (not is_bass)], 3) * [0, 1, 1] + rng.normal(
        0, rng.choice([0, 0.05, 0.15]), 3
    )
    attack_s = rng.choice([0.001, 0.001, 0.005, 0.02] if is_bass else [0.001, 0.001, 0.005, 0.03, 0.25])
    decay_s, sustain, release_s = rng.uniform(0.04, 0.5), rng.choice([0, 0.3, 0.7, 1, 1]), rng.choice([0.01, 0.05, 0.4])
    cutoff_hz, closing_s = np.exp(rng.uniform(5.3, 7.5 if is_bass else 8.9)), rng.choice([1e-3, 0.04, 0.15, 1, 10])
    modulation, vibrato, drive = rng.choice([0, 0, 0, 0.3]), rng.choice([0, 0, 0.01]), rng.choice([0.3, 0.3, 3])

    def play(pitch: int, held_s: float) -> np.ndarray:
        times, hertz = _times(held_s + release_s), _hertz(pitch)
        cycles = hertz * (1 + vibrato * np.sin(35 * times)).cumsum() / RATE
        cycles += modulation * np.sin(4 * np.pi * cycles) * np.exp(-times / decay_s)
        table = _wavetable(amplitudes * (harmonics * hertz < RATE / 2))
        bright = np.mean([_read(table, cycles * 2 ** (each / 12) + rng.random()) for each in detunings], 0)
        dull = filtered(bright, max(cutoff_hz, hertz), "low")
        tone = np.tanh(drive * (dull + (bright - dull) * np.exp(-times / closing_s))) / np.tanh(drive)
        envelope = (times / attack_s).clip(max=1) * (sustain + (1 - sustain) * np.exp(-times / decay_s))
        return (0.25 * tone * envelope * (1 - (times - held_s) / release_s).clip(0, 1)).astype(np.float32)

    return play


def singer(rng: np.random.Generator) -> Sound:
    """Vowels that glide into one another, with a scoop, vibrato, breath and sometimes a hiss before them."""
    size, depth, tilt = rng.uniform(0.9, 1.2), rng.uniform(0.005, 0.035), rng.uniform(0.8, 1.4)
    harmonics, lowest = np.arange(1, 65), int(rng.integers(45, 60))

    def play(pitch: int, held_s: float) -> np.ndarray:
        times, hertz = _times(held_s + 0.05), _hertz(lowest + (pitch - lowest) % 24)
        bend = depth * np.sin(rng.uniform(30, 40) * times) * (times / 0.3).clip(max=1)
        bend += rng.normal(-0.04, 0.05) * np.exp(-times / 0.06) + rng.normal(0, 1e-4, len(times)).cumsum()
        cycles, partials = hertz * (1 + bend).cumsum() / RATE, harmonics * hertz
        formants = size * rng.choice(_VOWELS_HZ, 2)[..., None]
        gains = (np.array([[1], [1], [0.8]]) / (1 + ((partials - formants) / 90) ** 2)).sum(1) + 0.02
        first, second = (_read(_wavetable(each / harmonics**tilt * (partials < 7000)), cycles) for each in gains)
        noise = filtered(rng.standard_normal(len(times)), rng.uniform(1500, 5000), "high")
        vowel = (first + (second - first) * times / times[-1] + 0.02 * noise) * (times / 0.05).clip(max=1)
        return _faded(0.4 * vowel + rng.choice([0, 0.08]) * noise * (times < 0.06))

    return play


def _hertz(pitch: int) -> float:
    return 440 * 2 ** ((pitch - 69) / 12)


def _times(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * RATE)) / RATE


def _wavetable(amplitudes: np.ndarray) -> np.ndarray:
    table = np.fft.irfft(1j * np.append(0, amplitudes), 2048)
    return table / (np.abs(table).max() + 1e-12)


def _read(table: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    return table[(cycles * len(table)).astype(int) & (len(table) - 1)]


def filtered(samples: np.ndarray, cutoff_hz: float, kind: str) -> np.ndarray:
    return signal.lfilter(*signal.butter(2, min(cutoff_hz, 0.49 * RATE), kind, fs=RATE), samples)


def _faded(samples: np.ndarray) -> np.ndarray:
    return (samples * (np.arange(len(samples), 0, -1) / (0.05 * RATE)).clip(max=1)).astype(np.float32)
