"""Each stage's working memory on the device, beside its weights. It is an upper estimate, computed from shapes."""

from dataclasses import dataclass
from functools import cache

from ..nn.blocks import BlockConfig
from .architecture import Architecture
from .encoders import CODES_PER_SECOND, FRAMES_PER_CODE, N_CODES, SLIDING_WINDOW
from .vae import MARGIN_FRAMES, SAMPLES_PER_FRAME

PREFILL_TOKENS = 2048
"""The LM reads at most this many at once, over all rows."""
CODES_AT_ONCE = 500
TIMBRE_FRAMES = 750
USUAL_PROMPT_TOKENS = 1024
TILE_FRAMES = range(32, 513)

_SAMPLING_BYTES = 40 * N_CODES  # one row's logits, their keys and masses, and running sums
_LIVE_VAE_TENSORS = 6  # a residual unit's input, two intermediates, its output and a convolution's workspace


@dataclass(frozen=True)
class WorkingBytes:
    architecture: Architecture
    item_bytes: int  # of the arithmetic's dtype

    def lm(self, n_rows: int, n_tokens: int) -> int:
        config = self.architecture.lm
        group = config.block.n_heads // config.block.n_kv_heads
        mask = group * PREFILL_TOKENS * n_tokens * (1 + self.item_bytes)
        # A copy, when it is widened or streamed. A CUDA graph keeps that memory to itself, even during a prefill.
        head = N_CODES * config.block.hidden_size * self.item_bytes
        per_row = self._keys_values(config.block, config.n_layers * n_tokens) + _SAMPLING_BYTES
        return n_rows * per_row + self._layer(config.block, PREFILL_TOKENS) + mask + head

    def text_encoder(self, n_tokens: int) -> int:
        config = self.architecture.text_encoder
        return self._layer(config.block, n_tokens)

    def encoder(self, n_tokens: int) -> int:
        return self._layer(self.architecture.encoders.block, n_tokens)

    def conditions(self, n_lyric_tokens: int) -> int:
        return self.encoder(max(n_lyric_tokens, TIMBRE_FRAMES + 1))

    def codes(self) -> int:
        return self.encoder(CODES_AT_ONCE * (FRAMES_PER_CODE + 1))

    def dit(self, n_at_once: int, n_branches: int, n_frames: int, n_condition_tokens: int) -> int:
        config = self.architecture.dit
        held = self._keys_values(config.block, n_branches * config.n_layers * n_condition_tokens)
        return held + self._layer(config.block, n_at_once * n_frames // config.patch_size)

    def vae(self, tile_frames: int) -> int:
        n_samples = (tile_frames + 2 * MARGIN_FRAMES) * SAMPLES_PER_FRAME
        return n_samples * self.architecture.vae_width * _LIVE_VAE_TENSORS * self.item_bytes

    def _keys_values(self, block: BlockConfig, n_tokens: int) -> int:
        return n_tokens * 2 * block.n_kv_heads * block.head_dim * self.item_bytes

    def _layer(self, block: BlockConfig, n_tokens: int) -> int:
        """As if one layer's attention and MLP tensors were all alive together, with a copy of its largest weight."""
        band_mask = 6 * SLIDING_WINDOW * block.n_heads // block.n_kv_heads
        per_token = 4 * block.hidden_size + 3 * block.intermediate_size + 4 * block.n_heads * block.head_dim + band_mask
        weight = block.hidden_size * block.intermediate_size * (2 + self.item_bytes)
        return n_tokens * per_token * self.item_bytes + self._keys_values(block, 4 * n_tokens) + weight


def least_bytes(architecture: Architecture, item_bytes: int, duration_s: int) -> dict[str, int]:
    """What each stage needs to run without streaming: its bf16 weights, and activations for one guided take."""
    working, n_codes = WorkingBytes(architecture, item_bytes), duration_s * CODES_PER_SECOND
    activations = {
        "lm": working.lm(2, USUAL_PROMPT_TOKENS + n_codes),
        "text_encoder": working.text_encoder(USUAL_PROMPT_TOKENS),
        "conditions": working.conditions(USUAL_PROMPT_TOKENS),
        "detokenizer": working.codes(),
        "tokenizer": working.codes(),
        "dit": working.dit(1, 4, n_codes * FRAMES_PER_CODE, USUAL_PROMPT_TOKENS),
        "vae_encoder": working.vae(TILE_FRAMES[0]),
        "vae_decoder": working.vae(TILE_FRAMES[0]),
    }
    return {stage: size + activations[stage] for stage, size in bf16_bytes(architecture).items()}


def int8_saving_bytes(architecture: Architecture) -> int:
    """Against the bf16 LM: a byte of each layer's matrices, less the head, which becomes a matrix of its own."""
    block = architecture.lm.block
    n_layer_rows = 2 * (block.n_heads + block.n_kv_heads) * block.head_dim + 3 * block.intermediate_size
    return (architecture.lm.n_layers * n_layer_rows - N_CODES) * block.hidden_size


@cache
def bf16_bytes(architecture: Architecture) -> dict[str, int]:
    """Of each stage's weights."""
    networks = architecture.empty_networks()
    return {stage: 2 * sum(weight.numel() for weight in networks[stage].parameters()) for stage in networks}
