"""The whole path on a device that refuses to mix with the CPU. It shows nothing of a real card's kernels or speed."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from ...random_checkpoints import write_checkpoints, write_layout_lm

pytestmark = pytest.mark.skipif(not hasattr(torch._C, "_acc"), reason="this torch has no backends written in Python")
PLACEMENTS = ("resident", "streamed", "apple", "8-bit")
# Random weights spread the probability so thinly that rounding moves a draw, so only the others can be compared.
SAMPLED = ("plan", "compose", "redo", "rearrange", "conform", "insist")
COMPARED = ("guide", "render", "stems", "record", "repaint", "extend", "cover")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretend")
    write_checkpoints(folder, variant="base")
    write_layout_lm(folder / "tuned")
    script = Path(__file__).with_name("whole_path.py")
    subprocess.run([sys.executable, script, folder, folder / "results.pt"], check=True, timeout=900)
    return torch.load(folder / "results.pt")


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("path", SAMPLED + COMPARED)
def test_a_path_runs_on_the_device_and_gives_what_the_cpu_gives(results, placement, path):
    (tensors, n_operations), (expected, _) = results[placement][path], results["cpu"][path]
    assert not isinstance(tensors, str), tensors
    assert n_operations > 100
    for ours, theirs in zip(tensors, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype) and ours.isfinite().all()
        if path in COMPARED:  # on a device, the VAE's weights are rounded to bf16
            assert (ours - theirs).float().norm() <= 0.02 * theirs.float().norm()


def test_only_the_small_card_streams(results):
    assert [results[placement]["streams"] for placement in PLACEMENTS] == [
        [name == "streamed"] * 2 for name in PLACEMENTS
    ]


@pytest.mark.parametrize("fault", ["unfetched weight", "forgotten device"])
def test_a_planted_fault_passes_on_the_cpu_and_is_caught_on_the_device(results, fault):
    on_cpu, on_device = results["planted"][fault]
    assert not isinstance(on_cpu, str), on_cpu
    assert "expected all tensors to be on the same device" in on_device
