"""Ranks: the one copy of an image that can be blurred without ceasing to be ordinal."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._jit import kernel
from .blur import blur
from .signs import comparable

_LEVELS = 2**16


def mid_ranks(values: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """The share of the voxels below each one, plus half the share equal to it. 0 outside."""
    if inside is not None:
        placed = np.zeros(values.shape, np.float32)
        placed[inside] = mid_ranks(values[inside])
        return placed
    flat, ranks = comparable(values).ravel(), np.empty(values.size, np.float32)
    if flat.dtype.kind != "f" and flat.itemsize <= 2:
        _by_counting(flat, np.iinfo(flat.dtype).min, 256**flat.itemsize, ranks)
    else:
        _by_order(flat, np.argsort(flat), ranks)
    return ranks.reshape(values.shape)


def blur_inside(
    image: np.ndarray, inside: np.ndarray | None, sigma: ArrayLike, step: ArrayLike = 1
) -> np.ndarray:
    """The Gaussian-weighted mean of the voxels that are inside. 0 far from any."""
    if inside is None or not np.any(sigma):
        return blur(image, sigma, step)
    return blur(image * inside, sigma, step) / np.maximum(blur(inside, sigma, step), 1e-12)


def at_scales(
    data: np.ndarray, inside: np.ndarray | None, scales: Sequence[int]
) -> Iterator[np.ndarray]:
    """What a token whose voxels are `scale` apart is laid on, for each of `scales`.

    At scale 1 that is the image. Beyond, it is the ranks blurred by half the scale, and rounded to
    16 bits so that flat stays flat.
    """
    ranks = [mid_ranks(channel, inside) for channel in data] if max(scales) > 1 else []
    for scale in scales:
        if scale == 1:
            yield data
        else:
            smooth = (blur_inside(channel, inside, scale / 2) for channel in ranks)
            yield np.stack([(each * (_LEVELS - 1) + 0.25).astype(np.uint16) for each in smooth])


@kernel
def _by_counting(values: np.ndarray, lowest: int, levels: int, ranks: np.ndarray) -> None:
    counts, table = np.zeros(levels, np.int64), np.empty(levels, np.float32)
    for value in values:
        counts[np.uintp(value - lowest)] += 1
    below, half_share = 0, 0.5 / len(values)
    for level in range(levels):
        table[level] = (2 * below + counts[level]) * half_share
        below += counts[level]
    for i in range(len(values)):
        ranks[i] = table[np.uintp(values[i] - lowest)]


@kernel
def _by_order(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    below, half_share = 0, 0.5 / len(values)
    for end in range(1, len(values) + 1):
        if end == len(values) or values[order[end]] != values[order[below]]:
            for i in range(below, end):
                ranks[order[i]] = (below + end) * half_share
            below = end
