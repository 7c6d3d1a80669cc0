"""The names in a LoRA file, as PEFT, diffusers, kohya's scripts, LyCORIS and ComfyUI write them.

Some of them write underscores for dots, so every name is compared in that form.
"""

import re
from collections.abc import Iterable, Mapping

from torch import nn

from .architecture import STAGES, stored_name

Target = tuple[str, str]
"""A stage, and the name of one of its parameters."""

_ROLES = {
    "down": r"[._]lora[._](?:linear_layer\.)?down\.weight|\.lora_A(?:\.default)?(?:\.weight)?",
    "up": r"[._]lora[._](?:linear_layer\.)?up\.weight|\.lora_B(?:\.default)?(?:\.weight)?",
    "magnitude": r"\.dora_scale|\.lora_magnitude_vector(?:\.default)?(?:\.weight)?",
    "own": r"\.(?:alpha|diff|diff_b|lokr_w[12](?:_[ab])?|hada_w[12]_[ab])",
}
_KEY = re.compile(f"(?P<layer>.+?)(?:{'|'.join(f'(?P<{role}>{ending})' for role, ending in _ROLES.items())})")
_WRAPPERS = re.compile(r"(?:base_model_model_|lycoris_|lora_unet_|(?:model_)?diffusion_model_|text_encoders_)*")
_ROOTS = {
    "dit": re.compile("decoder_|transformer_"),
    "lm": re.compile("(?:qwen3_[24]b_(?:transformer_)?)?model_"),
    "text_encoder": re.compile("qwen3_06b_(?:transformer_)?model_"),
}
_DIFFUSERS_ENDINGS = {
    "_to_q": "_q_proj",
    "_to_k": "_k_proj",
    "_to_v": "_v_proj",
    "_to_out_0": "_o_proj",
    "proj_in_conv": "proj_in_1",
    "proj_out_conv": "proj_out_1",
}


def layer_and_role(key: str) -> tuple[str, str] | None:
    """Such as ("layers.0.mlp.up_proj", "down"). A role that has one spelling goes by it, as "lokr_w1" does."""
    match = _KEY.fullmatch(key)
    if match is None:
        return None
    return match["layer"], match["own"][1:] if match["own"] else str(match.lastgroup)


class Targets:
    """Finds the parameter that each layer of one file means. `stage` settles that for the DiT's and the LM's layers."""

    def __init__(self, layers: Iterable[str], networks: Mapping[str, nn.Module], stage: str | None) -> None:
        self._parameters = {
            (own, _flat(name)) if own in _ROOTS else ("", _flat(stored_name(own, name))): (own, name)
            for own, network in networks.items()
            if STAGES[own][0] != "VAE"
            for name, _ in network.named_parameters()
        }
        self._chosen = stage
        self.stage = stage or self._likely_stage(list(map(_rooted, layers)), len(networks["lm"].layers))  # type: ignore[arg-type]

    def find(self, layer: str, leaf: str) -> Target | None:
        """`leaf` is "weight" or "bias". A parameter that belongs to no layer is named whole."""
        root, name = _rooted(layer)
        stage = root if root == "text_encoder" else self._chosen or root or self.stage
        places = ((owner, full) for owner in (stage, "") for full in (f"{name}_{leaf}", name))
        return next((self._parameters[place] for place in places if place in self._parameters), None)

    def _likely_stage(self, layers: list[tuple[str | None, str]], n_lm_layers: int) -> str:
        """A DiT and an LM can have layers of the same names and shapes, but the LM has more of them."""
        roots, names = {root for root, _ in layers}, [name for _, name in layers]
        if "dit" in roots or any("_cross_attn_" in name for name in names):
            return "dit"
        reaches_last_layer = any(name.startswith(f"layers_{n_lm_layers - 1}_") for name in names)
        fits = all(("lm", f"{name}_weight") in self._parameters for name in names)
        return "lm" if "lm" in roots or (reaches_last_layer and fits) else "dit"


def _flat(name: str) -> str:
    return name.replace(".", "_")


def _rooted(layer: str) -> tuple[str | None, str]:
    """The stage that a layer's name begins with, if any, and the rest of it in upstream's words."""
    name = _WRAPPERS.sub("", _flat(layer), count=1)
    for theirs, ours in _DIFFUSERS_ENDINGS.items():
        if name.endswith(theirs):
            name = name.removesuffix(theirs) + ours
    for stage, root in _ROOTS.items():
        if match := root.match(name):
            return stage, name[match.end() :]
    return None, name
