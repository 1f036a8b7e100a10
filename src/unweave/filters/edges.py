"""The part of an image that its strong edges make."""

import math

import numpy as np
import scipy.fft

from .. import _threads
from .._array import Array, is_numpy, namespace, to_host
from ._grid import along, blur, contract, cut
from .field import Field

_STRONG = 6.0  # times the median of the squared gradient


def edges(values: Array, field: Field) -> Array:
    """The image whose gradient is that of `values` where that is strong, and 0 elsewhere.

    It comes as its `cosine_transform`. Most of a natural image's long waves are in it.
    """
    xp, ndim = namespace(values), len(field.shape)
    axes = [axis for axis, n in enumerate(field.shape, start=1) if n > 1]
    before, after = slice(None, -1), slice(1, None)

    def slope(axis: int) -> Array:
        return cut(values, axis, after) - cut(values, axis, before)

    energy = xp.zeros_like(values[:1, ...])
    for axis in axes:
        part = cut(energy, axis, before)
        part += xp.sum(slope(axis) ** 2, axis=0, keepdims=True)
    energy = blur(energy, 1.0, axes)
    known = xp.reshape(energy, (-1,)) if field.inside is None else energy[0, ...][field.inside]
    level = _STRONG * float(np.median(to_host(known[:: 1 + 2 * (known.shape[0] >> 19)]))) + 1e-12
    strong = 1 - 1 / (1 + (energy / level) ** 2)
    del energy, known
    curvature = xp.zeros_like(values)
    for axis in axes:
        flux = slope(axis) * cut(strong, axis, before)
        source, sink = cut(curvature, axis, before), cut(curvature, axis, after)
        source += flux
        sink -= flux
    del strong, flux
    laplacian: Array = sum(
        along(2 * np.cos(np.pi * np.arange(n) / n) - 2, axis, ndim, values)
        for axis, n in enumerate(field.shape)
    )
    laplacian[(0,) * ndim] = math.inf
    return cosine_transform(curvature) / laplacian


def cosine_transform(values: Array, *, inverse: bool = False) -> Array:
    """The orthonormal DCT of an array with channels first."""
    transform = scipy.fft.idctn if inverse else scipy.fft.dctn
    if not is_numpy(values):
        return contract(
            values, [transform(np.eye(n), axes=0, norm="ortho") for n in values.shape[1:]]
        )
    return transform(values, axes=range(1, values.ndim), norm="ortho", workers=_threads.count())


def cosine_radii(field: Field) -> Array:
    """The physical frequency of each term of a `cosine_transform`."""
    axes = (
        along((np.arange(n) / (2 * n * d)) ** 2, axis, len(field.shape), field.values)
        for axis, (n, d) in enumerate(zip(field.shape, field.spacing, strict=True))
    )
    return namespace(field.values).sqrt(sum(axes))
