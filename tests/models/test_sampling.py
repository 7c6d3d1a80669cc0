"""The sampler for large vocabularies, against the definition that sorts."""

import pytest
import torch

from musiclayout.models.sampling import MOST_SORTED, nucleus, sample_top_p

N = MOST_SORTED + 1


def sorted_nucleus(probabilities, top_p):
    ordered, order = probabilities.double().sort(descending=True, stable=True)
    inside = ordered.cumsum(-1) - ordered < top_p * ordered.sum(-1, keepdim=True)
    return torch.zeros_like(inside).scatter(-1, order, inside)


@pytest.mark.parametrize("top_p", [0.01, 0.51, 0.95, 0.99999])
def test_the_nucleus_is_exactly_that_of_a_sort(top_p):
    noise = torch.randn(64000, generator=torch.Generator().manual_seed(0))
    flat, tied, forbidden = 0 * noise[:-1], noise.bfloat16().float(), noise.masked_fill(noise < 2, -torch.inf)
    for logits in (torch.stack([1e-3 * noise, noise, 5 * noise, 100 * noise, tied, forbidden]), flat):
        probabilities = logits.softmax(-1)
        assert torch.equal(nucleus(probabilities, top_p), sorted_nucleus(probabilities, top_p))


@pytest.mark.parametrize(("temperature", "top_p"), [(0.5, 0.85), (2, 0.85), (1, 1)])
def test_even_numbers_draw_the_tempered_nucleus(temperature, top_p):
    logits = torch.full((N,), -40.0)
    logits[[4000, 17, 900, 3, 2500]] = torch.tensor([0.4, 0.3, 0.1, 0.1, 0.1]).log()
    expected = (logits / temperature).masked_fill(~sorted_nucleus(logits.softmax(0), top_p), -torch.inf).softmax(0)
    drawn = sample_top_p(logits.expand(200, N), (torch.arange(200) + 0.5) / 200, temperature, top_p)
    torch.testing.assert_close(drawn.bincount(minlength=N) / 200, expected, atol=1 / 200, rtol=0)


def test_the_least_and_greatest_numbers_stay_inside_the_nucleus():
    logits = torch.zeros(N).index_fill(0, torch.tensor([5, 9]), 12)
    assert [int(sample_top_p(logits, torch.tensor(each), 1, 0.9)) for each in (0.0, 1 - 2**-24)] == [5, 9]


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_logits_that_are_not_finite_give_an_index_so_that_the_caller_can_name_the_fault(value):
    assert 0 <= sample_top_p(torch.full((1, N), value), torch.tensor([0.5]), 1, 0.9) < N
