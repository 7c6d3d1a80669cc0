"""Recordings whose beats, sections and instruments are known, made from each kind of folder that docs/ears.md names."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import soundfile
import torch
from scipy import signal

from ...audio.analysis.bands import FRAME_S, HOP, N_BANDS, N_MELS, RATE, read_bands
from ...audio.analysis.families import FAMILIES, family_of
from ...audio.files import read_audio
from ...audio.resampling import resample
from ...files import read_json
from ...generation import compose, load_model, render
from ...midi.performance import midi_bytes
from ...midi.reading import Song, find_midi_files, parse_midi, read_midi
from ...midi.synthesis import default_soundfont
from ...models.mini.playback import perform
from ...training.ears.arranging import Arrangement, Bars
from ...training.ears.corpus import speech_of
from ...training.ears.mixing import mixed
from ...training.ears.modules import find_modules, play_module
from ...training.ears.multitrack import VOICE, Grid, Track, analysed
from ...training.ears.scores import as_written, is_on_grid, play_tracks, song_grid
from ...training.ears.sounds import SoundFont, find_samples
from ...training.mini.corpus import held_out

_LONGEST_S, _MOST_DELAY_S = 180, 1.0


@dataclass(frozen=True)
class Reference:
    name: str
    samples: np.ndarray  # mono
    sample_rate: int
    beats_s: np.ndarray
    bar_lines_s: np.ndarray  # the last one ends the last bar
    starts_s: np.ndarray | None = None
    playing: dict[str, np.ndarray] = field(default_factory=dict)  # [bars] by family: 0, 1, or NaN if not known
    shares: dict[str, np.ndarray] = field(default_factory=dict)  # [bars] by family: of the bar's power


def from_truth(folder: Path) -> Iterator[Reference]:
    for name, truth in read_json(folder / "truth.json").items():
        lines_s = np.arange(len(truth["drums"]) + 1) * truth["bar_s"]
        drums = np.array([np.nan if each == "?" else int(each) for each in truth["drums"]])
        beats_s = np.arange(0, truth["end_s"] - 0.01, 60 / truth["bpm"])
        samples, rate = _read(next(folder.glob(f"{name}.*")), truth["end_s"])
        yield Reference(name, samples, rate, beats_s, lines_s, np.array(truth["boundaries_s"]), {"drums": drums})


def from_modules(folder: Path) -> Iterator[Reference]:
    for path in find_modules(folder):
        if played := play_module(path, _LONGEST_S):
            yield _finished(_labelled(path.stem, *played))


def from_midi(folder: Path, soundfont: Path) -> Iterator[Reference]:
    font = SoundFont(soundfont)
    for path in find_midi_files(folder):
        if reference := _played(path.stem, read_midi(path), font):
            yield _finished(reference)


def from_recorded(folder: Path) -> Iterator[Reference]:
    """NAME.ogg beside NAME.mid. The labels are those of the MIDI file, delayed to where its attacks fit best."""
    font = SoundFont(default_soundfont())
    for path in find_midi_files(folder):
        if played := _played(path.stem, read_midi(path), font):
            samples, rate = _read(path.with_suffix(".ogg"), played.bar_lines_s[-1])
            recorded, planned = _attacks(samples, rate), _attacks(played.samples, RATE)
            lags_s = signal.correlation_lags(len(recorded), len(planned)) * FRAME_S
            delay_s = lags_s[np.where(np.abs(lags_s) < _MOST_DELAY_S, signal.correlate(recorded, planned), 0).argmax()]
            times = {name: getattr(played, name) + delay_s for name in ("beats_s", "bar_lines_s", "starts_s")}
            yield replace(played, samples=samples, sample_rate=rate, shares={}, **times)


def from_charts(folder: Path) -> Iterator[Reference]:
    """Songs of Frets on Fire. A chart gives the beats, and its first is taken to be a downbeat."""
    for path in find_midi_files(folder):
        if grid := song_grid(read_midi(path), _LONGEST_S):
            end_s = float(grid.beats_s[-1])
            (band, rate), (guitar, _) = (_read(path.with_name(name), end_s) for name in ("song.ogg", "guitar.ogg"))
            samples = band[: len(guitar)] + guitar[: len(band)]
            yield Reference(path.parent.name, samples, rate, *_times(grid))


def from_mini(n_takes: int) -> Iterator[Reference]:
    """Takes of layouts that no network has seen. The truth is what was asked for, which `mini` may not have played."""
    model = load_model("mini")
    for seed, piece in enumerate(held_out(n_takes, 0)):
        take = render(model, compose(model, piece.caption, piece.layout, seed=seed)[0])
        song = parse_midi(midi_bytes(perform(piece.score, piece.grid)))
        if grid := song_grid(song, np.inf, piece.grid.compound):
            beats_s, lines_s = _times(grid)
            sections = piece.layout.sections
            starts_s = np.array([section.start_s for section in sections[1:]])
            asked = [{family_of(role.instrument) for role in section.roles} for section in sections]
            owners = np.searchsorted(starts_s, lines_s[:-1] + 0.01)
            playing = {name: np.array([float(name in asked[owner]) for owner in owners]) for name in FAMILIES}
            yield Reference(
                piece.name, take.waveform.mean(0).numpy(), take.sample_rate, beats_s, lines_s, starts_s, playing
            )


def spoken_over(reference: Reference, folder: Path, seed: int) -> Reference:
    """Speech from the folder, as loud as the music, over every other run of eight bars."""
    paths = find_samples(folder)
    speech = speech_of([paths[index] for index in np.random.default_rng(seed).integers(len(paths), size=40)])
    music = resample(torch.from_numpy(reference.samples), reference.sample_rate, RATE).numpy()
    speaks = np.arange(len(reference.bar_lines_s) - 1) // 8 % 2
    gate = speaks[np.searchsorted(reference.bar_lines_s[1:-1], np.arange(len(music)) / RATE)]
    samples = music + (np.resize(speech, len(music)) * gate * music.std() / speech.std()).astype(np.float32)
    playing = {name: reference.playing[name] for name in ("drums",) if name in reference.playing}
    playing[list(FAMILIES)[VOICE]] = speaks.astype(float)
    return replace(reference, samples=samples, sample_rate=RATE, playing=playing, shares={})


def _played(name: str, song: Song, font: SoundFont) -> Reference | None:
    grid = song_grid(song, _LONGEST_S) if is_on_grid(song) else None
    return _labelled(name, grid, play_tracks(song, float(grid.beats_s[-1]), as_written(font))) if grid else None


def _labelled(name: str, grid: Grid, tracks: list[Track]) -> Reference:
    bars = Bars.of(analysed(grid, tracks))
    whole = Arrangement(np.arange(len(bars.playing)), np.ones_like(bars.playing))
    mix = mixed(bars, whole, torch.ones(len(tracks), N_BANDS), has_own_starts=False)
    beats_s, lines_s = _times(grid)
    playing, shares = (
        dict(zip(FAMILIES, each[bars.lines[:-1]].T.numpy(), strict=True)) for each in (mix.playing, mix.shares)
    )
    samples = np.sum([track.samples for track in tracks], 0)
    return Reference(name, samples, RATE, beats_s, lines_s, beats_s[mix.starts >= 0.5], playing, shares)


def _finished(reference: Reference) -> Reference:
    """With reverberation, saturation and lossy coding on the waveform itself, which training only imitates."""
    room = np.random.default_rng(0).standard_normal(RATE) * np.exp(-6.9 * np.arange(RATE) / RATE)
    room[:HOP] = 0
    wet = signal.fftconvolve(reference.samples, room / np.linalg.norm(room))[: len(reference.samples)]
    samples = reference.samples + 0.3 * wet
    file = io.BytesIO()
    soundfile.write(file, 0.8 * np.tanh(samples / (5 * samples.std())), RATE, format="MP3")
    file.seek(0)
    return replace(reference, samples=soundfile.read(file, dtype="float32")[0])


def _times(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    return grid.beats_s[:-1].numpy(), grid.beats_s[grid.downbeats].numpy()


def _read(path: Path, end_s: float) -> tuple[np.ndarray, int]:
    waveform, rate = read_audio(path)
    return waveform[:, : round(end_s * rate)].mean(0), rate


def _attacks(samples: np.ndarray, rate: int) -> np.ndarray:
    attacks = read_bands(torch.from_numpy(samples)[None], rate)[:, :N_MELS].pow(0.25).diff(dim=0).relu().sum(1)
    return (attacks - attacks.mean()).numpy()
