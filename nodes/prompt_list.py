"""The node that makes a graph run once for each song of a list."""

from typing import Any

from comfy_api.latest import io

from ..errors import MusicLayoutError
from ..files import read_text
from ..generation.settings import ComposeSettings, take_seeds
from ..generation.song_list import (
    Row,
    has_header,
    is_lyrics_file,
    parse_song_list,
    prompt_lines,
    read_song_list,
    whole_number,
    yes_or_no,
)
from ..generation.song_names import song_names
from ..planning import Planner, read_request
from .host import NodeProgress, notices
from .inputs import AUTO
from .paths import file_stamp, input_choices, input_file
from .sockets import CATEGORY

_NO_FILE = "none"
_OUTPUTS: dict[str, tuple[Any, object]] = {
    "prompt": (io.String, ""),
    "name": (io.String, ""),
    "seed": (io.Int, 0),
    "lyrics": (io.String, ""),
    **dict.fromkeys(("duration", "bpm", "key", "time_signature"), (io.String, AUTO)),
    **dict.fromkeys(("instruments", "banned_instruments", "sections", "events"), (io.String, "")),
    "loop": (io.Boolean, False),
    "language": (io.String, ComposeSettings.language),
}
"""Each is named as the input that it is for, with its type and its value for an empty cell."""
_OUTPUT_OF = {"time-signature": "time_signature", "without": "banned_instruments", "takes": "seed"}
_NOT_PLANNED = ("name", "seed", "loop", "language", "duration")


class PromptList(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutPrompts",
            display_name="Prompt List",
            category=CATEGORY,
            description="One prompt a line, or a table with a row for each song. The nodes after it run once for each.",
            hidden=[io.Hidden.prompt, io.Hidden.unique_id],
            inputs=[
                io.String.Input(
                    "prompts", multiline=True, placeholder="one prompt a line, or cells pasted with their header"
                ),
                io.Combo.Input(
                    "file",
                    options=[_NO_FILE, *input_choices((".csv", ".tsv"))],
                    optional=True,
                    tooltip="A list in ComfyUI's input folder, to use in place of the text.",
                ),
            ],
            outputs=[kind.Output(name, is_output_list=True) for name, (kind, _) in _OUTPUTS.items()],
        )

    @classmethod
    def validate_inputs(cls, file: str = _NO_FILE) -> bool:
        return True  # in place of the check against the list, whose message would not say what is wrong

    @classmethod
    def fingerprint_inputs(cls, prompts: str | None = None, file: str | None = _NO_FILE) -> list[str]:
        try:
            cells = [row.cells.get("lyrics", "") for row in _rows(prompts or "", file or _NO_FILE)]
        except MusicLayoutError:
            cells = []
        return [file_stamp(name) for name in (file, *filter(is_lyrics_file, cells))]

    @classmethod
    def execute(cls, prompts: str, file: str = _NO_FILE) -> io.NodeOutput:
        rows, progress = _rows(prompts, file), NodeProgress()
        songs, text = [], []
        for index, (row, name) in enumerate(zip(rows, song_names(rows), strict=True)):
            progress("checking the list", index, len(rows))
            try:
                songs += _takes(row, name)
            except MusicLayoutError as error:
                text.append(f"Row {row.number} is left out. {error}")
        if text and not songs:
            raise MusicLayoutError("\n".join(text))
        songs = songs or [_empty_song()]
        if unused := _unused_columns(rows, cls.hidden.prompt, cls.hidden.unique_id):
            text.append(f"These columns reached no node when the list was read: {', '.join(unused)}.")
        return io.NodeOutput(*([song[name] for song in songs] for name in _OUTPUTS), ui={"text": text})


def _rows(prompts: str, file: str) -> list[Row]:
    if file != _NO_FILE:
        return read_song_list(input_file(file))
    return parse_song_list(prompts) if has_header(prompts) else prompt_lines(prompts)


def _empty_song() -> dict[str, Any]:
    return {name: value for name, (_, value) in _OUTPUTS.items()}


def _takes(row: Row, name: str) -> list[dict[str, Any]]:
    """The outputs' values for each take. Takes that were made further on would be paired with other rows' names."""
    if row.problem or "prompt" not in row.cells:
        raise MusicLayoutError(row.problem or "It has no prompt.")
    cells = {_OUTPUT_OF.get(column, column): cell for column, cell in row.cells.items() if column != "takes"}
    song = {output: cells.get(output, value) for output, value in _empty_song().items()}
    song |= {"name": name, "loop": yes_or_no("loop", cells.get("loop", "no"))}
    if is_lyrics_file(song["lyrics"]):
        song["lyrics"] = read_text(input_file(song["lyrics"]))
    if len(row.cells) > 1:  # a prompt alone may be meant for Generate Codes, which does not plan
        planned = {output: value for output, value in song.items() if output not in _NOT_PLANNED}
        with notices(quietly=True):  # Plan Layout gives them
            Planner(read_request(duration_s=song["duration"], **planned))
    seed, n_takes = (
        whole_number(column, row.cells.get(column, usual)) for column, usual in (("seed", "0"), ("takes", "1"))
    )
    return [song | {"seed": each} for each in take_seeds(seed, n_takes)]


def _unused_columns(rows: list[Row], graph: dict[str, Any], own_id: str) -> list[str]:
    values = (value for node in graph.values() for value in node["inputs"].values())
    linked = {list(_OUTPUTS)[value[1]] for value in values if isinstance(value, list) and value[:1] == [own_id]}
    columns = dict.fromkeys(column for row in rows for column in row.cells)
    return [column for column in columns if _OUTPUT_OF.get(column, column) not in linked]


NODES = [PromptList]
