"""The prompts that ACE-Step was trained on, as upstream has written them since April 2026."""

import re
from dataclasses import astuple, dataclass

import yaml

from ...errors import MusicLayoutError
from ...layout import Layout
from ..interface import Text
from .vocabulary import END_OF_TEXT, THINK_END, THINK_START, TURN_END, TURN_START, Piece, Vocabulary

CODES_INSTRUCTION = "Generate audio semantic tokens based on the given conditions:"
"""The LM's, and also the DiT's whenever its source is codes."""
TEXT_INSTRUCTION = "Fill the audio semantic mask based on the given conditions:"
REPAINT_INSTRUCTION = "Repaint the mask area based on the given conditions:"
EXTRACT_INSTRUCTION = "Extract the {} track from the audio:"

NO_LYRICS, NO_LANGUAGE = "[Instrumental]", "unknown"
LANGUAGES = tuple(
    """unknown ar az bg bn ca cs da de el en es fa fi fr he hi hr ht hu id is it ja ko la lt ms ne nl no pa pl pt ro ru
    sa sk sr sv sw ta te th tl tr uk ur vi yue zh""".split()  # noqa: SIM905
)
# Upstream cuts the DiT's caption prompt at 256 tokens, which loses its tempo and key, and lyrics at 2048. ComfyUI
# cuts neither. Nothing is cut here: these limits only bound the memory.
MAX_TOKENS = {"caption": 1024, "lyrics": 4096}
_LONGEST_TOKEN = 128  # characters

# ACE-Step knows a metre only as 2, 3, 4 or 6 beats. 9/8 is felt in three, and 12/8 as two bars of six.
_METRES = {2: 2, 3: 3, 4: 4, 6: 6, 8: 4, 9: 3, 12: 6}


def metre_of(time_signature: str | None) -> int | None:
    return None if time_signature is None else _METRES.get(int(time_signature.partition("/")[0]))


def whole_seconds(seconds: float) -> int:
    return max(round(seconds), 1)


@dataclass(frozen=True)
class Metadata:
    """Under ACE-Step's names. None is unknown."""

    bpm: int | None
    duration: int
    keyscale: str | None
    timesignature: int | None

    @classmethod
    def of(cls, layout: Layout) -> "Metadata":
        bpm = None if layout.bpm is None else round(layout.bpm)
        return cls(bpm, whole_seconds(layout.duration_s), layout.key, metre_of(layout.time_signature))


def checked(text: Text, vocabulary: Vocabulary) -> Text:
    """`text` as the prompts take it: trimmed, with plain newlines, and with upstream's mark for no lyrics."""
    language = text.language.strip().lower()
    language = NO_LANGUAGE if language in ("", "auto") else language
    if language not in LANGUAGES:
        raise MusicLayoutError(
            f"ACE-Step does not know the language {text.language!r}. Accepted: {', '.join(LANGUAGES)}."
        )
    caption, lyrics = ("\n".join(words.strip().splitlines()) for words in (text.caption, text.lyrics))
    for (what, limit), words in zip(MAX_TOKENS.items(), (caption, lyrics), strict=True):
        try:
            words.encode()
        except UnicodeEncodeError as error:
            raise MusicLayoutError(f"Character {error.start + 1} of the {what} is not valid Unicode.") from error
        if len(words) > limit * _LONGEST_TOKEN or len(vocabulary.encode([words])) > limit:
            raise MusicLayoutError(
                f"ACE-Step takes up to {limit} tokens of {what}, and these {len(words)} characters are more. "
                "Shorten the text, or use fewer sections."
            )
    return Text(caption, lyrics or NO_LYRICS, language)


def is_sung(lyrics: str) -> bool:
    """Whether there are any words outside the tags."""
    return bool(re.search(r"\w", re.sub(r"\[[^\[\]]*\]", "", lyrics)))


def without_control_tokens(text: Text) -> Text:
    """For another's tokenizer. ComfyUI's would read <|endoftext|> as that token, and load the file embedding:NAME."""
    return Text(*(re.sub(r"(?<=<)(?=[|/a-z])|(?<=embedding)(?=:)", " ", words) for words in astuple(text)))


def as_yaml(**fields: object) -> str:
    known = {name: value for name, value in fields.items() if value not in (None, "")}
    return yaml.dump(known, allow_unicode=True, sort_keys=True) if known else ""


def _opened_turn(user: str) -> list[Piece]:
    return [
        *(TURN_START, f"system\n# Instruction\n{CODES_INSTRUCTION}\n\n", TURN_END, "\n"),
        *(TURN_START, f"user\n{user}", TURN_END, "\n"),
        *(TURN_START, "assistant\n", THINK_START, "\n"),
    ]


def before_metadata(text: Text) -> list[Piece]:
    return _opened_turn(f"# Caption\n{text.caption}\n\n# Lyric\n{text.lyrics}\n")


AFTER_METADATA: tuple[Piece, ...] = (THINK_END, "\n\n")
"""The assistant's turn stays open: the codes belong to it."""

NEGATIVE_PROMPT = (*_opened_turn("NO USER INPUT"), "\n", *AFTER_METADATA)
"""What stood for a dropped condition in training."""


def before_codes(text: Text, metadata: Metadata) -> list[Piece]:
    fields = as_yaml(caption=text.caption, language=text.language, **vars(metadata))
    return [*before_metadata(text), fields, *AFTER_METADATA]


# Each of the DiT's prompts ends with one more end-of-text than its template: the original tokenizer appends it.
def dit_caption(caption: str, metadata: Metadata, instruction: str = CODES_INSTRUCTION) -> list[Piece]:
    body = (
        f"# Instruction\n{instruction}\n\n# Caption\n{caption}\n\n# Metas\n"
        f"- bpm: {metadata.bpm or 'N/A'}\n"
        f"- timesignature: {metadata.timesignature or 'N/A'}\n"
        f"- keyscale: {metadata.keyscale or 'N/A'}\n"
        f"- duration: {metadata.duration} seconds\n"
    )
    return [body, END_OF_TEXT, "\n", END_OF_TEXT]


def dit_lyrics(text: Text) -> list[Piece]:
    return [f"# Languages\n{text.language}\n\n# Lyric\n{text.lyrics}", END_OF_TEXT, END_OF_TEXT]
