"""`mini`'s LM: a Qwen3 trunk with one position a beat, and a small head that writes a beat's codebooks in turn."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..interface import Text
from ..nn.blocks import BlockConfig
from ..nn.lm import LanguageModel, LMConfig
from .cues import CODEBOOKS, N_FAMILY_CUES, N_PULSE_CUES, N_REFERENCES, N_TAG_CUES, pulse_cues, references, tag_cues
from .grid import BeatGrid
from .score import N_SLOTS, ONSET, STEPS_PER_BEAT
from .tokens import Vocabulary, spell_plan

_BLOCK = BlockConfig(hidden_size=192, intermediate_size=512, n_heads=4, n_kv_heads=4, head_dim=48, rope_theta=1e4)
_N_LAYERS = 3
_WINDOW = 256  # longer songs than any it was trained on then look no different to it
_CODE_INPUT, _CODE_OUTPUT, _HEAD_WIDTH = 32, 64, 256
_N_FEATURES = 4 * N_SLOTS + 2 * STEPS_PER_BEAT + 12
_COPY_GAIN = 4.0  # a sure copy needs a bonus of ten nats or more, which this reaches early in training


@dataclass(frozen=True)
class Frames:
    """Each beat's conditioning, which does not depend on its codes."""

    cues: Tensor  # [beats, n], rows of `Composer.cues`
    references: Tensor  # [beats, codebooks, references], -1 for none
    words: Tensor  # [beats, phrases]


class Composer(nn.Module):
    def __init__(self, vocabulary: Vocabulary, patterns: list[Tensor], reads_layouts: bool) -> None:
        super().__init__()
        self.vocabulary, self.reads_layouts = vocabulary, reads_layouts
        hidden = _BLOCK.hidden_size
        n_tokens = vocabulary.size if reads_layouts else vocabulary.base_size
        self.model = LanguageModel(LMConfig(_BLOCK, _N_LAYERS, n_tokens, _WINDOW))
        self.cues = nn.Embedding(N_PULSE_CUES + N_TAG_CUES + N_FAMILY_CUES, hidden)
        self.words = nn.Embedding(len(vocabulary.lexicon), hidden)
        self.recall = nn.Linear(len(CODEBOOKS) * N_REFERENCES * _CODE_INPUT, hidden, bias=False)
        self.heads = nn.ModuleList(CodeHead(each, n_earlier) for n_earlier, each in enumerate(patterns))
        nn.init.normal_(self.model.embed_tokens.weight, std=0.1)
        nn.init.normal_(self.words.weight, std=0.1)
        nn.init.zeros_(self.cues.weight)  # the layout's cues start silent when stage 2 brings them in
        nn.init.normal_(self.cues.weight[:N_PULSE_CUES], std=0.2)

    def head(self, codebook: int) -> "CodeHead":
        head = self.heads[codebook]
        assert isinstance(head, CodeHead)
        return head

    def prefix(self, text: Text, grid: BeatGrid, dropped: bool = False) -> list[int]:
        """The tokens before the first frame."""
        metadata, sections = spell_plan(self.vocabulary, grid.layout)
        if self.reads_layouts:
            text, metadata = Text(text.caption), metadata + sections
        return [*self.vocabulary.opening(text, dropped), *metadata, self.vocabulary["<codes>"]]

    def frames(self, caption: str, grid: BeatGrid) -> Frames:
        copy_from, family_cues = references(grid, with_families=self.reads_layouts)
        cues = [pulse_cues(grid)]
        if self.reads_layouts:
            cues += [N_PULSE_CUES + tag_cues(grid), N_PULSE_CUES + N_TAG_CUES + family_cues]
        return Frames(torch.cat(cues, 1), copy_from, self.vocabulary.lexicon.bags(caption, grid, self.reads_layouts))

    def token_logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.model.embed_tokens.weight)

    def code_tables(self) -> list["CodeTable"]:
        return [self.head(codebook).table() for codebook in range(len(CODEBOOKS))]

    def embed_frames(
        self, tables: list["CodeTable"], codes: Tensor, frames: Frames, beats: slice
    ) -> tuple[Tensor, Tensor]:
        """The trunk's input [batch, n, hidden] for `beats`, less the words, and the codes that those beats refer to.

        Only beats before the last of `beats` are read from `codes` [batch, beats, codebooks].
        """
        places = frames.references[beats]
        padded = functional.pad(codes, (0, 0, 0, 1), value=-1)  # place -1 gives code -1, each table's last row
        recalled = padded[:, places, torch.arange(len(CODEBOOKS), device=codes.device)[:, None]]
        embedded = torch.cat([table.embed(recalled[:, :, index]) for index, table in enumerate(tables)], -1)
        return self.recall(embedded) + self.cues(frames.cues[beats]).sum(1), recalled

    def embed_words(self, frames: Frames) -> Tensor:
        return frames.words @ self.words.weight

    def code_logits(self, tables: list["CodeTable"], hidden: Tensor, recalled: Tensor, earlier: Tensor) -> Tensor:
        """For the codebook that follows `earlier` [..., k], from the trunk's `hidden` [..., hidden]."""
        index = earlier.shape[-1]
        known = [tables[codebook].embed(earlier[..., codebook, None]) for codebook in range(index)]
        return self.head(index)(tables[index], torch.cat([hidden, *known], -1), recalled[..., index, :])

    def forward(self, prefix: Tensor, codes: Tensor, frames: Frames) -> tuple[Tensor, list[Tensor]]:
        """Teacher forcing on one piece: the prefix's hidden states, and logits [beats, codes] for each codebook."""
        tables = self.code_tables()
        embedded, recalled = self.embed_frames(tables, codes[None], frames, slice(None))
        sequence = torch.cat([self.model.embed_tokens(prefix[None]), embedded + self.embed_words(frames)], 1)
        text, beats = self.model(sequence)[0].split([len(prefix), len(codes)])
        return text, [self.code_logits(tables, beats, recalled[0], codes[:, :k]) for k in range(len(CODEBOOKS))]


@dataclass(frozen=True)
class CodeTable:
    inputs: Tensor  # [codes + 1, _CODE_INPUT]; the last row stands for "no such beat"
    outputs: Tensor  # [codes, _CODE_OUTPUT]

    def embed(self, codes: Tensor) -> Tensor:
        """[..., n] to [..., n * _CODE_INPUT]."""
        return functional.embedding(codes % len(self.inputs), self.inputs).flatten(-2)


class CodeHead(nn.Module):
    """Predicts one codebook. It can also point at a code it recalls, or at all codes of the same shape.

    A shape is a pattern's rhythm and contour without its pitches, so pointing at one repeats a figure over a new chord.
    """

    features: Tensor
    shapes: Tensor
    shape_members: Tensor

    def __init__(self, patterns: Tensor, n_earlier: int) -> None:
        super().__init__()
        shapes = _shapes(patterns)
        n_shapes = int(shapes.max()) + 1
        self.register_buffer("features", _features(patterns), persistent=False)
        self.register_buffer("shapes", functional.pad(shapes, (0, 1), value=n_shapes), persistent=False)
        self.register_buffer("shape_members", functional.one_hot(shapes, n_shapes + 1).T.float(), persistent=False)
        width = _CODE_INPUT + _CODE_OUTPUT
        self.by_feature = nn.Embedding(_N_FEATURES, width)
        self.by_shape = nn.Embedding(n_shapes + 1, width)
        self.by_code = nn.Embedding(len(patterns) + 1, width)
        for table in (self.by_feature, self.by_shape, self.by_code):
            nn.init.normal_(table.weight, std=0.15)
        self.hidden = nn.Linear(_BLOCK.hidden_size + (n_earlier + N_REFERENCES) * _CODE_INPUT, _HEAD_WIDTH)
        self.out = nn.Linear(_HEAD_WIDTH, _CODE_OUTPUT + 2 * N_REFERENCES)

    def table(self) -> CodeTable:
        described = functional.pad(self.features @ self.by_feature.weight, (0, 0, 0, 1))
        rows = described + self.by_shape(self.shapes) + self.by_code.weight
        return CodeTable(rows[:, :_CODE_INPUT].contiguous(), rows[:-1, _CODE_INPUT:].contiguous())

    def forward(self, table: CodeTable, state: Tensor, recalled: Tensor) -> Tensor:
        out = self.out(functional.gelu(self.hidden(torch.cat([state, table.embed(recalled)], -1))))
        query, bonuses = out.split([_CODE_OUTPUT, 2 * N_REFERENCES], -1)
        for_code, for_shape = (_COPY_GAIN * bonuses * (recalled >= 0).tile(2)).chunk(2, -1)
        by_shape = out.new_zeros(*out.shape[:-1], len(self.shape_members))
        logits = (
            query @ table.outputs.T + by_shape.scatter_add(-1, self.shapes[recalled], for_shape) @ self.shape_members
        )
        return logits.scatter_add(-1, recalled.clamp(min=0), for_code)


def _features(patterns: Tensor) -> Tensor:
    """What a pattern is made of, so that a rare code is understood through the common ones that resemble it."""
    sounding, struck = patterns > 0, patterns == ONSET
    pitch_classes = sounding.any(1).unflatten(1, (2, 12)).any(1)
    held_over = patterns[:, 0] > ONSET
    parts = (struck.any(1), held_over, sounding[:, 0], sounding[:, -1], struck.any(2), sounding.any(2), pitch_classes)
    return torch.cat(parts, 1).float()


def _shapes(patterns: Tensor) -> Tensor:
    """A class for each pattern, the same for those that are equal once unused slots are squeezed out."""
    used_first = (~(patterns > 0).any(1)).byte().argsort(dim=1, stable=True)
    squeezed = patterns.gather(2, used_first[:, None].expand_as(patterns))
    classes: dict[bytes, int] = {}
    return torch.tensor([classes.setdefault(each.tobytes(), len(classes)) for each in squeezed.numpy()])
