"""`mini`'s DiT: the whole song's latents from its codes, its section tags and its caption."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..nn.blocks import BlockConfig
from ..nn.dit import Conditioning, DiT, DiTConfig
from .codec import LATENT_CHANNELS, NOTE_CHANNELS
from .cues import CODEBOOKS, N_PULSE_CUES, N_TAG_CUES, pulse_cues, tag_cues
from .grid import BeatGrid
from .lexicon import Lexicon

_BLOCK = BlockConfig(hidden_size=192, intermediate_size=384, n_heads=3, n_kv_heads=3, head_dim=32, rope_theta=1e4)
_CUE_CHANNELS, _WORD_CHANNELS = 48, 24
_CODE_CHANNELS = len(CODEBOOKS) * NOTE_CHANNELS
_CONFIG = DiTConfig(
    _BLOCK,
    n_layers=4,
    in_channels=_CODE_CHANNELS + _CUE_CHANNELS + _WORD_CHANNELS + LATENT_CHANNELS,
    out_channels=LATENT_CHANNELS,
    condition_size=_WORD_CHANNELS,
    patch_size=1,
    sliding_window=16,
)


@dataclass(frozen=True)
class Conditions:
    context: Tensor  # [branches, beats, channels]: the codes' embeddings, the tags and the words
    caption: Conditioning


class Renderer(nn.Module):
    def __init__(self, lexicon: Lexicon, code_vectors: list[Tensor]) -> None:
        super().__init__()
        self.lexicon = lexicon
        self.codes = nn.ModuleList(nn.Embedding.from_pretrained(each.clone(), freeze=False) for each in code_vectors)
        self.no_codes = nn.Parameter(torch.zeros(_CODE_CHANNELS))
        self.cues = nn.Embedding(N_PULSE_CUES + N_TAG_CUES, _CUE_CHANNELS)
        self.words = nn.Embedding(len(lexicon) + 1, _WORD_CHANNELS)  # the last row is always attended to
        self.decoder = DiT(_CONFIG)
        nn.init.normal_(self.cues.weight, std=0.2)
        nn.init.normal_(self.words.weight, std=0.3)

    def conditions(self, codes: Tensor, grid: BeatGrid, caption: str, kept: Tensor) -> Conditions:
        """`kept` [branches, 3] says whether each branch has the codes, the lyrics stream and the caption."""
        device = self.no_codes.device
        codes, kept = codes.to(device), kept.to(device)
        has_codes, has_tags, has_caption = kept[:, :, None, None].unbind(1)
        embedded = torch.cat([table(codes[:, index]) for index, table in enumerate(self.codes)], 1)
        tags = self.cues(N_PULSE_CUES + tag_cues(grid).to(device)).sum(1)
        context = [
            torch.where(has_codes, embedded, self.no_codes),
            self.cues(pulse_cues(grid).to(device)).sum(1) + has_tags * tags,
            has_caption * (self.lexicon.bags(caption, grid).to(device) @ self.words.weight[:-1]),
        ]
        tokens = torch.tensor([len(self.lexicon), *self.lexicon.caption_ids(caption)], device=device)
        visible = has_caption[:, 0] | (tokens == len(self.lexicon))
        states = self.words(tokens).expand(len(kept), -1, -1)
        return Conditions(torch.cat(context, -1), self.decoder.condition(states, visible))

    def forward(self, noisy: Tensor, t: Tensor, conditions: Conditions) -> Tensor:
        """The clean latents, as a correction to the codes' own notes.

        A network this narrow cannot pass the noise through, as predicting the velocity would need.
        """
        correction = self.decoder(torch.cat([conditions.context, noisy], -1), t, conditions.caption)
        notes = conditions.context[..., NOTE_CHANNELS:_CODE_CHANNELS]
        return correction + nn.functional.pad(notes, (0, LATENT_CHANNELS - notes.shape[-1]))
