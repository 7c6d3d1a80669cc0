"""Finding a model's family by its name or path. A new family is a folder, and an entry in FAMILIES."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MusicLayoutError
from .acestep.family import ACE_STEP
from .family import Family
from .mini.family import MINI

if TYPE_CHECKING:
    from .interface import Model

FAMILIES = [ACE_STEP, MINI]
MODEL_NAMES = tuple(name for family in FAMILIES for name in family.names)


def family_of(name: str | Path) -> Family:
    if named := next((family for family in FAMILIES if name in family.names), None):
        return named
    with suppress(OSError, RuntimeError):  # a name that is too long, or the home folder of nobody
        if name and (path := Path(name).expanduser()).exists():
            return _family_holding(path)
    raise MusicLayoutError(f"Unknown model {str(name)!r}. Accepted: {', '.join(MODEL_NAMES)}, or a path.")


def _family_holding(path: Path) -> Family:
    # ACE-Step comes last, since it also claims a folder that has one of its models somewhere below.
    if holding := next((family for family in reversed(FAMILIES) if family.holds(path)), None):
        return holding
    accepted = " ".join(f"For {family.title}: {family.files}." for family in FAMILIES)
    raise MusicLayoutError(f"{path} holds no model that MusicLayout knows. {accepted}")


def load_model(name: str | Path = "mini", **options: Any) -> "Model":
    """Load one of MODEL_NAMES, an ACE-Step checkpoint, or a folder made by `musiclayout train`.

    `mini-base` is `mini` with the LM that never saw a layout. `soundfont` is what `mini` plays through, alone or as
    ACE-Step's guide. The other options are those of `acestep.load_ace_step`.
    """
    family = family_of(name)
    for other in FAMILIES:
        if unused := [each for each in other.own_options if options.get(each) and each not in family.own_options]:
            raise MusicLayoutError(f"{name} cannot use {' or '.join(unused)}, which only {other.title} has.")
    return family.load(name, **options)
