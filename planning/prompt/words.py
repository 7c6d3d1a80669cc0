"""Cutting a prompt into words of the kinds in words.yaml. Any other is a WORD, which asks for nothing."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml

from ...layout import LABELS, Timebase
from ...layout.instrument_names import CATEGORIES_BY_NAME
from ..constraints import Choice, Part
from .numbers import CLOCK, NUMBER, TIME, number_in, scannable, seconds_in, settings_in
from .timecode import picture_tokens
from .tokens import Phrase, Token

VOICE = ("choir_voice",)
DROP = Part("chorus", is_drop=True)
PARTS = {label: Part(label) for label in LABELS} | {
    name: part
    for part, names in {
        Part("intro"): "introduction",
        Part("verse"): "main theme, head",
        Part("verse", is_loop=True): "loop",
        Part("prechorus"): "pre chorus",
        Part("chorus"): "refrain",
        Part("build"): "build up, buildup",
        Part("transition"): "interlude",
        Part("breakdown"): "break",
        Part("outro"): "coda, sting",
        DROP: "drop, bass drop, beat drop, beat to drop, bass to drop, climax, hit, peak, impact",
    }.items()
    for name in names.split(", ")
}
# "Orchestral" in a prompt is a genre.
_INSTRUMENTS: dict[str, tuple[Choice, ...]] = {
    name: (choice,) for name, choice in CATEGORIES_BY_NAME.items() if name not in ("other", "orchestral")
}
_INSTRUMENTS |= {"full band": (("drums",), ("bass",)), "marching band": (("drums",), ("brass",))}
LOOSE_NAMES: dict[str, tuple[Choice, ...]] = {
    **dict.fromkeys(("vocal", "voice", "singing", "singer", "lyric"), (VOICE,)),
    **dict.fromkeys(("beat", "kick", "schlagzeug", "batería", "bateria", "batterie"), (("drums",),)),
    **dict.fromkeys(("electronic", "synthetic"), _INSTRUMENTS["synth"]),
    "percussive": _INSTRUMENTS["percussion"],
    "keys": _INSTRUMENTS["keyboard"],
}
"""These can be banned or told to enter, but "a lo-fi beat with vocals" asks for no drums and no choir."""
_PLAYERS = _INSTRUMENTS | LOOSE_NAMES
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "last": -1, "final": -1}


def _any_of(names: Iterable[str]) -> str:
    return rf"(?:{'|'.join(sorted(names, key=len, reverse=True))})(?:e?s)?"


def _lexer() -> re.Pattern[str]:
    patterns = {
        "clock": CLOCK,
        "number": NUMBER,
        "time": TIME,
        "ordinal": "|".join(_ORDINALS),
        "player": _any_of(_PLAYERS),
    }
    patterns |= {"part": _any_of(PARTS), "long part": _any_of(name for name in PARTS if " " in name)}
    kinds = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    whole = "|".join(
        rf"(?P<{kind}>(?:{'|'.join(words.splitlines())})(?:(?<!\w)|(?![\w'])))" for kind, words in kinds.items()
    )
    return re.compile(re.sub("<([a-z ]+)>", lambda name: f"(?:{patterns[name[1]]})", whole))


_LEXER = _lexer()
_DASH = re.compile(r"(?<=\S) +[-\u2013\u2014]+ +|\u2014|(?<=\ds)-(?=\d)")
_MINUS = re.compile(r"(?<=[,; ])(?<!\n )(?<!\n  )--?(?=[^\W\d])(?!no\b)")  # at the start of a line it is a bullet
_ENSEMBLE = r" and .* du(?:et|o)$|^(?:strings?|brass|woodwind) (?:trio|quartet|quintet)$"
_WRAPPED_LINE = 60


def tokenize(prompt: str, timebase: Timebase | None = None) -> Phrase:
    text = _without_markup(scannable(prompt))
    tokens = [Token("DASH", "-", *match.span()) for match in _DASH.finditer(prompt)]
    tokens += [Token("NO", "minus", *match.span()) for match in _MINUS.finditer(prompt)]
    rest = [character.lower()[0] for character in text]  # one for one, so that positions are the prompt's
    settings = (
        (at, [Token("SETTING" if setting else "UNREAD", text[at.start : at.stop].lower(), at.start, at.stop, setting)])
        for at, setting in settings_in(text)
    )
    for span, found in (*picture_tokens("".join(rest), timebase), *settings):
        if "\0" not in rest[span.start : span.stop]:
            tokens += found
            rest[span.start : span.stop] = "\0" * len(span)
    for match in _LEXER.finditer("".join(rest)):
        tokens += _tokens_of(str(match.lastgroup), match)
    phrase = Phrase()
    for token in sorted(tokens, key=lambda token: token.start):
        if not (token.text == "\n" and phrase and _runs_on(prompt, phrase[-1], token.start)):
            phrase.append(token)
    for noun in phrase.find("DET WORD? LEAVES"):  # "a tape stop", "a pause"
        noun[0][-1].kind = "WORD"
    for group in phrase.find("(?: PLAYER AND)? PLAYER WORD"):
        if re.search(_ENSEMBLE, group[0].text):
            group[0][-1].kind = "ONLY"
    return phrase


def _without_markup(text: str) -> str:
    """Lists, tables and bracketed fields as plain clauses. Every character keeps its position."""
    text = re.sub(r"(?m)^ *\d\d?[.)] ", lambda number: " " * len(number[0]), text)
    text = re.sub(r"(?m)^\|([^|\n]*)\|(.*)$", lambda row: f" {row[1]}:{row[2].replace('|', ' ')}", text)
    text = re.sub(r"[\[(]([^\[\]()\n]*[a-zA-Z]:[^\[\]()\n]*)[\])]", r";\1;", text)
    return re.sub(r"\[(?=[a-zA-Z])", ";", text)


def named(text: str, names: Collection[str]) -> str:
    """The entry of `names` of which `text` is the singular or the plural, or else nothing."""
    return next((name for name in (text, text.removesuffix("s"), text.removesuffix("es")) if name in names), "")


def _tokens_of(kind: str, match: re.Match[str]) -> list[Token]:
    text, value, start, end = match[0], object(), *match.span()
    match kind:
        case "PLAYER":
            name = re.sub("^no| ?less$", "", text)  # "#nodrums", "drumless"
            player = Token(kind, named(name, _PLAYERS), start, start + len(name), _PLAYERS[named(name, _PLAYERS)])
            return [player] if name == text else [player, Token("OUT", "less", player.end, end)]
        case "PART":
            value = PARTS[named(text, PARTS)]
        case "CLOCK" | "LENGTH":  # (seconds, bars)
            bars = re.fullmatch(r"(.*?) ?(?:bars?|measures?)", text)
            value = (None, round(number_in(bars[1]))) if bars else (seconds_in(re.sub("^second |^:", "", text)), None)
        case "BAR":
            value = (None, int(text.split()[1]) - 1)
        case "NUMBER":
            value = number_in(text)
        case "TIMES" | "ORDINAL":
            value = _ORDINALS.get(text) or (2 if text == "twice" else int(text[-1]))
    return [Token("WORD" if kind == "IDIOM" else kind, text, start, end, value)]


def _runs_on(prompt: str, last: Token, line_break: int) -> bool:
    """Whether a line break only wraps a sentence."""
    is_long = "\n" not in prompt[max(0, line_break - _WRAPPED_LINE) : line_break] and line_break >= _WRAPPED_LINE
    is_open = last.kind in ("NO", "DET", "PREP", "WITH", "AND", "OR", "COMMA")
    following = prompt[line_break + 1 : line_break + 2]
    return (is_open or is_long) and following.islower()
