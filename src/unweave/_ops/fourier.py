"""Fourier and cosine transforms, and Poisson's equation by the latter."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.fft

from .._core import threadpool
from .._core.arrays import Array, is_numpy, namespace
from .grid import along, contract


def fft(name: str, array: Array, *, spare: bool = False, **options: Any) -> Array:
    """The transform called `name`, by the array's library. A `spare` array may be destroyed."""
    if is_numpy(array):
        transform = getattr(scipy.fft, name)
        return transform(array, overwrite_x=spare, workers=threadpool.count(), **options)
    return getattr(namespace(array).fft, name)(array, **options)


def fast_length(n: int) -> int:
    """The first length from `n` on that has no prime factor above 5."""
    return int(scipy.fft.next_fast_len(n, real=True))


def cosine_transform(values: Array, *, inverse: bool = False) -> Array:
    """The orthonormal DCT of an array with channels first."""
    transform = scipy.fft.idctn if inverse else scipy.fft.dctn
    if not is_numpy(values):
        return contract(
            values, [transform(np.eye(n), axes=0, norm="ortho") for n in values.shape[1:]]
        )
    return transform(values, axes=range(1, values.ndim), norm="ortho", workers=threadpool.count())


def cosine_radii(like: Array, spacing: Sequence[float]) -> Array:
    """The physical frequency of each term of the `cosine_transform` of an array `like` that."""
    axes = (
        along((np.arange(n) / (2 * n * d)) ** 2, axis, len(spacing), like)
        for axis, (n, d) in enumerate(zip(like.shape[1:], spacing, strict=True))
    )
    return namespace(like).sqrt(sum(axes))


def laplacian(like: Array, steps: Sequence[int]) -> Array:
    """Its gain on each term of a `cosine_transform`, on a grid of `steps` voxels."""
    return sum(
        along((2 * np.cos(np.pi * np.arange(n) / n) - 2) / step**2, axis, len(steps), like)
        for axis, (n, step) in enumerate(zip(like.shape[1:], steps, strict=True))
    )


def solve_poisson(curvature: Array, steps: Sequence[int]) -> Array:
    """The `cosine_transform` of the image that has that Laplacian, and a mean of 0."""
    gain = laplacian(curvature, steps)
    gain[(0,) * len(steps)] = math.inf
    return cosine_transform(curvature) / gain
