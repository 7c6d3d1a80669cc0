"""The paper's metrics (MusicLayout, Appendix E) for generated clips against their references."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from .clip import Clip
from .distances import Moments, energy_distance, frechet_distance, mean_kl, mel_ssim
from .segmentation import TOLERANCES_S, boundary_f
from .statistics import NotRun, Result, bootstrap

PAIRED_METRICS = ("passt_kl", "mel_ssim", *TOLERANCES_S)
METRICS = ("fad", "passt_kl", "mel_ssim", "clap_score", "scm_style_distance", *TOLERANCES_S)
_NO_REFERENCE = "it needs reference audio"


def compare_clips(references: Iterable[Clip], generated: Iterable[Clip]) -> dict[str, Result]:
    """Each of METRICS, for clips that are paired by their order."""
    comparison = Comparison()
    for reference, clip in zip(references, generated, strict=True):
        comparison.add(reference, clip)
    return comparison.results()


def compare_pair(reference: Clip, generated: Clip) -> dict[str, float | None]:
    """Each of PAIRED_METRICS, over the length that both clips have."""
    n_frames = min(len(reference.mel_db), len(generated.mel_db))
    duration_s = min(reference.duration_s, generated.duration_s)
    p, q = reference.logits, generated.logits
    return {
        "passt_kl": None if isinstance(p, NotRun) or isinstance(q, NotRun) else mean_kl(p, q),
        "mel_ssim": mel_ssim(reference.mel_db[:n_frames], generated.mel_db[:n_frames]),
        **boundary_f(reference.boundaries_s(n_frames), generated.boundaries_s(n_frames), duration_s, count_ends=True),
    }


class Comparison:
    """Takes one piece at a time, and keeps a few numbers of each."""

    def __init__(self) -> None:
        self._values: dict[str, list[float | None]] = defaultdict(list)
        self._complexities: list[tuple[np.ndarray, np.ndarray]] = []
        self._moments = Moments(), Moments()
        self._reasons = dict.fromkeys(METRICS, _NO_REFERENCE)

    def add(self, reference: Clip | None, generated: Clip) -> dict[str, float | None]:
        """Returns the piece's own values."""
        values: dict[str, float | None] = {"clap_score": None}
        if isinstance(generated.clap_score, NotRun):
            self._reasons["clap_score"] = generated.clap_score.reason
        else:
            values["clap_score"] = generated.clap_score
        if reference is not None:
            values |= compare_pair(reference, generated)
            self._add_to_sets(reference, generated)
        for name, value in values.items():
            self._values[name].append(value)
        return values

    def results(self) -> dict[str, Result]:
        results = {name: bootstrap(self._values[name], self._reasons[name]) for name in METRICS}
        if self._moments[0].n_pieces > 1:
            results["fad"] = frechet_distance(*self._moments)
        if len(self._complexities) > 1:
            results["scm_style_distance"] = energy_distance(*np.stack(self._complexities, 1))
        return results

    def _add_to_sets(self, reference: Clip, generated: Clip) -> None:
        self._complexities.append((reference.complexity, generated.complexity))
        self._reasons |= dict.fromkeys(("fad", "scm_style_distance"), "it needs two pairs or more")
        self._reasons["passt_kl"] = "it needs a pair that lasts 10 seconds"
        for clip in (reference, generated):
            for name, features in (("fad", clip.embeddings), ("passt_kl", clip.logits)):
                if isinstance(features, NotRun):
                    self._reasons[name] = features.reason
        if not isinstance(reference.embeddings, NotRun) and not isinstance(generated.embeddings, NotRun):
            self._moments[0].add(reference.embeddings)
            self._moments[1].add(generated.embeddings)
