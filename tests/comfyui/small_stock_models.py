"""Installed beside the pack, it lets ComfyUI's own loaders read the small random checkpoints.

They assume the published sizes. Only sizes are replaced: every network, node and sampler is ComfyUI's.
"""

from functools import partial

from comfy import model_detection, sd
from comfy.ldm.ace import ace_step15
from comfy.text_encoders import ace15, llama

NODE_CLASS_MAPPINGS = {}
_NORM, _LM_WIDTH = "model.layers.0.post_attention_layernorm.weight", 16
_DIT_SIZES = {
    "text_hidden_dim": 8,
    "fsq_dim": 32,
    "head_dim": 16,
    "num_heads": 4,
    "encoder_num_heads": 4,
    "num_kv_heads": 2,
    "num_lyric_layers": 2,
    "num_timbre_layers": 2,
}


def small_qwen(config, width, n_layers):
    config.head_dim = 8
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    return partial(config, hidden_size=width, intermediate_size=24, num_hidden_layers=n_layers, **heads)


def detect_dit(*given, detect=model_detection.detect_unet_config, **more):
    config = detect(*given, **more)
    return config and config | _DIT_SIZES


def encoder_layer(
    width, n_heads, n_kv_heads, head_dim, mlp_width, *given, layer=ace_step15.AceStepEncoderLayer, **more
):
    return layer(width, 4, 2, head_dim, 48, *given, **more)


def load_qwen(self, tensors):
    return (self.qwen3_2b if len(tensors[_NORM]) == _LM_WIDTH else self.qwen3_06b).load_sd(tensors)


llama.Qwen3_06B_ACE15_Config = small_qwen(llama.Qwen3_06B_ACE15_Config, 8, 2)
llama.Qwen3_2B_ACE15_lm_Config = small_qwen(llama.Qwen3_2B_ACE15_lm_Config, _LM_WIDTH, 4)
ace15.ACE15TEModel.load_sd = load_qwen
model_detection.detect_unet_config = detect_dit
ace_step15.AceStepEncoderLayer = encoder_layer
sd.AudioOobleckVAE = partial(sd.AudioOobleckVAE, channels=2)
