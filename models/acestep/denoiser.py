"""The DiT with one take's conditions, predicting the branches of 4-way guidance together."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..nn.dit import Conditioning, DiT
from .encoders import LATENT_CHANNELS
from .memory import WorkingBytes
from .silence import Silence
from .stages import Stages

MIN_FRAMES = 128  # upstream pads a shorter clip with silence


def context_of(source: Tensor, is_new: Tensor | None = None) -> Tensor:
    """A source [frames, 64] beside its mask, which is 1 where `is_new` [frames, 1], or else everywhere."""
    return torch.cat([source, torch.ones_like(source) if is_new is None else is_new.expand_as(source).float()], -1)


class AceDenoiser:
    """Each branch has a context [frames, 128] and a condition sequence [tokens, size] of its own length."""

    @torch.no_grad()
    def __init__(
        self,
        stages: Stages,
        working: WorkingBytes,
        contexts: Sequence[Tensor],
        conditions: Sequence[Tensor],
        silence: Silence,
    ) -> None:
        self.device, self._dtype = stages.placement.device, stages.placement.dtype
        n_frames = len(contexts[0])
        self.latent_shape = (n_frames, LATENT_CHANNELS)
        n_branches, n_tokens, n_padded = len(contexts), max(map(len, conditions)), max(n_frames, MIN_FRAMES)
        needs = {n: working.dit(n, n_branches, n_padded, n_tokens) for n in range(1, n_branches + 1)}
        room = stages.room_bytes("dit")
        self.n_at_once = max((n for n in needs if needs[n] <= room), default=1)
        self._dit: DiT = stages.ready("dit", needs[self.n_at_once])

        padding = silence.frames(n_padded)[n_frames:]
        self._padding = padding.to(self.device)
        self._padding_noise = torch.randn(padding.shape, generator=torch.Generator().manual_seed(0)).to(self.device)
        padded = torch.stack([torch.cat([each, context_of(padding)]) for each in contexts]).to(self.device, self._dtype)
        self._batches = [
            (padded[start : start + self.n_at_once], self._condition(conditions[start : start + self.n_at_once]))
            for start in range(0, n_branches, self.n_at_once)
        ]

    @torch.no_grad()
    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        padded = torch.cat([noisy.to(self.device), self._padding.lerp(self._padding_noise, float(t))]).to(self._dtype)
        velocities = []
        for context, conditioning in self._batches:
            x = torch.cat([context, padded.expand(len(context), -1, -1)], -1)
            times = torch.full((len(x),), float(t), device=self.device)
            velocities.append(self._dit(x, times, conditioning)[:, : len(noisy)].float())
        return torch.cat(velocities)

    def close(self) -> None:
        """Free the conditions' keys and values, even if the caller still has this object."""
        self._batches = []

    def _condition(self, conditions: Sequence[Tensor]) -> Conditioning:
        """Upstream has no mask here, so padding changes its result. With one, no branch affects another."""
        states = pad_sequence(list(conditions), batch_first=True)
        mask = torch.arange(states.shape[1]) < torch.tensor([len(condition) for condition in conditions])[:, None]
        return self._dit.condition(states.to(self.device, self._dtype), None if mask.all() else mask.to(self.device))
