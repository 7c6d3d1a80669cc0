"""The frozen parts: a small VAE between scores and latents, and the codebooks between sketches and codes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .cues import CODEBOOKS
from .score import CHORDS, HELD, LANES, N_SLOTS, ONSET, STEPS_PER_BEAT, SWINGS, TIMBRES, Score, Sketch

NOTE_CHANNELS = 16
_CELLS = STEPS_PER_BEAT * N_SLOTS
_PARTS = (len(LANES) * NOTE_CHANNELS, len(LANES) * STEPS_PER_BEAT, len(LANES), len(TIMBRES), len(SWINGS))
LATENT_CHANNELS = sum(_PARTS)
"""A frame holds the notes' VAE latents, then the velocities, gates, timbre and swing at about unit variance."""

_VELOCITY_MEAN, _VELOCITY_SCALE = 0.6, 0.15
_GATE_MEAN, _GATE_SCALE = 0.8, 0.2


def lane_channels() -> Tensor:
    """Bool [lanes, LATENT_CHANNELS]: each lane's own notes, velocities and gate."""
    own = torch.eye(len(LANES), dtype=torch.bool)
    parts = [own.repeat_interleave(width, 1) for width in (NOTE_CHANNELS, STEPS_PER_BEAT, 1)]
    return nn.functional.pad(torch.cat(parts, 1), (0, len(TIMBRES) + len(SWINGS)))


class LaneVAE(nn.Module):
    """Encodes one beat of one lane."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(2 * _CELLS, 128), nn.SiLU(), nn.Linear(128, NOTE_CHANNELS))
        self.decoder = nn.Sequential(nn.Linear(NOTE_CHANNELS, 256), nn.SiLU(), nn.Linear(256, 3 * _CELLS))

    def encode(self, notes: Tensor) -> Tensor:
        """[n, steps, slots] to the posterior's mean [n, channels]."""
        return self.encoder(torch.cat([notes == ONSET, notes == HELD], 1).flatten(1).float())

    def decode(self, latents: Tensor) -> Tensor:
        """[n, channels] to logits [n, 3, steps, slots] for OFF, ONSET and HELD."""
        return self.decoder(latents).unflatten(1, (3, STEPS_PER_BEAT, N_SLOTS))


class Codebook(nn.Module):
    """A lane's commonest one-beat patterns. Code 0 is silence."""

    patterns: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("patterns", torch.zeros(size, STEPS_PER_BEAT, N_SLOTS, dtype=torch.uint8))


class Codec(nn.Module):
    def __init__(self, lane_codebook_sizes: Sequence[int]) -> None:
        super().__init__()
        self.vaes = nn.ModuleList(LaneVAE() for _ in LANES)
        self.codebooks = nn.ModuleList(Codebook(size) for size in lane_codebook_sizes)

    def vae(self, lane: int) -> LaneVAE:
        vae = self.vaes[lane]
        assert isinstance(vae, LaneVAE)
        return vae

    def patterns(self) -> list[Tensor]:
        """[codes, steps, slots] for each of CODEBOOKS. A chord is its pitch classes, with the root struck."""
        chords = torch.zeros(len(CHORDS), STEPS_PER_BEAT, N_SLOTS, dtype=torch.uint8)
        for pattern, chord in zip(chords, CHORDS, strict=True):
            pattern[:, list(chord)] = HELD
            pattern[0, list(chord[:1])] = ONSET
        return [chords, *self.codebooks.buffers()]

    @torch.no_grad()
    def vectors(self) -> list[Tensor]:
        """[codes, NOTE_CHANNELS] for each of CODEBOOKS: a pattern's latent, or a chord's pitch classes."""
        chords, *lanes = self.patterns()
        chroma = (chords[:, 0, :NOTE_CHANNELS] > 0).float()
        return [chroma, *(self.vae(lane).encode(patterns) for lane, patterns in enumerate(lanes))]

    @torch.no_grad()
    def tokenize(self, sketch: Sketch, vectors: list[Tensor]) -> Tensor:
        """Codes [beats, codebooks]: in each lane, the nearest of `vectors`."""
        codes = torch.empty(len(sketch.chords), len(CODEBOOKS), dtype=torch.int64)
        codes[:, 0] = torch.from_numpy(sketch.chords)
        for lane, latents in enumerate(self._encode_notes(sketch.notes)):
            codes[:, 1 + lane] = torch.cdist(latents, vectors[1 + lane]).argmin(1)
        return codes

    @torch.no_grad()
    def encode(self, score: Score) -> Tensor:
        """Latents [beats, LATENT_CHANNELS]."""
        expression = (
            (score.velocity.reshape(len(score.notes), -1) - _VELOCITY_MEAN) / _VELOCITY_SCALE,
            (score.gate - _GATE_MEAN) / _GATE_SCALE,
            2 * score.timbre - 0.5,
            2 * score.swing - 0.5,
        )
        return torch.cat([*self._encode_notes(score.notes), torch.from_numpy(np.hstack(expression)).float()], 1)

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Score:
        notes, velocity, gate, timbre, swing = latents.split(list(_PARTS), 1)
        # Across so short an axis, max is many times faster than argmax.
        lanes = [self.vae(lane).decode(part).max(1)[1] for lane, part in enumerate(notes.split(NOTE_CHANNELS, 1))]
        return Score(
            notes=torch.stack(lanes, 1).to(torch.uint8).numpy(),
            velocity=(velocity * _VELOCITY_SCALE + _VELOCITY_MEAN).clamp(0.2, 1).unflatten(1, (len(LANES), -1)).numpy(),
            gate=(gate * _GATE_SCALE + _GATE_MEAN).clamp(0.25, 1).numpy(),
            timbre=((timbre + 0.5) / 2).numpy(),
            swing=((swing + 0.5) / 2).clamp(0, 1).numpy(),
        )

    def _encode_notes(self, notes: np.ndarray) -> list[Tensor]:
        return [self.vae(lane).encode(part) for lane, part in enumerate(torch.from_numpy(notes).unbind(1))]
