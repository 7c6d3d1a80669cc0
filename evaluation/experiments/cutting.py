"""How well recordings are cut to 15, 30 and 60 seconds. Nothing here uses our own ears to judge.

Run it as `python -m musiclayout.evaluation.experiments.cutting`.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import librosa
import numpy as np
import torch
from tqdm import tqdm

from ...audio.files import read_audio
from ...audio.metadata import MarkedAudio
from ...generation.cutting import Cut, cut
from . import references
from .references import Reference
from .tables import Table, Value

DURATIONS_S = (15, 30, 60)
_ON_BEAT_S, _IN_TIME_S = 0.07, 0.03
_WINDOWS_S = {"50 ms": 0.05, "0.5 s": 0.5}
_RANGE_DB, _OPENING_S = 60, 5
_N_RANDOM_JOINS = 20
_ESSENTIA_RATE, _GOOD_CONFIDENCE = 44_100, 1.5


def run(sources: Iterable[tuple[str, Iterable[Reference]]], durations_s: Sequence[float] = DURATIONS_S) -> list[Table]:
    cuts, beats, jumps = Table("Cuts"), Table("Joins and the beat"), Table("Spectral jumps, beside the recording's own")
    generator = np.random.default_rng(0)
    for source, pieces in sources:
        for piece in tqdm(pieces, source, mininterval=10):
            audio, end_s = MarkedAudio(torch.from_numpy(piece.samples)[None], piece.sample_rate), piece.beats_s[-1]
            results = [cut(audio, duration_s) for duration_s in durations_s]
            joins_s = [(left[1], right[0]) for each in results for left, right in pairwise(each.edits.spans_s)]
            heard = [
                _around(each.song.waveform[0].numpy(), piece, at_s)
                for each in results
                for at_s in each.edits.starts_s[1:]
            ]
            for row in (source, "all"):
                cuts.add(row, cut_scores(results, durations_s, piece.sample_rate))
                beats.add(row, beat_scores(piece, joins_s))
                jumps.add(row, jump_scores(piece, heard))
            beats.add("random times", beat_scores(piece, generator.uniform(1, end_s, (_N_RANDOM_JOINS, 2)).tolist()))
            pairs_s = generator.choice(piece.bar_lines_s[1:-1], (_N_RANDOM_JOINS, 2))
            sides = [[_around(piece.samples, piece, time_s) for time_s in pair] for pair in pairs_s]
            jumps.add("random bar lines", jump_scores(piece, [_spliced(*pair) for pair in sides]))
    return [cuts, beats, jumps]


def cut_scores(results: Sequence[Cut], durations_s: Sequence[float], rate: int) -> dict[str, Value]:
    stretches = [abs(each.edits.stretch - 1) for each in results]
    return {
        "exact length": [
            each.song.waveform.shape[1] == round(s * rate) for each, s in zip(results, durations_s, strict=True)
        ],
        "joins in a cut": float(np.mean([len(each.edits.spans_s) - 1 for each in results])),
        "from the start": [each.edits.spans_s[0][0] < _OPENING_S for each in results],
        "not stretched": [each < 1e-4 for each in stretches],
        "stretch under 3%": [each < 0.03 for each in stretches],
        "stretch, %": 100 * float(np.mean(stretches)),
    }


def beat_scores(piece: Reference, joins_s: Sequence[Sequence[float]]) -> dict[str, Value]:
    """A join is on the beat if both its ends are. It is in time if they are equally far from theirs, however far."""

    def offsets_s(grid_s: np.ndarray) -> np.ndarray:
        apart_s = np.reshape(joins_s, (-1, 2, 1)) - grid_s
        return np.take_along_axis(apart_s, np.abs(apart_s).argmin(2, keepdims=True), 2)[..., 0]

    from_beats_s, beat_s = offsets_s(piece.beats_s), np.median(np.diff(piece.beats_s))
    slips_s = (np.diff(from_beats_s)[:, 0] + beat_s / 2) % beat_s - beat_s / 2
    has_bars = len(piece.bar_lines_s) < len(piece.beats_s)
    return {
        "on the beat": (np.abs(from_beats_s) < _ON_BEAT_S).all(1).tolist(),
        "in time": (np.abs(slips_s) < _IN_TIME_S).tolist(),
        "on bar lines": (np.abs(offsets_s(piece.bar_lines_s)) < _ON_BEAT_S).all(1).tolist() if has_bars else [],
    }


def jump_scores(piece: Reference, joins: Sequence[np.ndarray]) -> dict[str, Value]:
    """Each join is the sound around it."""
    scores: dict[str, Value] = {}
    lines = [_around(piece.samples, piece, time_s) for time_s in piece.bar_lines_s[1:-1]]
    for name, window_s in _WINDOWS_S.items():
        own, made = (_jumps_db(piece, sounds, window_s) for sounds in (lines, joins))
        scores[f"{name}: within its largest"] = (made <= own.max()).tolist()
        scores[f"{name}: within its 90th percentile"] = (made <= np.quantile(own, 0.9)).tolist()
        scores[f"{name}: times its mean"] = float(made.mean() / own.mean()) if len(made) else None
    return scores


def _jumps_db(piece: Reference, sounds: Sequence[np.ndarray], window_s: float) -> np.ndarray:
    """Between the mel spectra of two windows that touch: the largest near the middle, since no grid is exact."""
    n_window, floor = round(window_s * piece.sample_rate), np.square(piece.samples).mean() * 10 ** (-_RANGE_DB / 10)
    filters = librosa.filters.mel(sr=piece.sample_rate, n_fft=n_window, n_mels=40, norm=None)
    taper = librosa.filters.get_window(("tukey", 0.2), n_window) / n_window
    shifts = np.rint(np.linspace(-_ON_BEAT_S, _ON_BEAT_S, 7) * piece.sample_rate).astype(int)
    places = shifts[:, None, None] + np.arange(-n_window, n_window).reshape(2, -1)
    jumps = []
    for sound in sounds:
        powers = np.abs(np.fft.rfft((sound[len(sound) // 2 + places] * taper).astype(np.float32))) ** 2 @ filters.T
        jumps.append(np.sqrt(np.square(np.diff(10 * np.log10(powers + floor), axis=1)).mean(2)).max())
    return np.array(jumps)


def tracked(paths: Iterable[Path]) -> Iterator[Reference]:
    """Those in whose beats Essentia has good confidence. Each beat stands for a bar line too."""
    for path in paths:
        from essentia.standard import RhythmExtractor2013  # only this needs it, and it is under the AGPL

        waveform, rate = read_audio(path)
        samples = waveform.mean(0)
        heard = librosa.resample(samples, orig_sr=rate, target_sr=_ESSENTIA_RATE)
        _, beats_s, confidence, *_ = RhythmExtractor2013(method="multifeature")(heard)
        if confidence >= _GOOD_CONFIDENCE:
            yield Reference(path.stem, samples, rate, beats_s, beats_s)


def _around(samples: np.ndarray, piece: Reference, time_s: float) -> np.ndarray:
    middle = round(time_s * piece.sample_rate)
    return samples.take(np.arange(middle - piece.sample_rate, middle + piece.sample_rate), mode="clip")


def _spliced(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.concatenate([old[: len(old) // 2], new[len(new) // 2 :]])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Cut recordings, and judge the joins by beats that are not ours.")
    kinds = ("truth", "recorded", "charts", "modules")
    for kind in kinds:
        parser.add_argument(f"--{kind}", type=Path, nargs="+", default=[], metavar="FOLDER", help="as for the ears")
    parser.add_argument(
        "--tracked", type=Path, nargs="+", default=[], metavar="FILE", help="judged by Essentia's beats"
    )
    arguments = parser.parse_args(argv)
    sources = [
        (each.name, getattr(references, f"from_{kind}")(each)) for kind in kinds for each in getattr(arguments, kind)
    ]
    print(*(table.as_markdown() for table in run([*sources, ("tracked", tracked(arguments.tracked))])), sep="\n")


if __name__ == "__main__":
    main()
