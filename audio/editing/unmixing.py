"""Fitting separately played stems to a mix, on float waveforms [channels, samples]."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .level import rms

_BLOCK = 2**15
_N_FFT = 2048
_LAGS = (0, -1, 1)  # a passage that has been moved was rounded to a sample on its own
_NEGLIGIBLE = 10 ** (-50 / 20)  # of the mix
_SAME_SOUND = 0.98  # a correlation
_LEAST_SHARE = 0.01  # stems that are nothing like the mix still have to tell how it is shared


def fit_to_mix(versions: Iterable[Sequence[Tensor]], mix: Tensor, cuts: Sequence[int]) -> Sequence[Tensor]:
    """Stems that add up to `mix`, made in place from `versions` of them. One is read only if the earlier do not fit.

    Between two `cuts` they are the version most like the mix, with one gain and one delay. What then still differs, as
    in a crossfade, is shared among them by their power at each time and frequency.
    """
    passages = [slice(*each) for each in pairwise(sorted({0, *cuts, mix.shape[1]}))]
    stems: Sequence[Tensor] = ()
    likenesses = [-math.inf] * len(passages)
    for version in versions:
        stems = stems or version
        for index, passage in enumerate(passages):
            played = [each[:, passage] for each in version]
            likeness, gain, lag = _alignment(_total(played), mix[:, passage])
            if likeness > likenesses[index]:
                likenesses[index] = likeness
                for stem, own in zip(stems, played, strict=True):
                    torch.mul(own.roll(lag, 1) if lag else own, gain, out=stem[:, passage])
        if min(likenesses) > _SAME_SOUND:
            break
    pending = None
    for start in range(0, mix.shape[1], _BLOCK):  # a block is changed only after the next has read its end
        shares = _shares_of_residual(stems, mix, start)
        _add(stems, pending)
        pending = (start, shares) if shares else None
    _add(stems, pending)
    return stems


def _alignment(played: Tensor, mix: Tensor) -> tuple[float, float, int]:
    """Their correlation, at the gain and the delay that bring `played` nearest to `mix`."""
    if not rms(played) * rms(mix):
        return 1, 0, 0
    products = {lag: float((played.roll(lag, 1) * mix).mean()) for lag in _LAGS}
    lag = max(products, key=products.__getitem__)
    likeness = products[lag] / (rms(played) * rms(mix))
    return likeness, max(likeness, _LEAST_SHARE) * rms(mix) / rms(played), lag


def _shares_of_residual(stems: Sequence[Tensor], mix: Tensor, start: int) -> list[Tensor] | None:
    """For the block at `start`."""
    wide = slice(max(0, start - _N_FFT), start + _BLOCK + _N_FFT)
    block = slice(start - wide.start, start - wide.start + _BLOCK)
    residual = mix[:, wide] - _total([stem[:, wide] for stem in stems])
    if rms(residual) <= _NEGLIGIBLE * rms(mix[:, wide]):
        return None
    window = torch.hann_window(_N_FFT)

    def spectrum(waveform: Tensor) -> Tensor:
        return torch.stft(waveform, _N_FFT, window=window, pad_mode="constant", return_complex=True)

    powers = [spectrum(stem[:, wide]).abs().square() + 1e-20 for stem in stems]
    per_power = spectrum(residual) / _total(powers)
    return [torch.istft(per_power * each, _N_FFT, window=window, length=residual.shape[1])[:, block] for each in powers]


def _add(stems: Sequence[Tensor], pending: tuple[int, list[Tensor]] | None) -> None:
    if pending:
        start, shares = pending
        for stem, share in zip(stems, shares, strict=True):
            stem[:, start : start + _BLOCK] += share


def _total(parts: Sequence[Tensor]) -> Tensor:
    total = parts[0].clone()
    for part in parts[1:]:
        total += part
    return total
