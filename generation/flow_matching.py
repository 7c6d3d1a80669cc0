"""Flow matching by Euler steps, from noise at t = 1 to the latents at t = 0."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..models.interface import Denoiser
from ..models.progress import Progress
from .guidance import Guidance

_ALL = slice(None)


@dataclass(frozen=True)
class Kept:
    """The known latents and their mask, for inpainting."""

    latents: Tensor  # [frames, channels]
    where: Tensor  # bool [frames, 1]


def schedule(steps: int, shift: float) -> list[float]:
    evenly = (1 - step / steps for step in range(steps + 1))
    return [shift * u / (1 + (shift - 1) * u) for u in evenly]


def sample(
    denoiser: Denoiser,
    guidance: Guidance,
    times: list[float],
    seed: int,
    progress: Progress,
    kept: Kept | None = None,
    *,
    steps: slice = _ALL,
    start: Tensor | None = None,
) -> Tensor:
    """To change denoisers on the way, take the first `steps` with one, and `start` the next from its result."""
    # Drawn on the CPU, so that a seed gives the same noise on every device.
    noise = torch.randn(denoiser.latent_shape, generator=torch.Generator().manual_seed(seed)).to(denoiser.device)
    x = noise if start is None else start.to(noise.device)
    kept = kept and Kept(kept.latents.to(x.device), kept.where.to(x.device))
    n_steps = len(times) - 1
    for step in range(n_steps)[steps]:
        progress("render", step, n_steps)
        t, t_next = times[step : step + 2]
        x = x - guidance(denoiser(x, t)) * (t - t_next)
        if kept:
            x = torch.where(kept.where, kept.latents.lerp(noise, t_next), x)
    progress("render", steps.indices(n_steps)[1], n_steps)
    return x.cpu()
