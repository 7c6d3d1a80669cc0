"""Times, tempo, key and metre as a prompt says them. The patterns expect text that has been through `scannable`."""

import re
from collections.abc import Iterable
from typing import TypeVar

from ...errors import MusicLayoutError
from ...layout import parse_key, parse_time

Value = TypeVar("Value")

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = {
    **{word: value for value, word in enumerate(f"{_UNITS}|{_TEENS}".split("|"), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)},
    "a": 1,
    "an": 1,
}
_DIGITS = r"(?<![\d.:/'])(?<!\b\d,)[0-9]{1,6}(?:\.[0-9]{1,6})?"
_UNDER_100 = rf"(?:(?:{_TENS})(?: (?:{_UNITS}))?|{_TEENS}|{_UNITS})"
NUMBER = rf"(?:{_DIGITS}|(?:(?:{_UNITS}) )?hundred(?:(?: and)? {_UNDER_100})?|{_UNDER_100})"
_SECONDS = r"(?:seconds?|secs?)"
CLOCK = r"(?<![\d:.])(?:[0-9]{1,2}:)?[0-9]{1,2}:[0-5][0-9](?:\.[0-9]{1,3})?(?! ?[ap]\.?m\b)"
TIME = (
    rf"(?:{CLOCK}(?: min(?:ute)?s?)?"
    rf"|half an? (?:minute|hour)|(?:{NUMBER} ?hours?|an hour(?= long))"
    rf"|(?:{NUMBER}(?: and a half)?|a) ?min(?:ute)?s?(?: and a half|(?: and)? ?{NUMBER} ?(?:{_SECONDS}|s)"
    r"| [0-5][0-9](?= ?(?:$|[,.;]|long)))?"
    rf"|{_DIGITS}m(?: ?[0-9]{{1,2}}s|[0-5][0-9])|{NUMBER} ?{_SECONDS}|{_DIGITS} ?s)\b"
)
_AMOUNT = re.compile(rf"(half an?|{NUMBER}|\ban?\b)( and a half)? ?([hms])[a-z]*( and a half)?")
_BPM = re.compile(
    rf"({_DIGITS}) ?(?:bpm|bmp|beats (?:per|a) minute)(?![a-z])"
    rf"|(?:\b(?:bpm|tempo)|♩) ?(?:of|is|at|around|[:=])? ?((?<=:)[0-9]{{2,3}}|{_DIGITS})\b(?![/:]| ?(?:s|sec|min|bar))",
    re.IGNORECASE,
)
_METRE = re.compile(r"(?<![\d/])([2-9]|1[1-3]) ?/ ?(2|4|8)(?![\d/]| (?:of|notes?)\b)")
_NAMED_METRES = {r"waltz|three (?:four|quarter) time": "3/4", r"six eight": "6/8", r"common time|four four": "4/4"}
_KEY = re.compile(
    r"(?P<lead>\bin |\bkey(?: of| is| ?[:=])? ?)?(?<![\w'&/])(?P<tonic>[a-g](?:[#♯b♭]| ?sharp| ?flat)?)"
    r"(?P<mode> ?(?:major|minor|maj|min)|m)?(?![\w#'&])",
    re.IGNORECASE,
)
_PHRASE_END = re.compile(r" ?(?:$|[^\w ]|\d|(?:at|with|without|and|for|in|that|but|no)\b)", re.IGNORECASE)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as Chinese and Japanese keyboards type ASCII
_ONE_FOR_ONE = {**_FULL_WIDTH, **str.maketrans("-_\u2011\u2013\u2019\u2014\u2192\u00d7", "    ',>x")}


def scannable(prompt: str) -> str:
    """The prompt with spaces for hyphens, and ASCII for other marks. Every character keeps its position."""
    return prompt.translate(_ONE_FOR_ONE)


def number_in(text: str) -> float:
    if text[0].isdigit():
        return float(text)
    hundreds, has_hundreds, rest = text.rpartition("hundred")
    return 100 * bool(has_hundreds) * _VALUES.get(hundreds.strip(), 1) + sum(
        _VALUES.get(word, 0) for word in rest.split()
    )


def seconds_in(text: str) -> float:
    """The value of a lower-case match of TIME."""
    if ":" in text:
        return parse_time(text.split()[0])
    text = re.sub(r"(?<=\d)$", "s", text)  # "1 minute 30"
    return sum(
        (0.5 if number.startswith("half") else number_in(number) + 0.5 * bool(half_before or half_after))
        * {"h": 3600, "m": 60, "s": 1}[unit]
        for number, half_before, unit, half_after in _AMOUNT.findall(re.sub(r"(?<=\d)m(?=\d)", "m ", text))
    )


def the_one(what: str, values: Iterable[Value]) -> Value | None:
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 1:
        first, second = (f"{value:g}" if isinstance(value, float) else value for value in distinct[:2])
        raise MusicLayoutError(f"The prompt gives more than one {what}: {first} and {second}. A song has one.")
    return distinct[0] if distinct else None


def bpm_in(text: str) -> float | None:
    return the_one("tempo", (float(before or after) for before, after in _BPM.findall(text)))


def time_signature_in(text: str) -> str | None:
    named = (metre for name, metre in _NAMED_METRES.items() if re.search(rf"\b(?:{name})\b", text, re.IGNORECASE))
    return the_one("time signature", map("/".join, _METRE.findall(text))) or next(named, None)


def key_in(text: str) -> str | None:
    keys = (match for match in _KEY.finditer(text) if _is_key(match))
    return the_one("key", (str(parse_key(match["tonic"] + (match["mode"] or ""))) for match in keys))


def minor_in(text: str) -> bool | None:
    """Whether the prompt asks for a minor key or a major one, if it asks for just one of them."""
    modes = set(re.findall(r"\b(major|minor) key\b", text.lower()))
    return modes == {"minor"} if len(modes) == 1 else None


def _is_key(match: re.Match[str]) -> bool:
    lead, tonic, mode = ((match[group] or "").strip() for group in ("lead", "tonic", "mode"))
    ends_phrase = _PHRASE_END.match(match.string, match.end()) is not None
    if len(mode) <= 1:  # "in C", "in Am", "key of g"
        if lead.lower().startswith("key"):
            return ends_phrase or tonic != "a"
        return bool(lead) and tonic[0].isupper() and ends_phrase
    if tonic.lower() != "a" or ends_phrase or lead.lower().startswith("key"):
        return True
    # "A minor change" starts with an article; a capital in mid-sentence does not.
    return tonic == "A" and match.string[: match.start("tonic")].rstrip()[-1:] not in ("", ".", "!", "?")
