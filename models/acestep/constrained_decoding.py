"""Constrained decoding: the LM may sample only tokens that continue one of the allowed strings."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor

from ..interface import Pick
from ..nn.layers import linear
from ..nn.lm import KVCache
from .code_decoder import common_length, prefill
from .memory import WorkingBytes
from .stages import Stages
from .vocabulary import Piece, Vocabulary

Value = TypeVar("Value")
SPARE_TOKENS = 1024


class ConstrainedDecoder:
    """Holds the text so far and its KV cache. The LM is loaded only when a choice has more than one option."""

    def __init__(self, stages: Stages, working: WorkingBytes, vocabulary: Vocabulary, pick: Pick) -> None:
        self._stages, self._working, self._vocabulary, self._pick = stages, working, vocabulary, pick
        self._settled: list[int] = []  # up to the last control token
        self._tail = ""  # after it: its last tokens may still merge with what comes next
        self._read: list[int] = []
        self._cache: KVCache | None = None

    @property
    def ids(self) -> list[int]:
        return self._settled + self._vocabulary.encode([self._tail])

    def write(self, *pieces: Piece) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._tail += piece
            else:
                self._settled, self._tail = [*self.ids, piece], ""

    def choose(self, spellings: Sequence[tuple[Value, Sequence[Piece]]]) -> Value:
        """Write one spelling and return its value. No spelling may be the beginning of another."""
        # Tokenised with the tail, so that the LM is offered the tokens that it saw in training.
        tokens = [self._vocabulary.encode([self._tail, *pieces]) for _, pieces in spellings]
        left = list(range(len(spellings)))
        while any(tokens[index] != tokens[left[0]] for index in left):
            depth = min(common_length(tokens[index], tokens[left[0]]) for index in left)
            allowed = sorted({tokens[index][depth] for index in left})
            chosen = allowed[self._pick(self._logits(self._settled + tokens[left[0]][:depth], allowed))]
            left = [index for index in left if tokens[index][depth] == chosen]
        # Values that are spelled alike, such as 119.6 and 120 bpm, are equally likely.
        value, pieces = spellings[left[self._pick(torch.zeros(len(left))) if len(left) > 1 else 0]]
        self.write(*pieces)
        return value

    def close(self) -> None:
        self._cache, self._read = None, []

    @torch.no_grad()
    def _logits(self, ids: list[int], allowed: list[int]) -> Tensor:
        lm, placement = self._stages.network("lm"), self._stages.placement
        if self._cache is None or len(ids) > self._cache.capacity:
            self.close()
            self._stages.ready("lm", self._working.lm(1, len(ids) + SPARE_TOKENS))
            self._cache = lm.new_cache(1, len(ids) + SPARE_TOKENS, placement.device, placement.dtype)
        self._cache.rewind(min(common_length(ids, self._read), len(ids) - 1))
        hidden = prefill(lm, torch.tensor([ids[self._cache.length :]]), self._cache)
        self._read = ids
        return linear(hidden, lm.head_weight[allowed])[0].float().cpu()
