"""How well a recording would go on at one of its bar lines after it is left at another, and making such joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..analysis.bands import FRAME_S, N_MELS
from ..analysis.changes import chroma_of
from ..analysis.spectra import centred, mel_filters, power_spectra

_REACH_S, _STEP_S = 3.0, 0.25  # each side of a line is compared this far, a step at a time
_EARLY_S = 0.03  # the frame before a line already holds its attack
_JUMP_WINDOWS_S = (0.06, 0.5)
_RANGE_DB, _OTHER_SOUND_DB, _RHYTHM_BANDS = 50, 8.0, 6
# A join may jump as far as either of its lines does by itself, within these quantiles of all lines' own jumps.
_USUAL_JUMPS, _JUMP_COST = (0.5, 0.8), 2.5
_UNSURE_COST, _TEMPO_COST, _PHRASE_COST = 5.0, 20.0, 0.2
_HOP_S, _ATTACKS_REACH_S, _MOST_LAG_S = 0.002, 2.0, 0.03
_MOST_PHASE_LAG_S, _LAG_COST = 0.005, 0.3  # in correlation, for the largest lag
_FADE_S, _FREE_FADE_S, _BEFORE_ATTACK_S = 0.12, 0.8, 0.012


@dataclass(frozen=True, eq=False)
class BarLines:
    """Arrays with a value for each line."""

    times_s: np.ndarray
    trust: np.ndarray  # from 0 to 1: that it is a downbeat with a whole bar on each side; 0 where there is no pulse
    beat_s: np.ndarray  # the length of a beat around it
    places: np.ndarray  # how many bars of its section have been played


def join_costs(bands: Tensor, lines: BarLines) -> np.ndarray:
    """[left at, taken up at], from about 0 for an exact repeat to about 4 for other music.

    A join is not heard if what led to both lines is alike, or if what follows both is. One of the two is nearly enough.
    """
    powers = bands.double().numpy()
    powers = powers + powers[:, :N_MELS].mean(0).max() * 10 ** (-_RANGE_DB / 10) + 1e-20
    sums, times_s = np.vstack([np.zeros(powers.shape[1]), powers.cumsum(0)]), lines.times_s - _EARLY_S
    rises = np.diff(np.log(powers[:, :N_MELS]), axis=0, prepend=np.log(powers[:1, :N_MELS])).clip(0)
    rises = rises.reshape(len(rises), _RHYTHM_BANDS, -1).mean(2)
    rises = (np.roll(rises, 1, 0) + 2 * rises + np.roll(rises, -1, 0)) / 4

    def unlikeness(from_s: float) -> np.ndarray:
        steps = _means(sums, times_s[:, None] + np.arange(from_s, from_s + _REACH_S, _STEP_S), _STEP_S)
        chroma = chroma_of(torch.from_numpy(steps).flatten(0, 1)).numpy().reshape(len(steps), -1, 12)
        attacks = _at(rises, times_s[:, None] + np.arange(from_s, from_s + _REACH_S, FRAME_S))
        levels_db = 10 * np.log10(steps[..., :N_MELS])
        sound = _distances(levels_db, levels_db) / _OTHER_SOUND_DB
        return sound + 1.5 * (1 - _correlations(chroma, 2)) + 1.5 * (1 - _correlations(attacks, 1))

    before, after = unlikeness(-_REACH_S), unlikeness(0)
    costs = 0.7 * np.minimum(before, after) + 0.3 * np.maximum(before, after)
    for window_s in _JUMP_WINDOWS_S:
        ending, starting = (10 * np.log10(_means(sums[:, :N_MELS], times_s - by_s, window_s)) for by_s in (window_s, 0))
        jumps = _distances(ending, starting)
        own = jumps.diagonal().clip(*np.quantile(jumps.diagonal(), _USUAL_JUMPS)) + 0.5
        costs += _JUMP_COST * np.log2(jumps / np.maximum(own[:, None], own) + 1e-9).clip(0)
    doubts, tempi = _UNSURE_COST * (np.quantile(lines.trust, 0.75) - lines.trust).clip(0), np.log2(lines.beat_s)
    costs += doubts[:, None] + doubts + (_TEMPO_COST * np.abs((tempi[:, None] - tempi + 0.5) % 1 - 0.5)).clip(max=2)
    for n_bars in (2, 4):  # phrases keep their lengths, and start where one may start
        costs += _PHRASE_COST * ((lines.places[:, None] - lines.places) % n_bars != 0)
        costs += _PHRASE_COST / 2 * (lines.places % n_bars != 0)
    return costs


def aligned(waveform: Tensor, sample_rate: int, left: int, taken_up: int) -> int:
    """The sample near `taken_up` whose surroundings keep time best with those of `left`, and then phase."""
    hop, n_reach = round(_HOP_S * sample_rate), round(_ATTACKS_REACH_S * sample_rate)
    taper = torch.hann_window(8 * hop)
    filters = mel_filters(len(taper), sample_rate, 16, 0, min(sample_rate / 2, 12_000))

    def attacks(middle: int) -> Tensor:
        samples = centred(_around(waveform, middle, n_reach).mean(0), len(taper))
        levels = torch.cat([power @ filters for power in power_spectra(samples, taper, hop)])
        levels = (levels + 0.05 * levels.mean(0) + 1e-12).log()
        rises = (levels[4:] - levels[:-4]).relu().T
        return rises - rises.mean(1, keepdim=True)

    taken_up += hop * _best_lag(attacks(left), attacks(taken_up), round(_MOST_LAG_S / _HOP_S))
    old, new = (_around(waveform, each, round(_FADE_S * sample_rate)) for each in (left, taken_up))
    return taken_up + _best_lag(old, new, round(_MOST_PHASE_LAG_S * sample_rate))


def joined(waveform: Tensor, sample_rate: int, pieces: Sequence[range], on_beat: Sequence[bool]) -> Tensor:
    """The pieces end to end. On a beat, the crossfade is over just before the attack; elsewhere it is slow."""
    result = torch.cat([_between(waveform, piece.start, piece.stop) for piece in pieces], 1)
    place = 0
    for (earlier, later), has_beat in zip(pairwise(pieces), on_beat, strict=True):
        place += len(earlier)
        n_faded = min(round((_FADE_S if has_beat else _FREE_FADE_S) * sample_rate), len(earlier) // 2, len(later) // 2)
        stop = -round(_BEFORE_ATTACK_S * sample_rate) if has_beat else n_faded // 2
        start, end = stop - n_faded, max(stop, 0)
        old, new = (_between(waveform, line + start, line + end) for line in (earlier.stop, later.start))
        share = (torch.pi / 2 * (torch.arange(end - start) / n_faded).clamp(max=1)).sin().square()
        # Sounds that are unlike lose power in the middle of a crossfade.
        likeness = functional.cosine_similarity(old.flatten(), new.flatten(), 0).clamp(0, 1)
        result[:, place + start : place + end] = (
            old.lerp(new, share) / (1 - 2 * (1 - likeness) * share * (1 - share)).sqrt()
        )
    return result


def _between(waveform: Tensor, start: int, stop: int) -> Tensor:
    """With silence beyond the waveform's ends."""
    inside = waveform[:, max(start, 0) : max(stop, 0)]
    n_before = min(max(-start, 0), stop - start)
    return functional.pad(inside, (n_before, stop - start - n_before - inside.shape[1]))


def _around(waveform: Tensor, middle: int, n_reach: int) -> Tensor:
    return _between(waveform, middle - n_reach, middle + n_reach)


def _best_lag(first: Tensor, second: Tensor, most: int) -> int:
    """How much later things happen in `second`. Both are [rows, times]. A large lag needs a much better match."""
    matches = functional.conv1d(second[None], first[None, :, most:-most])[0, 0] / (first.norm() * second.norm() + 1e-20)
    return int((matches - _LAG_COST * torch.linspace(-1, 1, len(matches)).abs()).argmax()) - most


def _at(frames: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """[..., columns], between frames."""
    places = (times_s / FRAME_S).clip(0, len(frames) - 1.001)
    earlier, shares = places.astype(int), (places % 1)[..., None]
    return frames[earlier] * (1 - shares) + frames[earlier + 1] * shares


def _means(sums: np.ndarray, starts_s: np.ndarray, length_s: float) -> np.ndarray:
    """From running sums. A window that leaves the recording is moved into it."""
    starts_s = (starts_s + FRAME_S / 2).clip(0, (len(sums) - 2) * FRAME_S - length_s)
    return ((_at(sums, starts_s + length_s) - _at(sums, starts_s)) * FRAME_S / length_s).clip(1e-20)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The root mean square difference of each pair."""
    first_rows, second_rows = (torch.from_numpy(each).flatten(1) for each in (first, second))
    return torch.cdist(first_rows, second_rows).numpy() / first_rows.shape[1] ** 0.5


def _correlations(values: np.ndarray, centred_axis: int) -> np.ndarray:
    rows = functional.normalize(torch.from_numpy(values - values.mean(centred_axis, keepdims=True)).flatten(1))
    return (rows @ rows.T).numpy()
