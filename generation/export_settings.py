"""What is asked of a finished file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..audio.metadata import TAGS, MarkedAudio
from ..errors import MusicLayoutError
from ..layout.errors import shown, unknown
from .settings import check_range

AUTO, KEEP = "auto", "keep"
DEFAULT_LUFS, LUFS_RANGE = -16.0, (-60, -5)
DEFAULT_DUCK_DB, MOST_DUCK_DB = 12.0, 60
SAMPLE_RATES = (44_100, 48_000)
_MOST_TAG_LENGTH = 10_000
_LOUDNESS = re.compile(r"[-\N{MINUS SIGN}\N{EN DASH}]? ?([0-9]{1,3}(?:[.,][0-9]{1,20})?) ?(?:lufs|lkfs)?")


def read_loudness(value: float | str) -> float | str:
    """AUTO, KEEP or LUFS. No loudness is above zero, so "14" can only mean -14."""
    text = str(value).strip().lower() or AUTO
    if text in (AUTO, KEEP):
        return text
    if not (match := _LOUDNESS.fullmatch(text)):
        raise MusicLayoutError(f"The loudness is {shown(value)}. Accepted: LUFS, such as -14, or {AUTO} or {KEEP}.")
    lufs = -float(match[1].replace(",", "."))
    check_range("The loudness in LUFS", lufs, *LUFS_RANGE)
    return lufs


def read_sample_rate(value: int | str | None) -> int | None:
    """Read 44100 or "44.1 kHz". AUTO gives None."""
    if (text := str(value or AUTO).lower().strip().rstrip("khz ")) == AUTO:
        return None
    if rate := next((rate for rate in SAMPLE_RATES if text in (str(rate), f"{rate / 1000:g}")), None):
        return rate
    raise MusicLayoutError(f"The sample rate is {shown(value)}. Accepted: 44100 or 48000.")


@dataclass(frozen=True)
class ExportSettings:
    lufs: float | str = AUTO  # of the whole file. AUTO is DEFAULT_LUFS for a take, and KEEP for other audio
    sample_rate: int | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    voice: MarkedAudio | str | Path | None = None  # the music is ducked where this is heard
    duck_at: str = ""  # and at these times or sections, such as "0:10-0:20, verse"
    duck_db: float = DEFAULT_DUCK_DB
    fps: float | str | None = None  # for frames and timecode in `duck_at`

    def __post_init__(self) -> None:
        object.__setattr__(self, "lufs", read_loudness(self.lufs))
        check_range("The ducking in dB", self.duck_db, 1, MOST_DUCK_DB)
        object.__setattr__(self, "sample_rate", read_sample_rate(self.sample_rate))
        for tag, text in self.tags.items():
            if tag not in TAGS:
                raise MusicLayoutError(unknown("tag", tag, list(TAGS)))
            if len(text) > _MOST_TAG_LENGTH or re.search("[\0\ud800-\udfff]", text):
                raise MusicLayoutError(f"The {tag} must be valid text of up to {_MOST_TAG_LENGTH} characters.")

    @property
    def may_change_sound(self) -> bool:
        return bool(self.lufs not in (AUTO, KEEP) or self.sample_rate or self.voice or self.duck_at.strip())
