"""Builds the lexicon, asking a sentence embedder once for the words that mean nearly the same as a caption's."""

import json
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ...errors import MusicLayoutError
from ...models.mini.lexicon import Lexicon, split_words
from ..arranger.piece import caption_phrases

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_MIN_COSINE = 0.6
# Model-labelled: musical terms that the embedder misses, and under "" the words it takes for their opposites.
_CORRECTIONS = Path(__file__).parent / "synonyms.json"
# A word nearest to one of these says nothing of the music's character.
_NEUTRAL = (
    "music song track tune melody instrumental instrument sound audio piece band player singer vocals album "
    "second minute tempo beat rhythm key major minor bar long short very little with and the of in for at a "
    "make play start end only no more some style game video scene theme background section drop"
)


def plain_lexicon() -> Lexicon:
    return Lexicon(list(_spellings()), {})


def lexicon_with_synonyms() -> Lexicon:
    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError as error:
        raise MusicLayoutError('Finding synonyms needs `pip install ".[train]"`. Or pass --no-synonyms.') from error

    tokenizer, embedder = AutoTokenizer.from_pretrained(EMBEDDER), AutoModel.from_pretrained(EMBEDDER)

    @torch.no_grad()
    def embed(texts: list[str]) -> Tensor:
        """Adding "music" picks the right sense of a word such as rock, house or march."""
        batches = []
        for start in range(0, len(texts), 512):
            inputs = tokenizer(
                [f"{text} music" for text in texts[start : start + 512]], padding=True, return_tensors="pt"
            )
            batches.append((embedder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1))
        return normalize(torch.cat(batches), dim=1)

    spellings = _spellings()
    phrases = list(spellings)
    words = sorted(word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha() and len(word) > 2)
    vectors, anchors = embed(words), embed([*spellings.values(), *_NEUTRAL.split()])
    centre = vectors.mean(0)
    cosines, nearest = (normalize(vectors - centre, dim=1) @ normalize(anchors - centre, dim=1).T).max(1)
    synonyms = {
        word: phrases[index]
        for word, cosine, index in zip(words, cosines.tolist(), nearest.tolist(), strict=True)
        if cosine >= _MIN_COSINE and index < len(phrases) and word not in spellings
    }
    synonyms |= {
        word: phrase for phrase, each in json.loads(_CORRECTIONS.read_bytes()).items() for word in each.split()
    }
    return Lexicon(phrases, {word: phrase for word, phrase in synonyms.items() if phrase})


def _spellings() -> dict[str, str]:
    return {"".join(split_words(phrase)): phrase for phrase in caption_phrases()}
