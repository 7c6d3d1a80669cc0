"""The LM's decode step, replayed from a CUDA graph where possible, so that the host does not launch every kernel.

There are three modes: compiled kernels in a graph, torch's own kernels in a graph, and eager. Each graph is checked
against the eager step. If it fails, the next mode is used and the reason is logged.
"""

import logging
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor

from ..nn.lm import KVCache
from ..placement import Placement
from .code_lm import EAGER, CodeLM, Kernels

log = logging.getLogger(__name__)
KEYS_PER_GRAPH = 512
"""A graph's shapes are fixed, so it attends to a whole number of these, and a song takes a few graphs."""
_TOLERANCES = {torch.bfloat16: 0.1, torch.float32: 0.005}  # fused kernels round in other places


def can_record(device: torch.device) -> bool:
    return device.type == "cuda"


def record(work: Callable[[], object], device: torch.device) -> Callable[[], None]:
    """Returns what repeats the kernels of `work` on the same memory. `work` may keep nothing that it allocates.

    That rule is what lets a graph live with cudaMallocAsync, the allocator that ComfyUI chooses.
    """
    with torch.cuda.device(device):
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(_recording_stream(device)):
            try:
                work()  # compiling, tuning and setting up cuBLAS for this stream cannot be recorded
            finally:
                torch.cuda.synchronize()
            torch.cuda.empty_cache()  # a graph has a pool of its own, and cannot reclaim the others while recording
            graph.capture_begin(capture_error_mode="thread_local")  # a server's other threads may go on using CUDA
            try:
                work()
            finally:
                graph.capture_end()
    return graph.replay


@cache
def _recording_stream(device: torch.device) -> "torch.cuda.Stream":
    """Always the same one, because cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)


def has_triton() -> bool:
    return find_spec("triton") is not None


@cache
def compiled_kernels() -> Kernels:
    """In the default mode: the modes that make graphs of their own fail under cudaMallocAsync."""
    log.info("Compiling the LM's kernels. The first codes will wait for that.")
    return Kernels._make(torch.compile(kernel, fullgraph=True) for kernel in EAGER)


class GraphedStep:
    """The LM's decode step over one KV cache. `mode` says whether the last ran eagerly or from which kind of graph."""

    def __init__(self, lm: CodeLM, cache: KVCache, placement: Placement) -> None:
        self._lm, self._cache, self._placement = lm, cache, placement
        self._may_record = placement.cuda_graphs and can_record(placement.device)
        # A graph reads these two, and writes the logits.
        self._ids, self._positions = torch.zeros(2, cache.keys.shape[1], dtype=torch.int64, device=placement.device)
        self._logits = torch.empty(0)
        self._replay: Callable[[], None] | None = None
        self._made_for: tuple[int, int] | None = None
        self.mode = "eager"

    def __call__(self, ids: Tensor, lengths: list[int]) -> Tensor:
        """The logits [branches * takes, codes] after `ids` [takes]. `lengths` is what each branch has read before."""
        self._ids.view(len(lengths), -1).copy_(ids)
        for positions, length in zip(self._positions.chunk(len(lengths)), lengths, strict=True):
            positions.fill_(length)  # a copy from the host would make it wait
        n_keys = min((max(lengths) // KEYS_PER_GRAPH + 1) * KEYS_PER_GRAPH, self._cache.capacity)
        # A graph holds the weights' addresses, so it is never replayed after any weight has moved.
        if self._may_record and self._made_for != (n_keys, self._placement.n_moves):
            self._renew(n_keys)
        if self._replay is None:
            return self._step(max(lengths) + 1, EAGER)
        self._replay()
        return self._logits.clone()

    def close(self) -> None:
        self._replay, self._made_for, self.mode = None, None, "eager"

    def _step(self, n_keys: int, kernels: Kernels) -> Tensor:
        return self._lm.step(self._ids, self._positions, self._cache, n_keys, kernels)

    def _renew(self, n_keys: int) -> None:
        self.close()
        placement = self._placement
        self._made_for = (n_keys, placement.n_moves)
        if placement.streams(self._lm):
            log.info("The LM runs without a CUDA graph, because some of its weights are not on the device.")
            return
        expected = self._step(n_keys, EAGER)  # a step can be taken again: it only overwrites its own position
        if placement.compile_kernels and has_triton():
            try:
                self._replay, self.mode = self._checked_graph(n_keys, compiled_kernels(), expected), "compiled graph"
                return
            except Exception as error:  # the compiler, its tools and the driver each raise their own
                placement.compile_kernels = False  # another try would take as long, and end the same way
                log.warning("The LM runs without compiled kernels, which is slower: %s", _reason(error))
        try:
            self._replay, self.mode = self._checked_graph(n_keys, EAGER, expected), "graph"
        except Exception as error:
            self._may_record = False
            log.warning("The LM runs without a CUDA graph, which is slower: %s", _reason(error))

    def _checked_graph(self, n_keys: int, kernels: Kernels, expected: Tensor) -> Callable[[], None]:
        self._logits = logits = torch.empty_like(expected)
        replay = record(lambda: logits.copy_(self._step(n_keys, kernels)), self._placement.device)
        # What the earlier runs wrote must not pass for the graph's own work.
        logits.fill_(torch.nan)
        rows = torch.arange(len(logits), device=logits.device)
        self._cache.values[:, rows, :, self._positions] = torch.nan
        replay()
        difference = float((logits - expected).norm() / expected.norm())
        if not difference <= _TOLERANCES[self._placement.dtype]:
            raise RuntimeError(f"its logits differ from those of the eager step by {difference:.1%}.")
        return replay


def _reason(error: Exception) -> str:
    """The compiler's messages run to pages, of which the first lines name the cause."""
    return " ".join(str(error).strip().splitlines()[:2]) or type(error).__name__
