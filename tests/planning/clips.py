"""Small pictures for tests of video."""

import numpy as np
from PIL import Image


def scene(seed, width=96, height=64):
    blobs = np.random.default_rng(seed).integers(20, 220, (height // 10, width // 10, 3), np.uint8)
    return np.asarray(Image.fromarray(blobs).resize((width, height), Image.Resampling.BICUBIC))


def shots(*lengths):
    """Still shots of so many frames each."""
    return [scene(seed) for seed, n_frames in enumerate(lengths) for _ in range(n_frames)]
