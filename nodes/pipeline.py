"""The stages of generation: plan, codes, render and redo."""

from comfy_api.latest import io

from ..generation.compose import compose
from ..generation.redo import redo
from ..generation.render import render
from ..generation.settings import (
    MAX_SCALE,
    MAX_STEPS,
    ComposeSettings,
    RenderSettings,
    Steering,
    parse_sweep,
)
from ..generation.take import Codes, Take
from ..layout import KEYS, MAX_BPM, Layout
from ..layout.retiming import TIME_SIGNATURES
from ..layout.time import MAX_GENERATION_S
from ..models.interface import Model
from ..planning import Planner, Request, read_request, understood
from .host import NodeProgress, notices
from .inputs import ADVANCED, prompt_input, seed_input, takes_input
from .outputs import as_audio
from .sockets import CATEGORY, CodesSocket, LayoutSocket, ModelSocket, RequestSocket, TakeSocket

_AUTO = "auto"
_STREAMS = {
    "codes": "the notes that the LM wrote",
    "lyrics": "the section tags and the lyrics",
    "caption": "the prompt",
}


class Plan(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def names(name: str, example: str) -> io.String.Input:
            return io.String.Input(name, default="", tooltip=f"Separated by commas, such as: {example}", **ADVANCED)

        return io.Schema(
            node_id="MusicLayoutPlan",
            display_name="Plan Layout",
            category=CATEGORY,
            description="Turns a prompt into timed sections, repeats and instruments.",
            inputs=[
                ModelSocket.Input("model"),
                prompt_input('What it says outright is obeyed: "90 seconds", "no drums", "drop at 0:42".'),
                seed_input("Another seed gives another plan."),
                io.Float.Input(
                    "duration",
                    default=0,
                    min=0,
                    max=MAX_GENERATION_S,
                    step=0.1,
                    optional=True,
                    tooltip="Seconds; 0 leaves it open.",
                ),
                io.Float.Input(
                    "bpm", default=0, min=0, max=MAX_BPM, step=0.1, optional=True, tooltip="0 leaves it open."
                ),
                io.Combo.Input("key", options=[_AUTO, *KEYS], optional=True),
                io.Combo.Input("time_signature", options=[_AUTO, *TIME_SIGNATURES], optional=True),
                io.String.Input(
                    "lyrics",
                    default="",
                    multiline=True,
                    optional=True,
                    placeholder="lyrics (optional)",
                    tooltip="[Verse] and [Chorus] tags, or else paragraphs, fix the sung sections.",
                ),
                names("instruments", "piano, cello"),
                names("banned_instruments", "drums"),
                names("sections", "guitar solo, breakdown"),
                names("events", "drop at 0:42, no drums until the chorus"),
            ],
            outputs=[
                LayoutSocket.Output("layout"),
                RequestSocket.Output("prompt", tooltip="The prompt as it was read. Connect it to Generate Codes."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        prompt: str,
        seed: int,
        duration: float = 0,
        bpm: float = 0,
        key: str = _AUTO,
        time_signature: str = _AUTO,
        **typed: str,
    ) -> io.NodeOutput:
        with notices() as text:
            request = read_request(
                prompt, duration_s=duration or None, bpm=bpm or None, key=key, time_signature=time_signature, **typed
            )
            planner = Planner(request)
            layout = planner.plan(model, seed, NodeProgress())
        return io.NodeOutput(layout, planner.request, ui={"text": [understood(planner.request), *text]})


class GenerateCodes(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def step(name: str, tooltip: str) -> io.Boolean.Input:
            return io.Boolean.Input(f"steer_{name}", default=getattr(Steering, name), tooltip=tooltip, **ADVANCED)

        return io.Schema(
            node_id="MusicLayoutCodes",
            display_name="Generate Codes",
            category=CATEGORY,
            description="The language model writes the music of a layout, for all takes in one batch.",
            inputs=[
                ModelSocket.Input("model"),
                LayoutSocket.Input("layout"),
                io.MultiType.Input(
                    prompt_input("Genre, mood and sound: connect Plan Layout's prompt, or type one."), [RequestSocket]
                ),
                seed_input("Another seed gives other melodies and harmony."),
                takes_input(),
                io.Boolean.Input("loop", default=False, optional=True, tooltip="Whole bars that join end to start."),
                io.String.Input("language", default="unknown", tooltip="Of the lyrics: en, zh, ja, ...", **ADVANCED),
                io.Float.Input(
                    "temperature", default=ComposeSettings.temperature, min=0.01, max=2, step=0.01, **ADVANCED
                ),
                io.Float.Input("top_p", default=ComposeSettings.top_p, min=0.01, max=1, step=0.01, **ADVANCED),
                io.Float.Input(
                    "lm_guidance",
                    default=-1,
                    min=-1,
                    max=MAX_SCALE,
                    step=0.1,
                    tooltip="-1: the model's own.",
                    **ADVANCED,
                ),
                step("tags", "Give the layout to the model as section tags."),
                step("captions", "Write each section under a caption made from its roles."),
                step("reuse", "Start each repeat from the codes of the section that it repeats."),
                step("guide", "Let mini play the layout, and have ACE-Step cover that."),
            ],
            outputs=[CodesSocket.Output("codes", is_output_list=True)],
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        layout: Layout,
        prompt: str | Request,
        seed: int,
        takes: int,
        loop: bool = False,
        language: str = ComposeSettings.language,
        temperature: float = ComposeSettings.temperature,
        top_p: float = ComposeSettings.top_p,
        lm_guidance: float = -1,
        **steps: bool,
    ) -> io.NodeOutput:
        steering = Steering(**{name.removeprefix("steer_"): on for name, on in steps.items()})
        settings = ComposeSettings(
            temperature, top_p, None if lm_guidance < 0 else lm_guidance, language, loop, steering
        )
        with notices() as text:
            codes = compose(model, prompt, layout, seed=seed, takes=takes, settings=settings, progress=NodeProgress())
        return io.NodeOutput(codes, ui={"text": text})


class Render(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        scales = [
            io.Float.Input(
                f"{name}_guidance",
                default=-1,
                min=-1,
                max=MAX_SCALE,
                step=0.1,
                tooltip=f"How strongly to follow {what}. 1 is unguided; -1 is the model's own setting.",
            )
            for name, what in _STREAMS.items()
        ]
        return io.Schema(
            node_id="MusicLayoutRender",
            display_name="Render Music",
            category=CATEGORY,
            description="The DiT turns codes into audio, with 4-way guidance. Changing it never reruns the LM.",
            inputs=[
                ModelSocket.Input("model"),
                CodesSocket.Input("codes"),
                *scales,
                seed_input("Another seed gives another performance of the same codes."),
                io.Int.Input("steps", default=0, min=0, max=MAX_STEPS, tooltip="0: the model's own.", **ADVANCED),
                io.Float.Input("shift", default=0, min=0, max=10, step=0.1, tooltip="0: the model's own.", **ADVANCED),
                io.String.Input(
                    "sweep",
                    default="",
                    optional=True,
                    tooltip="Renders each take once for each set of scales, in place of the three above: 1,7,7; 2,7,7",
                ),
                io.Audio.Input("reference_audio", optional=True, tooltip="ACE-Step takes its timbre from this."),
            ],
            outputs=[TakeSocket.Output("take", is_output_list=True), io.Audio.Output("audio", is_output_list=True)],
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        codes: Codes,
        seed: int,
        steps: int = 0,
        shift: float = 0,
        sweep: str = "",
        reference_audio: dict | None = None,
        **scales: float,
    ) -> io.NodeOutput:
        asked = [scales[f"{name}_guidance"] for name in _STREAMS]
        a, b, c = (own if scale < 0 else scale for scale, own in zip(asked, model.defaults.guidance, strict=True))
        guidances = parse_sweep(sweep) or [(a, b, c)]
        settings = [RenderSettings(guidance, steps or None, shift or None, seed) for guidance in guidances]
        timbre = None
        if reference_audio:
            timbre = model.encode_timbre(reference_audio["waveform"][0], reference_audio["sample_rate"])
        with notices() as text:
            takes = [render(model, codes, each, timbre=timbre, progress=NodeProgress()) for each in settings]
        return io.NodeOutput(takes, [as_audio(take) for take in takes], ui={"text": text})


class Redo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutRedo",
            display_name="Redo Sections",
            category=CATEGORY,
            description="Makes the named or edited sections of a take again, and keeps every other sample.",
            inputs=[
                ModelSocket.Input("model"),
                TakeSocket.Input("take"),
                io.String.Input("sections", default="", tooltip="Ids, labels or families, such as 's2, bridge'."),
                seed_input("Another seed gives another version of those sections."),
                takes_input(),
                LayoutSocket.Input("layout", optional=True, tooltip="The take's layout, edited."),
            ],
            outputs=[TakeSocket.Output("take", is_output_list=True), io.Audio.Output("audio", is_output_list=True)],
        )

    @classmethod
    def execute(
        cls, model: Model, take: Take, sections: str, seed: int, takes: int, layout: Layout | None = None
    ) -> io.NodeOutput:
        with notices() as text:
            redone = redo(model, take, layout, sections, seed=seed, takes=takes, progress=NodeProgress())
        return io.NodeOutput(redone, [as_audio(each) for each in redone], ui={"text": text})


class PromptList(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutPrompts",
            display_name="Prompt List",
            category=CATEGORY,
            description="One prompt a line. The nodes after it run once for each.",
            inputs=[io.String.Input("prompts", multiline=True)],
            outputs=[io.String.Output("prompt", is_output_list=True)],
        )

    @classmethod
    def execute(cls, prompts: str) -> io.NodeOutput:
        return io.NodeOutput([line.strip() for line in prompts.splitlines() if line.strip()] or [""])


NODES = [Plan, GenerateCodes, Render, Redo, PromptList]
