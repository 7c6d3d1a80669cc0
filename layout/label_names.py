"""What people call the section labels, in lyrics and in markers."""

import re
from itertools import pairwise

from .vocabulary import LABELS

TAG_NAMES = {label: label for label in LABELS} | {
    name: label
    for label, names in {
        "intro": "introduction 前奏 イントロ вступление",
        "verse": "rap strophe couplet verso estrofa strofa vers zwrotka куплет 主歌 aメロ 벌스",
        "prechorus": "prehook prerefrain precoro preestribillo bメロ",
        "chorus": "refrain drop climax refren coro estribillo refrão ritornello припев 副歌 サビ 후렴",
        "bridge": "middle middleeight pont puente ponte бридж 桥段 cメロ",
        "breakdown": "break",
        "outro": "coda ending fadeout 尾奏 アウトロ",
        "transition": "interlude instrumental inst instr 间奏 間奏",
        "hook": "postchorus",
        "build": "buildup",
    }.items()
    for name in names.split()
}
TIMES = re.compile(r"\b(?:[x\u00d7] ?([2-9])|([2-9]) ?x)\b|\u00d7([2-9])")


def label_in(tag: str, whole: bool) -> str | None:
    """The label that a tag names. Unless it must be the `whole` tag, other words may stand by: "Guitar Solo"."""
    words = re.findall(r"[^\W\d_]+", TIMES.sub(" ", re.split(r":| - ", tag)[0].lower()))
    if whole:
        words = [word for word in words if word not in ("repeat", "final", "last", "i", "ii", "iii", "one", "two")]
        name = "".join(words)
        # Without brackets, only words that are hardly ever a sung line count as a tag.
        return TAG_NAMES.get(name) if name in (*LABELS, "refrain", "postchorus", "interlude") else None
    names = [*map("".join, pairwise(words)), *words]
    labels = [TAG_NAMES[name] for name in names if name in TAG_NAMES]
    return min(labels, key=lambda label: label == "transition", default=None)  # "Instrumental Intro" is an intro
