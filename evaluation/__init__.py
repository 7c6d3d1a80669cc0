"""The papers' metrics and our own measures of adherence. They need the `evaluate` extra."""

from importlib.util import find_spec

from ..errors import MusicLayoutError

_NEEDED = ("librosa", "matplotlib", "mir_eval", "pyloudnorm", "skimage", "sklearn", "soxr", "transformers")

if _missing := [name for name in _NEEDED if find_spec(name) is None]:
    raise MusicLayoutError(
        f'Evaluation needs {", ".join(_missing)}. In the project\'s folder, run `pip install ".[evaluate]"`.'
    )
