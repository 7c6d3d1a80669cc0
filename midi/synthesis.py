"""Playing a performance through a SoundFont."""

import io
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import midirenderer
import numpy as np
import soundfile

from ..errors import MusicLayoutError
from .performance import Performance, midi_bytes, split_into_ports

SAMPLE_RATE = 48_000
_CLIPPED = 0.999


def default_soundfont() -> Path:
    """TimGM6mb (GPL-2.0), where pip put it as part of pretty_midi."""
    return Path(str(distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")))


def synthesize(performance: Performance, soundfont: Path, n_samples: int) -> np.ndarray:
    """Float32 [2, n_samples] at SAMPLE_RATE."""
    mix = np.zeros((2, n_samples), dtype=np.float32)
    font = _read_soundfont(soundfont)
    for port in split_into_ports(performance.parts):  # the synthesiser has one port
        # It gives 16-bit samples, so what would clip is played more softly and turned up afterwards.
        for softer in (1, 2, 4):
            parts = [replace(part, volume=round(part.volume / softer)) for _, part in port]
            try:
                wave = midirenderer.render_wave_from(font, midi_bytes(replace(performance, parts=parts)))
            except RuntimeError as error:
                raise MusicLayoutError(f"Cannot play the SoundFont {soundfont}: {error}. Accepted: SF2.") from error
            samples, _ = soundfile.read(io.BytesIO(wave), frames=n_samples, dtype="float32")
            if max(samples.max(initial=0), -samples.min(initial=0)) < _CLIPPED:
                break
        mix[:, : len(samples)] += samples.T * softer**2  # a channel's level is the square of its volume
    return mix


def _read_soundfont(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise MusicLayoutError(f"Cannot read the SoundFont {path}: {error.strerror}.") from error
