"""FullDiT's 4-way guidance (its equation 8), and ACE-Step's projected form of it."""

from torch import Tensor

from ..models.interface import Branch

Scales = tuple[float, float, float]  # codes, lyrics, caption

_MOMENTUM, _MAX_NORM = -0.75, 2.5


def branch_weights(scales: Scales) -> dict[Branch, float]:
    """v = f_u + s_codes (f_k - f_u) + s_lyrics (f_kl - f_k) + s_caption (f_klc - f_kl), collected by branch.

    A branch of zero weight is left out.
    """
    codes, lyrics, caption = scales
    weights = zip(Branch, (1 - codes, codes - lyrics, lyrics - caption, caption), strict=True)
    return {branch: weight for branch, weight in weights if weight}


class Guidance:
    """Combines the branches' velocities, step after step, for one take."""

    def __init__(self, scales: Scales, projected: bool) -> None:
        self.weights = branch_weights(scales)
        self.strength = max(abs(scale - 1) for scale in scales)
        self.projected = projected and self.strength > 0
        if self.projected:  # it is measured against the full prediction, whatever that one's weight
            self.weights.setdefault(Branch.CODES_LYRICS_CAPTION, 0.0)
        self.momentum: Tensor | float = 0.0

    @property
    def branches(self) -> list[Branch]:
        return list(self.weights)

    def __call__(self, velocities: Tensor) -> Tensor:
        """[branches, frames, channels] to [frames, channels]."""
        guided = (velocities.new_tensor(list(self.weights.values()))[:, None, None] * velocities).sum(0)
        if not self.projected:
            return guided
        full = velocities[-1]
        return full + self.strength * self._project((guided - full) / self.strength, full)

    def _project(self, difference: Tensor, full: Tensor) -> Tensor:
        """Adaptive projected guidance (Sadat et al., 2024), over time for each channel as ACE-Step has it.

        Dividing the guidance term by its strength makes (1, w, w) exactly ACE-Step's own guidance at scale w.
        """
        self.momentum = push = difference + _MOMENTUM * self.momentum
        push = push * (_MAX_NORM / push.norm(dim=0)).clamp(max=1)
        direction = full / full.norm(dim=0).clamp(min=1e-12)
        return push - (push * direction).sum(0) * direction
