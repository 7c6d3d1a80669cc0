"""Qwen's tokenizer, as ACE-Step uses it. Text never becomes a control token: those are given by id."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from ...errors import MusicLayoutError
from ...files import read_json

END_OF_TEXT = 151643
TURN_START = 151644
TURN_END = 151645
THINK_START = 151667
THINK_END = 151668
FIRST_CODE_ID = 151669
LAST_CODE_ID = FIRST_CODE_ID + 63999  # the table has 65535 slots for codes, but the quantiser has 64000 codes
N_STOCK_TOKENS = 217204

LAYOUT_TAGS = tuple(
    f"<{end}{tag}>" for tag in ("layout", "families", "fam", "segments", "seg", "roles") for end in ("", "/")
)

Piece = str | int

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TAG = re.compile(r"(</?[a-z]+>)")


class Vocabulary:
    """`layout_tokens` are the tags, such as <layout>, that a layout-tuned LM has a token for."""

    def __init__(self, folder: Path, layout_tokens: dict[str, int]) -> None:
        self._folder = folder
        self.layout_tokens = layout_tokens

    def with_layout_tokens(self, layout_tokens: dict[str, int]) -> "Vocabulary":
        return Vocabulary(self._folder, layout_tokens)

    def encode(self, pieces: Iterable[Piece]) -> list[int]:
        """Neighbouring strings are joined first, since a token can span two of them."""
        ids: list[int] = []
        for is_text, group in groupby(pieces, lambda piece: isinstance(piece, str)):
            run = list(group)
            ids += self._tokenizer.encode("".join(map(str, run))).ids if is_text else map(int, run)
        return ids

    def layout_pieces(self, text: str) -> list[Piece]:
        """For the paper's serialisation only, which holds none of a user's words."""
        return [self.layout_tokens.get(piece, piece) for piece in _TAG.split(text) if piece]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        # Built without the files' added tokens: those are what would turn a typed <|im_end|> into the real one.
        tokenizer = Tokenizer(self._read_merges())
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_WORDS), behavior="isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        return tokenizer

    def _read_merges(self) -> models.Model:
        vocab, merges = self._folder / "vocab.json", self._folder / "merges.txt"
        try:
            if vocab.is_file() and merges.is_file():
                return models.BPE.from_file(str(vocab), str(merges))
            return Tokenizer.from_file(str(self._folder / "tokenizer.json")).model
        except Exception as error:  # tokenizers raises nothing narrower
            raise MusicLayoutError(
                f"The tokenizer in {self._folder} is damaged ({error}). Download it again."
            ) from error


def layout_tokens_of(lm: Path, n_tokens: int) -> dict[str, int]:
    """The tags that were added to an LM of `n_tokens` rows: none for a stock one."""
    if n_tokens <= N_STOCK_TOKENS:
        return {}
    folder = lm if lm.is_dir() else lm.parent
    if (folder / "tokenizer.json").is_file():
        added = {
            token["content"]: token["id"] for token in read_json(folder / "tokenizer.json").get("added_tokens", ())
        }
    elif (folder / "added_tokens.json").is_file():
        added = read_json(folder / "added_tokens.json")
    else:
        raise MusicLayoutError(
            f"The LM in {lm} has {n_tokens - N_STOCK_TOKENS} more tokens than ACE-Step's. Put its tokenizer.json or "
            "added_tokens.json beside its weights to say what they are."
        )
    tags = {tag: token for tag, token in added.items() if token >= N_STOCK_TOKENS and _TAG.fullmatch(tag)}
    if beyond := [tag for tag, token in tags.items() if token >= n_tokens]:
        raise MusicLayoutError(f"The tokenizer of {lm} has {beyond[0]}, but its weights have only {n_tokens} tokens.")
    return tags if "<layout>" in tags else {}
