"""Small images with two textures or two phases that anyone can see."""

import numpy as np
from scipy import ndimage


def halves(shape, spacing=None, seed=0):
    """Waves of 8 units along x in the left half, and weaker ones of 12 along y in the right."""
    steps = spacing or [1] * len(shape)
    *_, y, x = (index * step for index, step in zip(np.indices(shape), steps, strict=True))
    waves = np.where(x < x.max() / 2, np.sin(2 * np.pi * x / 8), 0.7 * np.sin(2 * np.pi * y / 12))
    return (waves + np.random.default_rng(seed).normal(0, 0.1, shape)).astype(np.float32)


def blobs(shape, share, size, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size)
    return smooth > np.quantile(smooth, 1 - share)


def rock(shape, pores=0.3, seed=0):
    """Pores of about 60 in a solid of about 160."""
    edges = ndimage.gaussian_filter(160 - 100.0 * blobs(shape, pores, 4, seed), 0.7)
    return (edges + np.random.default_rng(seed + 1).normal(0, 10, shape)).astype(np.float32)
