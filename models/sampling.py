"""Top-p sampling. The caller supplies the random numbers, so a take does not depend on the rest of its batch.

Nothing here makes the host wait for the device.
"""

import torch
from torch import Tensor

MOST_SORTED = 4096
"""Up to this many logits, a sort is quicker than the two histograms that replace it."""
_DIGIT_BITS = 15  # an fp32 probability has 30 bits that vary, in the order of its value
_WHOLE_MASS = 2.0**60


def sample_top_p(logits: Tensor, uniform: Tensor, temperature: float, top_p: float) -> Tensor:
    """One index for each row of `logits` [..., n], chosen by its number in `uniform` [...], from [0, 1).

    The nucleus is found before the temperature is applied, as ACE-Step does.
    """
    if logits.shape[-1] <= MOST_SORTED or logits.is_mps:  # Apple's GPUs cannot make a histogram of int64
        return _sample_sorted(logits, uniform, temperature, top_p)
    tempered = logits.float() / temperature
    if top_p < 1:
        tempered.masked_fill_(~nucleus(logits.float().softmax(-1), top_p), -torch.inf)
    cumulative = _masses(tempered.softmax(-1)).cumsum(-1)
    drawn = torch.searchsorted(cumulative, _share_of(cumulative[..., -1:], uniform[..., None]), right=True)
    return drawn.squeeze(-1).clamp(max=logits.shape[-1] - 1)  # logits that are not finite still give an index


def nucleus(probabilities: Tensor, top_p: float) -> Tensor:
    """True for the fewest tokens whose mass reaches `top_p`. Of equally likely tokens the first are taken.

    A radix select: a histogram of mass finds the first digit of the least probability inside, and another the second.
    """
    masses, last_bin = _masses(probabilities), 2**_DIGIT_BITS - 1
    ranks = (2 ** (2 * _DIGIT_BITS) - 1 - probabilities.view(torch.int32)).clamp_(0, 2 ** (2 * _DIGIT_BITS) - 1).long()
    undecided, least = masses, torch.zeros_like(ranks[..., :1])
    wanted = _share_of(masses.sum(-1, keepdim=True), top_p)
    for digits in (ranks >> _DIGIT_BITS, ranks & last_bin):
        histogram = masses.new_zeros(*masses.shape[:-1], last_bin + 1).scatter_add_(-1, digits, undecided)
        cumulative = histogram.cumsum(-1)
        digit = torch.searchsorted(cumulative, wanted).clamp_(max=last_bin)
        wanted = wanted - cumulative.gather(-1, digit) + histogram.gather(-1, digit)
        undecided, least = undecided * (digits == digit), (least << _DIGIT_BITS) + digit
    return (ranks < least) | ((ranks == least) & (undecided.cumsum(-1) - undecided < wanted))


def _masses(probabilities: Tensor) -> Tensor:
    """As integers, whose sums are exact. A GPU adds floats in an order that changes from run to run."""
    return (probabilities * _WHOLE_MASS).long()


def _share_of(total: Tensor, share: Tensor | float) -> Tensor:
    """Always less than all of it."""
    return (total.double() * share).long().minimum(total - 1)


def _sample_sorted(logits: Tensor, uniform: Tensor, temperature: float, top_p: float) -> Tensor:
    ordered, order = logits.sort(dim=-1, descending=True)
    probabilities = ordered.softmax(-1)
    outside = probabilities.cumsum(-1) - probabilities >= top_p
    cumulative = (ordered / temperature).masked_fill(outside, -torch.inf).softmax(-1).cumsum(-1)
    rank = (cumulative < uniform[..., None] * cumulative[..., -1:]).sum(-1, keepdim=True)
    return order.gather(-1, rank).squeeze(-1)
