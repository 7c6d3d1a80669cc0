"""Fitting separately played stems to a mix, on float waveforms [channels, samples]."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .level import rms

_BLOCK = 2**15
_N_FFT = 2048
_LAGS = (0, -1, 1)  # a passage that has been moved was rounded to a sample on its own
_NEGLIGIBLE = 10 ** (-50 / 20)  # of the mix
_SAME_SOUND = 0.99  # a correlation


def fit_to_mix(stems: Sequence[Tensor], mix: Tensor, cuts: Sequence[int]) -> None:
    """Change the `stems` in place so that they add up to `mix`.

    Between two `cuts` they get one gain and one delay. What then still differs, as in a crossfade, is shared among them
    by their power at each time and frequency.
    """
    for start, stop in pairwise(sorted({0, *cuts, mix.shape[1]})):
        _align([stem[:, start:stop] for stem in stems], mix[:, start:stop])
    pending = None
    for start in range(0, mix.shape[1], _BLOCK):  # a block is changed only after the next has read its end
        shares = _shares_of_residual(stems, mix, start)
        _add(stems, pending)
        pending = (start, shares) if shares else None
    _add(stems, pending)


def _align(stems: Sequence[Tensor], mix: Tensor) -> None:
    played = _total(stems)
    if not rms(played):
        return
    products = {lag: float((played.roll(lag, 1) * mix).mean()) for lag in _LAGS}
    lag = max(products, key=products.__getitem__)
    is_same = products[lag] > _SAME_SOUND * rms(played) * rms(mix)
    gain = products[lag] / rms(played) ** 2 if is_same else rms(mix) / rms(played)
    for stem in stems:
        stem.copy_(stem.roll(lag, 1) if lag and is_same else stem).mul_(gain)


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
