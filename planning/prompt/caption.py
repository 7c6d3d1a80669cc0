"""The caption that a model gets: the prompt as it was written, less any word for what must not be heard."""

import re
from collections.abc import Collection

from .reader import Reading
from .words import LOOSE_NAMES

_GAP = "\0"
_LEAD_IN = (
    r"(?:\b(?:please|keep|leave|take|get|the|i'd|i|it's|it|rather|absolutely|there|should|be|do|that|has|is|with|and"
    r"|but|or)\b[ ]*)*"
)
_TAIL = (
    r"(?:[ ]*\b(?:of|in it|it|any kind|thanks|at|all|please|whatsoever|entirely|completely|allowed|needed|wanted)\b)*"
)


def caption_of(reading: Reading, banned: Collection[str]) -> str:
    characters = list(reading.prompt)
    spans = [(words[0].start, words[-1].end) for words in reading.unsaid]
    for match in reading.words.find(
        "(?: (?<= [WITH AND DET]) DET? [WORD QUIET LOUD]{1,2} (?= PLAYER (?! WORD)) )? PLAYER"
    ):
        player = match[0][-1]
        if player.text not in LOOSE_NAMES and all(set(choice) <= set(banned) for choice in player.value):
            spans.append((match[0][0].start, player.end))
    if not spans:
        return reading.prompt
    for start, end in spans:
        characters[start:end] = _GAP * (end - start)
    text = re.sub(rf"(?i){_GAP}+(?:[ ,]+(?:(?:and|or) )?{_GAP}+)*{_TAIL}", _GAP, "".join(characters))
    text = re.sub(rf"(?i)(?<=with ){_GAP}(?:,| and) ", "", text)  # "with drums and organ"
    text = re.sub(rf"(?i)[ -]?{_LEAD_IN}{_GAP}", _GAP, text)
    text = re.sub(
        rf"(?m)(?:[,|;:]| [-\u2013\u2014])[ ]*{_GAP}(?= *(?:[,|;.]|$))|(?:^|(?<=[.!])){_GAP}[,.;!]?", "", text
    )
    text = re.sub(rf"(?m)^ *[*-]? *{_GAP} *$\n?", "", text)
    return re.sub(rf" ?\({_GAP}\)|{_GAP}", "", text).strip(" ,;|\n")
