"""Which of a prompt's lengths are the whole song's."""

import re

from ...layout.time import MAX_GENERATION_S
from ..constraints import Setting
from .clauses import Clock, clauses_of, with_moments
from .tokens import Phrase

OF_A_DETAIL = r"chord|phrase|progression|pattern|riff|motif|melody|reverb|delay|decay"
_ENDS = r"(?:^|song |track |it |that |and )(?:end|stop)s?$"
OF_THE_SUBJECT = "^ DET SECTION FILLER .* (?P<length> LENGTH)"  # "the intro is calm and lasts 10 seconds"
_BEFORE_ANOTHERS = r"(?:every|each|with|then|fad\w+(?: out| in)?(?: of| over)?)$"
_AFTER_ANOTHERS = rf"(?:of )?(?:fad|silence|pause|before|after|later)|{OF_A_DETAIL}"


def song_lengths(words: Phrase) -> dict[int, Setting]:
    """By their position in the prompt. The likeliest comes first: one that is called the length, or the earliest."""
    found = []
    for clause in clauses_of(with_moments(words, Clock([]))):
        heading = clause.heading.words if clause.heading else Phrase()
        for match in clause.words.find("[LENGTH CLOCK] | (?<= [EDGE LEAVES]) MOMENT | ^ MOMENT (?= EDGE) | ^ NUMBER"):
            (token,), before, after = match[0], match.before(3), match.after(2)
            is_called = bool(heading.of("LASTS") or before.of("LASTS") or re.match("long|total", after.text))
            rank = 0 if is_called else 1 if token.text.endswith(("minute", "second")) else 2  # "a two-minute song"
            if token.kind == "MOMENT":
                is_end = token.value.is_a_time and (re.search(_ENDS, before.text) or after.text.startswith("end"))
                size = (token.value.places[0].start_s, None) if is_end else None
            elif token.kind == "NUMBER":
                size = (token.value, None) if heading.of("LASTS") else None
            else:
                is_inside = clause.words.of("ENTERS", "LEAVES") or before.of("MOMENT") or heading.of("SECTION")
                is_anothers = re.search(_BEFORE_ANOTHERS, before.text) or re.match(_AFTER_ANOTHERS, after.text)
                is_a_sections = (is_inside and not is_called) or clause.words.first(OF_THE_SUBJECT)
                size = None if is_anothers or is_a_sections else token.value
            if size:
                setting = Setting("duration_s", size[0]) if size[1] is None else Setting("n_bars", size[1])
                found.append((rank + 3 * ((size[0] or 0) > MAX_GENERATION_S), token.start, setting))
    return {start: setting for _, start, setting in sorted(found)}
