"""The small networks that share a file with the DiT: the condition encoders, the tokenizer and the detokenizer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..nn.blocks import Block, BlockConfig, alternating_attention, rotation_for
from ..nn.layers import Linear, RMSNorm, like

LATENT_CHANNELS = 64
CODES_PER_SECOND = 5
FRAMES_PER_CODE = 5
SLIDING_WINDOW = 128
FSQ_LEVELS = (8, 8, 8, 5, 5, 5)
FSQ_PLACE_VALUES = (1, 8, 64, 512, 2560, 12800)
N_CODES = 64000


@dataclass(frozen=True)
class EncoderConfig:
    block: BlockConfig
    text_size: int
    n_lyric_layers: int
    n_timbre_layers: int
    n_code_layers: int
    prepends_timbre_token: bool  # XL does. 2B stores the same tensor and was trained without it.


class Encoder(nn.Module):
    """A bidirectional stack. Callers apply `embed_tokens` themselves, since most add learned tokens after it."""

    def __init__(self, block: BlockConfig, input_size: int, n_layers: int) -> None:
        super().__init__()
        self.block = block
        self.embed_tokens = Linear(input_size, block.hidden_size)
        self.layers = nn.ModuleList(Block(block) for _ in range(n_layers))
        self.norm = RMSNorm(block.hidden_size)

    def encode(self, x: Tensor) -> Tensor:
        rotation = rotation_for(self.block, x.shape[1], x.device, x.dtype)
        for index, layer in enumerate(self.layers):
            x = layer(x, rotation, alternating_attention(index, SLIDING_WINDOW))
        return self.norm(x)


class Pooler(Encoder):
    """Pools a sequence into its first position: [batch, time, input_size] to [batch, hidden]."""

    def __init__(self, block: BlockConfig, input_size: int, n_layers: int, prepends_token: bool) -> None:
        super().__init__(block, input_size, n_layers)
        self.prepends_token = prepends_token
        self.special_token = nn.Parameter(torch.zeros(1, 1, block.hidden_size))

    def forward(self, x: Tensor) -> Tensor:
        x = self.embed_tokens(x)
        if self.prepends_token:
            x = torch.cat([like(self.special_token, x).expand(len(x), -1, -1), x], 1)
        return self.encode(x)[:, 0]


class ConditionEncoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        block = config.block
        self.text_projector = Linear(config.text_size, block.hidden_size, bias=False)
        self.lyric_encoder = Encoder(block, config.text_size, config.n_lyric_layers)
        self.timbre_encoder = Pooler(block, LATENT_CHANNELS, config.n_timbre_layers, config.prepends_timbre_token)
        self.null_condition_emb = nn.Parameter(torch.zeros(1, 1, block.hidden_size))

    def forward(self, texts: list[Tensor], lyrics: Tensor, timbre: Tensor) -> list[Tensor]:
        """For each of `texts`, the DiT's sequence: lyrics, timbre, text. All are [tokens, size], without padding."""
        sung = self.lyric_encoder.encode(self.lyric_encoder.embed_tokens(lyrics[None]))[0]
        voice = self.timbre_encoder(timbre[None])
        return [torch.cat([sung, voice, self.text_projector(text)]) for text in texts]


def fsq_values(codes: Tensor) -> Tensor:
    """Codes [n] as the quantiser's points [n, 6], from -1 to 1."""
    levels = codes.new_tensor(FSQ_LEVELS)
    digits = codes[:, None] // codes.new_tensor(FSQ_PLACE_VALUES) % levels
    return 2 * digits / (levels - 1) - 1


class Detokenizer(Encoder):
    """Codes [n] to the DiT's source latents [5 n, 64]. Each code is decoded alone."""

    def __init__(self, config: EncoderConfig) -> None:
        size = config.block.hidden_size
        super().__init__(config.block, size, config.n_code_layers)
        self.project_out = Linear(len(FSQ_LEVELS), size)
        self.special_tokens = nn.Parameter(torch.zeros(1, FRAMES_PER_CODE, size))
        self.proj_out = Linear(size, LATENT_CHANNELS)

    def forward(self, codes: Tensor, dtype: torch.dtype) -> Tensor:
        x = self.embed_tokens(self.project_out(fsq_values(codes)).to(dtype))
        return self.proj_out(self.encode(x[:, None] + like(self.special_tokens, x))).flatten(0, 1)


class AudioTokenizer(nn.Module):
    """Latents [5 n, 64] to codes [n]."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        size = config.block.hidden_size
        self.audio_acoustic_proj = Linear(LATENT_CHANNELS, size)
        self.attention_pooler = Pooler(config.block, size, config.n_code_layers, prepends_token=True)
        self.project_in = Linear(size, len(FSQ_LEVELS))

    def unquantized(self, latents: Tensor) -> Tensor:
        """In fp32 whatever the input's dtype: bf16 would move values across the rounding thresholds."""
        groups = self.audio_acoustic_proj(latents).unflatten(0, (-1, FRAMES_PER_CODE))
        return self.project_in(self.attention_pooler(groups).float())

    def forward(self, latents: Tensor) -> Tensor:
        values = self.unquantized(latents)
        steps = values.new_tensor(FSQ_LEVELS) - 1
        limit = 1 + 1 / steps
        bounded = (limit * torch.tanh(values / limit)).clamp(-1, 1)
        digits = torch.floor(steps * (bounded + 1) / 2 + 0.5).long()
        return (digits * digits.new_tensor(FSQ_PLACE_VALUES)).sum(-1)
