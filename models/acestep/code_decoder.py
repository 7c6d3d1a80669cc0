"""Decoding audio codes with the LM: all takes, conditional and unconditional, in one batch."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..interface import Text
from ..nn.lm import KVCache
from .architecture import Qwen
from .code_lm import CodeLM
from .cuda_graphs import GraphedStep
from .memory import PREFILL_TOKENS, WorkingBytes
from .stages import Stages
from .vocabulary import FIRST_CODE_ID

SPARE_PROMPT_TOKENS = 256  # so that a later section's longer prompt seldom needs a new cache
_CAPACITY_MULTIPLE = 16  # CUDA's attention kernels pad a copy of any mask of another length
_CPU_PREFILL_TOKENS = 512  # enough for a product to run at full speed, with tensors small enough for malloc to reuse


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def prefill(lm: Qwen, ids: Tensor, cache: KVCache) -> Tensor:
    """Read `ids` [rows, tokens] in pieces of bounded size, and return the last hidden state [rows, hidden]."""
    n_at_once = _CPU_PREFILL_TOKENS if cache.keys.is_cpu else PREFILL_TOKENS
    n_pieces = math.ceil(ids.shape[1] / max(n_at_once // len(ids), 1))
    for piece in ids.tensor_split(n_pieces, 1):
        hidden = lm(lm.embed(piece, cache.keys), cache)
    return hidden[:, -1]


class _Branch:
    """The rows of the cache that have one prompt, followed by each take's codes."""

    def __init__(self, lm: Qwen, cache: KVCache) -> None:
        self.lm, self.cache = lm, cache
        self.prompt: list[int] = []

    def use(self, prompt: list[int]) -> None:
        if prompt != self.prompt:
            self.cache.rewind(min(common_length(prompt, self.prompt), self.cache.length))
            self.prompt = prompt

    def read(self, code_ids: Tensor) -> Tensor:
        """Catch up with the prompt and `code_ids` [takes, frames]. What all takes have in common is read once."""
        n_takes = len(code_ids)
        ids = torch.cat([code_ids.new_tensor(self.prompt).expand(n_takes, -1), code_ids], 1)
        start = min(self.cache.length, ids.shape[1] - 1)
        self.cache.rewind(start)
        n_common = int((ids == ids[:1]).all(0).cumprod(0).sum())
        if n_common > start:
            hidden = prefill(self.lm, ids[:1, start:n_common], self.cache.rows(0, 1)).expand(n_takes, -1)
            self.cache.share_first_row(start, n_common)
        if self.cache.length < ids.shape[1]:
            hidden = prefill(self.lm, ids[:, self.cache.length :], self.cache)
        return hidden


class AceCodeDecoder:
    """The negative prompt never changes, so a new prompt costs a prefill of the conditional rows alone."""

    def __init__(
        self,
        stages: Stages,
        working: WorkingBytes,
        prompt_ids: Callable[[Text], list[int]],
        negative_ids: list[int] | None,
        n_takes: int,
        n_codes: int,
    ) -> None:
        self.device = stages.placement.device
        self._stages, self._working, self._prompt_ids = stages, working, prompt_ids
        self._negatives = [] if negative_ids is None else [negative_ids]
        self._n_takes, self._n_codes = n_takes, n_codes
        self._lm: CodeLM = stages.network("lm")
        self._branches: list[_Branch] = []
        self._cache: KVCache | None = None
        self._logits: Tensor | None = None
        self.step: GraphedStep | None = None

    def prompt(self, text: Text) -> None:
        prompts = [self._prompt_ids(text), *self._negatives]
        n_tokens = max(map(len, prompts)) + self._n_codes
        if self._cache is None or n_tokens > self._cache.capacity:
            self._allocate(len(prompts), n_tokens + SPARE_PROMPT_TOKENS + -n_tokens % _CAPACITY_MULTIPLE)
        for branch, prompt in zip(self._branches, prompts, strict=True):
            branch.use(prompt)

    @torch.no_grad()
    def advance(self, codes: Tensor) -> None:
        if self.step is None:
            raise RuntimeError("A code decoder needs a prompt before it can advance.")
        n_frames = codes.shape[1]
        lengths = [branch.cache.length for branch in self._branches]
        if n_frames and lengths == [len(branch.prompt) + n_frames - 1 for branch in self._branches]:
            self._logits = self.step(codes[:, -1, 0] + FIRST_CODE_ID, lengths)
            for branch in self._branches:
                branch.cache.length += 1
        else:
            code_ids = codes[..., 0].cpu() + FIRST_CODE_ID
            self._logits = self._lm.code_logits(torch.cat([branch.read(code_ids) for branch in self._branches]))

    def logits(self, earlier_codebooks: Tensor) -> Tensor:
        if self._logits is None:
            raise RuntimeError("A code decoder has to advance before it has logits.")
        return self._logits.unflatten(0, (-1, self._n_takes))

    def close(self) -> None:
        """Free the cache and its graph, even if the caller still has this object."""
        if self.step:
            self.step.close()
        self._branches, self._cache, self._logits, self.step = [], None, None, None

    def _allocate(self, n_branches: int, capacity: int) -> None:
        self.close()
        n_takes = self._n_takes
        self._stages.ready("lm", self._working.lm(n_branches * n_takes, capacity))
        cache = self._lm.new_cache(n_branches * n_takes, capacity, self.device, self._stages.placement.dtype)
        self._branches = [_Branch(self._lm, cache.rows(i * n_takes, (i + 1) * n_takes)) for i in range(n_branches)]
        self._cache, self.step = cache, GraphedStep(self._lm, cache, self._stages.placement)
