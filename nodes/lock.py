"""Holding on to one take while its timeline is edited."""

from collections.abc import Sequence

from comfy_api.latest import io

from ..errors import MusicLayoutError
from ..generation.redo import redo
from ..generation.revision import NothingToRedoError
from ..generation.take import Take
from ..generation.take_file import load_take
from ..layout import Layout
from ..models.interface import Model
from ..planning import Request
from .host import NodeProgress, notices
from .inputs import seed_input
from .outputs import as_audio
from .paths import file_stamp, input_file
from .redo import new_prompt_input, parts_input, sections_input, take_list_outputs
from .sockets import CATEGORY, LayoutSocket, ModelSocket, TakeSocket


class Lock(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLock",
            display_name="Lock Take",
            category=CATEGORY,
            description="Passes takes on. Once one is locked, edits of the layout rearrange it and keep its music.",
            is_input_list=True,
            inputs=[
                ModelSocket.Input("model"),
                TakeSocket.Input("takes", lazy=True, tooltip="They are not made while a take is locked."),
                LayoutSocket.Input("layout", tooltip="From Edit Layout."),
                io.String.Input("locked", default="", tooltip="A saved take, which Lock in Preview Takes fills in."),
                seed_input("Another seed gives another version of whatever is new."),
                sections_input(optional=True),
                parts_input(),
                new_prompt_input(),
            ],
            outputs=take_list_outputs(),
        )

    @classmethod
    def check_lazy_status(cls, takes: Sequence[Take | None], locked: list[str], **_: object) -> list[str]:
        return ["takes"] if None in takes and not locked[0].strip() else []

    @classmethod
    def fingerprint_inputs(cls, locked: list[str | None], **_: object) -> str:
        return file_stamp(locked[0])

    @classmethod
    def execute(
        cls,
        model: list[Model],
        takes: list[Take],
        layout: list[Layout],
        locked: list[str],
        seed: list[int],
        sections: Sequence[str] = ("",),
        parts: Sequence[str] = ("",),
        prompt: Sequence[str | Request] = ("",),
    ) -> io.NodeOutput:
        def edited(take: Take, layout: Layout) -> Take:
            try:
                return redo(
                    model[0],
                    take,
                    layout,
                    sections[0],
                    parts=parts[0],
                    prompt=prompt[0],
                    seed=seed[0],
                    progress=NodeProgress(),
                )[0]
            except NothingToRedoError:
                return take

        with notices() as text:
            if locked[0].strip():
                take = _locked_take(locked[0])
                takes = [edited(take, each) for each in layout]
        return io.NodeOutput(takes, [as_audio(take) for take in takes], ui={"text": text})


def _locked_take(name: str) -> Take:
    try:
        return load_take(input_file(name))
    except MusicLayoutError as error:
        raise MusicLayoutError(f"The locked take cannot be opened. {error} Press Unlock to make new music.") from error


NODES = [Lock]
