"""The captured step. Without a GPU, a graph is played by a list of operations repeated on the same tensors."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from musiclayout.generation import compose
from musiclayout.models.acestep import cuda_graphs
from musiclayout.models.acestep.code_lm import EAGER, Kernels
from musiclayout.models.interface import Text
from musiclayout.models.placement import GIB, Placement
from musiclayout.models.sampling import sample_top_p

CODES = torch.arange(60).view(2, 30, 1) * 1000


class Tape(TorchDispatchMode):
    """As in a CUDA graph, every shape, number and address is that of the recording, and nothing may be read back."""

    def __init__(self, work, device):
        super().__init__()
        self.operations = []
        with self:
            work()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default
        self.operations.append((operation, args, kwargs or {}, result := operation(*args, **(kwargs or {}))))
        return result

    def __call__(self):
        for operation, args, kwargs, result in self.operations:
            if not operation.is_view:
                for old, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                    old.copy_(new)


@pytest.fixture
def tapes(monkeypatch):
    made = []
    monkeypatch.setattr(cuda_graphs, "can_record", lambda device: True)
    monkeypatch.setattr(cuda_graphs, "has_triton", lambda: False)
    monkeypatch.setattr(cuda_graphs, "record", lambda work, device: made.append(Tape(work, device)) or made[-1])
    monkeypatch.setattr(cuda_graphs, "KEYS_PER_GRAPH", 8)
    return made


@pytest.fixture
def on(load, original):
    def model(device="cpu", dtype=torch.float32, lm_int8=False, **options):
        return load(original, placement=Placement(device, dtype, 4 * GIB, **options), lm_int8=lm_int8)

    return model


def decode(model, layout, before_frame=lambda frame: None):
    """The logits of 16 steps around a change of prompt, and how each was taken."""
    logits, modes = [], []
    with model.code_decoder(layout, 2, guided=True) as decoder:
        for caption, frames in (("jazz", range(11)), ("rock", range(11, 18))):
            decoder.prompt(Text(caption))
            for frame in frames:
                before_frame(frame)
                decoder.advance(CODES[:, :frame].to(decoder.device))
                if frame != frames[0]:
                    logits.append(decoder.logits(None))
                    modes.append(decoder.step.mode)
    return torch.stack(logits).cpu(), modes


def assert_as_eager(logits, model, layout, tolerance=1e-5):
    model.stages.placement.cuda_graphs = False
    expected, modes = decode(model, layout)
    assert set(modes) == {"eager"}
    assert ((logits - expected).norm(dim=-1) <= tolerance * expected.norm(dim=-1)).all()


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.mark.parametrize("lm_int8", [False, True])
def test_a_few_graphs_serve_every_step(on, layout, tapes, lm_int8):
    logits, modes = decode(model := on(lm_int8=lm_int8), layout)
    assert set(modes) == {"graph"} and len(tapes) == 3
    assert_as_eager(logits, model, layout)


def test_a_graph_is_dropped_when_weights_leave_and_made_again_when_they_return(on, layout, tapes):
    model = on()
    placement, lm = model.stages.placement, model.stages.network("lm")

    def move(frame):
        if frame in (3, 6):
            placement.keep_resident(lm, 0 if frame == 3 else GIB)
        if frame == 8:  # away and back between two steps
            placement.keep_resident(lm, 0)
            placement.keep_resident(lm, GIB)
            for tape in tapes:
                tape.operations.clear()

    logits, modes = decode(model, layout, move)
    assert modes == ["graph"] * 2 + ["eager"] * 3 + ["graph"] * 11
    assert_as_eager(logits, model, layout)


def refuses(work, device):
    raise RuntimeError("operation not permitted when stream is capturing")


def is_unknown(work, device):
    raise TypeError("capture_begin() got an unexpected keyword argument")


def does_nothing(work, device):
    work()
    return lambda: None


def stores_no_keys(work, device):
    tape = Tape(work, device)
    tape.operations = [each for each in tape.operations if "index_put" not in str(each[0])]
    return tape


@pytest.mark.parametrize(
    ("record", "reason"),
    [(refuses, "not permitted"), (is_unknown, "unexpected"), (does_nothing, "differ"), (stores_no_keys, "differ")],
)
def test_a_graph_that_fails_is_given_up_once_with_its_reason(on, layout, tapes, monkeypatch, caplog, record, reason):
    monkeypatch.setattr(cuda_graphs, "record", record)
    logits, modes = decode(model := on(), layout)
    (message,) = warnings(caplog)
    assert set(modes) == {"eager"} and "without a CUDA graph" in message and reason in message
    assert_as_eager(logits, model, layout)


def has_no_compiler(*arguments):
    raise OSError("Failed to find C compiler")


@pytest.mark.parametrize(
    ("head", "reason"), [(has_no_compiler, "C compiler"), (lambda lm, x: 1.1 * EAGER.head(lm, x), "by 10.0%")]
)
def test_kernels_that_fail_leave_the_plain_graph_and_are_not_tried_again(
    on, layout, tapes, monkeypatch, caplog, head, reason
):
    monkeypatch.setattr(cuda_graphs, "has_triton", lambda: True)
    monkeypatch.setattr(cuda_graphs, "compiled_kernels", lambda: Kernels(head=head))
    model = on()
    decode(model, layout)
    logits, modes = decode(model, layout)
    (message,) = warnings(caplog)
    assert set(modes) == {"graph"} and "without compiled kernels" in message and reason in message
    assert_as_eager(logits, model, layout)


def test_the_kernels_trace_whole_and_once_for_all_layers(on, layout, tapes, monkeypatch):
    traced = []

    def backend(graph, inputs):
        traced.append(graph)
        return graph

    kernels = Kernels(*(torch.compile(kernel, fullgraph=True, backend=backend) for kernel in EAGER))
    monkeypatch.setattr(cuda_graphs, "has_triton", lambda: True)
    monkeypatch.setattr(cuda_graphs, "compiled_kernels", lambda: kernels)
    monkeypatch.setattr(cuda_graphs, "record", lambda work, device: work)
    logits, modes = decode(model := on(), layout)
    assert set(modes) == {"compiled graph"}
    assert len(traced) == len(kernels) + 1  # attention again, for any number of keys
    assert_as_eager(logits, model, layout)


def test_neither_a_step_nor_a_draw_reads_from_the_device(on):
    """A tensor on the meta device has no values to read."""
    lm, rows = on().stages.network("lm").to("meta"), torch.zeros(2, dtype=torch.int64, device="meta")
    logits = lm.step(rows, rows, lm.new_cache(2, 16), 16)
    assert sample_top_p(logits, rows.float(), 0.9, 0.95).shape == (2,)


@pytest.mark.gpu
@pytest.mark.parametrize("lm_int8", [False, True])
@pytest.mark.parametrize("compiles", [False, True], ids=["graph", "compiled graph"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 5e-3), (torch.bfloat16, 0.05)])
def test_real_graphs_agree_with_the_eager_step(on, layout, monkeypatch, dtype, tolerance, compiles, lm_int8):
    if compiles:
        pytest.importorskip("triton")
        torch.compiler.reset()
    monkeypatch.setattr(cuda_graphs, "KEYS_PER_GRAPH", 16)
    model = on("cuda", dtype, lm_int8, compile_kernels=compiles)

    def offload_and_return(frame):
        if frame == 5:
            model.stages.placement.release()
            model.stages.ready("lm", 0)

    logits, modes = decode(model, layout, offload_and_return)
    assert set(modes) == {"compiled graph" if compiles else "graph"}
    assert_as_eager(logits, model, layout, tolerance)


@pytest.mark.gpu
def test_real_graphs_live_with_the_allocator_that_comfyui_chooses():
    """The allocator is chosen when a process starts."""
    test = f"{__file__}::test_real_graphs_agree_with_the_eager_step"
    environment = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    command = [Path(sys.executable).with_name("pytest"), "-q", "-k", "dtype1 and False", test]
    subprocess.run(command, env=environment, check=True)


@pytest.mark.gpu
def test_a_seed_gives_the_same_codes_twice_on_a_gpu(on, layout):
    model = on("cuda", compile_kernels=False)
    first, second = (compose(model, "jazz", layout, seed=1, takes=2)[1].indices for _ in range(2))
    assert torch.equal(first, second)
