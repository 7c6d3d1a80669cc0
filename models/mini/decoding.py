"""Decoding with `mini`'s LM and a KV cache: plans, and codes."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor

from ..interface import Option, Pick, PlanField, Text
from .composer import Composer
from .grid import BeatGrid
from .lexicon import split_words
from .tokens import PlanSpeller

log = logging.getLogger(__name__)
_PLAN_CAPACITY = 1024


class MiniPlanWriter:
    def __init__(self, composer: Composer, text: Text, pick: Pick) -> None:
        self.composer, self.pick = composer, pick
        self.speller = PlanSpeller(composer.vocabulary)
        self.tokens = composer.vocabulary.opening(Text(text.caption))
        self.cache = composer.model.new_cache(1, _PLAN_CAPACITY)

    def choose(self, field: PlanField, options: Sequence[Option]) -> Option:
        self.tokens += self.speller.lead_in(field)
        candidates = [(self.speller.spell(field, option), option) for option in options]
        for place in range(max(len(spelling) for spelling, _ in candidates)):
            allowed = list(dict.fromkeys(spelling[place] for spelling, _ in candidates if place < len(spelling)))
            if allowed:
                self.tokens.append(allowed[self.pick(self._next_logits()[allowed]) if len(allowed) > 1 else 0])
                candidates = [each for each in candidates if each[0][place] == self.tokens[-1]]
        # What is left is spelt alike, so the LM has no preference.
        _, option = candidates[self.pick(torch.zeros(len(candidates))) if len(candidates) > 1 else 0]
        self.speller.accept(field, option)
        return option

    def _next_logits(self) -> Tensor:
        lm = self.composer.model
        if len(self.tokens) > self.cache.capacity:
            self.cache = lm.new_cache(1, 2 * len(self.tokens))
        unread = torch.tensor([self.tokens[self.cache.length :]])
        return self.composer.token_logits(lm(lm.embed_tokens(unread), self.cache)[0, -1])


class MiniCodeDecoder:
    """Its batch has a row for each take and, if guided, another for each with the text dropped."""

    device = torch.device("cpu")

    def __init__(self, composer: Composer, grid: BeatGrid, n_takes: int, guided: bool) -> None:
        self.composer, self.grid, self.n_takes = composer, grid, n_takes
        self.dropped = (False, True) if guided else (False,)
        self.tables = composer.code_tables()

    def prompt(self, text: Text) -> None:
        lm = self.composer.model
        if set(split_words(text.caption)) - {"instrumental"} and not self.composer.vocabulary.lexicon.ids(text.caption):
            log.warning("mini knows none of the words of this prompt. It understands English genres and moods.")
        prefixes = torch.tensor([self.composer.prefix(text, self.grid, dropped) for dropped in self.dropped])
        self.frames = self.composer.frames(text.caption, self.grid)
        words = self.composer.embed_words(self.frames)
        self.words = torch.stack([words * (not dropped) for dropped in self.dropped])[:, None]
        self.cache = lm.new_cache(len(prefixes) * self.n_takes, prefixes.shape[1] + self.grid.n_beats)
        for branch, prefix in enumerate(prefixes):
            rows = self.cache.rows(branch * self.n_takes, (branch + 1) * self.n_takes)
            lm(lm.embed_tokens(prefix[None]), rows.rows(0, 1))
            rows.share_first_row(0, len(prefix))
        self.cache.length = prefixes.shape[1]
        self.n_read = 0

    def advance(self, codes: Tensor) -> None:
        beats = slice(self.n_read, codes.shape[1] + 1)
        embedded, recalled = self.composer.embed_frames(self.tables, codes, self.frames, beats)
        hidden = self.composer.model((embedded + self.words[:, :, beats]).flatten(0, 1), self.cache)
        self.hidden, self.recalled = hidden[:, -1], recalled[:, -1].repeat(len(self.dropped), 1, 1)
        self.n_read = beats.stop

    def logits(self, earlier_codebooks: Tensor) -> Tensor:
        earlier = earlier_codebooks.repeat(len(self.dropped), 1)
        logits = self.composer.code_logits(self.tables, self.hidden, self.recalled, earlier)
        return logits.view(len(self.dropped), self.n_takes, -1)
