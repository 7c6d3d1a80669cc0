"""`mini`'s entry in the registry."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..family import Family

if TYPE_CHECKING:
    from .model import MiniModel


def _holds(path: Path) -> bool:
    from .storage import LEXICON_FILE

    return (path / LEXICON_FILE).is_file()


def _model_type() -> type["MiniModel"]:
    from .model import MiniModel

    return MiniModel


def _load(name: str | Path, soundfont: str | Path | None = None, **_: Any) -> "MiniModel":
    from .storage import BUILT_IN_FOLDER

    font, path = Path(soundfont) if soundfont else None, Path(name).expanduser()
    if name in MINI.names:
        return _model_type()(str(name), BUILT_IN_FOLDER, name == "mini-base", font)
    return _model_type()(path.resolve().name, path, soundfont=font)


MINI = Family("mini", ("mini", "mini-base"), "a folder made by `musiclayout train mini`", _holds, _model_type, _load)
