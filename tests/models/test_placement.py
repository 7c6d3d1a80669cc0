import gc
import weakref

import pytest
import torch
from torch import nn

from musiclayout.errors import MusicLayoutError
from musiclayout.models.nn.layers import Linear, linear
from musiclayout.models.placement import SPARE_BYTES, Placement, weight_bytes

LAYER_BYTES = 400


def network(n_layers):
    return nn.Sequential(*(Linear(10, 10, bias=False) for _ in range(n_layers))).requires_grad_(False)


class Card(Placement):
    """A card with room for ten layers. The meta device stands in for it, so that where a weight is can be seen."""

    def __init__(self):
        super().__init__("meta")
        self.networks, self.taken_by_others = weakref.WeakSet(), 0

    def load(self, network, working_bytes):
        self.networks.add(network)
        super().load(network, working_bytes)
        assert self._free_bytes() - SPARE_BYTES >= working_bytes

    def _free_bytes(self):
        return SPARE_BYTES + LAYER_BYTES * (10 - sum(map(layers_on_card, self.networks))) - self.taken_by_others


def layers_on_card(network):
    return sum(weight.is_meta for weight in network.parameters())


def test_networks_stay_while_they_fit_and_the_least_recently_used_leaves():
    card, networks = Card(), [network(3), network(4), network(3)]
    weights = [each[0].weight for each in networks]
    for index in (0, 1, 0):
        card.load(networks[index], LAYER_BYTES)
    assert list(map(layers_on_card, networks)) == [3, 4, 0]
    card.load(networks[2], LAYER_BYTES)
    assert list(map(layers_on_card, networks)) == [3, 0, 3]
    card.release()
    assert all(each[0].weight is weight for each, weight in zip(networks, weights, strict=True))


def test_a_network_larger_than_the_card_keeps_what_fits_and_streams_the_rest():
    card, large = Card(), network(14)
    for working_layers, resident in [(2, 8), (5, 5), (1, 9)]:
        card.load(large, working_layers * LAYER_BYTES)
        assert layers_on_card(large) == resident
    assert large(torch.empty(1, 10, device="meta")).is_meta
    assert card.room_bytes(weight_bytes(large)) == 10 * LAYER_BYTES // 4


def test_memory_taken_by_another_program_is_respected():
    card, small = Card(), network(6)
    card.taken_by_others = 6 * LAYER_BYTES
    card.load(small, 0)
    assert layers_on_card(small) == 4


def test_a_placement_keeps_no_network_alive():
    card, dropped = Card(), network(9)
    card.load(dropped, 0)
    reference = weakref.ref(dropped)
    del dropped
    gc.collect()
    assert reference() is None
    card.load(kept := network(9), 0)
    assert layers_on_card(kept) == 9


def test_a_card_stores_fp32_files_as_bf16_and_the_cpu_converts_nothing():
    assert Card().storage_dtype(torch.float32) == torch.bfloat16
    assert Placement("cpu").storage_dtype(torch.float32) == torch.float32


def test_fp16_and_unknown_devices_are_refused():
    with pytest.raises(MusicLayoutError, match="float16"):
        Placement("cpu", torch.float16)
    for device in ("gpu", "cuda:99"):
        with pytest.raises(MusicLayoutError, match=f"'{device}' cannot be used"):
            Placement(device)


@pytest.mark.parametrize("shape", [(1, 700), (2, 3, 700)])
def test_a_weight_widened_in_pieces_gives_the_fp32_product(shape):
    x, weight, bias = torch.randn(shape), torch.randn(3100, 700).bfloat16(), torch.randn(3100).bfloat16()
    torch.testing.assert_close(linear(x, weight, bias), x @ weight.float().T + bias, atol=1e-3, rtol=1e-5)


@pytest.mark.gpu
def test_release_returns_a_real_cards_memory():
    placement, large = Placement("cuda"), network(100)
    before = torch.cuda.memory_allocated()
    placement.load(large, 0)
    assert all(weight.is_cuda for weight in large.parameters())
    placement.release()
    assert torch.cuda.memory_allocated() == before
