"""The words that `mini` understands: those of its training captions, and others that mean nearly the same."""

import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from .grid import BeatGrid

# A bag of words would take "not sad" for "sad", and "drum and bass" for two instruments.
_NEGATED = re.compile(
    r"\b(?:no|not(?! only| just)|never|without|nothing|avoid|\w+n't)\b(?: (?!with\b|but\b|and\b)[\w-]+){1,3}"
)
_DRUM_AND_BASS = re.compile(r"\bd(?:rum ?(?:and|&|'?n'?) ?bass|&b)\b")
# A guitar is acoustic, unless the style says otherwise.
_PLAIN_GUITAR = re.compile(r"(?<!acoustic )(?<!electric )\bguitars?\b")
_AMPLIFIED = re.compile(r"\b(?:rock|metal\w*|punk|grunge|shoegaze|funk|distort\w+)\b")


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


class Lexicon:
    """Phrases have one or two words and are kept without their space, so "lo-fi", "lo fi" and "lofi" are one."""

    def __init__(self, phrases: Sequence[str], synonyms: Mapping[str, str]) -> None:
        self.phrases = list(phrases)
        self.synonyms = dict(synonyms)
        self._own = {phrase: index for index, phrase in enumerate(phrases)}

    def __len__(self) -> int:
        return len(self.phrases)

    def ids(self, text: str) -> list[int]:
        """The known phrases of `text` in order. Other words, and negated ones, are passed over."""
        found = []
        text = _DRUM_AND_BASS.sub("dnb", _NEGATED.sub("", text.casefold()))
        words = split_words(_PLAIN_GUITAR.sub("electric guitar", text) if _AMPLIFIED.search(text) else text)[::-1]
        while words:
            word = words.pop()
            if words and (word + words[-1] in self._own or word + words[-1] in self.synonyms):
                word += words.pop()
            index = self._own.get(word, self._own.get(self.synonyms.get(word, "")))
            if index is not None:
                found.append(index)
        return found

    def caption_ids(self, text: str) -> list[int]:
        return list(dict.fromkeys(self.ids(text)))

    def bags(self, caption: str, grid: BeatGrid, with_section_prompts: bool = True) -> Tensor:
        """[beats, phrases], of unit length: the caption at every beat, with each section's own prompt added."""
        bags = torch.zeros(grid.n_beats, len(self))
        bags[:, self.ids(caption)] = 1
        for span in grid.spans:
            if with_section_prompts and span.section and span.section.prompt:
                bags[span.beats, self.ids(span.section.prompt)] = 1
        return torch.nn.functional.normalize(bags, dim=1)
