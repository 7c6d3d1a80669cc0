"""Which of a clause's players, sections and settings it wants, and which it is against."""

import re
from dataclasses import dataclass, field

from .clauses import Clause
from .tokens import Match, Phrase, Token
from .words import LOOSE_NAMES

_SUBJECTS = ("PLAYER", "SECTION", "SETTING")
_BETWEEN = "[DET FILLER ENTERS TO WITH PREP ALWAYS]{0,5}"
_ITEM = "(?: [WORD QUIET LOUD SIZE]{0,3} [PLAYER SECTION SETTING]{1,3} WORD? | [WORD QUIET LOUD SIZE]{1,3} )"
# "No drums, bass or guitar" bans all three. In "no drums, piano and strings" the comma starts a new thought.
_NEGATED = (
    f"NO (?: FILLER* (?P<article> DET) )? {_BETWEEN} {_ITEM}"
    f"(?: (?: COMMA? OR | COMMA (?= .* OR) ) [DET FILLER]? {_ITEM}"
    f"| AND (?(article) DET?) FILLER? (?= [PLAYER SECTION]) {_ITEM} )*"
)
_NEGATED_AFTER = (
    "PLAYER (?: (?: COMMA | COMMA? [AND OR]) DET? PLAYER)* [FILLER COLON ALWAYS]{0,3} DET?"
    "(?: OUT | NO (?: FILLER (?! [QUIET LOUD]) | ENTERS | (?= COMMA | MOMENT | $)) )"
)
_OPENS_A_LIST = f"(?P<no> NO) {_BETWEEN} {_ITEM} (?P<more> (?: COMMA {_ITEM})+ COMMA? AND {_ITEM})? COMMA? $"
_BANS_A_LIST = r"avoid|exclu|omit|without|free|devoid|remov|leave out|\w+n'?t|not|never"
_DETAILS = r"fill|roll|riff|chord|melod|stab|hit|run|arpeggio|loop|line|note|swell|sample|chop|effect"
_KIT_PIECES = ("snare", "snare drum", "hi hat", "hihat", "cymbal", "kick", "kick drum", "bass drum", "808")
_COMMON = "drums|percussion|bass|guitar|synth|piano|strings|voice"
_REFERS_BACK = r"\b(?:that|those|them|it|either|both|any|here|this time|without)$"
_COMPLAINT = (
    r" (?:suck|ruin|spoil|annoy|bother|clash|distract|fight|irritat|scar[ei]|overdone|overused|can (?:go|stay|sit|take)"
    r"|(?:day|night) off|get(?:s|ting)? in)"
)
_SOMEONE = r"\b(?:i|we|he|she|they|client|director|nobody|everyone)\b"
_APPROVAL = r"\b(?:play|love|like|want|need|prefer|enjoy|nice|great|good|cool|perfect|fine|must|after|looking|enough)"
_ASKING_VERBS = r"can|could|may|let|make|love|highlight|give|as|into|under|\w+(?:ing|ed|s|ly)"


@dataclass
class Stance:
    wanted: Phrase = field(default_factory=Phrase)
    negated: Phrase = field(default_factory=Phrase)
    doubtful: Phrase = field(default_factory=Phrase)  # neither wanted nor banned, as in "no heavy drums"
    unsaid: list[Phrase] = field(default_factory=list)  # the words that are against them
    is_alone: bool = False


def stance_of(clause: Clause) -> Stance:
    stance = Stance()
    # Two negations cancel: "don't forget the drums", "the drums never stop".
    twice = {token for match in clause.words.find(f"NO {_BETWEEN} (?: NO | LEAVES | PLAYER OUT)") for token in match[0]}
    if re.search(r"(?:n'?t|\bnot|never)(?: \w+){1,4} without", clause.words.text):  # "it is not ska without horns"
        twice.update(clause.words.of("NO"))
    words = Phrase(token for token in clause.words if token not in twice or token.kind == "PLAYER")
    scopes = [match[0] for pattern in (_NEGATED, _NEGATED_AFTER) for match in words.find(pattern)]
    stance.unsaid = [scope for scope in _banned_list(clause) or scopes if scope.of(*_SUBJECTS)]
    if not stance.unsaid and is_taken_back(clause.following):
        players = Phrase(token for token in words.of("PLAYER") if token.text not in LOOSE_NAMES)
        is_plural = re.search("either|both|them|those|any", clause.following.text) and not words.of("WITH")
        stance.unsaid = [Phrase([token]) for token in (players if is_plural else players[-1:])]
    if words.of("SAME") and any(each.words.of("NO", "OUT") for each in clause.earlier):
        stance.unsaid = [words]
    for scope in stance.unsaid:
        for match in scope.find("PLAYER (?! [PLAYER SECTION]) | [SECTION SETTING]"):
            (stance.doubtful if _is_partial(match, words) else stance.negated).append(match[0][0])
    settled = {token for scope in stance.unsaid for token in scope}
    doubted = _doubted(Phrase(token for token in words if token not in settled))
    settled |= _in_an_opinion(words) - doubted
    for token in words.of(*_SUBJECTS):
        if token not in settled:
            (stance.doubtful if token in doubted else stance.wanted).append(token)
    if doubted:
        stance.unsaid.append(words)
    stance.is_alone = bool(
        words.first("ONLY [DET WITH PREP FILLER]{0,2} [WORD QUIET LOUD]{0,2} PLAYER | PLAYER ONLY | UNACCOMPANIED")
        or re.search(r"(?:just|only) (?:an? |one )?(?:guy|girl|man|woman|me) (?:with|and)", words.text)
    )
    return stance


def is_taken_back(following: Phrase) -> bool:
    """ "... so none of that", "... so let's do without"."""
    is_negation = following.first("^ BUT? [FILLER DET WORD]{0,4} [NO OUT] [FILLER WORD]{0,3} COMMA? $")
    return bool(is_negation and re.search(_REFERS_BACK, following.text.rstrip(" ,")))


def _is_partial(match: Match, words: Phrase) -> bool:
    """Whether only one kind of something common is negated: "no heavy drums", "no hi-hats", "no rap verse"."""
    (token,), before = match[0], match.before(3)
    # "The cheesy guitar" is no kind of guitar, but an opinion of it.
    is_definite = re.search(r"\b(?:the|that|those)\b", before.text)
    is_a_kind = before.first("[WORD QUIET LOUD SIZE PLAYER] $") and not is_definite
    if token.kind != "PLAYER":
        return bool(is_a_kind) and token.kind == "SECTION" and token.value.part.name == "verse"
    is_a_piece = token.text in _KIT_PIECES and not (token.text.startswith("kick") and words.of("MOMENT"))
    is_common = re.search(_COMMON, " ".join(token.value[0]))
    return bool(is_a_piece or (is_common and (is_a_kind or re.match(_DETAILS, match.after(1).text))))


def _banned_list(clause: Clause) -> list[Phrase]:
    """What stands after "Exclude:", or in a list after "avoid"."""
    words = clause.words
    if clause.heading and clause.heading.is_a_ban and not words.of("MOMENT", "WITH", "SETTING", "ONLY"):
        return [words]
    for each in (clause, *reversed(clause.earlier)):
        opening = each.words.first(_OPENS_A_LIST)
        if opening and re.match(_BANS_A_LIST, opening["no"].text):
            if each is clause:
                return [opening[0]] if opening["more"] else []
            return [words] if each.words.first("^ FILLER* NO") and opening["no"].text != "without" else []
        if not each.words.first("^ DET? PLAYER COMMA? $"):
            break
    return []


def _in_an_opinion(words: Phrase) -> set[Token]:
    """ "The drums are ..." and "we ... drums" may go on in any way, so they ask for nothing."""
    found = [match[0] for match in words.find("PLAYER FILLER+ WORD+ COMMA? $")]
    if re.search(_SOMEONE, words.text) and not words.of("WITH", "MOMENT", "ONLY"):
        found += [match[0] for match in words.find("WORD [DET FILLER]{0,2} PLAYER")]
    return {token for each in found for token in each.of("PLAYER") if not re.search(_APPROVAL, words.text)}


def _doubted(words: Phrase) -> set[Token]:
    """Players of whom something is said that is not understood, and may be against them."""
    doubted = Phrase()
    for match in words.find("(?= (?P<no> [NO HEDGE]) (?P<rest> (?: (?! AND DET) [^ WITH MOMENT ONLY] ){0,8}) )"):
        is_verbal = re.search("n'?t$|not|never|less|too|optional", match["no"].text)
        is_predicate = is_verbal or match.before(2).first("FILLER DET? $")
        doubted += [*match["rest"], *(match.before(4) if is_predicate else ())]
    for match in words.find("^ [AND BUT FILLER]* (?P<verb> WORD) [FILLER PREP OUT WITH]? (?P<the> DET) PLAYER .*"):
        is_asked = re.fullmatch(_ASKING_VERBS, match["verb"].text) or match[0].of("ENTERS", "LEAVES", "MOMENT")
        if match["the"].text == "the" and not is_asked:  # "spare me the drums"
            doubted += match[0]
    for match in words.find("PLAYER (?: [AND OR] [FILLER WORD]{0,2} PLAYER?)* [FILLER WORD DET OUT]{1,5}"):
        if re.search(_COMPLAINT, match[0].text):
            doubted += match[0]
    return set(doubted.of("PLAYER"))
