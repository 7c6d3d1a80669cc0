"""The memory arithmetic, against the tensors that the networks really make at true width."""

import runpy
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from musiclayout.models.acestep.architecture import published_architecture
from musiclayout.models.acestep.code_decoder import prefill
from musiclayout.models.acestep.code_lm import CodeLM
from musiclayout.models.acestep.memory import WorkingBytes, least_bytes
from musiclayout.models.nn.matrices import Matrix
from musiclayout.models.placement import GIB, SPARE_BYTES

ROOT = Path(__file__).parents[3]


class PeakBytes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.alive, self.peak = {}, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        def storages(values):
            return [value.untyped_storage() for value in tree_leaves(values) if isinstance(value, torch.Tensor)]

        given, result = set(map(id, storages((args, kwargs)))), operation(*args, **(kwargs or {}))
        for storage in storages(result):
            if id(storage) not in given | self.alive.keys():
                self.alive[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.alive.pop, id(storage))
        self.peak = max(self.peak, sum(self.alive.values()))
        return result


def fused_attention(queries, keys, values, mask=None, is_causal=False):
    """Allocates what a card's fused kernels do: the mask as numbers, and the output."""
    _bias = None if mask is None else mask.to(queries.dtype)
    return torch.empty_like(queries)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("stage", ["lm", "dit", "conditions", "vae_decoder"])
def test_the_estimate_is_above_the_traced_peak_and_within_three_times_it(monkeypatch, stage, dtype):
    monkeypatch.setattr(functional, "scaled_dot_product_attention", fused_attention)
    true = published_architecture()
    shallow = replace(true, lm=replace(true.lm, n_layers=4), dit=replace(true.dit, n_layers=2))
    network, working = shallow.empty_networks()[stage].bfloat16(), WorkingBytes(shallow, dtype.itemsize)
    if stage == "lm":
        network = CodeLM(network, Matrix)

    def empty(*shape):
        return torch.empty(shape, device="meta", dtype=dtype)

    with torch.no_grad(), PeakBytes() as trace:
        if stage == "lm":
            prefill(network, empty(2, 4000).long(), network.new_cache(2, 4000, torch.device("meta"), dtype))
            estimate = working.lm(2, 4000)
        elif stage == "dit":
            network(empty(2, 15000, 192), empty(2), network.condition(empty(2, 1024, 2048)))
            estimate = working.dit(2, 2, 15000, 1024)
        elif stage == "conditions":
            network([empty(200, 1024)], empty(4096, 1024), empty(750, 64))
            estimate = working.conditions(4096)
        else:
            network(empty(1, 64, 532))
            estimate = working.vae(512)
    assert trace.peak < estimate < 3 * trace.peak


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_the_default_set_fits_8_gb_without_streaming(dtype):
    """For the longest song, with a further half GiB left to the driver."""
    assert max(least_bytes(published_architecture(), dtype.itemsize, 600).values()) + SPARE_BYTES + GIB // 2 < 8 * GIB


def test_the_table_in_the_docs_is_this_arithmetic(capsys):
    runpy.run_path(str(ROOT / "scripts" / "memory_table.py"))
    table = capsys.readouterr().out
    assert "| DiT XL |" in table
    assert table in (ROOT / "docs" / "models.md").read_text(encoding="utf-8")
