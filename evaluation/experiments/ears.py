"""How well recordings are heard, source by source, beside librosa's beat tracker and a self-similarity segmenter.

Run it as `python -m musiclayout.evaluation.experiments.ears`.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import librosa
import mir_eval
import numpy as np
import torch
from scipy import signal
from tqdm import tqdm

from ...audio.analysis.hearing import Hearing, hear
from ...audio.analysis.networks import WEIGHTS, Ears, load_ears
from ...midi.synthesis import default_soundfont
from ..segmentation import TOLERANCES_S, boundary_f
from . import references
from .references import Reference
from .tables import Table, Value

_TEMPO_TOLERANCE, _PRECISE_S = 0.04, 0.04
_LIBROSA_RATE, _FRAMES_POOLED = 22_050, 8
KERNEL_S, PROMINENCE = 12.0, 0.5  # the segmenter's, chosen on the development sources


def run(sources: Iterable[tuple[str, Iterable[Reference]]], ears: Ears) -> list[Table]:
    pulse, sections = Table("Beats and bars"), Table("Section starts")
    playing, levels = Table("Bars right, with and without each family"), Table("Error in a family's level, dB")
    for source, pieces in sources:
        for piece in tqdm(pieces, source, mininterval=10):
            hearing = hear(torch.from_numpy(piece.samples)[None], piece.sample_rate, ears)
            samples = librosa.resample(piece.samples, orig_sr=piece.sample_rate, target_sr=_LIBROSA_RATE)
            bpm, beats_s = librosa.beat.beat_track(y=samples, sr=_LIBROSA_RATE, units="time")
            pulse.add(source, beat_scores(piece, hearing.beats_s, hearing.bpm) | bar_scores(piece, hearing))
            pulse.add(f"{source}, librosa", beat_scores(piece, beats_s.tolist(), float(np.ravel(bpm)[0])))
            sections.add(source, start_scores(piece, hearing.starts_s))
            sections.add(f"{source}, self-similarity", start_scores(piece, novelty_peaks(self_similarity(samples))))
            outcomes, errors = family_scores(piece, hearing)
            playing.add(source, outcomes)
            levels.add(source, errors)
    return [pulse, sections, playing, levels]


def beat_scores(piece: Reference, beats_s: Sequence[float], bpm: float | None) -> dict[str, Value]:
    true_bpm = 60 / np.median(np.diff(piece.beats_s))
    is_near = [bool(bpm and abs(bpm / (factor * true_bpm) - 1) < _TEMPO_TOLERANCE) for factor in (1, 0.5, 2)]
    return {"beat F": _event_f(piece.beats_s, beats_s), "tempo": is_near[:1], "or half or double": [any(is_near)]}


def bar_scores(piece: Reference, hearing: Hearing) -> dict[str, Value]:
    true_count = np.bincount(np.diff(np.searchsorted(piece.beats_s, piece.bar_lines_s - 0.01))).argmax()
    count = np.bincount([bar.n_beats for bar in hearing.bars]).argmax()
    return {"downbeat F": _event_f(piece.bar_lines_s[:-1], hearing.downbeats_s), "metre": [bool(count == true_count)]}


def start_scores(piece: Reference, found_s: Sequence[float]) -> dict[str, Value]:
    """Only for pieces that have a second section. "Within 40 ms" is a share of the starts found within 0.5 s."""
    if piece.starts_s is None or not len(piece.starts_s):
        return {**dict.fromkeys(TOLERANCES_S), "within 40 ms": []}
    if not len(found_s):
        return {**dict.fromkeys(TOLERANCES_S, 0.0), "within 40 ms": []}
    errors_s = np.abs(piece.starts_s[:, None] - np.array(found_s)).min(1)
    scores = boundary_f(piece.starts_s.tolist(), found_s, len(piece.samples) / piece.sample_rate, count_ends=False)
    return {**scores, "within 40 ms": (errors_s[errors_s < 0.5] <= _PRECISE_S).tolist()}


def family_scores(piece: Reference, hearing: Hearing) -> tuple[dict[str, Value], dict[str, Value]]:
    spans = list(pairwise(piece.bar_lines_s))
    heard, levels_db = [hearing.families(*span) for span in spans], np.array([hearing.level_db(*s) for s in spans])
    outcomes: dict[str, Value] = {}
    errors: dict[str, Value] = {}
    for name, truth in piece.playing.items():
        plays = np.array([bar[name].plays for bar in heard])
        outcomes |= {name: plays[truth == 1].tolist(), f"no {name}": (~plays[truth == 0]).tolist()}
    for name, shares in piece.shares.items():
        sounds = piece.playing[name] == 1
        shares_db = np.array([bar[name].level_db for bar in heard]) - levels_db
        errors[name] = float(np.abs(shares_db[sounds] - 10 * np.log10(shares[sounds])).mean()) if sounds.any() else None
    return outcomes, errors


def self_similarity(samples: np.ndarray) -> np.ndarray:
    """The cosines between frames of standardised MFCCs and chroma."""
    power = np.abs(librosa.stft(samples)) ** 2
    timbre = librosa.feature.mfcc(S=librosa.power_to_db(librosa.feature.melspectrogram(S=power)), n_mfcc=20)
    features = np.vstack([timbre, librosa.feature.chroma_stft(S=power, tuning=0)])
    pooled = librosa.util.sync(features, np.arange(0, features.shape[1], _FRAMES_POOLED).tolist())
    units = librosa.util.normalize(
        (pooled - pooled.mean(1, keepdims=True)) / (pooled.std(1, keepdims=True) + 1e-9), norm=2
    )
    return units.T @ units


def novelty_peaks(similarity: np.ndarray, kernel_s: float = KERNEL_S, prominence: float = PROMINENCE) -> list[float]:
    """Foote's (2000) checkerboard kernel along the diagonal, reaching `kernel_s` each way."""
    frame_s = float(librosa.frames_to_time(_FRAMES_POOLED))
    reach = round(kernel_s / frame_s)
    taper = signal.windows.gaussian(2 * reach, reach / 2) * np.repeat([-1, 1], reach)
    padded = np.pad(similarity, reach, "reflect")
    novelty = np.array([taper @ padded[i : i + 2 * reach, i : i + 2 * reach] @ taper for i in range(len(similarity))])
    return (signal.find_peaks(novelty, prominence=prominence * novelty.max())[0] * frame_s).tolist()


def _event_f(wanted_s: np.ndarray, found_s: Sequence[float]) -> float:
    return float(mir_eval.beat.f_measure(wanted_s, np.array(found_s))) if len(found_s) else 0.0


def _sources(arguments: argparse.Namespace) -> Iterator[tuple[str, Iterable[Reference]]]:
    for kind in ("truth", "recorded", "charts", "modules"):
        yield from ((folder.name, getattr(references, f"from_{kind}")(folder)) for folder in getattr(arguments, kind))
    for folder in arguments.midi:
        pieces = list(references.from_midi(folder, arguments.soundfont))
        yield folder.name, pieces
        if arguments.speech:
            spoken = (references.spoken_over(piece, arguments.speech, seed) for seed, piece in enumerate(pieces))
            yield f"{folder.name} under speech", spoken
    if arguments.mini:
        yield "mini", references.from_mini(arguments.mini)


def main(argv: Sequence[str] | None = None, run: Callable[..., list[Table]] = run) -> None:
    """`run` is this experiment, or another that takes the same sources."""
    parser = argparse.ArgumentParser(description="Measure on recordings of known form. Each folder gets its own rows.")
    for kind, content in {
        "truth": "recordings and their truth.json",
        "recorded": "NAME.ogg beside NAME.mid",
        "charts": "songs of Frets on Fire",
        "modules": "tracker modules",
        "midi": "MIDI files",
    }.items():
        parser.add_argument(f"--{kind}", type=Path, nargs="+", default=[], metavar="FOLDER", help=content)
    parser.add_argument("--soundfont", type=Path, default=default_soundfont(), help="plays the files of --midi")
    parser.add_argument("--speech", type=Path, metavar="FOLDER", help="recordings to lay over the files of --midi")
    parser.add_argument("--mini", type=int, default=0, metavar="N", help="takes by mini")
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    arguments = parser.parse_args(argv)
    print(*(table.as_markdown() for table in run(_sources(arguments), load_ears(arguments.weights))), sep="\n")


if __name__ == "__main__":
    main()
