"""A piece's codes and latents, in either model's terms."""

from dataclasses import replace
from functools import singledispatch
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...audio.editing.level import CEILING
from ...audio.files import read_audio
from ...errors import MusicLayoutError
from ...generation.compose import OPEN, open_codes
from ...layout import Layout
from ...midi.performance import Part, Passage, Performance
from ...midi.playing import play_song
from ...midi.reading import Song
from ...midi.synthesis import SAMPLE_RATE, default_soundfont, soundfont_digest, synthesize
from ...models.acestep.model import AceStepModel
from ...models.interface import Model
from ...models.mini.model import MiniModel
from ...models.mini.transcription import transcribe
from ..acestep.sequences import Sequences

ACE_STEP, MINI = "ACE-Step", "mini"
_TAIL_S = 8
Encoded = tuple[Layout, dict[str, Tensor]]


class AceStepEncoder:
    family = ACE_STEP

    def __init__(self, model: AceStepModel, soundfont: Path) -> None:
        one_note = Performance(
            [Part("piano", 0, False, 100, 64, 0, np.array([[0.0, 1, 60, 64]]))], [Passage("", 0, 0.5)], 1
        )
        synthesize(one_note, soundfont, 1)  # a bad SoundFont is one error, and not one for every file
        self._model, self._soundfont, self._sequences = model, soundfont, Sequences.with_layouts(model)
        self.identity = f"{model.code_space} {soundfont_digest(soundfont)}"

    def encode(self, music: Song | Path, prompt: str, layout: Layout) -> Encoded:
        self._sequences.require_room(prompt, layout)
        if isinstance(music, Path):
            samples, sample_rate = read_audio(music)
        else:
            samples, sample_rate = self._play(music), SAMPLE_RATE
        if not samples.any():
            raise MusicLayoutError("it is silent")
        latents = self._model.latents_of(torch.from_numpy(samples), sample_rate, layout)
        codes = self._model.codes_of(latents)
        given = open_codes(self._model, layout)  # generation writes silence in a rest, whatever rings on there
        return layout, {"codes": torch.where(given == OPEN, codes, given), "latents": latents}

    def _play(self, song: Song) -> np.ndarray:
        """At full level, since a synthesiser's is arbitrary. A layout may end at the bar line after the last note."""
        samples = play_song(replace(song, duration_s=song.duration_s + _TAIL_S), self._soundfont)
        return samples * (CEILING / float(np.abs(samples).max() or 1))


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


@singledispatch
def encoder_for(model: Model, soundfont: Path | None) -> Encoder:
    """A dataset holds what one family's recipes read, so each family that has recipes registers its own."""
    raise MusicLayoutError(f"There is no way to train {model.name}, so no dataset can be made for it.")


encoder_for.register(AceStepModel, lambda model, soundfont: AceStepEncoder(model, soundfont or default_soundfont()))
encoder_for.register(MiniModel, lambda model, soundfont: MiniEncoder(model))
