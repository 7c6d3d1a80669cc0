import pytest
import torch
from torch.nn import functional

from musiclayout.models.nn.attention import attend_band
from musiclayout.models.nn.blocks import BlockConfig
from musiclayout.models.nn.dit import DiT, DiTConfig
from musiclayout.models.nn.lm import LanguageModel, LMConfig

BLOCK = BlockConfig(hidden_size=24, intermediate_size=40, n_heads=4, n_kv_heads=2, head_dim=8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("before", "after"), [(5, 5), (7, 0), (0, 0), (40, 40)])
@pytest.mark.parametrize("length", [1, 6, 50, 64, 301])
def test_banded_attention_equals_a_dense_mask(length, before, after):
    queries, (keys, values) = torch.randn(2, 4, length, 8), torch.randn(2, 2, 2, length, 8)
    distance = torch.arange(length)[None] - torch.arange(length)[:, None]
    mask = (distance >= -before) & (distance <= after)
    dense = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True)
    torch.testing.assert_close(attend_band(queries, keys, values, before, after), dense)


@pytest.mark.parametrize("window", [None, 1, 6, 200])
@torch.no_grad()
def test_any_mix_of_prefills_and_steps_equals_one_pass(window):
    lm = LanguageModel(LMConfig(BLOCK, 2, 10, window))
    embeddings = torch.randn(2, 90, 24)
    cache = lm.new_cache(2, 90)
    pieces = [lm(piece, cache) for piece in embeddings.split([3, 1, 1, 60, 1, 24], 1)]
    torch.testing.assert_close(torch.cat(pieces, 1), lm(embeddings))
    cache.rewind(40)
    torch.testing.assert_close(lm(embeddings[:, 40:], cache), lm(embeddings)[:, 40:])
    with pytest.raises(ValueError, match="cannot hold 91"):
        lm(embeddings[:, :1], cache)


@torch.no_grad()
def test_a_sliding_window_counts_the_token_itself():
    lm = LanguageModel(LMConfig(BLOCK, 1, 10, sliding_window=4))
    embeddings = torch.randn(1, 12, 24)
    changed = embeddings.clone()
    changed[:, 2] += 1
    assert (lm(embeddings) != lm(changed)).any(-1)[0].nonzero().flatten().tolist() == [2, 3, 4, 5]


@torch.no_grad()
def test_a_prefix_read_by_one_row_serves_them_all():
    lm = LanguageModel(LMConfig(BLOCK, 2, 10))
    prefix, rest = torch.randn(1, 7, 24), torch.randn(3, 4, 24)
    cache = lm.new_cache(3, 11)
    lm(prefix, cache.rows(0, 1))
    cache.share_first_row(0, 7)
    torch.testing.assert_close(lm(rest, cache), lm(torch.cat([prefix.expand(3, -1, -1), rest], 1))[:, 7:])


@pytest.mark.parametrize("patch_size", [1, 2])
def test_every_weight_of_the_dit_is_trained(patch_size):
    dit = DiT(DiTConfig(BLOCK, 2, 9, 5, 12, patch_size, 3))
    output = dit(torch.randn(2, 101, 9), torch.rand(2), dit.condition(torch.randn(2, 4, 12), None))
    assert output.shape == (2, 101, 5)
    output.square().mean().backward()
    assert all(0 < weight.grad.abs().sum() < torch.inf for weight in dit.parameters())


def test_every_layer_of_the_lm_is_trained():
    lm = LanguageModel(LMConfig(BLOCK, 2, 10, 5))
    (lm(lm.embed_tokens(torch.randint(10, (2, 70)))) * torch.randn(24)).sum().backward()
    assert all(0 < weight.grad.abs().sum() < torch.inf for weight in lm.parameters())


def test_the_dit_saves_memory_on_a_long_song_without_changing_its_result(monkeypatch):
    dit = DiT(DiTConfig(BLOCK, 2, 9, 5, 12, 2, 3))
    inputs = (
        torch.randn(2, 101, 9),
        torch.rand(2),
        dit.condition(torch.randn(2, 4, 12), torch.arange(4).expand(2, 4) < 3),
    )
    expected = dit(*inputs)
    monkeypatch.setattr("musiclayout.models.nn.dit._REUSED_BYTES", 4000)
    monkeypatch.setattr("musiclayout.models.nn.layers._WIDENED_ELEMENTS", 100)
    with torch.no_grad():
        torch.testing.assert_close(dit(*inputs), expected)
