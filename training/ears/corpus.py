"""Turns folders of music into multitracks on disk. A file that is already there is not made again."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ...audio.analysis.bands import RATE, band_powers
from ...files import atomic_write, make_folder
from ...midi.performance import midi_bytes
from ...midi.reading import find_midi_files, parse_midi, read_midi
from ...midi.synthesis import default_soundfont
from ...models.mini.playback import perform
from ..arranger.piece import Piece
from ..mini.corpus import pieces
from .modules import find_modules, play_module
from .multitrack import Grid, Multitrack, Track, analysed
from .productions import play_production
from .scores import Casting, Studio, as_written, is_on_grid, play_tracks, song_grid
from .sounds import SoundFont, find_samples, read_sample

KINDS = ("midi", "module", "arranged", "production")
_SPEECH_FILE, _LONGEST_UTTERANCE_S = "speech.pt", 10
_Caster = Callable[[np.random.Generator], Casting]
_Played = tuple[Grid, list[Track]] | None


@dataclass(frozen=True)
class Sources:
    midi: list[Path]
    modules: list[Path]
    soundfonts: list[Path]
    drums: list[Path]
    speech: list[Path]
    n_arranged: int  # pieces of `mini`'s arranger
    n_productions: int  # loops drawn at random
    n_castings: int  # how often each MIDI file is played, by other instruments each time


@dataclass(frozen=True)
class Corpus:
    pieces: dict[str, list[Multitrack]]  # by kind
    speech: torch.Tensor  # [frames, bands], one utterance after another

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        found = {kind: [Multitrack.load(path) for path in sorted(folder.glob(f"{kind}-*.pt"))] for kind in KINDS}
        speech = torch.load(folder / _SPEECH_FILE, weights_only=True)
        return cls({kind: each for kind, each in found.items() if each}, speech)


def build_corpus(sources: Sources, folder: Path) -> None:
    make_folder(folder)
    if not (folder / _SPEECH_FILE).exists():
        paths = [path for each in sources.speech for path in find_samples(each)]
        with atomic_write(folder / _SPEECH_FILE) as temporary:
            torch.save(band_powers(torch.from_numpy(speech_of(paths))), temporary)
    for name, play in tqdm(list(_jobs(sources)), "multitracks", mininterval=10):
        path = folder / f"{name}.pt"
        if not path.exists() and (played := play(np.random.default_rng(zlib.crc32(name.encode())))):
            analysed(*played).save(path)


def speech_of(paths: list[Path]) -> np.ndarray:
    """The files one after another, each without the silence at its ends."""
    utterances = [read_sample.__wrapped__(path, _LONGEST_UTTERANCE_S) for path in paths]
    trimmed = [each[: len(each) - np.argmax(np.abs(each[::-1]) > 0.02)] for each in utterances]
    return np.concatenate([np.zeros(RATE // 10, np.float32), *trimmed])


def _jobs(sources: Sources) -> Iterator[tuple[str, Callable[[np.random.Generator], _Played]]]:
    own_font = SoundFont(default_soundfont())
    samples = [path for folder in sources.drums for path in find_samples(folder)]
    studio = Studio([own_font, *map(SoundFont, sources.soundfonts)], samples)
    for folder in sources.modules:
        for path in find_modules(folder):
            yield f"module-{folder.name}-{path.stem}", partial(lambda path, _: play_module(path), path)
    for index, piece in enumerate(pieces("ears", 0, sources.n_arranged)):
        casting = studio.casting if index % 2 else lambda _: as_written(own_font)
        yield f"arranged-{index}", partial(_play_piece, piece, casting)
    for index in range(sources.n_productions):
        yield f"production-{index}", partial(play_production, studio)
    for take in range(sources.n_castings):
        casting = studio.recasting if take % 3 == 2 else studio.casting
        for folder in sources.midi:
            for path in find_midi_files(folder):
                yield f"midi-{folder.name}-{path.stem}-{take}", partial(_play_midi, path, casting)


def _play_midi(path: Path, casting: _Caster, rng: np.random.Generator) -> _Played:
    song = read_midi(path)
    grid = song_grid(song) if is_on_grid(song) else None
    return (grid, play_tracks(song, float(grid.beats_s[-1]), casting(rng))) if grid else None


def _play_piece(piece: Piece, casting: _Caster, rng: np.random.Generator) -> _Played:
    song = parse_midi(midi_bytes(perform(piece.score, piece.grid)))
    if not (grid := song_grid(song, compound=piece.grid.compound)):
        return None
    starts_s = torch.tensor([section.start_s for section in piece.layout.sections[1:]])
    return replace(grid, starts_s=starts_s), play_tracks(song, float(grid.beats_s[-1]), casting(rng))
