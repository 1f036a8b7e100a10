"""The part of an image that its strong edges make."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.fft

from .. import _threads
from .._array import Array, is_numpy, namespace, to_host
from ._grid import along, blur, contract, cut

_STRONG = 6.0  # times the median of the squared gradient
_BEFORE, _AFTER = slice(None, -1), slice(1, None)


def edges(values: Array, inside: Array | None, typical: float | None = None) -> Array:
    """The image whose gradient is that of `values` where that is strong, and 0 elsewhere.

    It comes as its `cosine_transform`. Most of a natural image's long waves are in it. Strong is
    far above the `typical` `steepness`: by default, its median.
    """
    xp, energy = namespace(values), steepness(values)
    if typical is None:
        known = xp.reshape(energy, (-1,)) if inside is None else energy[0, ...][inside]
        typical = float(np.median(to_host(known[:: 1 + 2 * (known.shape[0] >> 19)])))
    strong = 1 - 1 / (
        1 + (energy / (_STRONG * typical + 1e-6 * float(xp.mean(energy)) + 1e-30)) ** 2
    )
    del energy
    curvature = xp.zeros_like(values)
    for axis in _axes(values):
        flux = _slope(values, axis) * cut(strong, axis, _BEFORE)
        source, sink = cut(curvature, axis, _BEFORE), cut(curvature, axis, _AFTER)
        source += flux
        sink -= flux
    del strong, flux
    return uncurved(curvature, [1] * (values.ndim - 1))


def steepness(values: Array) -> Array:
    """The squared gradient, summed over the channels and smoothed."""
    xp = namespace(values)
    energy = xp.zeros_like(values[:1, ...])
    for axis in _axes(values):
        part = cut(energy, axis, _BEFORE)
        part += xp.sum(_slope(values, axis) ** 2, axis=0, keepdims=True)
    return blur(energy, 1.0, _axes(values))


def _axes(values: Array) -> list[int]:
    return [axis for axis in range(1, values.ndim) if values.shape[axis] > 1]


def _slope(values: Array, axis: int) -> Array:
    return cut(values, axis, _AFTER) - cut(values, axis, _BEFORE)


def laplacian(like: Array, steps: Sequence[int]) -> Array:
    """Its gain on each term of a `cosine_transform`, on a grid of `steps` voxels."""
    return sum(
        along((2 * np.cos(np.pi * np.arange(n) / n) - 2) / step**2, axis, len(steps), like)
        for axis, (n, step) in enumerate(zip(like.shape[1:], steps, strict=True))
    )


def uncurved(curvature: Array, steps: Sequence[int]) -> Array:
    """The `cosine_transform` of the image that has that Laplacian, and a mean of 0."""
    gain = laplacian(curvature, steps)
    gain[(0,) * len(steps)] = math.inf
    return cosine_transform(curvature) / gain


def cosine_transform(values: Array, *, inverse: bool = False) -> Array:
    """The orthonormal DCT of an array with channels first."""
    transform = scipy.fft.idctn if inverse else scipy.fft.dctn
    if not is_numpy(values):
        return contract(
            values, [transform(np.eye(n), axes=0, norm="ortho") for n in values.shape[1:]]
        )
    return transform(values, axes=range(1, values.ndim), norm="ortho", workers=_threads.count())


def cosine_radii(like: Array, spacing: Sequence[float]) -> Array:
    """The physical frequency of each term of the `cosine_transform` of an array `like` that."""
    axes = (
        along((np.arange(n) / (2 * n * d)) ** 2, axis, len(spacing), like)
        for axis, (n, d) in enumerate(zip(like.shape[1:], spacing, strict=True))
    )
    return namespace(like).sqrt(sum(axes))
