"""Octaves of a cosine transform."""

import numpy as np
from scipy import fft


def octaves(length: int) -> np.ndarray:
    """Overlapping triangles that add up to 1. Row j peaks at a period of ``2 ** (j + 1)``."""
    depth = np.log2(length / np.maximum(np.arange(length), 1))
    last = int(depth[0])
    return np.maximum(1 - np.abs(np.minimum(depth, last) - np.arange(last + 1)[:, None]), 0)


def groups(length: int) -> list[slice]:
    """Runs of terms that do not overlap: the mean alone, and then whole octaves."""
    ends = sorted({0, *(-(-length // 2**j) for j in range(length.bit_length() + 1))})
    return list(map(slice, ends[:-1], ends[1:], strict=True))


def dct(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return fft.dct(values, axis=axis, norm="ortho")


def idct(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return fft.idct(values, axis=axis, norm="ortho")


def frequencies(length: int) -> np.ndarray:
    """Of each term, in radians a sample."""
    return np.pi * np.arange(length) / length


def blurred(power: np.ndarray, sigma: float) -> np.ndarray:
    """A power, under a Gaussian of any width along its last axis."""
    return np.abs(idct(dct(power) * np.exp(-0.5 * (sigma * frequencies(power.shape[-1])) ** 2)))
