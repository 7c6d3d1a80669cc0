"""The stages of generation: plan, codes and render."""

from comfy_api.latest import io

from ..generation.compose import compose
from ..generation.insisting import MAX_ROUNDS, insisted
from ..generation.render import encode_timbre, render
from ..generation.settings import (
    ComposeSettings,
    RenderSettings,
    Steering,
    parse_sweep,
)
from ..generation.take import Codes
from ..layout import Layout
from ..models.interface import Model
from ..planning import Footage, MarkerList, Planner, Request, read_request, understood
from .host import NodeProgress, notices
from .inputs import (
    ADVANCED,
    AUTO,
    OrAuto,
    auto_input,
    count_unless_auto,
    language_input,
    lyrics_input,
    number_unless_auto,
    prompt_input,
    seed_input,
    takes_input,
    unless_auto,
)
from .outputs import as_audio
from .sockets import (
    CATEGORY,
    CodesSocket,
    FootageSocket,
    LayoutSocket,
    MarkersSocket,
    ModelSocket,
    RequestSocket,
    TakeSocket,
)

_OWN = "auto is the model's own."
_SCALES = {
    "codes_guidance": "the notes that the LM wrote",
    "lyrics_guidance": "the section tags and the lyrics",
    "caption_guidance": "the prompt",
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
                auto_input(
                    "duration", "Such as 90 or 1:30. With auto, the prompt or the planner decides.", advanced=False
                ),
                auto_input("bpm", "Beats a minute, or auto."),
                auto_input("key", "Such as F# minor, F#m or Bb major, or auto."),
                auto_input("time_signature", "Such as 4/4, 3/4 or 6/8, or ACE-Step's 2, 3, 4 or 6, or auto."),
                lyrics_input("[Verse] and [Chorus] tags, or else paragraphs, fix the sung sections."),
                names("instruments", "piano, cello"),
                names("banned_instruments", "drums"),
                names("sections", "guitar solo, breakdown"),
                names("events", "drop at 0:42, hit at 0:21.5, no drums until the chorus"),
                FootageSocket.Input("footage", optional=True, tooltip="From Read Video: the length, cuts and motion."),
                MarkersSocket.Input("markers", optional=True, tooltip="From Load Markers."),
                auto_input("fps", "For frames and timecode. With auto, the prompt's or the video's."),
                auto_input("start_timecode", "Of the first frame. With auto, the video's or a whole hour."),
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
        duration: OrAuto = AUTO,
        bpm: OrAuto = AUTO,
        key: OrAuto = AUTO,
        time_signature: OrAuto = AUTO,
        footage: Footage | None = None,
        markers: MarkerList | None = None,
        fps: OrAuto = AUTO,
        start_timecode: OrAuto = AUTO,
        **typed: str,
    ) -> io.NodeOutput:
        with notices() as text:
            request = read_request(
                prompt,
                duration_s=unless_auto(duration),
                bpm=unless_auto(bpm),
                key=unless_auto(key),
                time_signature=unless_auto(time_signature),
                video=footage,
                markers=markers,
                fps=unless_auto(fps),
                start_timecode=unless_auto(start_timecode),
                **typed,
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
                language_input(),
                auto_input("temperature", f"0.01 to 2. Higher gives less likely music. {_OWN}"),
                auto_input("top_p", f"0.01 to 1. Lower keeps to the likeliest codes. {_OWN}"),
                auto_input("lm_guidance", f"How strongly the LM follows the prompt. {_OWN}", can_be_zero=True),
                step("tags", "Give the layout to the model as section tags."),
                step("captions", "Write each section under a caption made from its roles."),
                step(
                    "reuse",
                    "Start each repeat from a copy of the codes that it repeats. It may land off the beat.",
                ),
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
        temperature: OrAuto = AUTO,
        top_p: OrAuto = AUTO,
        lm_guidance: OrAuto = AUTO,
        **steps: bool,
    ) -> io.NodeOutput:
        steering = Steering(**{name.removeprefix("steer_"): on for name, on in steps.items()})
        guidance = number_unless_auto("lm_guidance", lm_guidance, can_be_zero=True)
        sampling = number_unless_auto("temperature", temperature), number_unless_auto("top_p", top_p)
        settings = ComposeSettings(*sampling, guidance, language, loop, steering)
        with notices() as text:
            codes = compose(model, prompt, layout, seed=seed, takes=takes, settings=settings, progress=NodeProgress())
        return io.NodeOutput(codes, ui={"text": text})


class Render(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        # They stay required, because a saved workflow finds them by position and required inputs come first.
        scales = [
            auto_input(name, f"How strongly to follow {what}. 1 is unguided; {_OWN}", can_be_zero=True, optional=False)
            for name, what in _SCALES.items()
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
                auto_input("steps", f"The sampler's number of steps. {_OWN}"),
                auto_input("shift", f"How far the sampler's steps lean towards noise. {_OWN}"),
                io.String.Input(
                    "sweep",
                    default="",
                    tooltip="Renders each take once for each set of scales, in place of the three above: 1,7,7; 2,7,7",
                    **ADVANCED,
                ),
                io.Audio.Input("reference_audio", optional=True, tooltip="ACE-Step takes its timbre from this."),
                io.Boolean.Input(
                    "conform",
                    default=RenderSettings.conform,
                    tooltip="Put ACE-Step's section starts on time, and mend its rests, levels and ending.",
                    **ADVANCED,
                ),
                io.Int.Input(
                    "insist",
                    default=0,
                    min=0,
                    max=MAX_ROUNDS,
                    tooltip="Make each section that fails the check again, up to this many times.",
                    **ADVANCED,
                ),
            ],
            outputs=[TakeSocket.Output("take", is_output_list=True), io.Audio.Output("audio", is_output_list=True)],
        )

    @classmethod
    def execute(
        cls,
        model: Model,
        codes: Codes,
        seed: int,
        steps: OrAuto = AUTO,
        shift: OrAuto = AUTO,
        sweep: str = "",
        reference_audio: dict | None = None,
        conform: bool = RenderSettings.conform,
        insist: int = 0,
        **scales: OrAuto,
    ) -> io.NodeOutput:
        asked = [number_unless_auto(name, scales[name], can_be_zero=True) for name in _SCALES]
        a, b, c = (own if scale is None else scale for scale, own in zip(asked, model.defaults.guidance, strict=True))
        guidances = parse_sweep(sweep) or [(a, b, c)]
        schedule = count_unless_auto("steps", steps), number_unless_auto("shift", shift)
        settings = [RenderSettings(guidance, *schedule, seed, conform=conform) for guidance in guidances]
        timbre = None
        if reference_audio:
            timbre = encode_timbre(model, reference_audio["waveform"][0], reference_audio["sample_rate"])
        with notices() as text:
            takes = [render(model, codes, each, timbre=timbre, progress=NodeProgress()) for each in settings]
            takes = [insisted(model, take, insist, progress=NodeProgress()) for take in takes]
        return io.NodeOutput(takes, [as_audio(take) for take in takes], ui={"text": text})


NODES = [Plan, GenerateCodes, Render]
