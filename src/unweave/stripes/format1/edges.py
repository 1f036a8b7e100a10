"""The part of an image that its strong edges make."""

import numpy as np

from ..._core.arrays import Array, namespace, to_host
from ..._ops.fourier import solve_poisson
from ..._ops.grid import cut
from ..._ops.smooth import gaussian

_STRONG = 6.0  # times the median of the squared gradient
_BEFORE, _AFTER = slice(None, -1), slice(1, None)


def edges(values: Array, mask: Array | None, typical: float | None = None) -> Array:
    """The image whose gradient is that of `values` where that is strong, and 0 elsewhere.

    It comes as its `cosine_transform`. Most of a natural image's long waves are in it. Strong is
    far above the `typical` `steepness`: by default, its median.
    """
    xp, energy = namespace(values), steepness(values)
    if typical is None:
        known = xp.reshape(energy, (-1,)) if mask is None else energy[0, ...][mask]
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
    return solve_poisson(curvature, [1] * (values.ndim - 1))


def steepness(values: Array) -> Array:
    """The squared gradient, summed over the channels and smoothed."""
    xp = namespace(values)
    energy = xp.zeros_like(values[:1, ...])
    for axis in _axes(values):
        part = cut(energy, axis, _BEFORE)
        part += xp.sum(_slope(values, axis) ** 2, axis=0, keepdims=True)
    return gaussian(energy, 1.0, tight=True)


def _axes(values: Array) -> list[int]:
    return [axis for axis in range(1, values.ndim) if values.shape[axis] > 1]


def _slope(values: Array, axis: int) -> Array:
    return cut(values, axis, _AFTER) - cut(values, axis, _BEFORE)
