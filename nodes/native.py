"""Handing our codes, or only our request, to ComfyUI's own ACE-Step nodes."""

from typing import Any, ClassVar

import torch
from comfy_api.latest import io

from ..errors import MusicLayoutError
from ..generation.steering import song_text
from ..generation.take import Codes
from ..models.acestep.comfyui_inputs import text_encoder_inputs, text_node_inputs
from ..models.acestep.prompts import without_control_tokens
from ..models.acestep.wording import PROSE
from ..models.interface import Text
from .sockets import CATEGORY, CodesSocket


class NativeConditioning(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutNativeConditioning",
            display_name="Codes to ACE-Step Conditioning",
            category=CATEGORY,
            description="Stands in for TextEncodeAceStepAudio1.5, so that the stock KSampler renders a layout's codes.",
            inputs=[io.Clip.Input("clip"), CodesSocket.Input("codes")],
            outputs=[
                io.Conditioning.Output(),
                io.Latent.Output(tooltip="Empty, and as long as the codes."),
                io.Float.Output("seconds", tooltip="The layout's length, to trim the audio to."),
            ],
        )

    @classmethod
    def execute(cls, clip: io.Clip.Type, codes: Codes) -> io.NodeOutput:
        if codes.settings.loop:
            raise MusicLayoutError("Only Render Music can close a loop. Turn loop off to use the stock sampler.")
        text = without_control_tokens(song_text(codes.conditions, codes.layout, codes.settings.steering, PROSE))
        fields, latent_shape = text_encoder_inputs(text, codes.layout, codes.code_space, len(codes.indices))
        conditioning = clip.encode_from_tokens_scheduled(clip.tokenize(**fields, generate_audio_codes=False))
        if not all("conditioning_lyrics" in extras for _, extras in conditioning):
            raise MusicLayoutError("The clip input is not ACE-Step 1.5's text encoder. Load it with the type ace.")
        audio_codes = [codes.indices[:, 0].tolist()]
        return io.NodeOutput(
            [[states, {**extras, "audio_codes": audio_codes}] for states, extras in conditioning],
            {"samples": torch.zeros(latent_shape), "type": "audio"},
            codes.layout.duration_s,
        )


class NativeInputs(io.ComfyNode):
    OUTPUTS: ClassVar[dict[str, Any]] = {
        "tags": io.String,
        "lyrics": io.String,
        "seed": io.Int,
        "bpm": io.Int,
        "duration": io.Float,
        "timesignature": io.Combo,
        "language": io.Combo,
        "keyscale": io.Combo,
    }

    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutNativeInputs",
            display_name="Request to ACE-Step Inputs",
            category=CATEGORY,
            description="Gives TextEncodeAceStepAudio1.5 the request behind some codes, to compare the two paths.",
            inputs=[CodesSocket.Input("codes")],
            outputs=[kind.Output(name) for name, kind in cls.OUTPUTS.items()],
        )

    @classmethod
    def execute(cls, codes: Codes) -> io.NodeOutput:
        typed = Text(codes.prompt, codes.conditions.lyrics, codes.conditions.language)
        values = text_node_inputs(without_control_tokens(typed), codes.layout) | {"seed": codes.seed}
        return io.NodeOutput(*(values[name] for name in cls.OUTPUTS))


NODES = [NativeConditioning, NativeInputs]
