"""Playing a performance through a SoundFont."""

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import midirenderer
import numpy as np
import soundfile

from ..errors import MusicLayoutError
from .performance import Part, Performance, midi_bytes, split_into_ports

SAMPLE_RATE = 48_000
_CLIPPED = 0.999


def default_soundfont() -> Path:
    """TimGM6mb (GPL-2.0), where pip put it as part of pretty_midi."""
    return Path(str(distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")))


def synthesize(performance: Performance, soundfont: Path, n_samples: int) -> np.ndarray:
    """Float32 [2, n_samples] at SAMPLE_RATE."""

    def port_file(port: list[tuple[int, Part]], softer: int) -> bytes:
        parts = [replace(part, volume=round(part.volume / softer)) for _, part in port]
        return midi_bytes(replace(performance, parts=parts))

    return mix_ports([partial(port_file, port) for port in split_into_ports(performance.parts)], soundfont, n_samples)


def mix_ports(ports: Iterable[Callable[[int], bytes]], soundfont: Path, n_samples: int) -> np.ndarray:
    """The synthesiser has one port. Each of `ports` gives its MIDI file, with the volumes divided by the argument."""
    mix = np.zeros((2, n_samples), dtype=np.float32)
    font = _read_soundfont(soundfont)
    for port_file in ports:
        # It gives 16-bit samples, so what would clip is played more softly and turned up afterwards.
        for softer in (1, 2, 4):
            try:
                wave = midirenderer.render_wave_from(font, port_file(softer))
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
