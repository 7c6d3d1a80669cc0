"""What a tag in the lyrics is: a section's heading or a direction, and what it asks of its section."""

import re
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from ...layout import LABELS
from ...layout.label_names import TAG_NAMES, TIMES
from ..constraints import Cue, Part, Place, Sections, Wish
from .reader import Reading
from .words import tokenize

_NAMES = TAG_NAMES | {"theme": "verse", "maintheme": "verse"}
_HERE = Place("here")
_HEAD = re.compile(r"(.*?)(?:\s*(?:[:\uff1a|,(\uff08/\u2013\u2014]|\s-|-\s|-(?=short|medium|long)|(?=\d+:\d\d))(.*))?")
_NUMBERING = re.compile(r"repeat|final|last|first|second|third|st|nd|rd|th|i{1,3}|iv|one|two|three|[a-d]|part|section")
_VERB = re.compile(r"(?:fade|end|die|stop|continue|ring|return|play|cut|build|drop)s|out|away|in")
_SONG_LABELS = ("intro", "verse", "prechorus", "chorus", "bridge", "outro", "hook")
_DELIVERY = (
    r"instrumental|whisper\w*|spoken|softly|quietly|loudly|slowly|fad(?:e|es|ing)|harmon(?:y|ies)|falsetto|ad.?libs?"
    r"|vocals?|humm\w+|laugh(?:s|ter|ing)|sighs?|pause|tempo|sounds|riff|chords?|(?:fe)?male|duet|crescendo|music"
)
_PERSONAL = r"i|me|my|you|your|we|us|our|it|he|she|they|the|oh|yeah"
_MAX_READ = 2000  # characters of one section's directions


class Heading(NamedTuple):
    label: str
    detail: str  # all that it says besides the label
    is_plain: bool  # it can be nothing but a heading: "Verse 2", "Chorus - soaring", and not "bass drop"
    is_drop: bool

    @property
    def is_of_a_song(self) -> bool:
        return self.label in _SONG_LABELS and not self.is_drop


def heading_in(tag: str) -> Heading | None:
    """None for a direction, even one with a section's name in it: "drums drop out", "Instrumental dies away"."""
    head, rest = _HEAD.fullmatch(TIMES.sub("", tag).strip()).groups(default="")  # type: ignore[union-attr]
    words = [word for word in re.findall(r"[^\W\d_]+", head) if not _NUMBERING.fullmatch(word.lower())]
    names = [word.lower() for word in words]
    spans = [(at, at + n) for n in (2, 1) for at in range(len(names) - n + 1) if "".join(names[at : at + n]) in _NAMES]
    if not spans:
        near = get_close_matches("".join(names), LABELS, 1, 0.8) if 0 < len(names) < 3 else []
        return Heading(near[0], rest.strip(" )\uff09"), True, False) if near else None
    first, last = min(spans, key=lambda span: _weakness("".join(names[slice(*span)])))
    name, others = "".join(names[first:last]), words[:first] + words[last:]
    if (last < len(names) and _VERB.fullmatch(names[last])) or (name in ("fadeout", "ending") and others):
        return None
    label = _NAMES[name]
    if label in ("breakdown", "transition") and (name != label or not others):
        label = "solo" if re.search(r"(?i)\bsolo\b\W*$", rest) else "transition" if "instrumental" in names else label
    detail = ", ".join(filter(None, [" ".join(others), rest.strip(" )\uff09")]))
    is_drop = label == "chorus" and (name in ("drop", "climax") or bool(re.search(r"(?i)\bdrop\W*$", detail)))
    return Heading(label, detail, not others or (first == 0 and label in _SONG_LABELS and not is_drop), is_drop)


def _weakness(name: str) -> int:
    """ "Instrumental Intro" is an intro, and "Rap Bridge" a bridge."""
    return 2 if _NAMES[name] == "transition" else name in ("rap", "break", "middle", "fadeout")


def is_direction(aside: str) -> bool:
    """Whether words in round brackets are about the music, and not a backing vocal."""
    is_musical = re.search(rf"(?i)\b(?:{_DELIVERY})\b", aside) or names_an_instrument(aside)
    return bool(is_musical) and not re.search(rf"(?i)\b(?:{_PERSONAL})\b", aside)


def names_an_instrument(text: str) -> bool:
    return any(token.text not in ("vocal", "voice", "singer") for token in tokenize(text[:_MAX_READ]).of("PLAYER"))


def directed(part: Part, directions: str) -> tuple[Part, list[Wish]]:
    """The part with the time, size, players and prompt of its directions, and their wishes for other times."""
    head, tail = directions[:_MAX_READ], directions[_MAX_READ:]
    for match in reversed(list(tokenize(head).find("(?<! PREP) (?: CLOCK (?: [DASH TO]? CLOCK)? | LENGTH)"))):
        (time_s, n_bars), *end = (token.value for token in match[0].of("CLOCK", "LENGTH"))
        if match[0].of("LENGTH") or (part.label == "intro" and time_s and not end):
            part = replace(part, length_s=time_s, n_bars=n_bars)
        else:
            part = replace(part, start_s=time_s, length_s=end[0][0] - time_s if end and end[0][0] > time_s else None)
        head = head[: match[0][0].start] + head[match[0][-1].end :]
    prompt = re.sub(r"(?:\s*[,()]\s*){2,}", ", ", head + tail).strip(" ,-:|@")
    cues, others = [], []
    for wish in Reading(prompt[:_MAX_READ], [], _HERE).wishes:
        match wish.constraint:
            case Cue(places=places) if places and not places[0].name:
                others.append(wish)
            case Cue(action=action, players=players, places=places) if places and action not in ("enters", "leaves"):
                cues.append(Cue(action, players))
            case Sections(parts=parts) if parts[0].instrument:
                cues.append(Cue("plays", (parts[0].instrument,)))
    return replace(part, prompt=prompt, cues=tuple(dict.fromkeys(cues))), others
