"""Which moments of a recording return, after Serrà et al. (2014) with the settings of MusicLayout's G.1."""

import torch
from torch import Tensor
from torch.nn import functional

from .spectra import centred, power_spectra

WINDOW_S, HOP_S = 9216 / 44_100, 6144 / 44_100  # 209 and 139 ms
_EMBEDDING_FRAMES = round(3 / HOP_S)
_NEIGHBOUR_SHARE = 0.04
_LOWEST_HZ, _HIGHEST_HZ = 40, 5000
_N_HARMONICS, _HARMONIC_DECAY, _SPREAD_SEMITONES = 8, 0.6, 4 / 3
_STEPS_PER_SEMITONE = 10
_SILENCE_DB = -70  # under the strongest frame
_ROWS_AT_ONCE = 1024


def pitch_class_profiles(samples: Tensor, sample_rate: int) -> Tensor:
    """HPCP (Gómez, 2006) of a mono signal: [frames, 12] from C, each frame peaking at 1, or all 0 in silence."""
    n_window = round(WINDOW_S * sample_rate)
    bin_hz, n_steps = sample_rate / n_window, 12 * _STEPS_PER_SEMITONE
    bins = slice(int(_LOWEST_HZ / bin_hz), int(_HIGHEST_HZ / bin_hz))
    blocks = []
    for power in power_spectra(centred(samples, n_window), torch.hann_window(n_window), round(HOP_S * sample_rate)):
        power = power[:, bins]
        level = (power + 1e-20).log()
        below, here, above = level[:, :-2], level[:, 1:-1], level[:, 2:]
        frame, peak = ((here > below) & (here > above)).nonzero(as_tuple=True)
        fall, rise = (here - above)[frame, peak], (here - below)[frame, peak]
        hertz = (bins.start + 1 + peak + (rise - fall) / (rise + fall) / 2) * bin_hz  # the top of a parabola
        step = (((hertz / 440).log2() + 9 / 12) * n_steps).round().long() % n_steps
        blocks.append(torch.zeros(len(power), n_steps).index_put_((frame, step), power[frame, peak + 1], True))
    profiles = torch.cat(blocks) @ _pitch_class_weights()
    strongest = profiles.amax(1, keepdim=True)
    return (profiles / strongest).where(strongest > strongest.max() * 10 ** (_SILENCE_DB / 10), 0)


def recurrence(profiles: Tensor) -> Tensor:
    """Boolean [frames, frames]: whether each of two 3-second passages is among the other's nearest 4%.

    A passage is centred on its frame, so that the matrix lines up with the recording. Silence recurs nowhere.
    """
    before = _EMBEDDING_FRAMES // 2
    padded = functional.pad(profiles, (0, 0, before, _EMBEDDING_FRAMES - 1 - before))
    passages = padded.unfold(0, _EMBEDDING_FRAMES, 1).flatten(1)
    n_neighbours = max(1, round(_NEIGHBOUR_SHARE * len(passages)))
    near = torch.zeros(len(passages), len(passages), dtype=torch.bool)
    for rows, queries in zip(near.split(_ROWS_AT_ONCE), passages.split(_ROWS_AT_ONCE), strict=True):
        rows.scatter_(1, torch.cdist(queries, passages).topk(n_neighbours, largest=False).indices, True)
    near &= profiles.any(1)
    return near & near.T


def _pitch_class_weights() -> Tensor:
    """[steps, 12]: a peak counts for its own pitch class, and less for each note whose harmonic it could be."""
    harmonics = torch.arange(1, _N_HARMONICS + 1)[:, None, None]
    semitones = torch.arange(12 * _STEPS_PER_SEMITONE)[:, None] / _STEPS_PER_SEMITONE - 12 * harmonics.log2()
    distance = ((semitones - torch.arange(12) + 6) % 12 - 6).abs() / _SPREAD_SEMITONES
    return ((torch.pi * distance).cos().square() * (distance < 0.5) * _HARMONIC_DECAY ** (harmonics - 1)).sum(0)
