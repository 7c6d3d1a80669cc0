"""The sizes of a set of checkpoints, and the networks and tensors that follow from them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..nn.blocks import BlockConfig
from ..nn.dit import DiT, DiTConfig
from ..nn.layers import Linear, like
from ..nn.lm import LanguageModel, LMConfig
from .catalog import Kind
from .checkpoint import Part, Shape
from .encoders import LATENT_CHANNELS, SLIDING_WINDOW, AudioTokenizer, ConditionEncoder, Detokenizer, EncoderConfig
from .vae import vae_decoder, vae_encoder
from .vocabulary import FIRST_CODE_ID

STAGES: dict[str, tuple[Kind, str]] = {
    "lm": ("LM", ""),
    "text_encoder": ("text encoder", ""),
    "conditions": ("DiT", "encoder."),
    "detokenizer": ("DiT", "detokenizer."),
    "tokenizer": ("DiT", "tokenizer."),
    "dit": ("DiT", "decoder."),
    "vae_encoder": ("VAE", "encoder."),
    "vae_decoder": ("VAE", "decoder."),
}
"""The networks that are placed on a device one by one: the checkpoint of each, and its prefix there."""

_STORED_ELSEWHERE = {
    "null_condition_emb": "",
    "project_in": "tokenizer.quantizer.",
    "project_out": "tokenizer.quantizer.",
}

BLOCK_1024 = BlockConfig(1024, 3072, 16, 8, 128)
BLOCK_2048 = BlockConfig(2048, 6144, 16, 8, 128)
BLOCK_2560 = BlockConfig(2560, 9728, 32, 8, 128)
QWEN_DEPTHS = {BLOCK_1024: 28, BLOCK_2048: 28, BLOCK_2560: 36}
DIT_DEPTHS = {BLOCK_2048: 24, BLOCK_2560: 32}


class Qwen(LanguageModel):
    """With the head that a layout-tuned LM may have. The published ones use their embedding table."""

    def __init__(self, config: LMConfig, has_head: bool = False) -> None:
        super().__init__(config)
        self.lm_head = Linear(config.block.hidden_size, config.vocab_size, bias=False) if has_head else None

    @property
    def head_weight(self) -> Tensor:
        return (self.lm_head or self.embed_tokens).weight

    def embed(self, ids: Tensor | list[int], activations: Tensor) -> Tensor:
        """Looked up wherever the table is, and returned on the device of `activations` and in their dtype."""
        table = self.embed_tokens.weight
        return like(table[torch.as_tensor(ids, device=table.device)], activations)


@dataclass(frozen=True)
class Architecture:
    dit: DiTConfig
    encoders: EncoderConfig
    lm: LMConfig
    text_encoder: LMConfig
    vae_width: int
    lm_has_head: bool = False

    def empty_networks(self) -> dict[str, nn.Module]:
        """Every stage, on the meta device."""
        with torch.device("meta"), _SkipNormalInit():
            return {
                "lm": Qwen(self.lm, self.lm_has_head),
                "text_encoder": Qwen(self.text_encoder),
                "conditions": ConditionEncoder(self.encoders),
                "detokenizer": Detokenizer(self.encoders),
                "tokenizer": AudioTokenizer(self.encoders),
                "dit": DiT(self.dit),
                "vae_encoder": vae_encoder(self.vae_width),
                "vae_decoder": vae_decoder(self.vae_width),
            }


class _SkipNormalInit(TorchFunctionMode):
    """On the meta device `normal_` does nothing, but imports torch's compiler to do it, which takes seconds."""

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        kwargs = kwargs or {}
        if func in (nn.init.normal_, Tensor.normal_):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)


def dit_config(block: BlockConfig, n_layers: int, condition_size: int) -> DiTConfig:
    return DiTConfig(block, n_layers, 3 * LATENT_CHANNELS, LATENT_CHANNELS, condition_size, 2, SLIDING_WINDOW)


def published_architecture(xl: bool = False, lm: str = "1.7b") -> Architecture:
    dit_block = BLOCK_2560 if xl else BLOCK_2048
    lm_block = {"0.6b": BLOCK_1024, "1.7b": BLOCK_2048, "4b": BLOCK_2560}[lm]
    return Architecture(
        dit=dit_config(dit_block, DIT_DEPTHS[dit_block], BLOCK_2048.hidden_size),
        encoders=EncoderConfig(BLOCK_2048, BLOCK_1024.hidden_size, 8, 4, 2, prepends_timbre_token=xl),
        lm=LMConfig(lm_block, QWEN_DEPTHS[lm_block], 217204),
        text_encoder=LMConfig(BLOCK_1024, QWEN_DEPTHS[BLOCK_1024], FIRST_CODE_ID),
        vae_width=128,
    )


def stored_name(stage: str, name: str) -> str:
    """The checkpoint's name for a stage's parameter. For a VAE weight, that name followed by _g and by _v."""
    return _STORED_ELSEWHERE.get(name.partition(".")[0], STAGES[stage][1]) + name


def is_weight_normed(stage: str, name: str) -> bool:
    return STAGES[stage][0] == "VAE" and name.endswith(".weight")


def stored_shapes(networks: Mapping[str, nn.Module], kind: Kind) -> dict[str, Shape]:
    """Every tensor that a checkpoint of this kind must have."""
    shapes: dict[str, Shape] = {}
    for stage in (stage for stage in networks if STAGES[stage][0] == kind):
        for name, weight in networks[stage].named_parameters():
            stored = stored_name(stage, name)
            if is_weight_normed(stage, name):
                shapes |= {f"{stored}_g": (len(weight), 1, 1), f"{stored}_v": tuple(weight.shape)}
            else:
                shapes[stored] = tuple(weight.shape)
    return shapes


def architecture_of(parts: Mapping[Kind, Part]) -> Architecture:
    """From the tensors' shapes, because ComfyUI's files come without a config. An absent part has its usual size."""
    found = published_architecture()
    if text_encoder := parts.get("text encoder"):
        found = replace(found, text_encoder=_qwen(text_encoder))
    if lm := parts.get("LM"):
        found = replace(found, lm=_qwen(lm), lm_has_head="lm_head.weight" in lm.shapes)
    if vae := parts.get("VAE"):
        biases = ("res_unit1.conv1.bias", "res_unit1.conv2.bias")
        found = replace(found, vae_width=_usual_rows(vae, "encoder.block.0.", *biases))
    if dit := parts.get("DiT"):
        text_size = found.text_encoder.block.hidden_size
        if not text_encoder:
            text_size = dit.shapes.get("encoder.text_projector.weight", (text_size,))[-1]
        found = _with_dit(found, dit, text_size)
    return found


def _with_dit(architecture: Architecture, dit: Part, text_size: int) -> Architecture:
    dit_block, encoder_block = _block(dit, "decoder."), _block(dit, "encoder.lyric_encoder.")
    stacks = {"encoder.lyric_encoder.": 8, "encoder.timbre_encoder.": 4, "detokenizer.": 2}
    n_lyric, n_timbre, n_code = (
        published if encoder_block == BLOCK_2048 else _depth(dit, prefix) for prefix, published in stacks.items()
    )
    is_xl = dit_block.hidden_size > encoder_block.hidden_size
    return replace(
        architecture,
        dit=dit_config(dit_block, DIT_DEPTHS.get(dit_block) or _depth(dit, "decoder."), encoder_block.hidden_size),
        encoders=EncoderConfig(encoder_block, text_size, n_lyric, n_timbre, n_code, is_xl),
    )


def _qwen(part: Part) -> LMConfig:
    block = _block(part, "")
    return LMConfig(block, QWEN_DEPTHS.get(block) or _depth(part, ""), part.shapes["embed_tokens.weight"][0])


def _block(part: Part, prefix: str) -> BlockConfig:
    def rows(*layers: str) -> int:
        return _usual_rows(part, f"{prefix}layers.", *(f"{layer}.weight" for layer in layers))

    head_dim = rows("q_norm", "k_norm")
    return BlockConfig(
        hidden_size=rows("o_proj", "down_proj"),
        intermediate_size=rows("gate_proj", "up_proj"),
        n_heads=rows("q_proj") // head_dim,
        n_kv_heads=rows("k_proj", "v_proj") // head_dim,
        head_dim=head_dim,
    )


def _usual_rows(part: Part, prefix: str, *suffixes: str) -> int:
    """By majority, so that the tensor which a later check blames is the odd one."""
    shapes = (shape for name, shape in part.shapes.items() if name.startswith(prefix) and name.endswith(suffixes))
    counts = Counter(shape[0] for shape in shapes if shape and shape[0])
    if not counts:
        raise part.error(f"it lacks {prefix}*{suffixes[0]}")
    return counts.most_common(1)[0][0]


def _depth(part: Part, prefix: str) -> int:
    """Only for unpublished widths: a published one has a known depth, so that a lost last layer is noticed."""
    layer = re.compile(re.escape(prefix) + r"layers\.(\d{1,3})\.")
    return 1 + max((int(match[1]) for name in part.shapes if (match := layer.match(name))), default=0)
