"""Does a plan meet the cuts, and are `mini`'s hits heard at their times?"""

import random
from dataclasses import replace
from itertools import accumulate, takewhile

import numpy as np
from scipy.signal import stft
from scipy.stats import spearmanr

from ...generation import compose, plan, render
from ...layout import Layout, Marker
from ...layout.derive import mean_energy
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ...planning import Footage
from ...planning.picture.cuts import Cut
from .config import ExperimentConfig, numbered
from .random_layouts import PROMPTS
from .tables import Table

N_PIECES = 30
_SHOTS_S = {"slow": (3, 14), "medium": (1.5, 5), "fast": (0.4, 2.5)}
_SPARSE_PROMPTS = ("solo piano", "ambient pads, no drums", "only strings", "a cappella", "acoustic guitar alone")
_HOP_S = 0.005


def run(config: ExperimentConfig) -> list[Table]:
    plans, hits = Table("Plans for cuts at random times"), Table("Accents in the audio, at random times")
    for _, seed in numbered(config.seeds, "pieces"):
        rng = random.Random(seed)
        for pace, shots_s in _SHOTS_S.items():
            footage = random_footage(rng, shots_s)
            row = (
                "up to one cut in 6 s"
                if len(footage.cuts) <= footage.duration_s / 6
                else pace.replace("slow", "medium")
            )
            plans.add(row, _judged_plan(plan(config.model, rng.choice(PROMPTS), video=footage, seed=seed), footage))
        _listen(hits, config.model, rng, seed)
    return [plans, hits]


def random_footage(rng: random.Random, shots_s: tuple[float, float]) -> Footage:
    """From 15 to 120 s. Its motion changes every 12 s, whatever the cuts do."""
    fps = rng.choice((24, 25, 30000 / 1001))
    n_frames = round(rng.uniform(15, 120) * fps)
    frames = takewhile(lambda n: n < n_frames - 8, accumulate(round(rng.uniform(*shots_s) * fps) for _ in range(999)))
    cuts = tuple(Cut(round(frame / fps, 6), rng.uniform(0.08, 0.35)) for frame in frames)
    motion = np.repeat([rng.choice((0.3, 2, 12)) for _ in range(11)], 12)
    return Footage(round(n_frames / fps, 6), fps, cuts, tuple(motion.tolist()))


def _judged_plan(layout: Layout, footage: Footage) -> dict[str, float | list[bool] | None]:
    grid, cuts_s = BeatGrid(layout), np.array([cut.time_s for cut in footage.cuts])
    starts_s = [section.start_s for section in layout.sections]

    def near(times_s: np.ndarray | list[float], limit_s: float) -> np.ndarray:
        return np.abs(cuts_s[:, None] - np.array(times_s)).min(1) <= limit_s

    played_s = np.concatenate([span.start_s + np.arange(2 * span.n_beats) * span.beat_s / 2 for span in grid.spans])
    on_beats, is_start = near(played_s, 0.05), near(starts_s, 0.5 / footage.fps)
    strongest = np.argsort([-cut.strength for cut in footage.cuts])[: len(starts_s) - 1]
    motion = [np.mean(footage.motion[int(each.start_s) : int(each.end_s) + 1]) for each in layout.sections]
    energies = list(map(mean_energy, layout.sections))
    return {
        "start a section or carry a hit": near(
            [*starts_s, *(hit.time_s for hit in layout.hits)], 0.5 / footage.fps
        ).tolist(),
        "on a beat or half-beat": on_beats.tolist(),
        "clips with 70% on one": [bool(on_beats.mean() >= 0.7)],
        "on the unbent tempo's": near(np.arange(0, layout.duration_s + 1, grid.beat_s / 2), 0.05).tolist(),
        "strongest start sections": is_start[strongest].tolist(),
        "any cut starts one": is_start.tolist(),
        "largest bend": max(abs(span.beat_s / grid.beat_s - 1) for span in grid.spans),
        "bpm": layout.bpm,
        "energy against motion": float(spearmanr(motion, energies)[0]) if np.ptp(motion) * np.ptp(energies) else None,
    }


def _listen(table: Table, model: MiniModel, rng: random.Random, seed: int) -> None:
    """The same notes are played with and without the accents, so the second row is what chance gives."""
    is_sparse = seed % 3 == 0
    prompt = rng.choice(_SPARSE_PROMPTS if is_sparse else PROMPTS)
    bare = plan(model, prompt, duration_s=24, seed=seed)
    *hits_s, sting_s = (start_s + rng.uniform(0, 2) for start_s in (2, 6, 10, 14, max(18, bare.sections[-1].start_s)))
    accented = replace(bare, hits=tuple(map(Marker, hits_s)), sting_s=min(sting_s, 23))
    take = render(model, compose(model, prompt, bare, seed=seed)[0])
    kind = "without drums" if is_sparse else "any style"
    for row, layout in ((f"{kind}, with accents", accented), (f"{kind}, without", bare)):
        audio = model.play(model.score(take.latents), layout).mean(0).numpy()
        errors_s, rises_db = zip(
            *(heard_at(audio, take.sample_rate, s) for s in (*hits_s, min(sting_s, 23))), strict=True
        )
        table.add(
            row,
            {
                "strongest onset within 20 ms": [abs(error_s) <= 0.02 for error_s in errors_s],
                "within 50 ms": [abs(error_s) <= 0.05 for error_s in errors_s],
                "3 dB louder": [rise_db >= 3 for rise_db in rises_db],
                "dB louder": float(np.median(rises_db)),
            },
        )


def heard_at(audio: np.ndarray, sample_rate: int, time_s: float) -> tuple[float, float]:
    """How far off the largest rise of the spectrum within a second is, and the dB from the second before to 0.2 s."""
    at, hop = round(time_s * sample_rate), round(_HOP_S * sample_rate)
    around = audio[at - sample_rate : at + sample_rate]
    _, times_s, spectra = stft(around, sample_rate, nperseg=4 * hop, noverlap=3 * hop, boundary=None, padded=False)
    levels = np.abs(spectra) ** 0.5
    rises = (levels[:, 4:] - levels[:, :-4]).clip(0).sum(0)
    before, after = (
        np.mean(each**2) + 1e-12 for each in (around[:sample_rate], around[sample_rate:][: sample_rate // 5])
    )
    return float(times_s[rises.argmax() + 2]) - 1, float(10 * np.log10(after / before))
