"""The settings of each stage, and their limits. None means the model's own default."""

import hashlib
import math
from dataclasses import dataclass, field, fields

from ..errors import MusicLayoutError
from ..layout.errors import shown
from ..layout.time import MAX_GENERATION_S, MIN_GENERATION_S

MAX_TAKES = 64
MAX_SEED = 2**53 - 1  # the largest that a browser holds exactly
MAX_STEPS = 200
MAX_SCALE = 30


@dataclass(frozen=True)
class Steering:
    """How an LM that never saw a layout is made to follow one. An LM trained on layouts needs only `guide`."""

    tags: bool = True  # the layout becomes section tags in the lyrics stream
    captions: bool = True  # each section is written under a caption made from its roles
    reuse: bool = False  # a repeat starts from the codes of the section it repeats, which may land off the beat
    guide: bool = False  # mini plays the layout, and the codes are those of that audio


@dataclass(frozen=True)
class ComposeSettings:
    temperature: float | None = None
    top_p: float | None = None
    lm_guidance: float | None = None
    language: str = "unknown"  # of the lyrics. A model that sings works out an unknown one
    loop: bool = False
    steering: Steering = field(default_factory=Steering)

    def __post_init__(self) -> None:
        for name, lowest, highest in (("temperature", 0.01, 2), ("top_p", 0.01, 1), ("lm_guidance", 0, MAX_SCALE)):
            if (value := getattr(self, name)) is not None:
                check_range(name, value, lowest, highest)


@dataclass(frozen=True)
class RenderSettings:
    guidance: tuple[float, float, float] | None = None  # codes, lyrics, caption
    steps: int | None = None
    shift: float | None = None
    seed: int = 0  # mixed with each take's own, so that takes never share their noise
    strength: float = 1.0  # of a cover: the share of the steps that follow the codes. The rest have only the words
    conform: bool = True  # correct the take's timing afterwards, unless the model keeps time by construction

    def __post_init__(self) -> None:
        check_range("seed", self.seed, 0, MAX_SEED)
        check_range("strength", self.strength, 0, 1)
        if self.guidance is not None:
            if len(self.guidance) != 3:
                raise MusicLayoutError(f"Guidance needs three scales, codes, lyrics and caption, not {self.guidance}.")
            for name, scale in zip(("codes", "lyrics", "caption"), self.guidance, strict=True):
                check_range(f"{name} guidance", scale, 0, MAX_SCALE)
        if self.steps is not None:
            check_range("steps", self.steps, 1, MAX_STEPS)
        if self.shift is not None:
            check_range("shift", self.shift, 0.1, 10)


@dataclass(frozen=True)
class SettledRenderSettings(RenderSettings):
    """With the model's defaults filled in. `field()` takes away the inherited None."""

    guidance: tuple[float, float, float] = field()
    steps: int = field()
    shift: float = field()


def parse_steering(text: str) -> Steering:
    steps = [field.name for field in fields(Steering)]
    chosen = set(text.lower().replace(",", " ").split()) - {"none"}
    if unknown := chosen - set(steps):
        raise MusicLayoutError(f"Unknown steering step {unknown.pop()!r}. Accepted: none, {', '.join(steps)}.")
    return Steering(**{step: step in chosen for step in steps})


def parse_guidance(text: str) -> tuple[float, float, float]:
    try:
        codes, lyrics, caption = map(float, text.strip().strip("()[]").replace(",", " ").split())
    except ValueError as error:
        raise MusicLayoutError(
            f"Guidance {shown(text.strip())} is not three numbers. Accepted: CODES,LYRICS,CAPTION, such as 1,2,1."
        ) from error
    return codes, lyrics, caption


def parse_sweep(text: str) -> list[tuple[float, float, float]]:
    """Sets of guidance scales, with semicolons or line breaks between them."""
    entries = [entry for entry in text.replace("\n", ";").split(";") if entry.strip()]
    check_range("The number of sets of scales in the sweep", len(entries), 0, MAX_TAKES)
    return list(map(parse_guidance, entries))


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not (lowest <= value <= highest and math.isfinite(value)):
        raise MusicLayoutError(f"{name} is {value}. Accepted: {lowest} to {highest}.")


def check_duration(duration_s: float) -> None:
    check_range("The layout's length in seconds", duration_s, MIN_GENERATION_S, MAX_GENERATION_S)


def derive_seed(*parts: object) -> int:
    """A seed of 32 bits, which is all that torch's CPU generator reads."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4], "big")


def take_seeds(seed: int, n_takes: int) -> list[int]:
    """The first take has `seed` itself. The others differ from it only above the 32 bits that planning reads.

    So any of them, used alone, gives the batch's plan again as well as its own take.
    """
    check_range("seed", seed, 0, MAX_SEED)
    check_range("takes", n_takes, 1, MAX_TAKES)
    return [(seed + index * 2**32) % (MAX_SEED + 1) for index in range(n_takes)]
