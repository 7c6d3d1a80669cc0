"""ACE-Step's LM with rows for new tokens, its losses, and the folder that it is saved as."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ...files import write_json
from ...models.acestep.architecture import Qwen
from ...models.acestep.model import AceStepModel
from ...models.acestep.vocabulary import FIRST_CODE_ID, LAST_CODE_ID
from ...models.nn.layers import NORM_EPSILON, like, linear
from .adapting import merged
from .run import save_weights
from .sequences import Example

_TARGETS_AT_ONCE = 256  # the logits of a whole sequence would take gigabytes
_TABLES = ("embed_tokens", "lm_head")


class TunedLM(nn.Module):
    """The new rows are parameters of their own until it is saved, so no old row can get a gradient or a decay."""

    def __init__(self, model: AceStepModel) -> None:
        """`model` has the layout tokens that the LM is to have."""
        super().__init__()
        self.lm: Qwen = model.stages.separate_network("lm")
        self._activations, self._n_old = model.stages.activations, self.lm.config.vocab_size
        # A tag starts as the mean of the tokens that used to spell it.
        tokens = model.vocabulary.layout_tokens
        spellings = [model.vocabulary.encode([tag]) for tag, token in tokens.items() if token >= self._n_old]
        tables = {name: table.weight for name in _TABLES if spellings and (table := getattr(self.lm, name))}
        self.new_rows = nn.ParameterDict(
            {name: torch.stack([rows[ids].float().mean(0) for ids in spellings]) for name, rows in tables.items()}
        )

    def hidden(self, example: Example) -> Tensor:
        """The states [targets, hidden] from which the targets are predicted."""
        ids = torch.tensor([*example.prefix, *example.targets[:-1]], device=self._activations.device)
        x = like(self.lm.embed_tokens(ids.clamp(max=self._n_old - 1)), self._activations)
        if self.new_rows:
            new = functional.embedding((ids - self._n_old).clamp(min=0), self.new_rows["embed_tokens"])
            x = torch.where(ids[:, None] >= self._n_old, like(new, x), x)
        return self.lm(x[None])[0, len(example.prefix) - 1 :]

    def logits(self, task: str, hidden: Tensor) -> Tensor:
        """Over all tokens for a plan. Over the codes alone for codes, since decoding lets nothing else compete."""
        if task == "codes":
            return linear(hidden, self.lm.head_weight[FIRST_CODE_ID : LAST_CODE_ID + 1]).float()
        new = [self.new_rows["lm_head" if self.lm.lm_head else "embed_tokens"]] if self.new_rows else []
        return torch.cat([linear(hidden, rows) for rows in (self.lm.head_weight, *new)], 1).float()

    def in_parts(self, example: Example) -> list[tuple[Tensor, Tensor]]:
        """Hidden states, each with its target's place in the logits."""
        hidden = self.hidden(example)
        targets = torch.tensor(example.targets, device=hidden.device) - FIRST_CODE_ID * (example.task == "codes")
        return list(zip(hidden.split(_TARGETS_AT_ONCE), targets.split(_TARGETS_AT_ONCE), strict=True))

    def loss(self, example: Example) -> Tensor:
        """In nats a target."""

        def summed(hidden: Tensor, targets: Tensor) -> Tensor:
            return functional.cross_entropy(self.logits(example.task, hidden), targets, reduction="sum")

        *parts, last = self.in_parts(example)
        sums = [checkpoint(summed, *part, use_reentrant=False) for part in parts]
        return sum(sums, summed(*last)) / len(example.targets)


def save_lm(folder: Path, model: AceStepModel, trained: Mapping[str, Tensor]) -> None:
    """A whole Qwen3 checkpoint, from a TunedLM's `trained` weights. A LoRA is merged: it cannot hold new rows."""
    part, architecture = model.stages.parts["LM"], model.stages.architecture
    stored = {name: part.read(name) for name in part.shapes}
    weights = merged(stored, {name.removeprefix("lm."): each for name, each in trained.items()})
    for table in _TABLES:
        if (new := trained.get(f"new_rows.{table}")) is not None:
            old = weights[f"{table}.weight"]
            weights[f"{table}.weight"] = torch.cat([old, new.to(old.dtype)])
    named = {name if name.startswith("lm_head") else f"model.{name}": each for name, each in weights.items()}
    save_weights(folder / "model.safetensors", named)
    write_json(folder / "added_tokens.json", model.vocabulary.layout_tokens)
    block = architecture.lm.block
    config = {
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "vocab_size": len(weights["embed_tokens.weight"]),
        "hidden_size": block.hidden_size,
        "intermediate_size": block.intermediate_size,
        "num_hidden_layers": architecture.lm.n_layers,
        "num_attention_heads": block.n_heads,
        "num_key_value_heads": block.n_kv_heads,
        "head_dim": block.head_dim,
        "rope_theta": block.rope_theta,
        "rms_norm_eps": NORM_EPSILON,
        "tie_word_embeddings": not architecture.lm_has_head,
    }
    write_json(folder / "config.json", config)  # last, since the nodes offer any folder that has one
