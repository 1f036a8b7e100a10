"""Small images with two textures that anyone can see."""

import numpy as np


def halves(shape, spacing=None, seed=0):
    """Waves of 8 units along x in the left half, and weaker ones of 12 along y in the right."""
    steps = spacing or [1] * len(shape)
    *_, y, x = (index * step for index, step in zip(np.indices(shape), steps, strict=True))
    waves = np.where(x < x.max() / 2, np.sin(2 * np.pi * x / 8), 0.7 * np.sin(2 * np.pi * y / 12))
    return (waves + np.random.default_rng(seed).normal(0, 0.1, shape)).astype(np.float32)
