"""Making audio that goes on past its end into a seamless loop."""

import torch
from torch import Tensor

CROSSFADE_S = 1.0


def close_loop(waveform: Tensor, n_samples: int, sample_rate: int, crossfade_s: float = CROSSFADE_S) -> Tensor:
    """Cut to `n_samples`. The loop opens with what followed its end, and then passes to the same music at its start."""
    n_faded = min(round(crossfade_s * sample_rate), (waveform.shape[1] - n_samples) // 2, n_samples)
    loop = waveform[:, :n_samples].clone()
    loop[:, :n_faded].lerp_(waveform[:, n_samples : n_samples + n_faded], torch.linspace(1, 0, n_faded))
    return loop
