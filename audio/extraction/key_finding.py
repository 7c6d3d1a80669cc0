"""The key of a recording."""

import numpy as np
from scipy import ndimage

from ...layout import Key
from ...midi.extraction.key_finding import best_key
from ..analysis.bands import LOWEST_PITCH, N_MELS

_PITCHES = np.arange(36, 88)  # lower ones are too blurred, and higher ones are mostly overtones
_EVERY_FRAMES, _NEIGHBOURS = 5, 7
_LEAST_CONTRAST = 0.13  # noise has under 0.1, and a dense mix over 0.17


def find_key(bands: np.ndarray) -> Key | None:
    """From how far each semitone stands out from those around it, which drums and noise do not. None without notes."""
    amplitudes = np.sqrt(bands[::_EVERY_FRAMES, N_MELS:])
    peaks = (amplitudes - ndimage.median_filter(amplitudes, (1, _NEIGHBOURS))).clip(0)
    weights = peaks[:, _PITCHES - LOWEST_PITCH].sum(0)
    if weights.sum() <= _LEAST_CONTRAST * amplitudes[:, _PITCHES - LOWEST_PITCH].sum():
        return None
    return best_key(np.bincount(_PITCHES % 12, weights / weights.sum()))
