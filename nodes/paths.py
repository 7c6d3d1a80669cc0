"""File names from a workflow, which may be a stranger's. They reach ComfyUI's input and output folders only."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import folder_paths

from ..errors import MusicLayoutError


def input_file(name: str) -> Path:
    """An existing file in the input folder, or in the output folder if the name ends in " [output]"."""
    relative, folder = folder_paths.annotated_filepath(name)
    if folder != folder_paths.get_output_directory():
        folder = folder_paths.get_input_directory()
    if not relative.strip():
        raise MusicLayoutError("No file is chosen. Upload one, or put it in ComfyUI's input folder.")
    path = _inside(Path(folder), relative)
    with suppress(OSError):  # a name too long for the file system
        if path.is_file():
            return path
    raise MusicLayoutError(f"There is no file {relative!r} in ComfyUI's {Path(folder).name} folder.")


def input_choices(suffixes: Collection[str]) -> list[str]:
    """The names for `input_file` of the files with these suffixes, such as ".wav": inputs first, then outputs."""
    inputs = _names_in(Path(folder_paths.get_input_directory()), suffixes)
    outputs = _names_in(Path(folder_paths.get_output_directory()), suffixes)
    return inputs + [f"{name} [output]" for name in outputs]


def file_stamp(name: str | None) -> str:
    """For `fingerprint_inputs`: changes when the file does. A linked name arrives as None."""
    try:
        status = input_file(name or "").stat()
    except MusicLayoutError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def output_series(prefix: str) -> tuple[Path, int]:
    """Where a prefix such as "songs/cue" leads in the output folder, and the first number that no file there has."""
    output = Path(folder_paths.get_output_directory())
    if _inside(output, prefix) == output.resolve():
        raise MusicLayoutError(f"The filename prefix {prefix!r} needs a name, such as 'audio/song'.")
    folder, stem, number, _, _ = folder_paths.get_save_image_path(prefix, str(output))
    return Path(folder, stem), number


def output_record(path: Path) -> dict[str, str]:
    """How the frontend and /view name a file in the output folder."""
    subfolder = path.parent.relative_to(folder_paths.get_output_directory())
    return {"filename": path.name, "subfolder": "/".join(subfolder.parts), "type": "output"}


def _inside(folder: Path, name: str) -> Path:
    # The name is judged before it is resolved too, because Windows connects to a network path to resolve it.
    path = Path(name)
    if not (path.anchor or ".." in path.parts or "\0" in name):
        resolved = (folder / path).resolve()
        if resolved.is_relative_to(folder.resolve()):
            return resolved
    raise MusicLayoutError(f"{name!r} is outside ComfyUI's {folder.name} folder. Give a name inside it.")


def _names_in(folder: Path, suffixes: Collection[str]) -> list[str]:
    files = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes and path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)
