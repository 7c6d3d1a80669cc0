"""Trains `mini` from nothing, stage by stage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from ...files import make_folder
from ...generation.processes import Processes
from ...models.mini.cues import CODEBOOKS
from ...models.mini.renderer import Renderer
from ...models.mini.storage import LEXICON_FILE, MiniFolder
from ...models.mini.tokens import Vocabulary
from .codec import train_codec
from .corpus import Corpus, pieces
from .lexicon import lexicon_with_synonyms, plain_lexicon
from .lm import held_out_errors, train_base, train_both_tasks, train_new_rows
from .renderer import train_renderer

STEPS = {"codec": 2500, "base_lm": 1200, "stage_1_lm": 100, "lm": 3600, "renderer": 2400}
_CODEC_PIECES, HELD_OUT_PIECES = 4000, 200


def train_mini(path: Path, scale: float = 1.0, synonyms: bool = True, corpus: Corpus = pieces) -> None:
    """Train into the folder `path`, for `scale` times the shipped model's steps.

    Run again, it skips the finished stages and resumes the one that was under way.
    """
    make_folder(path)
    folder, processes = MiniFolder(path), Processes("cpu")

    def scaled(count: int) -> int:
        return max(2, round(count * scale))

    def stage(part: str, train: Callable[[int, Path, Corpus], nn.Module]) -> None:
        train_part(folder, part, lambda checkpoint: train(scaled(STEPS[part]), checkpoint, corpus))

    def renderer(n_steps: int, checkpoint: Path, corpus: Corpus) -> nn.Module:
        errors = held_out_errors(folder.composer("lm"), folder.codec, scaled(HELD_OUT_PIECES))
        for codebook, error_rate, loss in zip(CODEBOOKS, errors.error_rates, errors.losses, strict=True):
            if processes.is_main:
                tqdm.write(f"{codebook}: held-out loss {loss:.3f}, top-1 error {error_rate:.3f}")
        return train_renderer(
            Renderer(folder.lexicon, folder.codec.vectors()), folder.codec, errors, n_steps, checkpoint, corpus
        )

    with processes.writing() as writes:
        if writes and not (path / LEXICON_FILE).exists():
            folder.save_lexicon(lexicon_with_synonyms() if synonyms else plain_lexicon())
    stage("codec", lambda *run: train_codec(scaled(_CODEC_PIECES), *run))
    stage("base_lm", lambda *run: train_base(Vocabulary(folder.lexicon), folder.codec, *run))
    stage("stage_1_lm", lambda *run: train_new_rows(folder.composer("base_lm"), folder.codec, *run))
    stage("lm", lambda *run: train_both_tasks(folder.composer("stage_1_lm"), folder.codec, *run))
    stage("renderer", renderer)


def train_part(folder: MiniFolder, part: str, train: Callable[[Path], nn.Module]) -> None:
    """Unless the folder has that part already. `train` is given the path of its checkpoint."""
    checkpoint = folder.path / f"{part}.checkpoint"
    if not folder.file(part).exists():
        with _denormals_flushed(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = train(checkpoint)
        with Processes("cpu").writing() as writes:
            if writes:
                folder.save(part, network)
    checkpoint.unlink(missing_ok=True)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """The tails of a confident softmax would otherwise slow a CPU severalfold."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
