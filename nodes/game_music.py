"""More from one take: its stems, and a game's layers, intro, outro and stingers."""

from comfy_api.latest import io

from ..generation.game_music import MAX_INTRO_BARS, MAX_STINGERS, layers, stingers, with_intro_and_outro
from ..generation.stems import stems_of
from ..generation.take import Take
from ..layout.intensity import MAX_LAYERS
from ..layout.time import clock
from ..models.interface import Model
from .host import NodeProgress
from .inputs import seed_input
from .redo import take_list_outputs, take_lists
from .sockets import CATEGORY, ModelSocket, TakeSocket


def _schema(name: str, title: str, description: str, number: io.Int.Input) -> io.Schema:
    seed = seed_input("Another seed gives other notes where new ones are needed.")
    return io.Schema(
        node_id=f"MusicLayout{name}",
        display_name=title,
        category=CATEGORY,
        description=description,
        inputs=[ModelSocket.Input("model"), TakeSocket.Input("take"), number, seed],
        outputs=take_list_outputs(),
    )


class Stems(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutStems",
            display_name="Split into Stems",
            category=CATEGORY,
            description="Each instrument of a take alone. The stems add up to the take.",
            inputs=[ModelSocket.Input("model"), TakeSocket.Input("take")],
            outputs=[
                io.Audio.Output("audio", is_output_list=True),
                io.String.Output("name", is_output_list=True, tooltip="Connect it to Save Audio's filename_prefix."),
            ],
        )

    @classmethod
    def execute(cls, model: Model, take: Take) -> io.NodeOutput:
        stems = stems_of(model, take, NodeProgress())
        audio = [{"waveform": stem[None], "sample_rate": take.sample_rate} for stem in stems.values()]
        return io.NodeOutput(audio, list(stems), ui={"text": [f"Stems: {', '.join(stems)}."]})


class IntroAndOutro(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        bars = io.Int.Input("intro_bars", default=4, min=1, max=MAX_INTRO_BARS)
        description = "Puts an intro before a loop and an outro after it. The saved file has the loop points."
        return _schema("IntroAndOutro", "Add Intro and Outro", description, bars)

    @classmethod
    def execute(cls, model: Model, take: Take, intro_bars: int, seed: int) -> io.NodeOutput:
        framed = with_intro_and_outro(model, take, intro_bars, seed=seed, progress=NodeProgress())
        text = f"Loops from {' to '.join(map(clock, framed.loop_s or ()))}."
        return io.NodeOutput(*take_lists([framed], 1), ui={"text": [text]})


class Layers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        count = io.Int.Input("count", default=3, min=1, max=MAX_LAYERS)
        description = "One theme at several intensities, calmest first, which a game can crossfade at any moment."
        return _schema("Layers", "Make Layers", description, count)

    @classmethod
    def execute(cls, model: Model, take: Take, count: int, seed: int) -> io.NodeOutput:
        made = layers(model, take, count, seed=seed, progress=NodeProgress())
        return io.NodeOutput(*take_lists(made, len(made)))


class Stingers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        count = io.Int.Input("count", default=3, min=1, max=MAX_STINGERS)
        description = "Short pieces for events in a game, with a theme's key, tempo and instruments."
        return _schema("Stingers", "Make Stingers", description, count)

    @classmethod
    def execute(cls, model: Model, take: Take, count: int, seed: int) -> io.NodeOutput:
        made = stingers(model, take, count, seed=seed, progress=NodeProgress())
        return io.NodeOutput(*take_lists(made, len(made)))


NODES = [Stems, IntroAndOutro, Layers, Stingers]
