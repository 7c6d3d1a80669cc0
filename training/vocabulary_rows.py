"""Stage 1 of MusicLayout's recipe (C.1): only the rows of the new tokens learn."""

import torch
from torch import nn
from torch.optim import AdamW, Optimizer


def train_new_rows_only(network: nn.Module, table: nn.Embedding, n_old_rows: int, learning_rate: float) -> Optimizer:
    """Freeze `network` except for `table`'s rows from `n_old_rows` on. The table is also the LM's head."""
    network.requires_grad_(False)
    is_new = torch.arange(table.num_embeddings, device=table.weight.device)[:, None] >= n_old_rows
    table.weight.requires_grad_(True).register_hook(lambda gradient: gradient * is_new)
    # Weight decay would move the old rows even though they get no gradient.
    return AdamW([table.weight], learning_rate, weight_decay=0)
