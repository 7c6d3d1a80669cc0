"""Writing a plan with ACE-Step's LM: the metadata in its YAML, and the sections from an LM trained on layouts."""

from collections.abc import Callable, Sequence
from typing import Any

from ...layout import parse_key
from ..interface import Option, PlanField, PlanWriter, Text
from . import prompts
from .constrained_decoding import ConstrainedDecoder

_YAML_KEYS = {"bpm": "bpm", "duration": "duration", "key": "keyscale", "time_signature": "timesignature"}
_TONICS = tuple(letter + accidental for letter in "ABCDEFG" for accidental in ("", "#", "b", "♯", "♭"))


class AcePlanWriter:
    """`open_sections` is called with the chosen metadata when the first section is asked for."""

    def __init__(
        self, decoder: ConstrainedDecoder, text: Text, open_sections: Callable[[dict[PlanField, Any]], PlanWriter]
    ) -> None:
        self._decoder, self._text, self._open_sections = decoder, text, open_sections
        self._metadata: dict[PlanField, Any] = {}
        self._sections: PlanWriter | None = None
        decoder.write(*prompts.before_metadata(text))

    def choose(self, field: PlanField, options: Sequence[Option]) -> Option:
        if field not in _YAML_KEYS:
            if self._sections is None:
                self._decoder.write(*prompts.AFTER_METADATA)
                self._sections = self._open_sections(self._metadata)
            return self._sections.choose(field, options)

        # The YAML's keys are sorted, which puts these two among those that the planner asks for.
        if field == "duration":
            self._decoder.write(prompts.as_yaml(caption=self._text.caption))
        elif field == "time_signature":
            choose_language(self._decoder, self._text)
        spellings = [
            (option, [prompts.as_yaml(**{_YAML_KEYS[field]: value})])
            for option in options
            for value in _yaml_values(field, option, is_forced=len(options) == 1)
        ]
        self._metadata[field] = chosen = self._decoder.choose(spellings)
        return chosen


def choose_language(decoder: ConstrainedDecoder, text: Text) -> str:
    """Write the YAML's language. In training, "unknown" went with instrumentals, so a song never gets it."""
    is_open = text.language == prompts.NO_LANGUAGE and prompts.is_sung(text.lyrics)
    options = [each for each in prompts.LANGUAGES if each != prompts.NO_LANGUAGE] if is_open else [text.language]
    return decoder.choose([(each, [prompts.as_yaml(language=each)]) for each in options])


def _yaml_values(field: PlanField, option: Any, is_forced: bool) -> list[Any]:
    if field == "key":
        # The LM may think of B flat as A sharp, and should not be pushed to another key for that.
        key = parse_key(option)
        names = (f"{tonic} {'minor' if key.minor else 'major'}" for tonic in _TONICS)
        return [option] if is_forced else [name for name in names if parse_key(name) == key]
    if field == "time_signature":
        return [prompts.metre_of(option) or (None if is_forced else option)]
    return [prompts.whole_seconds(option) if field == "duration" else round(option)]
