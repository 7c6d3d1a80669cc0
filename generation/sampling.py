"""Drawing tokens from logits. Randomness comes in as numbers, so a take does not depend on the rest of its batch."""

import torch
from torch import Tensor


def sample_top_p(logits: Tensor, uniform: Tensor, temperature: float, top_p: float) -> Tensor:
    """One index for each row of `logits` [..., n], chosen by its number in `uniform` [...], from [0, 1).

    The nucleus is found before the temperature is applied, as ACE-Step does.
    """
    ordered, order = logits.sort(dim=-1, descending=True)
    probabilities = ordered.softmax(-1)
    outside = probabilities.cumsum(-1) - probabilities >= top_p
    cumulative = (ordered / temperature).masked_fill(outside, -torch.inf).softmax(-1).cumsum(-1)
    rank = (cumulative < uniform[..., None] * cumulative[..., -1:]).sum(-1, keepdim=True)
    return order.gather(-1, rank).squeeze(-1)
