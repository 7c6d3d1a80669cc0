"""A piece's codes and latents, in either model's terms."""

import hashlib
from pathlib import Path

import torch
from torch import Tensor

from ...audio.files import read_audio
from ...audio.level import CEILING
from ...errors import MusicLayoutError
from ...generation.compose import OPEN, open_codes
from ...layout import Layout
from ...midi.performance import Performance
from ...midi.playing import play_song
from ...midi.reading import Song
from ...midi.synthesis import SAMPLE_RATE, default_soundfont, synthesize
from ...models.acestep.model import AceStepModel
from ...models.interface import Model
from ...models.mini.model import MiniModel
from ...models.mini.transcription import transcribe
from ..acestep.sequences import Sequences

ACE_STEP, MINI = "ACE-Step", "mini"
Encoded = tuple[Layout, dict[str, Tensor]]


class AceStepEncoder:
    family = ACE_STEP

    def __init__(self, model: AceStepModel, soundfont: Path) -> None:
        synthesize(Performance([], [], 4, 1), soundfont, 1)  # a bad SoundFont is one error, and not one for every file
        self._model, self._soundfont, self._sequences = model, soundfont, Sequences.with_layouts(model)
        self.identity = f"{model.code_space} {hashlib.sha256(soundfont.read_bytes()).hexdigest()}"

    def encode(self, music: Song | Path, prompt: str, layout: Layout) -> Encoded:
        self._sequences.require_room(prompt, layout)
        samples, sample_rate = (
            read_audio(music) if isinstance(music, Path) else (play_song(music, self._soundfont), SAMPLE_RATE)
        )
        waveform = torch.from_numpy(samples)
        if not (peak := waveform.abs().max() if waveform.numel() else 0):
            raise MusicLayoutError("it is silent")
        if isinstance(music, Song):  # a synthesiser's level is arbitrary, and a recording's is not
            waveform *= CEILING / peak
        codes, latents = self._model.encode_audio(waveform, sample_rate, layout)
        given = open_codes(self._model, layout)  # generation writes silence in a rest, whatever rings on there
        return layout, {"codes": torch.where(given == OPEN, codes, given), "latents": latents}


class MiniEncoder:
    family = MINI

    def __init__(self, model: MiniModel) -> None:
        self._codec, self.identity = model.folder.codec, model.code_space
        self._vectors = self._codec.vectors()

    def encode(self, music: Song | Path, prompt: str, layout: Layout) -> Encoded:
        if isinstance(music, Path):
            raise MusicLayoutError("mini learns from notes, and this is audio")
        layout, sketch, score = transcribe(music, layout)
        written = {name: torch.from_numpy(each) for name, each in {"chords": sketch.chords, **vars(score)}.items()}
        codes, latents = self._codec.tokenize(sketch, self._vectors), self._codec.encode(score)
        return layout, {"codes": codes, "latents": latents, **written}


Encoder = AceStepEncoder | MiniEncoder


def encoder_for(model: Model, soundfont: Path | None) -> Encoder:
    if isinstance(model, MiniModel):
        return MiniEncoder(model)
    assert isinstance(model, AceStepModel)
    return AceStepEncoder(model, soundfont or default_soundfont())
