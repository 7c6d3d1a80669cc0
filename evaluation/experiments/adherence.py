"""Does `mini`'s audio follow random layouts? Each layout is rendered twice with one seed, with two sections changed.

The measures are not those that rank takes, so they cannot share their mistakes.
"""

import random
from dataclasses import replace

import librosa
import numpy as np
import torch

from ...audio.analysis.spectra import centred, power_spectra
from ...generation import Take, compose, render
from ...layout import Section
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ..musicality import bars_as_asked
from .config import ExperimentConfig, numbered
from .random_layouts import random_layout, random_role, with_roles
from .tables import Table

N_PIECES = 20
_N_FFT, _HOP = 2048, 512
_DRUMS, _ENERGY = "drums add 6 dB of percussive energy", "high energy is 3 dB over low"


def run(config: ExperimentConfig) -> list[Table]:
    model, table = config.model, Table("On random bands")
    drums_db, energy_db = [], []
    for _, seed in numbered(config.seeds, "layouts"):
        more, less = takes = _with_and_without(model, seed)
        prototype, _, for_drums, for_energy, repeat, _ = sections = more.layout.sections
        drums_db.append(percussive_db(more, for_drums) - percussive_db(less, for_drums))
        energy_db.append(level_db(more, for_energy) - level_db(less, for_energy))
        nearest_other = min(_mel_distance(more, repeat, other) for other in sections if other.family is None)
        is_closest = _mel_distance(more, repeat, prototype) < nearest_other
        lanes = [np.equal(*bars_as_asked(model.score(take.latents).notes, BeatGrid(take.layout))) for take in takes]
        table.count(_DRUMS, [drums_db[-1] >= 6])
        table.count(_ENERGY, [energy_db[-1] >= 3])
        table.count("a repeat is closest to its prototype", [is_closest])
        table.count("bars with all lanes as asked", [all(bar) for bar in np.concatenate(lanes)])
    table.put(_DRUMS, {"median_db": float(np.median(drums_db))})
    table.put(_ENERGY, {"median_db": float(np.median(energy_db))})
    return [table]


def _with_and_without(model: MiniModel, seed: int) -> list[Take]:
    """In the first take s2 has drums and s3 high energy. In the second s2 has none and s3 low energy."""
    prompt, layout = random_layout(seed)
    for_drums, for_energy = layout.sections[2:4]
    drumless = [role for role in for_drums.roles if role.instrument != "drums"]
    layouts = (
        with_roles(layout, s2=band, s3=[replace(role, energy=energy) for role in for_energy.roles])
        for band, energy in (([*drumless, random_role(random.Random(seed), "drums")], "high"), (drumless, "low"))
    )
    return [render(model, compose(model, prompt, each, seed=seed)[0]) for each in layouts]


def samples_of(take: Take, section: Section) -> torch.Tensor:
    return take.waveform[:, round(section.start_s * take.sample_rate) : round(section.end_s * take.sample_rate)].mean(0)


def _power(take: Take, section: Section) -> np.ndarray:
    """[bins, frames], as librosa has it."""
    spectra = power_spectra(centred(samples_of(take, section), _N_FFT), torch.hann_window(_N_FFT), _HOP)
    return torch.cat(list(spectra)).T.numpy()


def level_db(take: Take, section: Section) -> float:
    return _mean_power_db(samples_of(take, section).numpy())


def percussive_db(take: Take, section: Section) -> float:
    hertz = librosa.fft_frequencies(sr=take.sample_rate, n_fft=_N_FFT)
    _, percussive = librosa.decompose.hpss(np.sqrt(_power(take, section)[(hertz >= 3000) & (hertz <= 10_000)]))
    return _mean_power_db(percussive)


def _mean_power_db(amplitudes: np.ndarray) -> float:
    return float(10 * np.log10(np.mean(amplitudes**2) + 1e-14))


def _mel_distance(take: Take, first: Section, second: Section) -> float:
    """Mean difference of the log-mel spectrograms, frame by frame from the sections' starts."""
    mels = [librosa.feature.melspectrogram(S=_power(take, each), sr=take.sample_rate) for each in (first, second)]
    n_frames = min(mel.shape[1] for mel in mels)
    a, b = (10 * np.log10(mel[:, :n_frames] + 1e-5) for mel in mels)
    return float(np.abs(a - b).mean())
