"""A separable Gaussian blur."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, namespace
from .line_filter import LineFilter


def gaussian(image: Array, sigma: ArrayLike, step: ArrayLike = 1, *, tight: bool = False) -> Array:
    """`image` in float32, blurred with mirrored borders, and then kept at every `step`-th voxel.

    The kernel is cut at 3 `sigma`, and the mirror is at the last voxel's centre. A `tight` one is
    cut at 2, and has the mirror at that voxel's outer face, as a cosine transform has.
    """
    xp = namespace(image)
    out = np.ascontiguousarray(image, np.float32) if xp is np else xp.astype(image, xp.float32)
    each = zip(np.broadcast_to(sigma, out.ndim), np.broadcast_to(step, out.ndim), strict=True)
    spare = False
    for axis, (width, stride) in enumerate(each):
        if out.shape[axis] > 1 and (width > 0 or stride > 1):
            blur = _gaussian_filter(float(width), out.shape[axis], int(stride), tight)
            out, spare = blur.along(out, axis, spare), True
    return out


def masked_gaussian(
    image: Array, mask: Array | None, sigma: ArrayLike, step: ArrayLike = 1
) -> Array:
    """The Gaussian-weighted mean of the voxels that are inside. 0 far from any."""
    if mask is None or not np.any(sigma):
        return gaussian(image, sigma, step)
    xp = namespace(image)
    total = gaussian(xp.where(mask, image, 0), sigma, step)
    total /= xp.clip(gaussian(mask, sigma, step), 1e-12, None)
    return total


@lru_cache(256)
def _gaussian_filter(sigma: float, length: int, step: int, tight: bool) -> LineFilter:
    reach = math.ceil((2 if tight else 3) * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
    source = np.pad(np.arange(length), reach, "symmetric" if tight else "reflect")
    return LineFilter((taps / taps.sum()).astype(np.float32), source, reach, step)
