"""Trains the frame network, and then the section network on what the first one hears."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

from ...audio.analysis.bands import FRAME_S
from ...audio.analysis.families import FAMILIES
from ...audio.analysis.networks import SHARE_UNIT_DB, STRIDE, WEIGHTS, Ears, FrameNetwork, SectionNetwork, mean_power
from ...audio.analysis.pulse import FREE_STEP_S
from ...files import atomic_write
from ..loop import StepLosses, fit, muon_and_adamw
from ..replica import Loss
from .mixing import Mix, Mixer

_BATCH, _EXCERPT_FRAMES = 12, 768
_ECHO_STEPS = 50  # a mix costs as much to make as to learn from, so each is used again this much later
_PULSE_WIDTH_FRAMES, _PULSE_WEIGHTS = 1.0, (3.0, 6.0)
_SONG_BATCH, _SONG_RANGE_S, _EXCERPT_BEATS, _START_WEIGHT = 24, (25, 130), 160, 3.0
_LEAST_SHARE = 1e-3
_FAMILY_WEIGHTS = {"drums": (4.0, 0.6), "bass": (1.5, 0.8), "synth": (1.0, 1.0)}
"""In the loss: of the family, and of the bars that it plays in. The others play more rarely, so theirs count twice."""


@dataclass(frozen=True)
class Schedule:
    frame_steps: int = 24_000
    n_songs: int = 6000  # mixes that the section network learns from
    section_steps: int = 1500
    bfloat16: bool = False


def train_ears(mixer: Mixer, schedule: Schedule, folder: Path) -> Path:
    """Returns the file of weights. What `folder` already holds is not done again."""
    torch.manual_seed(0)
    ears = Ears()

    def stage(name: str, network: nn.Module, n_steps: int, losses: Callable[[], StepLosses]) -> None:
        weights, checkpoint = folder / f"{name}.safetensors", folder / f"{name}.checkpoint"
        if not weights.exists():
            step_losses = losses()
            with torch.autocast("cpu", torch.bfloat16, schedule.bfloat16, cache_enabled=False):
                fit(network, muon_and_adamw(network, 4e-3), step_losses, n_steps, checkpoint, max_gradient_norm=1)
            _save(network.state_dict(), weights)
            checkpoint.unlink(missing_ok=True)
        network.load_state_dict(load_file(weights))
        network.eval()

    def section_losses() -> StepLosses:
        return _section_losses(ears.sections, _songs(ears.frames, mixer, schedule.n_songs, folder / "songs.pt"))

    stage("frames", ears.frames, schedule.frame_steps, lambda: _frame_losses(ears.frames, mixer))
    stage("sections", ears.sections, schedule.section_steps, section_losses)
    _save({name: each.half() for name, each in ears.state_dict().items()}, folder / WEIGHTS.name)
    return folder / WEIGHTS.name


def _save(weights: dict[str, Tensor], path: Path) -> None:
    with atomic_write(path) as temporary:
        save_file(weights, temporary)


def _frame_losses(network: FrameNetwork, mixer: Mixer) -> StepLosses:
    emphasis, rarity = torch.tensor([_FAMILY_WEIGHTS.get(name, (1.0, 2.0)) for name in FAMILIES]).T

    @lru_cache(2 * _ECHO_STEPS + 1)
    def mixes(step: int) -> list[Mix]:
        rng = np.random.default_rng([0, step])
        return [mixer.any(_EXCERPT_FRAMES, rng) for _ in range(_BATCH // 2)]

    def losses(step: int) -> Iterator[Loss]:
        rng = np.random.default_rng([3, step])
        with torch.autocast("cpu", enabled=False):
            examples = [_frame_example(mix, rng) for mix in mixes(step) + mixes(step + _ECHO_STEPS)]
        bands, pulse, playing, shares = (torch.stack(each) for each in zip(*examples, strict=True))

        def compute() -> Tensor:
            heard = network(bands)
            on_pulse = functional.binary_cross_entropy_with_logits(
                heard.pulse, pulse, pos_weight=torch.tensor(_PULSE_WEIGHTS), reduction="none"
            )
            on_playing = functional.binary_cross_entropy_with_logits(
                heard.playing, playing.nan_to_num(), playing.isfinite() * emphasis, pos_weight=rarity
            )
            on_shares = functional.smooth_l1_loss(heard.shares, shares, reduction="none", beta=0.3) * (playing == 1)
            return 2 * on_pulse.mean() + on_playing + 0.5 * on_shares.mean()

        yield Loss("frames", compute)

    return losses


def _frame_example(mix: Mix, rng: np.random.Generator) -> tuple[Tensor, ...]:
    """An excerpt may be much softer than the song that it is from, or a little louder."""
    frames = np.arange(_EXCERPT_FRAMES)[:, None]
    nearness = np.exp(-0.5 * (np.abs(frames - mix.beats).clip(max=8) / _PULSE_WIDTH_FRAMES) ** 2)
    pulse = np.stack([nearness.sum(1), nearness[:, mix.is_downbeat].sum(1)], 1).clip(max=1)
    bands = mix.bands / mean_power(mix.bands) * 10 ** rng.triangular(-2, 0, 0.7)
    shares = 10 * mix.shares.nan_to_num().clamp(min=_LEAST_SHARE).log10() / SHARE_UNIT_DB
    bands, playing, shares = (
        functional.pad(each, (0, 0, 0, _EXCERPT_FRAMES - len(each))) for each in (bands, mix.playing, shares)
    )
    return bands, torch.from_numpy(pulse).float(), playing[STRIDE // 2 :: STRIDE], shares[STRIDE // 2 :: STRIDE]


def _songs(network: FrameNetwork, mixer: Mixer, n_songs: int, path: Path) -> list[Tensor]:
    """[beats, N_CHANGES + 2] for each mix, with the two targets last."""
    if not path.exists():
        songs = []
        for index in trange(n_songs, desc="songs", mininterval=10):
            rng = np.random.default_rng([1, index])
            mix = mixer.any(round(rng.triangular(*_SONG_RANGE_S, _SONG_RANGE_S[1]) / FRAME_S), rng)
            if not len(mix.beats) and rng.random() < 0.5:
                mix = _joined(mix, mixer.not_music(int(rng.integers(150, 1500)), rng), rng)
            edges, targets = _as_tracked(mix, rng)
            songs.append(torch.cat([network.listen(mix.bands).changes(mix.bands, edges), targets], 1).half())
        with atomic_write(path) as temporary:
            torch.save(songs, temporary)
    return torch.load(path, weights_only=True)


def _joined(first: Mix, second: Mix, rng: np.random.Generator) -> Mix:
    """Two sounds without a beat as two sections. Only the sound and the start between them are kept right."""
    bands = first.bands[: rng.integers(150, 1500)] / mean_power(first.bands)
    join = np.array([len(bands)])
    bands = torch.cat(
        [bands, second.bands / mean_power(second.bands) * 10 ** (rng.choice([-1, 1]) * rng.uniform(0.8, 3))]
    )
    return replace(first, bands=bands, beats=join, is_downbeat=np.zeros(1, bool), starts=np.ones(1))


def _as_tracked(mix: Mix, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Beats as a tracker may give them, at half or twice the tempo or none at all, and their targets [beats, 2]."""
    beats, chance = mix.beats, rng.random()
    if len(beats) < 8 or 0.1 < chance < 0.14:
        beats = np.arange(0, len(mix.bands) + FREE_STEP_S / FRAME_S, FREE_STEP_S / FRAME_S)
    elif chance < 0.1 and np.median(np.diff(beats)) * FRAME_S < 0.5:
        beats = beats[mix.is_downbeat.argmax() % 2 :: 2]
    elif chance > 0.9 and np.median(np.diff(beats)) * FRAME_S > 0.58:
        beats = np.interp(np.arange(0, len(beats) - 1, 0.5), np.arange(len(beats)), beats)
    targets = np.zeros((len(beats), 2))
    nearest = np.abs(mix.beats[:, None] - beats).argmin(1)
    np.maximum.at(targets, nearest, np.stack([mix.starts, mix.is_downbeat], 1))
    return torch.from_numpy(np.append(beats, 2 * beats[-1] - beats[-2])).float(), torch.from_numpy(targets).float()


def _section_losses(network: SectionNetwork, songs: list[Tensor]) -> StepLosses:
    def losses(step: int) -> Iterator[Loss]:
        rng = np.random.default_rng([2, step])
        torch.manual_seed(step)  # for the dropout
        chosen = [songs[index] for index in rng.integers(len(songs), size=_SONG_BATCH)]
        excerpts = [song[rng.integers(max(1, len(song) - _EXCERPT_BEATS + 1)) :][:_EXCERPT_BEATS] for song in chosen]
        batch = pad_sequence(excerpts, batch_first=True).float()
        changes, targets = batch[..., :-2], batch[..., -2:]
        weights = changes.any(2, keepdim=True) * torch.tensor([1, 0.3])
        yield Loss(
            "sections",
            lambda: functional.binary_cross_entropy_with_logits(
                network(changes).float(), targets, weights, pos_weight=torch.tensor([_START_WEIGHT, 1])
            ),
        )

    return losses
