"""The key of a song, from its notes."""

import numpy as np

from ...layout import Key
from ..instruments import is_pitched
from ..reading import Song

# Krumhansl and Kessler's ratings of how well each pitch class fits a major and a minor key on C.
_PROFILES = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)
_DECLARED_BONUS = 0.15
_LONGEST_NOTE_S = 4.0


def find_key(song: Song) -> Key | None:
    """From how long each pitch class sounds, or None without pitched notes."""
    notes = song.notes[is_pitched(song.notes)]
    weights = np.bincount(notes["pitch"] % 12, (notes["end_s"] - notes["start_s"]).clip(0.1, _LONGEST_NOTE_S), 12)
    return best_key(weights, song.declared_key)


def best_key(weights: np.ndarray, declared: Key | None = None) -> Key | None:
    """The key whose profile correlates best with the weights of the pitch classes from C."""
    if np.ptp(weights) < 1e-6:
        return None
    fits = {
        Key(tonic, bool(minor)): np.corrcoef(weights, np.roll(profile, tonic))[0, 1]
        for minor, profile in enumerate(_PROFILES)
        for tonic in range(12)
    }
    # Sequencers write C major unless told otherwise, so only another signature is evidence.
    if declared not in (None, Key(0, False)):
        fits[declared] += _DECLARED_BONUS
    return max(fits, key=lambda key: fits[key])
