"""Times, tempo, key and metre as a prompt says them. The patterns expect text that has been through `scannable`."""

import re
from collections.abc import Iterator

from ...layout import parse_key, parse_time
from ..constraints import Setting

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
CLOCK = r"(?<![\d:.])(?:[0-9]{1,2}:)?[0-9]{1,2}:[0-5][0-9](?:\.[0-9]{1,3})?(?![:;]?\d| ?[ap]\.?m\b)"
TIME = (
    rf"(?:{CLOCK}(?: min(?:ute)?s?)?"
    rf"|half an? (?:minute|hour)|(?:{NUMBER} ?hours?|an hour(?= long| of))"
    rf"|(?:{NUMBER}(?: and a half)?|a) ?min(?:ute)?s?(?: and a half|(?: and)? ?{NUMBER} ?(?:{_SECONDS}|s)"
    r"| [0-5][0-9]\b(?! ?(?:bpm|bar|beat|bit|string|[/%])))?"
    rf"|{_DIGITS}m(?: ?[0-9]{{1,2}}s|[0-5][0-9])|[0-9]{{1,2}}'[0-5][0-9]|{NUMBER} ?{_SECONDS}|{_DIGITS} ?s)\b"
)
_AMOUNT = re.compile(rf"(half an?|{NUMBER}|\ban?\b)( and a half)? ?([hms])[a-z]*( and a half)?")
_TEMPI = r"((?<![\d.])[0-9]{2,3}(?:\.[0-9]{1,3})?)(?:(?: +| to | and |~)([0-9]{2,3})(?![\d/:]| ?(?:s\b|se|m|bar)))?"
_BPM = re.compile(
    rf"{_TEMPI} ?(?:bpm|bmp|beats (?:per|a) minute)(?![a-z])"
    rf"|(?:\b(?:bpm|tempo)|♩)(?: ?(?:of|is|at|around|about|[:=~\"]))* *{_TEMPI}\b(?![/:]| ?(?:s\b|sec|min|bar))",
    re.IGNORECASE,
)
_METRE = re.compile(r"(?<![\d/])([2-9]|1[1-3]) ?/ ?(2|4|8)(?![\d/]| (?:of|notes?)\b)")
_NAMED = {
    r"waltz|three (?:four|quarter) time": Setting("time_signature", "3/4"),
    r"six eight": Setting("time_signature", "6/8"),
    r"five four": Setting("time_signature", "5/4"),
    r"seven eight": Setting("time_signature", "7/8"),
    r"common time|four four": Setting("time_signature", "4/4"),
    r"(?:a )?minor (?:key|scale)": Setting("minor", True),
    r"(?:a )?major (?:key|scale)": Setting("minor", False),
    r"not (?:too |very )?(?:fast|quick)": Setting("tempi", (60, 120)),
    r"not (?:too |very )?slow": Setting("tempi", (90, 180)),
}
_KEY = re.compile(
    r"(?P<lead>\bin |\bkey(?: ?scale)?(?: of| is| ?[:=])? *)?(?<![\w'&/#])(?P<tonic>[a-g](?:[#♯b♭]| ?sharp| ?flat)?)"
    r"(?P<mode> ?(?:major|minor|maj|min)|m)?(?![\w#'&])",
    re.IGNORECASE,
)
CHORD = r"[A-G][#♯b♭]?(?:maj|min|dim|aug|sus|add|m|M|[#b]?[0-9]{1,2}|[+°ø]){0,4}(?:/[A-G][#♯b♭]?)?(?![\w#'])"
_CHORDS = re.compile(rf"\b{CHORD}(?:[ ,|>]+{CHORD}){{2,}}")
_PHRASE_END = re.compile(r" ?(?:$|[^\w ]|\d|(?:at|with|without|and|for|in|that|but|no)\b)", re.IGNORECASE)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as Chinese and Japanese keyboards type ASCII
_ONE_FOR_ONE = {**_FULL_WIDTH, **str.maketrans("-_*\t\r\xa0\u2011\u2013\u2014\u2019\u2192\u00d7、。", "         '>x,.")}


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
    if re.search("[:']", text):
        return parse_time(text.replace("'", ":").split()[0])
    text = re.sub(r"(?<=\d)$", "s", text)  # "1 minute 30"
    return sum(
        (0.5 if number.startswith("half") else number_in(number) + 0.5 * bool(half_before or half_after))
        * {"h": 3600, "m": 60, "s": 1}[unit]
        for number, half_before, unit, half_after in _AMOUNT.findall(re.sub(r"(?<=\d)m(?=\d)", "m ", text))
    )


def settings_in(text: str) -> Iterator[tuple[range, Setting | None]]:
    """Where the text gives a tempo, key or metre. None is for chords, which look like keys and fix nothing."""
    for match in _CHORDS.finditer(text):
        yield range(*match.span()), None
    for match in _BPM.finditer(text):
        tempi = [float(bpm) for bpm in match.groups() if bpm]
        is_range = len(tempi) == 2 and tempi[0] < tempi[1] < 1.5 * tempi[0]
        if not is_range and match[2]:  # "blink 182 90 bpm"
            yield range(match.start(2), match.end()), Setting("bpm", tempi[1])
        else:
            yield range(*match.span()), Setting("tempi", tuple(tempi)) if is_range else Setting("bpm", tempi[0])
    for match in _METRE.finditer(text):
        yield range(*match.span()), Setting("time_signature", "/".join(match.groups()))
    for match in filter(_is_key, _KEY.finditer(text)):
        yield range(*match.span()), Setting("key", str(parse_key(match["tonic"] + (match["mode"] or ""))))
    for name, setting in _NAMED.items():
        yield from ((range(*match.span()), setting) for match in re.finditer(rf"(?i)\b(?:{name})\b", text))


def _is_key(match: re.Match[str]) -> bool:
    lead, tonic, mode = ((match[group] or "").strip() for group in ("lead", "tonic", "mode"))
    ends_phrase = _PHRASE_END.match(match.string, match.end()) is not None
    before = match.string[max(0, match.start("tonic") - 8) : match.start("tonic")].rstrip(" ")[-1:]
    if lead.lower().startswith("key"):
        return ends_phrase or tonic != "a" or len(mode) > 1
    if len(mode) <= 1:  # "in C", "F#m", "techno, Am, hypnotic"; but not "I am" or "5 AM"
        is_plain = mode == "m" and (len(tonic) > 1 or tonic in "BCDFG" or (tonic.isupper() and ends_phrase))
        stands_alone = before in ("", ",", "|", "\n") and (mode == "m" or len(tonic) > 1)
        return is_plain or (ends_phrase and tonic[0].isupper() and (bool(lead) or stands_alone))
    # "A minor change" starts with an article; a capital in mid-sentence does not.
    return tonic.lower() != "a" or ends_phrase or (tonic == "A" and before not in ("", ".", "!", "?", "\n"))
