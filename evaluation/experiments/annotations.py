"""MIDI files with their sections as people annotated them. docs/midi.md describes the folder."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ...errors import MusicLayoutError
from ...files import read_text


class Segmentation(BaseModel):
    boundaries: list[float] = Field(min_length=2)  # in seconds, with the start and the end
    labels: list[str]


class Annotation(BaseModel):
    source: str  # the collection that the piece is from
    downbeats: list[float]  # in seconds
    merged: Segmentation  # equal neighbours are one section


def read_annotations(folder: Path) -> list[tuple[Path, Annotation]]:
    """Each NAME.mid with the annotation in its NAME.json, by name."""
    paths = sorted(folder.glob("[!.]*.json"))
    if not paths:
        raise MusicLayoutError(f"{folder} has no annotation. Each NAME.mid needs its NAME.json.")
    return [(path.with_suffix(".mid"), _read_annotation(path)) for path in paths]


def _read_annotation(path: Path) -> Annotation:
    try:
        annotation = Annotation.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise MusicLayoutError(f"{path} is not an annotation: {cause}.") from error
    times_s = annotation.merged.boundaries
    if times_s[0] or times_s != sorted(set(times_s)) or len(annotation.merged.labels) != len(times_s) - 1:
        raise MusicLayoutError(f"{path} needs boundaries that rise from 0, and a label for each section between them.")
    return annotation
