"""Agreement between two lists of boundaries, and the paper's way of finding them (MusicLayout, E.3)."""

import warnings
from collections.abc import Sequence

import mir_eval
import numpy as np
from scipy.cluster.vq import kmeans2

TOLERANCES_S = {"boundary_f_0.5s": 0.5, "boundary_f_3s": 3.0}
N_CLUSTERS = 6


def boundary_f(
    wanted_s: Sequence[float], found_s: Sequence[float], duration_s: float, *, count_ends: bool
) -> dict[str, float]:
    """F at each tolerance, from inner boundaries. Counting the start and the end gives two hits for nothing."""
    wanted, found = (_intervals(times_s, duration_s) for times_s in (wanted_s, found_s))
    return {
        name: float(mir_eval.segment.detection(wanted, found, window_s, trim=not count_ends)[2])
        for name, window_s in TOLERANCES_S.items()
    }


def cluster_boundaries(features: np.ndarray, frame_s: float) -> list[float]:
    """The times at which frames [frames, features] pass from one k-means cluster to another."""
    n_clusters = min(N_CLUSTERS, len(np.unique(features, axis=0)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        _, labels = kmeans2(features.astype(float), n_clusters, iter=30, minit="++", seed=0)
    return ((np.flatnonzero(np.diff(labels)) + 1) * frame_s).tolist()


def _intervals(inner_s: Sequence[float], duration_s: float) -> np.ndarray:
    times_s = [0, *(time_s for time_s in inner_s if 0 < time_s < duration_s), duration_s]
    return mir_eval.util.boundaries_to_intervals(np.unique(np.round(times_s, 4)))
