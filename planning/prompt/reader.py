"""Reading an English prompt. It is a description: only what is plainly a request binds, and nothing is refused."""

import re
from dataclasses import replace

from ...layout import Timebase
from ...layout.instrument_names import everyday_name
from ...layout.time import COMMON_TIME
from ..constraints import (
    END,
    START,
    Choice,
    Constraint,
    Cue,
    Firmness,
    NoSection,
    Part,
    Place,
    Sections,
    Setting,
    Sting,
    Wish,
)
from .accents import accent_of, with_accents
from .clauses import MIDDLE, Clause, Clock, Moment, clauses_of, with_moments
from .cues import cues_at, level_at, moment_of_players
from .lengths import OF_A_DETAIL, OF_THE_SUBJECT, song_lengths
from .parts import Named, orders_in, with_parts
from .stance import Stance, is_taken_back, stance_of
from .tokens import Phrase
from .words import LOOSE_NAMES, VOICE, tokenize

_MENTION, _REQUEST = Firmness.MENTION, Firmness.REQUEST
_WINDOWS = {MIDDLE: (0.35, 0.65), END: (0.67, 1.0)}
_MOODS = re.compile(
    r"\b(no |not |never |nothing )?(?:too |very |at all )?"
    r"(?:(sad|mournful|sorrowful|tragic|ominous|sinister)|happy|cheerful|joyful|triumphant|victory|sunny|jingle)\b"
)
_BARE_TEMPO = r"\bat ([6-9]\d|1\d\d)(?: ,)?$|(?:^|(?<!of)(?<!the)(?<!top) )(1[1-7]\d)\b(?! \w+s\b| year)"  # "drill 142"
_OF_A_TIME = ("SECTION", "ENTERS", "LEAVES", "MOMENT", "LENGTH", "COLON")
_UNLESS_ACCOMPANIED = ("solo", "lone", "trio", "quartet", "quintet")
_TOPIC = r"(?:title|name|theme|topic|subject|story) :$"
_IN_PASSING = (
    r"\b(?:moment\w*|brief\w*|leaving|thins?|(?:some)?times|occasional\w*|later|then|down|section|part)\b"
    r"|\b(?:(?:with|featur\w+|and|by|around|to)(?: an?)?|(?:\w+ ){4}an?) (?:solo|lone)\b"
)


class Reading:
    """`known` are the settings that the explicit inputs give. `place` is where a tag of the lyrics stands."""

    def __init__(
        self, prompt: str, known: list[Setting], place: Place | None = None, timebase: Timebase | None = None
    ) -> None:
        self.prompt, self.words = prompt, with_parts(with_accents(tokenize(prompt, timebase)))
        self.bad_times: list[str] = [each.value for each in self.words.of("UNREAD") if isinstance(each.value, str)]
        """What is wrong with each frame or timecode that cannot be placed."""
        self.wishes: list[Wish] = []
        self.unread: list[str] = []  # clauses that look like requests, and fix nothing
        self.unsaid: list[Phrase] = []  # bans, which a model would take for their opposite
        self._here = Moment("with", (place,)) if place else None
        self._wanted, self._last_players, self._exclusives, self._bans = Phrase(), Phrase(), Phrase(), Phrase()
        self._lengths, self._ordered = song_lengths(self.words), set()
        for length in self._lengths.values():
            self._wish(length)
        for order, tokens in orders_in(self.words):
            self._wish(order)
            self._ordered |= {token.start for token in tokens}
        # Times in bars and from the end need the tempo and the length, wherever in the prompt those stand.
        clock = Clock([*known, *self._lengths.values(), *(token.value for token in self.words.of("SETTING"))])
        for token in self.words.of("ACCENT"):
            if accent := accent_of(token, clock):
                self._wish(accent)
            else:
                self._quote(Phrase([token]))
        if any(token.text.endswith("sting") for token in self.words.of("SECTION")):  # "intro, verse, sting"
            self._wish(Sting(), _MENTION)
        for clause in clauses_of(with_moments(self.words, clock)):
            if not (clause.heading and re.search(_TOPIC, clause.heading.words.text)) and not self._read(clause):
                self._quote(clause.words)
        if clock.counted_bars:
            self._wish(Setting("time_signature", COMMON_TIME), _MENTION)
        self._conclude_players()
        self._conclude_settings()

    def _wish(self, constraint: Constraint, firmness: Firmness = _REQUEST) -> None:
        self.wishes.append(Wish(constraint, firmness))

    def _quote(self, words: Phrase) -> None:
        clause = " ".join(self.prompt[words[0].start : words[-1].end].split())
        self.unread.append(re.sub(r"^(?:and|but|then|with) ", "", clause.strip(" ,:-")))

    def _read(self, clause: Clause) -> bool:
        """Returns whether all that looks like a request is understood."""
        words, stance = clause.words, stance_of(clause)
        if clause.is_a_ban:
            self.unsaid.append(words)
            return True
        if words.first("^ [AND THEN BUT] WORD? [ENTERS LEAVES FADES]") and not words.of("PLAYER", "SECTION"):
            stance.wanted += self._last_players  # "Drums come in at 0:20 and drop out at 1:00"
        self._last_players = stance.wanted.of("PLAYER") or stance.negated.of("PLAYER")
        self._wanted += stance.wanted.of("PLAYER")
        self.unsaid += stance.unsaid
        if stance.unsaid and not stance.wanted:  # the "until the chorus" of a ban goes with it
            self.unsaid += [Phrase([each]) for each in words.of("MOMENT")]
        if words.first("^ DET? SECTION ONLY COMMA? $"):  # "drum solo only"
            self._exclusives += words.of("ONLY") if words.of("SECTION")[0].value.part.instrument else ()
        is_the_end = any(token.start in self._lengths for token in words.of("MOMENT"))  # "it ends at 1:30"
        moment = None if is_the_end else moment_of_players(clause, stance) or self._here
        is_understood = self._read_settings(words, stance) & self._read_sections(words, stance)
        is_understood &= self._read_cues(words, stance, moment) if moment else self._read_players(clause, stance)
        is_explained = stance.unsaid or stance.wanted or _MOODS.search(words.text) or is_taken_back(words)
        negates_a_word = words.first("^ [AND BUT FILLER]* NO") and not is_explained
        is_ignored = words.first("UNREAD | ^ FADES COMMA? $ | SECTION PREP NUMBER") or stance.doubtful
        return is_understood and not (negates_a_word or is_ignored)

    def _read_settings(self, words: Phrase, stance: Stance) -> bool:
        for token in stance.wanted.of("SETTING"):
            self._wish(token.value, _MENTION if token.text == "waltz" else _REQUEST)
        for token in stance.negated.of("SETTING"):
            if token.value.name != "minor":
                return False
            self._wish(Setting("minor", not token.value.value))
        if (bare := re.search(_BARE_TEMPO, words.text)) and words.of("NUMBER") and not words.of(*_OF_A_TIME):
            self._wish(Setting("bpm", float(bare[1] or bare[2])), _MENTION)
        if sized := words.first(OF_THE_SUBJECT):
            length_s, n_bars = sized["length"][0].value
            self._wish(Sections((replace(words[1].value.part, length_s=length_s, n_bars=n_bars),)))
            return True
        lengths = words.find("[LENGTH CLOCK]")
        return all(each[0][0].start in self._lengths or re.match(OF_A_DETAIL, each.after(1).text) for each in lengths)

    def _read_sections(self, words: Phrase, stance: Stance) -> bool:
        moments: list[Moment] = [token.value for token in words.of("MOMENT")]
        places = [each for moment in moments for each in moment.sections]
        for token in stance.negated.of("SECTION"):
            if moments or token.value.number:
                return False
            self._wish(NoSection(token.value.part.name))
        stated = words.first("^ DET? SECTION FILLER+ (?P<level> [QUIET LOUD]) (?! [WORD PLAYER])")
        for each in (*(token.value for token in stance.wanted.of("SECTION")), *places):
            level = each.level or (stated and stated["level"][0].kind.lower())
            if level and each.part.name not in ("drop", "build"):  # whose energy is fixed
                self._wish(Cue("quiet" if level == "quiet" else "loud", places=(each.place,)))
        names: list[Named] = [token.value for token in stance.wanted.of("SECTION") if token.start not in self._ordered]
        if (time := next((each for each in moments if not any(p.name for p in each.places)), None)) and names + places:
            return self._read_timed((names or places)[-1].part, time, words)
        for each in names:
            moment = moments[-1] if moments and each is names[-1] else None
            moment = moment if moment and (moment.sections or moment.when not in ("before", "after", "until")) else None
            is_firm = each.is_exact or (moment and moment.when != "with" and each.number != -1)
            self._wish(_placed(each, moment) if moment else _so_many(each), _REQUEST if is_firm else _MENTION)
        for each in places:
            self._wish(_so_many(each), _MENTION)
        return True

    def _read_timed(self, part: Part, moment: Moment, words: Phrase) -> bool:
        places = moment.places
        if moment.when in ("until", "before") or words.first("SECTION FILLER* [EDGE LEAVES]"):
            places = tuple(Place(end_s=place.start_s) for place in places if part.label == "intro")
        for place in places:
            length_s = place.end_s - place.start_s if place.end_s else part.length_s
            self._wish(Sections((replace(part, start_s=place.start_s, length_s=length_s),)))
        return bool(places)

    def _read_players(self, clause: Clause, stance: Stance) -> bool:
        words, players = clause.words, _acting(clause.words, stance)
        if words.text.rstrip(" ,").endswith("yet") and stance.negated.of("PLAYER"):
            self._wish(Cue("rests", _choices(stance.negated), (Place(START),)))
        else:
            self._bans += stance.negated.of("PLAYER")
        nearby = " ".join(each.words.text for each in (*clause.earlier[-1:], clause))
        is_in_passing = re.search(_IN_PASSING, nearby) or words.of("ENTERS")
        if words.of("ELSE") or (stance.is_alone and players and not is_in_passing):
            self._exclusives += words.of("ONLY", "ELSE", "UNACCOMPANIED")
        is_firm = words.of("ALWAYS") or re.match(r"(?:\w+ )?(?:need|include|use|want) ", words.text)
        for choice in players:
            self._wish(Cue("plays", (choice,)), _REQUEST if is_firm else _MENTION)
        if players and re.search(r"enter|join|introduc|\bin$", words.of("ENTERS").text):
            self._wish(Cue("rests", players, (Place(START),)), _MENTION)
        return not (players and words.of("LEAVES") and not words.of("NO"))

    def _read_cues(self, words: Phrase, stance: Stance, moment: Moment) -> bool:
        players, negated = _acting(words, stance), _choices(stance.negated)
        found = [cues_at(moment, words, each, each is negated, stance.is_alone) for each in (players, negated) if each]
        cues = [*(cue for each in found for cue in each), *level_at(moment, words)]
        for cue in cues:
            self._wish(cue)
            if cue.action in ("enters", "leaves") or (cue.action == "rests" and cue.players == players):
                self.wishes += [Wish(Cue("plays", (each,)), _MENTION) for each in cue.players]  # they play otherwise
        if cues and Place(END) in moment.places:  # so that the last chorus can keep its band
            self._wish(Sections((Part("outro"),)), _MENTION)
        is_of_something = words.first("SECTION | MOMENT [COLON DASH] $ | MOMENT MOMENT")
        is_a_lost_time = moment.when != "with" and not any(place.name for place in moment.places)
        return all(found) and bool(cues or is_of_something or not is_a_lost_time)

    def _conclude_players(self) -> None:
        """What takes the whole prompt to know."""
        cues = [each for each, _ in self.wishes if isinstance(each, Cue)]
        named = [choice for cue in cues for choice in cue.needs] + [part.instrument for part in self._parts()]
        named = list(dict.fromkeys(filter(None, named)))
        entering = {cue.players for cue in cues if cue.action == "enters"}  # they cannot be kept to one place too
        self.wishes = [each for each in self.wishes if not _confines(each.constraint, entering)]
        for ban in self._bans:
            general_names = (*LOOSE_NAMES, "drum", everyday_name(ban.value[0]))
            is_one_of_a_kind = len(ban.value[0]) == 1 and ban.text not in general_names
            if is_one_of_a_kind and any(each.value == ban.value and each.text != ban.text for each in self._wanted):
                self.unread.append(f"no {ban.text}")  # "cello, no violins" keeps the strings
                continue
            includes_the_kit = ban.text.startswith("percussi") and ("drums",) not in named
            for choice in (*ban.value, ("drums",)) if includes_the_kit else ban.value:
                # "No drums. Drums in the chorus" most likely means that they play there alone.
                places = tuple(p for cue in cues if cue.action == "plays" and choice in cue.players for p in cue.places)
                self._wish(Cue("rests", (choice,), places, "outside" if places else "in"))
        is_accompanied = len(named) > 1 or re.search(
            r"orchestra|band|ensemble|\baccompani[em]|backing", self.words.text
        )
        if named and any(token.text not in _UNLESS_ACCOMPANIED or not is_accompanied for token in self._exclusives):
            self._wish(Cue("plays alone", tuple(named)))

    def _conclude_settings(self) -> None:
        modes = {bool(minor) != bool(negation) for negation, minor in _MOODS.findall(self.words.text)}
        if len(modes) == 1:
            self._wish(Setting("minor", modes.pop()), _MENTION)
        timeline = sorted((part.start_s, part.length_s or 0) for part in self._parts() if part.start_s is not None)
        if len(timeline) > 1 and timeline[-1][1] and not self._lengths:
            self._wish(Setting("duration_s", sum(timeline[-1])))

    def _parts(self) -> list[Part]:
        return [part for each, _ in self.wishes if isinstance(each, Sections) for part in each.parts]


def _confines(constraint: Constraint, players: set[tuple[Choice, ...]]) -> bool:
    return isinstance(constraint, Cue) and constraint.extent == "outside" and constraint.players in players


def _choices(tokens: Phrase) -> tuple[Choice, ...]:
    return tuple(dict.fromkeys(choice for token in tokens.of("PLAYER") for choice in token.value))


def _acting(words: Phrase, stance: Stance) -> tuple[Choice, ...]:
    """The beat counts as drums once it does something, and vocals as the choir only where nothing else plays."""
    wanted, acts = stance.wanted.of("PLAYER"), stance.is_alone or words.of("ENTERS", "LEAVES")
    counted = (each for each in wanted if each.text not in LOOSE_NAMES or (acts and VOICE not in each.value))
    players = _choices(Phrase(counted))
    return (VOICE,) if words.of("UNACCOMPANIED") or (stance.is_alone and wanted and not players) else players


def _so_many(named: Named) -> Sections:
    """ "Two verses" and "the second verse" both take two."""
    return Sections((named.part,) * max(named.count or 1, named.number or 1, named.times), is_count=bool(named.count))


def _placed(named: Named, moment: Moment) -> Sections:
    """ "A solo after the second chorus", "the solo is near the end"."""
    name, part = moment.places[0].name, named.part
    if moment.sections and moment.when in ("after", "before"):
        other = moment.sections[0]
        others = [replace(other.part, number=other.number)] * max(1, other.number or 1)
        if moment.when == "after":
            return Sections((*others, replace(part, follows=True)))
        return Sections((*others[:-1], part, replace(others[-1], follows=True)))
    if name == START and part.label != "intro":
        return Sections((replace(part, start_s=0),))
    if name in _WINDOWS and part.label not in ("intro", "outro"):
        return Sections((replace(part, window=_WINDOWS[name]),))
    return _so_many(named)
