"""The sections that a prompt names, with their sizes, times and order: "an 8-bar intro", "Verse (0:10-0:40)"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..constraints import Part, Place, Sections
from .tokens import Match, Phrase
from .words import PARTS, named, tokenize

# These are verbs or everyday nouns too. The first kind is a section after an article, the second only with a time.
_AFTER_AN_ARTICLE = ("build", "drop", "solo", "transition")
_CUES = ("hit", "peak", "impact", "loop", "main theme", "head", "sting")
_WITH_A_TIME = ("hook", "break", *_CUES)
_NAME = (
    "(?P<count> NUMBER)? (?P<ordinal> ORDINAL)? (?: (?P<size> LENGTH) (?: SIZE | FILLER)? )?"
    "(?P<adjectives> [QUIET LOUD SIZE]{0,3}) (?: (?P<player> PLAYER) (?: [WORD FILLER] DET WORD? )? (?= SOLO) )?"
    " (?P<name> [PART SOLO])"
    "(?P<number> NUMBER)? (?P<times> TIMES)?"
    "(?: (?: [COLON DASH FILLER]{0,2} | LASTS PREP?) (?P<after> LENGTH) SIZE? )?"
)
_TIME_AFTER = (
    "^ (?: WITH [DET WORD LOUD PLAYER AND]+)?"
    "(?: (?: [FILLER ALWAYS TO]{0,3} [WORD ENTERS]? FILLER? (?= PREP))?"
    "(?: [PREP DET FILLER]{0,3} [CLOCK BAR] | PREP [PREP DET FILLER]{0,2} [LENGTH NUMBER]) | LASTS)"
)
_SPAN = "(?: CLOCK (?: [DASH TO]? CLOCK)? )"
_BARS_BY_WORD = {"short": 4, "brief": 4, "long": 16, "extended": 16}


@dataclass(frozen=True)
class Named:
    """The value of a SECTION token, once all that describes the section has been merged into it."""

    part: Part
    number: int | None = None  # "the second verse"
    count: int | None = None  # "two verses"
    times: int = 1  # "chorus x2"
    level: str = ""  # "quiet" or "loud"
    is_plain: bool = True  # it has no adjective
    is_exact: bool = False  # it has a count, a size or a time in figures

    @property
    def is_timed(self) -> bool:
        return self.part.start_s is not None

    @property
    def place(self) -> Place:
        return Place(self.part.name, self.number) if self.part.start_s is None else Place(start_s=self.part.start_s)


def with_parts(phrase: Phrase) -> Phrase:
    """Each section and its description as one SECTION token. Verbs and idioms become plain words."""
    for match in phrase.find("PART"):
        (token,), after, before = match[0], match.after(3), match.before(1)
        if token.text.startswith("solo") and after.first("^ [WORD QUIET LOUD]? PLAYER") and not before.of("PLAYER"):
            token.kind = "ONLY"
        elif token.text.startswith("solo") or (token.text == "break" and before.of("PLAYER")):
            token.kind = "SOLO"
    phrase = phrase.merged(_NAME, "SECTION", _named)
    for token in phrase.of("PART", "SOLO"):
        token.kind = "WORD"
    return phrase.merged(f"{_SPAN} [COLON DASH]? DET? SECTION | SECTION [COLON DASH]? {_SPAN}", "SECTION", _timed)


def _named(match: Match) -> Named | None:
    (name,), before, after = match["name"], match.before(4), match.after(4)
    size = (match["size"] or match["after"] or [None])[0]
    # "A 30-second loop" is the whole song, unless it stands among sections.
    has_company = Phrase(match.before(8) + match.after(8)).of("PART")
    is_sized = size and (has_company or named(name.text, PARTS) not in _CUES)
    if not (is_sized or match["player"] or match["ordinal"] or _is_noun(name.text, match, before, after)):
        return None
    part, adjectives = name.value, match["adjectives"]
    if match["player"]:
        part = replace(part, instrument=match["player"][0].value[0])
    if size and not (match["after"] and (after.first("^ PREP DET? EDGE") or after.text.startswith("in "))):
        part = replace(part, length_s=size.value[0], n_bars=size.value[1])
    elif adjectives.of("SIZE") and part.label in ("intro", "outro", "build"):
        part = replace(part, n_bars=_BARS_BY_WORD[adjectives.of("SIZE")[0].text])
    count, number = (round(words[0].value) if words else None for words in (match["count"], match["number"]))
    if count and (count > 4 or (count > 1) != name.text.endswith(("es", "ps", "os", "ds", "ks", "ns"))):
        count = None
    number = match["ordinal"][0].value if match["ordinal"] else number if number and number <= 8 else None
    level = "".join(token.kind.lower() for token in adjectives.of("QUIET", "LOUD")[:1])
    times = match["times"][0].value if match["times"] else 1
    return Named(part, number, count, times, level, not (adjectives or match["player"]), bool(count or size))


def _is_noun(text: str, match: Match, before: Phrase, after: Phrase) -> bool:
    name = named(text, PARTS)
    if re.search(r"about (?:an?|the) ?\w*$", before.text) or (name == "drop" and re.match(r"of [a-z]", after.text)):
        return False
    if name not in _AFTER_AN_ARTICLE + _WITH_A_TIME:
        return not after.first("^ PLAYER (?! [ENTERS LEAVES ONLY COMMA STOP AND] | $)")  # "chorus guitar tone"
    has_subject = before.first("PLAYER $") and not match["adjectives"]  # "the drums hit at 0:42"
    is_for_a_span = match.before(8).first("ORDINAL LENGTH [FILLER PREP]+ DET WORD? $")  # "the first 5 s are a hook"
    if is_for_a_span or match.after(8).first(_TIME_AFTER):
        return not has_subject and name != "loop"
    is_first = before.first("(?: ^ | [COMMA STOP COLON DASH THEN CLOCK PART NO OR]) $")
    is_listed = is_first and after.first("^ (?: $ | [COMMA STOP COLON DASH THEN CLOCK PART NUMBER TIMES AND OR])")
    if name in _WITH_A_TIME:
        is_placed = before.first("[PREP THEN] DET $") and not after.first("^ WORD")
        return bool((name == "hook" and (is_listed or is_placed)) or (name == "head" and after.text[:6] == "return"))
    is_verb = re.match(r"(?:in|into|to|out|of|from|the|an?|\w+ly)\b", after.text) and not before.first("DET $")
    has_article = before.first("[DET WITH NO] [WORD QUIET LOUD SIZE PLAYER]{0,2} $") and text == name
    is_described = (match["adjectives"] or match["count"]) and not before.first("FILLER $")
    is_an_object = has_article and not before.text.endswith(("that", "s"))  # unlike "the strings build"
    return not is_verb and bool(is_listed or is_described or is_an_object)


def _timed(match: Match) -> Named | None:
    (section,), (start_s, *end) = match[0].of("SECTION"), (token.value[0] for token in match[0].of("CLOCK"))
    part = section.value.part
    if match.before(1).of("PREP", "DET") and match[0][0].kind == "CLOCK" and not end:
        return None  # "at 0:42 the drop" is a moment
    if end and end[0] > start_s:
        part = replace(part, start_s=start_s, length_s=end[0] - start_s)
    else:
        is_size = part.label == "intro" and start_s
        part = replace(part, start_s=0, length_s=start_s) if is_size else replace(part, start_s=start_s)
    return replace(section.value, part=part, is_exact=True)


def orders_in(phrase: Phrase) -> Iterator[tuple[Sections, Phrase]]:
    """Each run of sections that is an order and no list of features, with the tokens that it covers."""
    for token in phrase.of("FORM"):
        letters = re.sub("form|structure|[^abc]", "", token.text)
        parts = {"a": "verse", "b": "chorus" if letters.count("b") > 1 or "c" in letters else "bridge", "c": "bridge"}
        yield _order([Named(Part(parts[letter])) for letter in letters], is_form=True), Phrase([token])
    headings = Phrase(
        each["name"][0]
        for each in phrase.find("(?: ^ | STOP) NUMBER? (?P<name> SECTION) (?= [COLON DASH STOP] | $ | WORD+ $)")
    )
    negated = {match[0][-1] for match in phrase.find("NO FILLER* .")}
    item = "DET? [WORD PLAYER]{0,2} SECTION"
    runs = [match[0] for match in phrase.find(f"{item} (?: [COMMA STOP DASH THEN OR AND]{{0,3}} {item} )+")]
    for run in [headings] if len(headings) > 2 else runs:
        names = [token.value for token in run.of("SECTION")]
        labels = [each.part.label for each in names]
        if run[0] in negated or " or " in run.text or any(each.is_timed or each.count for each in names):
            continue
        is_whole = (labels[0], labels[-1]) == ("intro", "outro") and len(names) > 2
        is_song = len(names) > 2 and not {"verse", "chorus", "hook"}.isdisjoint(labels)
        is_plain = all(each.is_plain for each in names) and not run.of("AND", "WORD", "PLAYER")
        if is_whole or (is_song and (is_plain or run.of("THEN") or len(set(labels)) < len(labels))):
            yield _order(names, is_form=True), run
        elif run.of("THEN"):
            yield _order(names, is_form=False), run


def _order(names: list[Named], is_form: bool) -> Sections:
    parts = [each.part for each in names for _ in range(each.times)]
    return Sections((parts[0], *(replace(part, follows=not is_form) for part in parts[1:])), is_form)


def section_named(name: str) -> Part | None:
    """The section of an entry in a list of them, where no word can be a verb."""
    words = with_parts(tokenize(f"{name} at 0:00"))
    return words.of("SECTION")[0].value.part if words.first("^ DET? SECTION PREP CLOCK $") else None
