"""Where sounds begin in a waveform [channels, samples], more finely than the ears tell."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..analysis.spectra import centred, mel_filters, power_spectra

_HOP_S, _HOPS_PER_WINDOW, _N_BANDS, _HIGHEST_HZ = 0.003, 4, 24, 16_000
_FLOOR = 0.05  # of a band's mean power: what rises under it is not heard as an attack
_LEAST_RISE = 0.25  # about 1 dB, in the mean over the bands


def find_attacks(waveform: Tensor, sample_rate: int, n_apart: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples, in order, of the strongest attacks that are `n_apart` from each other, and how strong each is."""
    from scipy.signal import find_peaks  # slow to import

    hop = 16 * max(1, round(_HOP_S * sample_rate / 16))
    taper = torch.hann_window(_HOPS_PER_WINDOW * hop)
    filters = mel_filters(len(taper), sample_rate, _N_BANDS, 0, min(_HIGHEST_HZ, sample_rate / 2))
    bands = torch.stack(
        [
            torch.cat([power @ filters for power in power_spectra(centred(each, len(taper)), taper, hop)])
            for each in waveform
        ]
    ).sum(0)
    levels = (bands + _FLOOR * bands.mean(0) + 1e-4 * bands.mean() + 1e-20).log()
    # Against the loudest of the frames before, so that a low note's own cycles are no attacks.
    earlier = functional.max_pool1d(
        functional.pad(levels.T, (_HOPS_PER_WINDOW + 1, 0), "replicate"), _HOPS_PER_WINDOW, 1
    )
    rises = (levels - earlier.T[: len(levels)]).relu().mean(1).numpy()
    frames, _ = find_peaks(rises, _LEAST_RISE, distance=max(1, n_apart / hop))
    return frames * hop, rises[frames]
