"""Editing a take and keeping its music."""

from collections.abc import Iterable

from comfy_api.latest import io

from ..generation.redo import redo
from ..generation.take import Take
from ..layout import Layout
from ..models.interface import Model
from ..planning import Request
from .host import NodeProgress, notices
from .inputs import ADVANCED, seed_input, takes_input
from .outputs import as_audio
from .sockets import CATEGORY, LayoutSocket, ModelSocket, RequestSocket, TakeSocket
from .spill import spilled


def sections_input(optional: bool = False) -> io.String.Input:
    tooltip = "These get new music: ids, labels or families, such as 's2, bridge'."
    return io.String.Input("sections", default="", optional=optional, tooltip=tooltip)


def parts_input() -> io.String.Input:
    tooltip = "Only these get new music, in the named sections or else in all: 'bass, melody'. It needs mini."
    return io.String.Input("parts", default="", optional=True, tooltip=tooltip)


def new_prompt_input() -> io.MultiType.Input:
    tooltip = "Another sound for the named sections, or else for the whole song. Empty keeps the take's own prompt."
    return io.MultiType.Input(io.String.Input("prompt", default=""), [RequestSocket], optional=True, tooltip=tooltip)


def take_list_outputs() -> list[io.Output]:
    return [TakeSocket.Output("take", is_output_list=True), io.Audio.Output("audio", is_output_list=True)]


def take_lists(takes: Iterable[Take], n_takes: int) -> list[list[object]]:
    """The values of `take_list_outputs`. Several takes wait on disk."""
    results = [spilled(each) if n_takes > 1 else (each, as_audio(each)) for each in takes]
    return list(map(list, zip(*results, strict=True)))


class Redo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutRedo",
            display_name="Redo Sections",
            category=CATEGORY,
            description="Rearranges or extends a take and keeps its music. Named sections or parts get new music.",
            inputs=[
                ModelSocket.Input("model"),
                TakeSocket.Input("take"),
                sections_input(),
                seed_input("Another seed gives another version of whatever is new."),
                takes_input(),
                LayoutSocket.Input("layout", optional=True, tooltip="The take's layout, edited."),
                parts_input(),
                new_prompt_input(),
                io.String.Input(
                    "append", default="", optional=True, tooltip="Sections to add, such as 'verse, bridge 4, chorus'."
                ),
                io.Float.Input(
                    "strength",
                    default=1,
                    min=0,
                    max=1,
                    step=0.05,
                    tooltip="Of a cover by ACE-Step: lower strays further.",
                    **ADVANCED,
                ),
            ],
            outputs=take_list_outputs(),
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        take: Take,
        sections: str,
        seed: int,
        takes: int,
        layout: Layout | None = None,
        parts: str = "",
        prompt: str | Request = "",
        append: str = "",
        strength: float = 1.0,
    ) -> io.NodeOutput:
        with notices() as text:
            redone = redo(
                model,
                take,
                layout,
                sections,
                parts=parts,
                prompt=prompt,
                append=append,
                strength=strength,
                seed=seed,
                takes=takes,
                progress=NodeProgress(),
            )
            values = take_lists(redone, takes)
        return io.NodeOutput(*values, ui={"text": text})


NODES = [Redo]
