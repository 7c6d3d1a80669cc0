"""A layout-tuned LM writing the paper's `<layout>` block, within the choices that the planner leaves it.

The block says some things that a Layout derives: the list of families, texture, change and family role. The LM writes
those as it likes, within the grammar, so that it reads what it was trained on; they are not passed on.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...layout import CHANGES, FAMILY_ROLES, TEXTURES
from ..interface import Option, PlanField
from .constrained_decoding import ConstrainedDecoder
from .vocabulary import Vocabulary

MAX_LISTED_SECTIONS = 32


class LayoutWriter:
    def __init__(self, decoder: ConstrainedDecoder, vocabulary: Vocabulary) -> None:
        self._decoder, self._vocabulary = decoder, vocabulary
        self._n_sections = 0
        self._start_s = 0
        self._last_field: PlanField | None = None
        self._write("<layout>\n<families>\n")
        self._list_families()
        self._write("\n<segments>\n")

    def choose(self, field: PlanField, options: Sequence[Option]) -> Option:
        writers: dict[PlanField, Callable[[Any], Any]] = {
            "end": self._end,
            "label": self._label,
            "family": self._family,
            "variation": self._variation,
            "role": self._role,
        }
        chosen = writers[field](options)
        self._last_field = field
        return chosen

    def _end(self, options: Sequence[float]) -> float:
        def whole(seconds: float) -> int:
            return max(int(seconds + 0.5), self._start_s + 1)

        self._write(f"<seg> id=s{self._n_sections} time={self._start_s}-")
        end_s = self._choose((seconds, f"{whole(seconds)} label=") for seconds in options)
        self._n_sections, self._start_s = self._n_sections + 1, whole(end_s)
        return end_s

    def _label(self, options: Sequence[str]) -> str:
        label = self._word(options, " texture=")
        self._word(TEXTURES, " change=")
        self._word(CHANGES, " fam=fam_")
        return label

    def _family(self, options: Sequence[int]) -> int:
        family = self._word(options, " fam_role=")
        self._word(FAMILY_ROLES, " variation=")
        return family

    def _variation(self, options: Sequence[str]) -> str:
        variation = self._word(options, " repeat=")
        self._write("false <roles>" if variation == "unique" else "true <roles>")
        return variation

    def _role(self, options: Sequence[Any]) -> Any:
        if self._last_field == "family":  # a family's first member is "same" if the family is to return
            self._variation(("unique", "same"))
        separator = " | " if self._last_field == "role" else " "
        return self._choose((role, f"{separator}{role}" if role else " </roles> </seg>\n") for role in options)

    def _list_families(self) -> None:
        unlisted = list(range(MAX_LISTED_SECTIONS))
        family = 0
        while self._choose([*[(True, "<fam>")] * bool(unlisted), *[(False, "</families>")] * (family > 0)]):
            self._write(f" id=fam_{family} members=")
            members: list[int] = []
            candidates = unlisted[:1]  # families are numbered in order of first use
            while candidates:
                last = [((index, True), f"s{index} count=") for index in candidates]
                earlier = [((index, False), f"s{index},") for index in candidates if index < unlisted[-1]]
                member, is_last = self._choose(last + earlier)
                members.append(member)
                unlisted.remove(member)
                candidates = [] if is_last else [index for index in unlisted if index > member]
            is_adjacent = members[-1] - members[0] == len(members) - 1
            self._write(f"{len(members)} adj={str(is_adjacent).lower()} </fam>\n")
            family += 1

    def _word(self, options: Sequence[Option], then: str) -> Option:
        return self._choose((option, f"{option}{then}") for option in options)

    def _choose(self, spellings: Iterable[tuple[Option, str]]) -> Option:
        return self._decoder.choose([(value, self._vocabulary.layout_pieces(text)) for value, text in spellings])

    def _write(self, text: str) -> None:
        self._decoder.write(*self._vocabulary.layout_pieces(text))
