"""The instruments, sections, events and lengths that an English prompt names.

The most specific phrases are read first and blanked out, so "drums drop out at 1:00" is neither a drop nor a length.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..layout import LABELS
from ..layout.instrument_names import INSTRUMENT_NAMES
from .request_numbers import NUMBER, TIME, number_in, scannable, seconds_in
from .request_types import Choice, Event, Part

_PART_NAMES = {label: Part(label) for label in LABELS} | {
    "introduction": Part("intro"),
    "pre chorus": Part("prechorus"),
    "refrain": Part("chorus"),
    "build up": Part("build"),
    "buildup": Part("build"),
    "interlude": Part("transition"),
    **dict.fromkeys(("drop", "bass drop", "beat drop", "climax"), Part("chorus", is_drop=True)),
}
# "Orchestral" in a prompt is a genre. Voices can be banned, but asking for them does not ask for a choir.
_INSTRUMENTS = {name: choice for name, choice in INSTRUMENT_NAMES.items() if name not in ("other", "orchestral")}
_BANNABLE = _INSTRUMENTS | dict.fromkeys(("vocal", "voice", "singing"), ("choir_voice",)) | {"beat": ("drums",)}


def _any_of(names: dict[str, Part] | dict[str, Choice]) -> str:
    # A plural that could match in two ways would double the backtracking with each entry of a list.
    singulars = [name for name in names if not (name.endswith("s") and name[:-1] in names)]
    return rf"(?:{'|'.join(sorted(singulars, key=len, reverse=True))})(?:e?s)?\b"


def _list_of(item: str) -> str:
    return rf"{item}(?:(?:,? (?:and|or|nor|&|plus) |, ?| ?[/+] ?)(?:an? |the |any )?{item}){{0,12}}"


_INSTRUMENT = _any_of(_INSTRUMENTS)
_PART = rf"(?:(?P<player>{_INSTRUMENT}) (?=solo))?(?P<part>{_any_of(_PART_NAMES)})"
_BARS = rf"{NUMBER} ?(?:bars?|measures?)\b"
_PLAYERS = _list_of(_INSTRUMENT)
_MOVING_PLAYERS = _list_of(rf"{_INSTRUMENT}(?! solo)")
_BAN_ITEM = rf"(?:(?:{_INSTRUMENT} )?solos?\b|{_any_of(_PART_NAMES)}|{_any_of(_BANNABLE)})"
_NO = (
    r"(?:with )?(?:no|without|sans|minus|avoid(?:ing)?|exclud(?:e|ing)|skip(?:ping)?|leave out|neither|zero|never"
    r"|(?:do not|don'?t|not|never) (?:use|want|include|add|have)|not)(?: (?:any|an?|the|using|more))?"
)
# "No drums, bass or guitar" bans all three. In "no drums, piano and strings" the comma starts a new thought.
_BAN_LIST = (
    rf"{_BAN_ITEM}(?:(?:, {_BAN_ITEM}){{1,12}},?(?= n?or ))?"
    rf"(?:(?: (?:and|n?or|&) | ?/ ?)(?:an? |the |any )?{_BAN_ITEM}){{0,12}}"
)
_LEAVES = (
    r"\b(?:(?:drop|cut|fad|go|fall|di)\w* (?:out|away|off|silent)|out\b"
    r"|(?:stop|exit|leave|end|disappear|remove|mute|cut)s?\b)"
)
_ENTERS = r"\b(?:in|back|(?:enter|start|join|return|begin|arrive)(?:s|ing)?)\b"
_LOOKALIKES = (
    r"drum ?(?:and|&|'?n'?) ?bass\b|chorus (?:effect|pedal)|(?:nervous|mental) breakdown|rain ?drops?"
    r"|(?:the|roaring|early|late|mid) [0-9]0 ?s\b|(?:twelve|12) bar blues"
)
_NOT_A_LENGTH = re.compile(r"(?:[5-9]0|00|[0-9]{4}|[3-9]0[3-9])s")  # decades and drum machines
# A film cue's "hit at 0:42" is a climax, where "drums hit at 0:42" is an entry.
_HIT = re.compile(r"(^|[,.;] |\b(?:an?|the|big|huge|with) )(?:hit|peak|impact) at ", re.IGNORECASE)
_BLANK = "\0"


@dataclass
class Phrases:
    caption: str = ""
    lengths_s: list[float] = field(default_factory=list)
    lengths_in_bars: list[int] = field(default_factory=list)
    instruments: list[Choice] = field(default_factory=list)
    banned_instruments: set[str] = field(default_factory=set)
    resting: set[tuple[str, str]] = field(default_factory=set)
    exclusive: bool = False  # only the instruments that are named may play
    sections: list[Part] = field(default_factory=list)
    banned_labels: set[str] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)


def read_phrases(prompt: str) -> Phrases:
    reader = _Reader(prompt)
    reader.read_events()
    reader.read_bans()
    reader.read_lengths()
    reader.read_wishes()
    return reader.found


def instrument_named(name: str) -> Choice | None:
    return _look_up(name, INSTRUMENT_NAMES)


def part_named(name: str) -> Part | None:
    match = re.fullmatch(rf"(?:an? |the )?(?:(?P<length>{_BARS}|{TIME}) )?{_PART}", name)
    return match and _sized(_part(match), match["length"])


def _singulars(name: str) -> tuple[str, ...]:
    return name, name.removesuffix("s"), name.removesuffix("es")


def _look_up(name: str, names: dict[str, Choice]) -> Choice | None:
    return next((names[singular] for singular in _singulars(name) if singular in names), None)


def _choices(text: str, names: dict[str, Choice] = _INSTRUMENTS) -> list[Choice]:
    return [choice for name in re.findall(rf"\b{_any_of(names)}", text) if (choice := _look_up(name, names))]


def _part(match: re.Match[str]) -> Part:
    part = next(_PART_NAMES[name] for name in _singulars(match["part"]) if name in _PART_NAMES)
    return replace(part, instrument=instrument_named(match["player"] or "") or ())


def _n_bars(text: str) -> int:
    return round(number_in(re.sub(r" ?(?:bars?|measures?)$", "", text)))


def _sized(part: Part, length: str | None) -> Part:
    if length is None or _NOT_A_LENGTH.fullmatch(length):
        return part
    if re.fullmatch(_BARS, length):
        return replace(part, n_bars=_n_bars(length))
    return replace(part, length_s=seconds_in(length))


class _Reader:
    def __init__(self, prompt: str) -> None:
        self.prompt = _HIT.sub(r"\1climax at ", " ".join(prompt.split()))
        # One character for one, so that a span of the text is a span of the prompt.
        self.text = "".join(character.lower()[0] for character in scannable(self.prompt))
        self.text = re.sub(rf"\b(?:{_LOOKALIKES})", lambda match: "~" * len(match[0]), self.text)
        self.found = Phrases()

    def take(self, pattern: str) -> list[re.Match[str]]:
        matches = list(re.finditer(rf"\b(?:{pattern})", self.text))
        for match in matches:
            self._blank(*match.span())
        return matches

    def _blank(self, start: int, end: int) -> None:
        self.text = self.text[:start] + _BLANK * (end - start) + self.text[end:]

    def read_events(self) -> None:
        moments = self.take(
            rf"(?:(?P<when>at|after|from|until|till|before|by|(?:for|in|during) the first) "
            r"(?:(?:about|around|exactly|the) )?"
            rf"(?P<time>{TIME}|{NUMBER}(?= ?(?:$|[,;])))(?: (?:to|until) (?P<until>{TIME}))?"
            rf"(?: and (?:again )?(?:at )?(?P<again>{TIME})(?= ?(?:$|[,.;])))?(?: mark| in\b)?"
            rf"|(?P<elapsed>{TIME}) in(?= ?(?:$|[,.;])))"
        )
        for moment in moments:
            # The subject is in the clause before the time or, as in "at 0:42, the drop", in the one after.
            window = self.text[max(0, moment.start() - 120) : moment.start()]
            before = re.split(rf"[;.!?{_BLANK}]|,(?! (?:{_INSTRUMENT}, )*{_INSTRUMENT} and )", window)[-1]
            after = re.match(rf",?(?:(?! and at )[^,;.!?{_BLANK}]){{0,80}}", self.text[moment.end() :])
            said = moment["time"] or moment["elapsed"]
            if not re.fullmatch(TIME, said):  # "at 120" is more likely a tempo than a time
                continue
            time_s = seconds_in(said)
            ends_song = re.search(r"\b(?:that|song|track|it) ends $", before)
            is_read = not ends_song and self._read_event(moment, time_s, before, moment.start() - len(before))
            if not is_read and not before.strip().removeprefix("and").removesuffix("then").strip() and after:
                is_read = self._read_event(moment, time_s, after[0], moment.end())
            if not is_read and re.search(r"\b(?:end|stop|finish|clock)\w*(?: in)? $", before):
                self.found.lengths_s.append(time_s)

    def _read_event(self, moment: re.Match[str], time_s: float, clause: str, offset: int) -> bool:
        is_deadline = moment["when"] in ("until", "till", "before") or "first" in (moment["when"] or "")
        subjects = list(
            re.finditer(
                rf"\b(?:(?:(?P<length>{_BARS}|{TIME}) )?{_PART}(?! (?:out|off|away|in|back)\b)"
                rf"|(?P<no>{_NO} )?(?P<only>only |just )?(?P<players>{_MOVING_PLAYERS}))",
                clause,
            )
        )
        if not subjects:  # "drums come in at 0:20 and drop out at 1:00"
            last = self.found.events[-1] if self.found.events else None
            if not (last and last.instrument and re.match(rf",? ?(?:and|then|but).*(?:{_LEAVES}|{_ENTERS})", clause)):
                return False
            self.found.events.append(Event(time_s, None, last.instrument, enters=not re.search(_LEAVES, clause)))
            self._blank(offset, offset + len(clause))
            return True
        subject = subjects[-1] if offset < moment.start() else subjects[0]
        verb = " ".join([*clause[: subject.start()].split()[-2:], "", clause[subject.end() :]])
        leaves = re.search(_LEAVES, verb) is not None
        until_s = seconds_in(moment["until"]) if moment["until"] else None
        if subject["part"]:
            part = _sized(_part(subject), subject["length"])
            if not (is_deadline or re.search(_LEAVES, clause[subject.end() :])):
                self.found.events.append(Event(time_s, replace(part, length_s=until_s - time_s) if until_s else part))
                if moment["again"]:
                    self.found.events.append(Event(seconds_in(moment["again"]), part))
            elif part.label == "intro":
                self.found.events.append(Event(0, replace(part, length_s=time_s)))
            else:
                return False
        elif subject["only"] or clause[subject.end() :].startswith(" only"):
            self.found.instruments += _choices(subject["players"])
        else:
            enters = (leaves or bool(subject["no"])) == is_deadline
            self.found.events += self._changes(subject["players"], time_s, until_s, enters)
        self._blank(offset + subject.start(), offset + (len(clause) if offset < moment.start() else subject.end()))
        return True

    @staticmethod
    def _changes(players: str, time_s: float, until_s: float | None, enters: bool) -> Iterator[Event]:
        for choice in _choices(players):
            yield Event(time_s, None, choice, enters)
            if until_s is not None:
                yield Event(until_s, None, choice, not enters)

    def read_bans(self) -> None:
        # "No drums in the intro" bans neither of them from the song.
        local = self.take(rf"{_NO} (?P<players>{_PLAYERS}) (?:in|during) the {_PART}")
        for ban in local:
            self.found.sections.append(_part(ban))
            self.found.resting |= {(_part(ban).label, name) for choice in _choices(ban["players"]) for name in choice}
        local += self.take(rf"{_NO} {_PLAYERS} (?:in|during|until|before|after) the (?:\w+ )?{_any_of(_PART_NAMES)}")
        bans = self.take(rf"(?:with )?without (?P<items>{_list_of(_BAN_ITEM)})")
        bans += self.take(rf"{_NO} (?P<items>{_BAN_LIST})(?: at all)?")
        bans += self.take(rf"(?P<items>{_any_of(_BANNABLE)[:-2]})(?: ?less| free)\b")
        local += self.take(rf"(?:no|without|avoid) (?:[a-z]+ ){_INSTRUMENT}")  # "no heavy drums" asks for none either
        for ban in bans:
            items = ban["items"]
            parts = [_part(match) for match in re.finditer(rf"\b{_PART}", items)]
            self.found.banned_labels |= {"build" if part.is_drop else part.label for part in parts}
            self.found.banned_instruments.update(*_choices(re.sub(rf"\b{_PART}", "", items), _BANNABLE))
        others = self.take(r"(?:and |with )?(?:nothing else|no other instruments?)")
        self.found.exclusive = bool(others)
        caption = self.prompt
        for ban in sorted([*local, *bans, *others], key=re.Match.start, reverse=True):
            caption = f"{caption[: ban.start()]}{_BLANK}{caption[ban.end() :]}"
        if caption != self.prompt:
            caption = re.sub(rf"(?:,? (?:and|but)|,)? ?{_BLANK}", "", caption, flags=re.IGNORECASE).strip(" ,;")
        self.found.caption = caption

    def read_lengths(self) -> None:
        length = rf"(?P<length>{_BARS}|{TIME})"
        for pattern in (
            rf"{length}(?: long| of)? {_PART}(?! {_INSTRUMENT})",
            rf"{_PART} (?:of|lasting|lasts) {length}",
        ):
            self.found.sections += [_sized(_part(match), match["length"]) for match in self.take(pattern)]
        self.take(rf"(?:every|each|first|the last|final) {length}")
        self.take(rf"{length} (?:chord|phrase|progression|pattern|riff|motif|melody|reverb|delay|decay|fade|silence)")
        for match in self.take(rf"(?P<lead>lasting |for |length:? |duration:? )?{length}(?P<long> long)?"):
            if re.fullmatch(_BARS, match["length"]):
                self.found.lengths_in_bars.append(_n_bars(match["length"]))
            elif match["long"] or match["lead"] not in (None, "for ") or not _NOT_A_LENGTH.fullmatch(match["length"]):
                self.found.lengths_s.append(seconds_in(match["length"]))

    def read_wishes(self) -> None:
        self.take(rf"about (?:(?! with | featuring | on )[^,.;{_BLANK}])*")  # a song's topic: "about a bridge"
        is_accompanied = re.search(r"\b(?:orchestra|band|ensemble|accompani|backing)", self.text)
        for match in self.take(
            rf"(?:(?<!not )only|just|nothing but|unaccompanied) (?:an? |the |on |with |uses? )?{_PLAYERS}"
            rf"|{_PLAYERS} (?:only|alone)\b|solo {_INSTRUMENT}"
        ):
            self.found.instruments += _choices(match[0])
            only_opens = re.search(r"\b(?:start|open|begin)\w* (?:with|on) $", match.string[: match.start()][-30:])
            self.found.exclusive |= not (only_opens or (is_accompanied and match[0].startswith("solo")))
        for match in self.take(_PART):
            # Several names are everyday verbs too: "strings that build slowly".
            earlier = match.string[max(0, match.start() - 40) : match.start("part")]
            is_noun = re.search(r"(?:\b(?:an?|the|with) (?:(?!that|which|to)\w+(?<!s) ){0,2}|, |^)$", earlier)
            if is_noun or match["player"] or not re.fullmatch(r"(?:build|drop|transition|hook|solo)s?", match["part"]):
                self.found.sections.append(_part(match))
        self.found.instruments += _choices(self.text)
