"""Tracker modules played instrument by instrument, through libopenmpt."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_uint8, c_void_p, sizeof
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ...audio.analysis.bands import RATE
from ...errors import MusicLayoutError
from .libraries import c_function
from .multitrack import BASS, DRUMS, LONGEST_S, PITCHED, UNKNOWN, Grid, Track

_SUFFIXES = (".mod", ".xm", ".s3m", ".it")
_TIMING_SAMPLES, _FASTEST_BPM, _MOST_TRACKS = 32, 185, 16
_N_INTERACTIVE_FUNCTIONS, _MUTE_INSTRUMENT = 16, 12  # in openmpt_module_ext_interface_interactive
_openmpt = partial(c_function, "openmpt")


def find_modules(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)


def play_module(path: Path, longest_s: float = LONGEST_S) -> tuple[Grid, list[Track]] | None:
    """None where the patterns are not in bars of four beats, since a module does not state its metre."""
    with _opened(path) as module:
        rows, pitches = _rows(module, longest_s)
        n_instruments = module.count("num_instruments") or module.count("num_samples")
    if not (grid := _grid(rows)):
        return None
    tracks = []
    for instrument in sorted(pitches, key=lambda each: -pitches[each].total())[:_MOST_TRACKS]:
        with _opened(path) as module:
            for other in set(range(n_instruments)) - {instrument}:
                module.mute(other)
            samples = module.read(round(float(grid.beats_s[-1]) * RATE))
        if samples.any():
            tracks.append(Track(samples, _family(samples, pitches[instrument])))
    return (grid, tracks) if tracks else None


class _Module:
    def __init__(self, extended: int) -> None:
        self._extended = extended
        self.handle = _openmpt("openmpt_module_ext_get_module", c_void_p, c_void_p)(extended)
        self._read = _openmpt("openmpt_module_read_float_mono", c_size_t, c_void_p, c_int, c_size_t, c_void_p)
        self._counts = {
            name: _openmpt(f"openmpt_module_get_{name}", c_int, c_void_p)
            for name in ("num_instruments", "num_samples", "num_channels", "current_row", "current_pattern")
        }

    def count(self, name: str) -> int:
        return self._counts[name](self.handle)

    def read(self, n_samples: int) -> np.ndarray:
        """Silence follows the end."""
        samples = np.zeros(n_samples, np.float32)
        self.has_ended = self._read(self.handle, RATE, n_samples, samples.ctypes.data) < n_samples
        return samples

    def mute(self, instrument: int) -> None:
        functions = (c_void_p * _N_INTERACTIVE_FUNCTIONS)()
        get_interface = _openmpt("openmpt_module_ext_get_interface", c_int, c_void_p, c_char_p, c_void_p, c_size_t)
        get_interface(self._extended, b"interactive", functions, sizeof(functions))
        CFUNCTYPE(c_int, c_void_p, c_int, c_int)(functions[_MUTE_INSTRUMENT] or 0)(self._extended, instrument, 1)


@contextmanager
def _opened(path: Path) -> Iterator[_Module]:
    data = path.read_bytes()
    create = _openmpt("openmpt_module_ext_create_from_memory", c_void_p, c_char_p, c_size_t, *[c_void_p] * 7)
    if not (extended := create(data, len(data), *[None] * 7)):
        raise MusicLayoutError(f"Cannot read {path} as a tracker module.")
    try:
        yield _Module(extended)
    finally:
        _openmpt("openmpt_module_ext_destroy", None, c_void_p)(extended)


def _rows(module: _Module, longest_s: float) -> tuple[np.ndarray, dict[int, Counter[int]]]:
    """[n, 2], the time and number of each row as it is played; and how often each instrument plays each note."""
    cell = _openmpt("openmpt_module_get_pattern_row_channel_command", c_uint8, c_void_p, *[c_int] * 4)
    rows: list[tuple[float, int]] = []
    pitches: dict[int, Counter[int]] = defaultdict(Counter)
    for first in range(0, round(longest_s * RATE), _TIMING_SAMPLES):
        module.read(_TIMING_SAMPLES)
        if module.has_ended:
            break
        row = module.count("current_row")
        if not rows or row != rows[-1][1]:
            rows.append((first / RATE, row))
            for channel in range(module.count("num_channels")):
                note, number = (cell(module.handle, module.count("current_pattern"), row, channel, n) for n in (0, 1))
                if number and 0 < note <= 120:
                    pitches[number - 1][note] += 1
    return np.array(rows).reshape(-1, 2), pitches


def _grid(rows: np.ndarray) -> Grid | None:
    if len(rows) < 128:
        return None
    times_s, numbers = rows.T
    row_s = np.median(times_s[2:] - times_s[:-2]) / 2  # swing alternates two speeds
    beat_rows = next(count for count in (2, 4, 8, 16, 32) if 60 / (count * row_s) <= _FASTEST_BPM)
    pattern_rows = numbers[:-1][np.diff(numbers) < 0] + 1
    if not len(pattern_rows) or np.isin(pattern_rows, (32, 64, 128, 256)).mean() < 0.7:
        return None
    is_beat = numbers % beat_rows == 0
    downbeats = np.nonzero(numbers[is_beat] % (4 * beat_rows) == 0)[0]
    if len(downbeats) < 9 or downbeats[0]:
        return None
    return Grid(torch.from_numpy(times_s[is_beat][: downbeats[-1] + 1]), torch.from_numpy(downbeats), torch.zeros(0))


def _family(samples: np.ndarray, pitches: Counter[int]) -> int:
    """By rule: drums stay on a note or two and have no steady pitch, and a bass is a low line. The rest is UNKNOWN."""
    frames = samples[: len(samples) // 1024 * 1024].reshape(-1, 1024)
    frames = frames[np.argsort(-np.square(frames).sum(1))[: 4 * min(pitches.total(), 50)]]
    power = np.abs(np.fft.rfft(frames, 2048)) ** 2
    echoes = np.fft.irfft(power)[:, :450] / (1 - np.arange(450) / 1024)
    past_first_dip = np.maximum.accumulate(echoes < 0, 1)
    periodicity = np.average((echoes * past_first_dip).max(1) / (echoes[:, 0] + 1e-12), weights=echoes[:, 0] + 1e-12)
    low_share = power[:, : 200 * 2048 // RATE].sum() / (power.sum() + 1e-12)
    counts = sorted(pitches.values(), reverse=True)
    stays = sum(counts[:2]) > 0.9 * pitches.total()
    if stays and pitches.total() >= 16 and periodicity < (0.8 if low_share > 0.6 else 0.55):
        return DRUMS
    if periodicity > 0.8 or (not stays and periodicity > 0.5):
        return BASS if low_share > 0.6 and not stays else PITCHED if low_share < 0.3 else UNKNOWN
    return UNKNOWN
